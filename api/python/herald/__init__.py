"""Herald's services for asyncio.

    async with herald.Runtime() as runtime:
        server = runtime.listen("127.0.0.1:0", key=key)

        @server.handler("reverse")
        async def reverse(arguments: memoryview, call: herald.Call) -> bytes:
            return bytes(arguments[::-1])

        channel = runtime.channel(server.address, key=key)
        reply = await channel.call("reverse", b"text", timeout=1.0)

All of it belongs to the event loop in which the runtime was made.
"""

from ._call import Call
from ._client import Channel, Stream
from ._errors import Code, Error
from ._native import Buffer, Certificates
from ._runtime import Counter, Runtime
from ._server import Server

__all__ = [
    "Buffer",
    "Call",
    "Certificates",
    "Channel",
    "Code",
    "Counter",
    "Error",
    "Runtime",
    "Server",
    "Stream",
]
