"""Errors, with the codes of <herald/herald.h>."""

import enum


class Code(enum.IntEnum):
    INVALID_ARGUMENT = 1
    INVALID_SETTING = 2
    START_FAILED = 3
    STOPPED = 4
    CANCELLED = 6
    TIMED_OUT = 7
    PEER_CLOSED = 8
    PEER_FAILED = 9
    UNREACHABLE = 10
    NO_RESOURCES = 12
    NO_SUCH_HANDLER = 13
    HANDLER_FAILED = 14
    OVERLOADED = 15
    REJECTED = 16
    LISTEN_FAILED = 17
    OUT_OF_BOUNDS = 18
    UNAVAILABLE = 22
    TOO_LARGE = 23
    END_OF_STREAM = 24

    # Status codes. A handler that raises one of these passes it to its caller, with its text.
    BAD_REQUEST = 32
    NOT_FOUND = 33
    ALREADY_EXISTS = 34
    PERMISSION_DENIED = 35
    UNAUTHENTICATED = 36
    FAILED_PRECONDITION = 37
    ABORTED = 38
    RESOURCE_EXHAUSTED = 39
    UNIMPLEMENTED = 40
    INTERNAL = 41
    DATA_LOSS = 42


class Error(Exception):
    """A code for programs, and a sentence for people."""

    def __init__(self, code: Code, text: str) -> None:
        super().__init__(code, text)
        self.code = code
        self.text = str(text)

    def __str__(self) -> str:
        return self.text
