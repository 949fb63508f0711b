"""Calls as their maker sees them."""

import asyncio
import math
from collections.abc import Callable, Mapping

from ._call import served
from ._native import (
    Buffer,
    CallOptions,
    Handle,
    RawBuffer,
    c_text,
    lend,
    lib,
    pairs,
    take_back,
)
from ._queue import Closable, Queue, Reader

_PULL, _PUSH = 1, 2

#: Sees the name of each call, and may change its metadata or raise.
Interceptor = Callable[[str, dict[str, str]], None]


class Stream(Reader, Closable):
    """The caller's end of a call whose sides send each other items. Leaving it cancels the call."""

    def __init__(self, queue: Queue, handle: Handle) -> None:
        super().__init__()
        self._queue = queue
        self._handle = handle
        self._reply: asyncio.Future[memoryview] | None = None

    async def write(self, item: Buffer) -> None:
        """It waits while the handler is too far behind."""
        await self._queue.future_of(lib.herald_stream_write(self._handle.pointer, lend(item)))

    def close_writing(self) -> None:
        lib.herald_stream_close_writing(self._handle.pointer)

    async def reply(self) -> memoryview:
        """What the handler has returned. Cancelling this does not cancel the call."""
        if self._reply is None:
            self._reply = self._queue.future_of(lib.herald_stream_reply(self._handle.pointer))
            self._reply.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(self._reply)

    def cancel(self) -> None:
        lib.herald_stream_cancel(self._handle.pointer)

    def close(self) -> None:
        self.cancel()
        self._handle.free()

    def _start_read(self) -> asyncio.Future[memoryview]:
        return self._queue.future_of(lib.herald_stream_read(self._handle.pointer))


class Channel:
    """The way to a service. It connects when it has a call, and again when that connection ends.

    Buffers are used in place, so do not change one before its call has ended. A call that a handler
    makes inherits that one's deadline, and is cancelled with it.
    """

    def __init__(self, queue: Queue, handle: Handle) -> None:
        self._queue = queue
        self._handle = handle
        self._interceptors: list[Interceptor] = []

    def intercept(self, interceptor: Interceptor) -> None:
        self._interceptors.append(interceptor)

    async def call(
        self,
        name: str,
        arguments: Buffer = b"",
        *,
        timeout: float | None = None,
        metadata: Mapping[str, str] | None = None,
        region: Buffer | None = None,
    ) -> memoryview:
        """Gives the handler's reply. It may pull from `region`, and push if that is writable."""
        parts = self._parts(name, arguments, timeout, metadata, region)
        return await self._queue.future_of(lib.herald_channel_call(*parts))

    async def notify(
        self,
        name: str,
        arguments: Buffer = b"",
        *,
        timeout: float | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        """A one-way call. It returns once that has left."""
        parts = self._parts(name, arguments, timeout, metadata, None)
        await self._queue.future_of(lib.herald_channel_notify(*parts))

    def stream(
        self,
        name: str,
        arguments: Buffer = b"",
        *,
        timeout: float | None = None,
        metadata: Mapping[str, str] | None = None,
        region: Buffer | None = None,
    ) -> Stream:
        parts = self._parts(name, arguments, timeout, metadata, region)
        return Stream(self._queue, Handle.open("stream", lib.herald_stream_open, *parts))

    def close(self) -> None:
        """The connection ends once the calls on it have."""
        self._handle.free()

    def _parts(
        self,
        name: str,
        arguments: Buffer,
        timeout: float | None,
        metadata: Mapping[str, str] | None,
        region: Buffer | None,
    ) -> tuple[int | None, bytes, RawBuffer, CallOptions]:
        fields = dict(metadata or {})
        for interceptor in self._interceptors:
            interceptor(name, fields)
        options = CallOptions(metadata=pairs(fields))
        if timeout is not None:
            options.timeout = max(timeout, math.ulp(0))  # To Herald, 0 stands for none.
        for parent in served.get([]):
            options.parent = parent.pointer
        channel, encoded_name = self._handle.pointer, c_text(name)
        data = lend(arguments)
        if region is not None:
            try:
                writable = not memoryview(region).readonly
                options.region = lend(region, writable=writable)
            except BaseException:
                take_back(data)
                raise
            options.region_rights = _PULL | (_PUSH if writable else 0)
        return channel, encoded_name, data, options
