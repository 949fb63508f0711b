"""Servers, whose handlers are coroutines."""

import asyncio
import contextvars
import logging
from collections.abc import Awaitable, Callable

from ._call import Call, served
from ._errors import Code, Error
from ._native import Buffer, Handle, Handler, c_text, check, lend, lib, view_of_message
from ._queue import Closable, Queue

HandlerFunction = Callable[[memoryview, Call], Awaitable[Buffer | None]]

#: Runs in place of each handler, and is given that handler to await.
Interceptor = Callable[[memoryview, Call, HandlerFunction], Awaitable[Buffer | None]]

_log = logging.getLogger("herald")


def _wrap(interceptor: Interceptor, inner: HandlerFunction) -> HandlerFunction:
    return lambda arguments, call: interceptor(arguments, call, inner)


def _cancel_once(task: asyncio.Task[None]) -> bool:
    """A second time would break off its cleaning up."""
    return not task.cancelling() and task.cancel()


class Server(Closable):
    """A service. It takes calls from when the event loop next runs, so add its handlers first.

    Each call runs as a task, which is cancelled when its deadline passes or its caller gives up. A
    handler raises `Error` with a status code to tell its caller of that. Any other exception is
    logged here, and the caller learns only that there was one.
    """

    def __init__(self, queue: Queue, endpoint: Handle, max_running: int) -> None:
        self._queue = queue
        self._endpoint = endpoint
        self._server = Handle.open(
            "server", lib.herald_server_open, endpoint.pointer, queue.handle.pointer, max_running
        )
        self._handlers: dict[str, HandlerFunction] = {}
        self._interceptors: list[Interceptor] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._callback = Handler(self._on_call)
        self._context = contextvars.copy_context()
        self.address: str = lib.herald_endpoint_address(endpoint.pointer).decode()
        queue.servers.add(self)

    def handle(self, name: str, function: HandlerFunction) -> None:
        """Makes `function(arguments, call)` the handler called `name`. It returns the reply."""
        check(lib.herald_server_handle(self._server.pointer, c_text(name), self._callback, None))
        self._handlers[name] = function

    def handler(self, name: str) -> Callable[[HandlerFunction], HandlerFunction]:
        """The same as a decorator."""

        def add(function: HandlerFunction) -> HandlerFunction:
            self.handle(name, function)
            return function

        return add

    def intercept(self, interceptor: Interceptor) -> None:
        """The first to be added is the outermost."""
        self._interceptors.append(interceptor)

    async def drain(self, timeout: float | None = None) -> None:
        """Frees the address, refuses new calls, and waits until the rest have been answered.

        After `timeout` it fails those that are left, and raises `Error`.
        """
        lib.herald_endpoint_stop_listening(self._endpoint.pointer)
        operation = lib.herald_server_drain(self._server.pointer)
        if timeout is not None:
            lib.herald_operation_expire_after(operation, timeout)
        await self._queue.future_of(operation)

    def close(self) -> None:
        """Fails the calls that are running, and ends all connections."""
        self._queue.servers.discard(self)
        self._server.free()
        self._endpoint.free()
        for task in self._tasks:
            _cancel_once(task)

    def _on_call(self, _: int | None, pointer: int, message: int) -> None:
        handle = Handle("call", pointer)
        work = self._serve(handle, view_of_message(message))
        task = self._queue.loop.create_task(work, context=self._context.copy())
        self._tasks.add(task)
        cancellation = self._queue.future_of(lib.herald_call_await_cancellation(pointer))
        cancellation.add_done_callback(lambda done: done.exception() or _cancel_once(task))
        task.add_done_callback(lambda _: self._end(task, handle))

    def _end(self, task: asyncio.Task[None], handle: Handle) -> None:
        """Only the first answer counts, so this one is for a task that has been cancelled."""
        self._tasks.discard(task)
        lib.herald_call_fail(handle.pointer, Code.HANDLER_FAILED, b"it has been cancelled")

    async def _serve(self, handle: Handle, arguments: memoryview) -> None:
        call = Call(self._queue, handle)
        function = self._handlers[call.name]
        for interceptor in reversed(self._interceptors):
            function = _wrap(interceptor, function)
        parents = [handle]
        served.set(parents)
        try:
            reply = await function(arguments, call)
            lib.herald_call_reply(handle.pointer, lend(b"" if reply is None else reply))
        except Exception as error:  # noqa: BLE001 - it fails this call alone.
            if isinstance(error, Error) and error.code >= Code.BAD_REQUEST:
                lib.herald_call_fail(
                    handle.pointer, error.code, error.text.encode(errors="replace")
                )
            else:
                _log.exception("handler %r failed", call.name)
                text = b"it raised an exception, which its server has logged"
                lib.herald_call_fail(handle.pointer, Code.HANDLER_FAILED, text)
        finally:
            parents.clear()  # Tasks that the handler has started share the list.
