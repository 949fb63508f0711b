"""The C interface, and how Python's buffers and objects cross it."""

import ctypes
import dataclasses
import functools
import itertools
import os
import weakref
from collections.abc import Callable, Mapping
from ctypes import (
    POINTER,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_ssize_t,
    c_void_p,
)
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._errors import Code, Error

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer as Buffer
else:
    Buffer = Any  # Python 3.11 has no name for what supports the buffer protocol.

__all__ = ["Buffer"]

Release = ctypes.CFUNCTYPE(None, c_void_p)
Callback = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_void_p)
Handler = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_void_p)


class RawBuffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t), ("release", Release), ("context", c_void_p))


class Credentials(ctypes.Structure):
    _fields_ = (
        ("key", c_char_p),
        ("key_size", c_size_t),
        ("certificate", c_char_p),
        ("private_key", c_char_p),
        ("authorities", c_char_p),
        ("server_name", c_char_p),
    )


class CallOptions(ctypes.Structure):
    _fields_ = (
        ("timeout", c_double),
        ("parent", c_void_p),
        ("metadata", POINTER(c_char_p)),
        ("region", RawBuffer),
        ("region_rights", c_int),
    )


_P = c_void_p
_OUT = POINTER(c_void_p)
_CALL = (_P, c_char_p, RawBuffer, POINTER(CallOptions))

# Each function's result, and then its arguments.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "last_error": (c_char_p,),
    "message_data": (_P, _P),
    "message_size": (c_size_t, _P),
    "runtime_start": (c_int, POINTER(c_char_p), _OUT),
    "counter_open": (c_int, _P, c_char_p, c_char_p, c_char_p, c_int, _OUT),
    "counter_add": (None, _P, c_int64),
    "queue_open": (c_int, _P, _OUT),
    "queue_fd": (c_int, _P),
    "queue_poll": (c_size_t, _P),
    "operation_then": (None, _P, _P, Callback, _P),
    "operation_expire_after": (None, _P, c_double),
    "operation_cancel": (None, _P),
    "endpoint_listen": (c_int, _P, c_char_p, POINTER(Credentials), c_size_t, _OUT),
    "endpoint_address": (c_char_p, _P),
    "endpoint_stop_listening": (None, _P),
    "server_open": (c_int, _P, _P, c_size_t, _OUT),
    "server_handle": (c_int, _P, c_char_p, Handler, _P),
    "server_drain": (_P, _P),
    "call_name": (c_char_p, _P),
    "call_source": (c_int, _P),
    "call_peer_name": (c_char_p, _P),
    "call_peer_address": (c_char_p, _P),
    "call_metadata": (_P, _P, c_char_p, POINTER(c_size_t)),
    "call_time_left": (c_double, _P),
    "call_await_cancellation": (_P, _P),
    "call_read": (_P, _P),
    "call_write": (_P, _P, RawBuffer),
    "call_region_size": (c_size_t, _P),
    "call_pull": (_P, _P, c_size_t, c_size_t),
    "call_push": (_P, _P, c_size_t, RawBuffer),
    "call_reply": (None, _P, RawBuffer),
    "call_fail": (None, _P, c_int, c_char_p),
    "call_refuse": (None, _P),
    "channel_open": (c_int, _P, c_char_p, POINTER(Credentials), c_double, _OUT),
    "channel_call": (_P, *_CALL),
    "channel_notify": (_P, *_CALL),
    "stream_open": (c_int, *_CALL, _OUT),
    "stream_read": (_P, _P),
    "stream_write": (_P, _P, RawBuffer),
    "stream_close_writing": (None, _P),
    "stream_reply": (_P, _P),
    "stream_cancel": (None, _P),
}
_KINDS = [
    "message",
    "runtime",
    "counter",
    "queue",
    "operation",
    "endpoint",
    "server",
    "call",
    "channel",
    "stream",
]

# This file is in PREFIX/lib/herald/python/herald.
lib = ctypes.CDLL(str(Path(__file__).absolute().parents[3] / "libherald.so.0"))
for _name, (_result, *_arguments) in (
    _SIGNATURES | {f"{k}_free": (None, _P) for k in _KINDS}
).items():
    _function = getattr(lib, f"herald_{_name}")
    _function.restype, _function.argtypes = _result, _arguments


