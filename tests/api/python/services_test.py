"""The `herald` package, with a service and its clients in one event loop."""

import array
import asyncio
import gc
import os
import subprocess
import tempfile
import unittest

import herald

KEY = "a secret of 16 bytes"


class Services(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        self.home = await self.enterAsyncContext(herald.Runtime())
        self.away = await self.enterAsyncContext(herald.Runtime())
        self.server = self.serve("127.0.0.1:0")
        self.channel = self.away.channel(self.server.address, key=KEY, retry_for=30)

    def serve(self, address):
        server = self.home.listen(address, key=KEY)

        @server.handler("echo")
        async def echo(arguments, call):
            return arguments

        return server

    async def error_of(self, work):
        with self.assertRaises(herald.Error) as caught:
            await work
        return caught.exception

    async def test_buffers_of_any_size_come_back(self):
        payloads = [os.urandom(size) for size in (0, 1, 5000, 3_000_000)] * 30
        replies = await asyncio.gather(*(self.channel.call("echo", each) for each in payloads))
        self.assertEqual([bytes(each) for each in replies], payloads)
        numbers = array.array("d", [1.5, 2.5])
        self.assertEqual((await self.channel.call("echo", numbers)).cast("d").tolist(), [1.5, 2.5])

    async def test_a_status_reaches_the_caller_and_an_exception_does_not(self):
        @self.server.handler("fail")
        async def fail(arguments, call):
            if arguments:
                raise herald.Error(herald.Code.NOT_FOUND, "no café")
            raise RuntimeError("the password is fish")

        status = await self.error_of(self.channel.call("fail", b"politely"))
        self.assertEqual((status.code, status.text), (herald.Code.NOT_FOUND, "no café"))
        with self.assertLogs("herald") as log:
            failure = await self.error_of(self.channel.call("fail"))
        self.assertEqual(failure.code, herald.Code.HANDLER_FAILED)
        self.assertNotIn("fish", failure.text)
        self.assertIn("fish", log.output[0])

    async def test_giving_up_cancels_nested_calls_which_inherit_the_deadline(self):
        time_left, cancelled = asyncio.Future(), asyncio.Event()
        onward = self.home.channel(self.server.address, key=KEY)

        @self.server.handler("inner")
        async def inner(arguments, call):
            time_left.set_result(call.time_left)
            try:
                await asyncio.Future()
            finally:
                cancelled.set()

        self.server.handle("outer", lambda arguments, call: onward.call("inner"))
        outer = asyncio.create_task(self.channel.call("outer", timeout=1000))
        self.assertTrue(0 < await time_left <= 1000)
        outer.cancel()
        await cancelled.wait()

    async def test_a_deadline_passes(self):
        self.server.handle("hold", lambda arguments, call: asyncio.Future())
        failure = await self.error_of(self.channel.call("hold", timeout=0.05))
        self.assertEqual(failure.code, herald.Code.TIMED_OUT)

    async def test_items_flow_both_ways(self):
        @self.server.handler("double")
        async def double(arguments, call):
            async for item in call:
                await call.write(bytes(item) * 2)
            return b"end"

        items = [bytes([i]) * 20_000 for i in range(100)]
        async with self.channel.stream("double") as stream:

            async def write():
                for item in items:
                    await stream.write(item)
                stream.close_writing()

            writing = asyncio.create_task(write())
            self.assertEqual([bytes(item) async for item in stream], [item * 2 for item in items])
            self.assertEqual(await stream.reply(), b"end")
            await writing

    async def test_a_region_is_used_in_place(self):
        @self.server.handler("reverse")
        async def reverse(arguments, call):
            await call.push(0, bytes(await call.pull(0, call.region_size))[::-1])

        memory = bytearray(os.urandom(1_000_000))
        expected = memory[::-1]
        await self.channel.call("reverse", region=memory)
        self.assertEqual(memory, expected)

    async def test_interceptors_see_one_way_calls_too(self):
        users = asyncio.Queue()

        async def note(arguments, call, handler):
            users.put_nowait(call.metadata("user"))
            return await handler(arguments, call)

        self.server.intercept(note)
        self.channel.intercept(lambda name, metadata: metadata.update(user=name))
        await self.channel.notify("echo")
        self.assertEqual(await users.get(), "echo")

    async def test_a_channel_moves_to_the_next_server(self):
        await self.channel.call("echo")
        await self.server.drain(timeout=30)
        waiting = asyncio.create_task(self.channel.call("echo", b"again"))
        self.serve(self.server.address)
        self.assertEqual(await waiting, b"again")

    async def test_an_open_server_needs_no_reference(self):
        address = self.serve("127.0.0.1:0").address
        gc.collect()
        self.assertEqual(await self.away.channel(address, key=KEY).call("echo", b"up"), b"up")

    async def test_closing_lets_handlers_clean_up_and_a_reply_be_awaited_again(self):
        started, cleaned = asyncio.Event(), asyncio.Event()

        @self.server.handler("hold")
        async def hold(arguments, call):
            try:
                started.set()
                await asyncio.Future()
            finally:
                await asyncio.sleep(0.05)
                cleaned.set()

        stream = self.channel.stream("hold")
        await started.wait()
        with self.assertRaises(TimeoutError):
            await asyncio.wait_for(stream.reply(), 0.01)
        self.server.close()
        await cleaned.wait()
        self.assertEqual((await self.error_of(stream.reply())).code, herald.Code.HANDLER_FAILED)

    async def test_wrong_input_is_refused(self):
        with self.assertRaisesRegex(herald.Error, "at least 16"):
            self.home.listen("127.0.0.1:0", key="short")
        with self.assertRaises(TypeError):
            await self.channel.call("echo", "text")
        stranger = self.away.channel(self.server.address, key="a guess of 16 bytes")
        self.assertEqual((await self.error_of(stranger.call("echo"))).code, herald.Code.REJECTED)

    async def test_certificates_give_the_name_of_the_client(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        maker = os.path.join(os.path.dirname(__file__), "../../support/make-certificates")
        await asyncio.to_thread(subprocess.check_call, [maker, "store", "alice"], cwd=folder)

        def files(name, authority="authority"):
            paths = (f"{name}.pem", f"{name}.key", f"{authority}.pem")
            return herald.Certificates(*(os.path.join(folder, each) for each in paths))

        server = self.home.listen("127.0.0.1:0", certificates=files("store"))

        @server.handler("who")
        async def who(arguments, call):
            return f"{call.peer_name} at {call.peer_address}".encode()

        def ask(own, name):
            return self.away.channel(server.address, certificates=own, server_name=name).call("who")

        self.assertRegex(bytes(await ask(files("alice"), "store")), rb"^alice at 127\.0\.0\.1:\d+$")
        for own, name in (
            (files("alice"), "another"),
            (files("stranger"), "store"),
            (files("alice", "stranger"), "store"),
        ):
            failure = await self.error_of(ask(own, name))
            self.assertEqual(failure.code, herald.Code.REJECTED, failure.text)
        with self.assertRaisesRegex(herald.Error, "absent.pem"):
            self.home.listen("127.0.0.1:0", certificates=files("absent"))


if __name__ == "__main__":
    unittest.main()
