"""asyncio awaits mpi4py's requests through Herald's descriptor, with no timer and no thread.

    mpiexec --abi mpich -n 4 python -m mpi4py asyncio_ring.py

A token goes round the ranks, while another task waits for the signal to stop. A rank with nothing
to do sleeps in asyncio's own selector. `-m mpi4py` ends the job if a rank raises an exception.
"""

import array
import asyncio
import contextlib
import ctypes
import itertools
from types import TracebackType
from typing import Self

from mpi4py import MPI

LAPS = 100
TOKEN_TAG = 1
STOP_TAG = 2

# Looking a name up in mpi4py's module finds it in whichever MPI library that has loaded.
_library = ctypes.CDLL(MPI.__file__)
if not hasattr(_library, "MPIX_Progress_fd"):
    raise ImportError("mpi4py is not running on Herald; start it with mpiexec --abi mpich")
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)


def _check(code: int) -> None:
    if code != MPI.SUCCESS:
        raise MPI.Exception(code)


class Requests:
    """Makes requests awaitable, inside an `async with`.

    They must be those that work on buffers, such as Irecv's and Iallreduce's. What irecv has
    received can be unpickled only by mpi4py's own wait.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._numbers = itertools.count(1)
        # A request keeps its buffer alive, so it stays here until MPI has done with that.
        self._pending: dict[int, tuple[MPI.Request, asyncio.Future[MPI.Status]]] = {}
        self._callback = _Callback(self._on_complete)
        self._descriptor = ctypes.c_int()
        _check(_library.MPIX_Progress_fd(ctypes.byref(self._descriptor)))

    async def __aenter__(self) -> Self:
        self._loop.add_reader(self._descriptor.value, self._poll)
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        # MPI_Finalize would run the callbacks that are left, after Python has gone.
        if self._pending and error is None:
            await asyncio.wait([done for _, done in self._pending.values()])
        self._loop.remove_reader(self._descriptor.value)

    def wait(self, request: MPI.Request) -> asyncio.Future[MPI.Status]:
        """Takes the place of request.Wait().

        Cancelling the result cancels the request, if that is not too late. If it is, a receive
        still takes its message.
        """
        number = next(self._numbers)
        done: asyncio.Future[MPI.Status] = self._loop.create_future()
        copy = MPI.Request(request)
        handle = ctypes.c_void_p(MPI._addressof(request))
        _check(_library.MPIX_Request_on_complete(handle, self._callback, ctypes.c_void_p(number)))
        self._pending[number] = (request, done)

        def cancel_if_pending(_: asyncio.Future[MPI.Status]) -> None:
            if number in self._pending:
                with contextlib.suppress(MPI.Exception):  # A collective cannot be cancelled.
                    copy.Cancel()

        result = asyncio.shield(done)
        result.add_done_callback(cancel_if_pending)
        return result

    def _poll(self) -> None:
        _check(_library.MPIX_Progress_poll(None))

    def _on_complete(self, given: int, number: int) -> None:
        _, done = self._pending.pop(number)
        status = MPI.Status()
        ctypes.memmove(MPI._addressof(status), given, MPI._sizeof(status))
        if status.error == MPI.SUCCESS:
            done.set_result(status)
        else:
            done.set_exception(MPI.Exception(status.error))


async def relay(requests: Requests, world: MPI.Intracomm, laps: int | None) -> int:
    """Passes the token on, for ever or for so many laps, and returns its last value."""
    token = array.array("i", [0])
    for _ in itertools.count() if laps is None else range(laps):
        await requests.wait(world.Irecv(token, MPI.ANY_SOURCE, TOKEN_TAG))
        token[0] += 1
        await requests.wait(world.Isend(token, (world.rank + 1) % world.size, TOKEN_TAG))
    return token[0]


async def play(requests: Requests, world: MPI.Intracomm) -> None:
    if world.rank == 0:
        token = array.array("i", [0])
        world.Send(token, 0, TOKEN_TAG)
        await relay(requests, world, LAPS)
        await requests.wait(world.Irecv(token, MPI.ANY_SOURCE, TOKEN_TAG))
        others = range(1, world.size)
        await asyncio.gather(*(requests.wait(world.Isend(b"", each, STOP_TAG)) for each in others))
        print(f"the token was passed {token[0]} times")
    else:
        relaying = asyncio.create_task(relay(requests, world, None))
        await requests.wait(world.Irecv(bytearray(), 0, STOP_TAG))
        relaying.cancel()
    await requests.wait(world.Ibarrier())


async def main() -> None:
    async with Requests() as requests:
        await play(requests, MPI.COMM_WORLD)


if __name__ == "__main__":
    asyncio.run(main())