def last_error(code: int) -> Error:
    return Error(Code(code), lib.herald_last_error().decode(errors="replace"))


def check(code: int) -> None:
    if code != 0:
        raise last_error(code)


def c_text(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fspath(text).encode()
    if b"\0" in encoded:
        raise ValueError(f"{text!r} has a zero byte")
    return encoded


def pairs(items: Mapping[str, str]) -> "ctypes.Array[c_char_p]":
    """Keys and values in turn, with NULL after the last."""
    texts = [c_text(text) for pair in items.items() for text in pair]
    return (c_char_p * (len(texts) + 1))(*texts)


class Handle:
    """Owns one of the C interface's handles, until `free` or its own end."""

    def __init__(self, kind: str, pointer: int | None) -> None:
        self._kind = kind
        self._pointer = pointer
        self.free = weakref.finalize(self, getattr(lib, f"herald_{kind}_free"), pointer)

    @classmethod
    def open(cls, kind: str, function: Callable[..., int], *arguments: object) -> "Handle":
        made = c_void_p()
        check(function(*arguments, ctypes.byref(made)))
        return cls(kind, made.value)

    @property
    def pointer(self) -> int | None:
        if not self.free.alive:
            raise Error(Code.STOPPED, f"the {self._kind} has been closed")
        return self._pointer


@functools.lru_cache(maxsize=256)
def _array_type(size: int) -> "type[ctypes.Array[ctypes.c_ubyte]]":
    return ctypes.c_ubyte * size


def view_of_message(pointer: int) -> memoryview:
    """Takes a message over. Its memory lasts as long as any view of it."""
    handle = Handle("message", pointer)
    # Later exit handlers may still read it. Newer stubs take this property for a missing slot.
    setattr(handle.free, "atexit", False)  # noqa: B010
    size = lib.herald_message_size(pointer)
    if size == 0:
        return memoryview(bytearray())
    array = _array_type(size).from_address(lib.herald_message_data(pointer))
    array.__dict__["handle"] = handle
    return memoryview(array).cast("B")


class _PyBuffer(ctypes.Structure):
    """CPython's Py_buffer, which is part of its stable ABI."""

    _fields_ = (
        ("buf", c_void_p),
        ("obj", c_void_p),
        ("len", c_ssize_t),
        ("itemsize", c_ssize_t),
        ("readonly", c_int),
        ("ndim", c_int),
        ("pointers", c_void_p * 5),
    )


_get_buffer = ctypes.PYFUNCTYPE(c_int, ctypes.py_object, POINTER(_PyBuffer), c_int)(
    ("PyObject_GetBuffer", ctypes.pythonapi)
)
_release_buffer = ctypes.PYFUNCTYPE(None, POINTER(_PyBuffer))(
    ("PyBuffer_Release", ctypes.pythonapi)
)
_lent: dict[int, _PyBuffer] = {}
_loans = itertools.count(1)


_end_loan = Release(lambda number: _release_buffer(_lent.pop(number)))


def lend(data: Buffer, *, writable: bool = False) -> RawBuffer:
    """Lets Herald use a contiguous buffer in place. The result must be passed to Herald."""
    view = _PyBuffer()
    _get_buffer(data, view, 1 if writable else 0)
    number = next(_loans)
    _lent[number] = view
    return RawBuffer(view.buf, view.len, _end_loan, number)


def take_back(loan: RawBuffer) -> None:
    """For one that has not reached Herald after all."""
    _end_loan(loan.context)


@dataclasses.dataclass(frozen=True)
class Certificates:
    """Paths of PEM files, with which the two sides prove who they are in place of a key."""

    certificate: str | os.PathLike[str]
    private_key: str | os.PathLike[str]
    authorities: str | os.PathLike[str]


def credentials(
    key: str | bytes, certificates: Certificates | None, server_name: str = ""
) -> Credentials:
    secret = key.encode() if isinstance(key, str) else key
    paths = dataclasses.astuple(certificates) if certificates else ("", "", "")
    return Credentials(secret, len(secret), *map(c_text, paths), c_text(server_name))
