"""The runtime, from which servers and channels are made."""

from collections.abc import Mapping

from ._client import Channel
from ._native import Certificates, Handle, c_text, credentials, lib, pairs
from ._queue import Closable, Queue
from ._server import Server


class Counter:
    """A number of the program's own, which `herald stats` and Prometheus show."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def add(self, amount: int = 1) -> None:
        lib.herald_counter_add(self._handle.pointer, amount)


class Runtime(Closable):
    """Herald in the running event loop. `settings` are by the names of their variables."""

    def __init__(self, settings: Mapping[str, str] | None = None) -> None:
        self._handle = Handle.open("runtime", lib.herald_runtime_start, pairs(settings or {}))
        self._queue = Queue(self._handle)

    def listen(
        self,
        address: str,
        *,
        key: str | bytes = b"",
        certificates: Certificates | None = None,
        max_message_bytes: int = 256 << 20,
        max_running: int | None = None,
    ) -> Server:
        """Starts a service at `host:port`. By default each client may have 64 calls running."""
        if max_message_bytes < 1 or (max_running is not None and max_running < 1):
            raise ValueError("max_message_bytes and max_running must be positive")
        endpoint = Handle.open(
            "endpoint",
            lib.herald_endpoint_listen,
            self._handle.pointer,
            c_text(address),
            credentials(key, certificates),
            max_message_bytes,
        )
        return Server(self._queue, endpoint, max_running or 0)

    def channel(
        self,
        address: str,
        *,
        key: str | bytes = b"",
        certificates: Certificates | None = None,
        server_name: str = "",
        retry_for: float = 0.0,
    ) -> Channel:
        """A call waits for a connection for `retry_for` seconds."""
        handle = Handle.open(
            "channel",
            lib.herald_channel_open,
            self._handle.pointer,
            c_text(address),
            credentials(key, certificates, server_name),
            retry_for,
        )
        return Channel(self._queue, handle)

    def counter(self, name: str, help: str = "", *, key: str = "", level: bool = False) -> Counter:
        """Only a level may go down."""
        texts = c_text(name), c_text(help), c_text(key)
        return Counter(
            Handle.open("counter", lib.herald_counter_open, self._handle.pointer, *texts, level)
        )

    def close(self) -> None:
        """Closes its servers. What is under way ends with `Code.STOPPED`."""
        while self._queue.servers:
            self._queue.servers.pop().close()
        self._handle.free()
        self._queue.close()
