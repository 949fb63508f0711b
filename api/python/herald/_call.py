"""A call as its handler sees it."""

import asyncio
import contextvars
import ctypes
import operator

from ._native import Buffer, Handle, c_text, lend, lib
from ._queue import Queue, Reader


class Call(Reader):
    """If its caller has opened a stream, `read` and `async for` give that one's items."""

    def __init__(self, queue: Queue, handle: Handle) -> None:
        super().__init__()
        self._queue = queue
        self._handle = handle

    @property
    def name(self) -> str:
        return str(lib.herald_call_name(self._handle.pointer), errors="replace")

    @property
    def source(self) -> int:
        """The client's rank at its service."""
        return int(lib.herald_call_source(self._handle.pointer))

    @property
    def peer_name(self) -> str:
        """The name in the client's certificate, which has been verified. With a key it is empty."""
        return str(lib.herald_call_peer_name(self._handle.pointer), errors="replace")

    @property
    def peer_address(self) -> str:
        return str(lib.herald_call_peer_address(self._handle.pointer), errors="replace")

    @property
    def time_left(self) -> float:
        """In seconds. It is infinite if there is no deadline."""
        return float(lib.herald_call_time_left(self._handle.pointer))

    @property
    def region_size(self) -> int:
        return int(lib.herald_call_region_size(self._handle.pointer))

    def metadata(self, key: str) -> str | None:
        size = ctypes.c_size_t()
        value = lib.herald_call_metadata(self._handle.pointer, c_text(key), ctypes.byref(size))
        return ctypes.string_at(value, size.value).decode(errors="replace") if value else None

    async def write(self, item: Buffer) -> None:
        """Sends an item on the caller's stream. It waits while that is too far behind."""
        await self._queue.future_of(lib.herald_call_write(self._handle.pointer, lend(item)))

    async def pull(self, offset: int, size: int) -> memoryview:
        """Reads a part of the caller's region."""
        return await self._queue.future_of(lib.herald_call_pull(self._handle.pointer, offset, size))

    async def push(self, offset: int, data: Buffer) -> None:
        """Writes into the caller's region."""
        offset = operator.index(offset)  # Before the loan, which a TypeError would never end.
        await self._queue.future_of(lib.herald_call_push(self._handle.pointer, offset, lend(data)))

    def refuse(self) -> None:
        """Says that the call has had no effect, so that its channel makes it again."""
        lib.herald_call_refuse(self._handle.pointer)

    def _start_read(self) -> asyncio.Future[memoryview]:
        return self._queue.future_of(lib.herald_call_read(self._handle.pointer))


#: The call that the running task serves, until that is answered. Its own calls inherit from it.
served: contextvars.ContextVar[list[Handle]] = contextvars.ContextVar("served")
