"""A completion queue inside an asyncio loop, which turns operations into futures."""

import abc
import asyncio
import itertools
from typing import Self

from ._errors import Code, Error
from ._native import Callback, Handle, last_error, lib, view_of_message

_pending: dict[int, tuple[asyncio.Future[memoryview], Handle]] = {}
_numbers = itertools.count(1)


def _complete(number: int, code: int, message: int | None) -> None:
    future, operation = _pending.pop(number)
    error = last_error(code) if code != 0 else None
    data = view_of_message(message) if message else memoryview(b"")
    operation.free()
    if future.done() or future.get_loop().is_closed():
        return
    if error:
        future.set_exception(error)
    else:
        future.set_result(data)


_on_done = Callback(_complete)


def _cancel(operation: Handle) -> None:
    if operation.free.alive:
        lib.herald_operation_cancel(operation.pointer)


class Closable(abc.ABC):
    """`async with` closes it at the end."""

    @abc.abstractmethod
    def close(self) -> None: ...

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()


class Queue:
    def __init__(self, runtime: Handle) -> None:
        self.loop = asyncio.get_running_loop()
        self.handle = Handle.open("queue", lib.herald_queue_open, runtime.pointer)
        self._fd: int = lib.herald_queue_fd(self.handle.pointer)
        self._runtime = runtime  # The loop keeps this queue alive, and so the runtime.
        self.servers: set[Closable] = set()  # And these, while they are open.
        self.loop.add_reader(self._fd, lambda: lib.herald_queue_poll(self.handle.pointer))

    def future_of(self, pointer: int | None) -> asyncio.Future[memoryview]:
        """Takes an operation over. Cancelling the future cancels it."""
        operation = Handle("operation", pointer)
        queue = self.handle.pointer
        future: asyncio.Future[memoryview] = self.loop.create_future()
        number = next(_numbers)
        _pending[number] = (future, operation)
        future.add_done_callback(lambda _: _cancel(operation))
        lib.herald_operation_then(pointer, queue, _on_done, number)
        return future

    def close(self) -> None:
        if self.handle.free.alive:
            self.loop.remove_reader(self._fd)
            self.handle.free()


class Reader:
    """The items of a stream. A read that is cancelled loses none: the next one takes it over."""

    def __init__(self) -> None:
        self._next: asyncio.Future[memoryview] | None = None
        self._turn = asyncio.Lock()

    def _start_read(self) -> asyncio.Future[memoryview]:
        raise NotImplementedError

    async def read(self) -> memoryview | None:
        """The next item, or None after the last."""
        async with self._turn:
            if self._next is None:
                self._next = self._start_read()
                self._next.add_done_callback(lambda done: done.cancelled() or done.exception())
            await asyncio.wait([self._next])
            done, self._next = self._next, None
        try:
            return done.result()
        except Error as error:
            if error.code == Code.END_OF_STREAM:
                return None
            raise

    def __aiter__(self) -> "Reader":
        return self

    async def __anext__(self) -> memoryview:
        item = await self.read()
        if item is None:
            raise StopAsyncIteration
        return item
