"""Having Linux hold chosen system calls until this process has ruled on them, by libseccomp."""

import ctypes
import errno
import struct
from collections.abc import Iterable, Mapping
from typing import NamedTuple

_ALLOW = 0x7FFF0000
_NOTIFY = 0x7FC00000
_FAIL_WITH = 0x00050000
_MASKED_EQUAL = 7
_CONTINUE = 1
_RECEIVE = 0xC0502100
_SEND = 0xC0182101
_NOTIFICATION = struct.Struct("=QIIiIQ6Q")
_RESPONSE = struct.Struct("=QqiI")
_COMPARISON = struct.Struct("=IIQQ")


class HeldCall(NamedTuple):
    id: int
    thread: int
    name: str
    arguments: tuple[int, ...]


class Condition(NamedTuple):
    """A call is held only if its argument at this position has one of these bits set."""

    position: int
    bits: Iterable[int]


class Filter:
    """Binds this thread and all that it starts from now on. It must make no held call itself.

    The `absent` calls fail as if the kernel lacked them. Programs for another kind of processor
    are killed, since their calls have other numbers.
    """

    def __init__(self, held: Mapping[str, Condition | None], absent: Iterable[str]) -> None:
        self._libc = ctypes.CDLL(None)
        self._library = ctypes.CDLL("libseccomp.so.2")
        self._library.seccomp_init.restype = ctypes.c_void_p
        self._context = ctypes.c_void_p(self._library.seccomp_init(_ALLOW))
        self._names: dict[int, str] = {}
        for name in absent:
            self._add(name, _FAIL_WITH | errno.ENOSYS)
        for name, condition in held.items():
            if condition is None:
                self._add(name, _NOTIFY)
                continue
            for bit in condition.bits:
                comparison = _COMPARISON.pack(condition.position, _MASKED_EQUAL, bit, bit)
                self._add(name, _NOTIFY, comparison)
        _check(self._library.seccomp_load(self._context))
        self._listener = _check(self._library.seccomp_notify_fd(self._context))

    def next_call(self) -> HeldCall:
        while True:
            notification = ctypes.create_string_buffer(_NOTIFICATION.size)
            # It fails if the caller has been interrupted meanwhile.
            if self._libc.ioctl(self._listener, ctypes.c_ulong(_RECEIVE), notification) == 0:
                id, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification.raw)
                return HeldCall(id, thread, self._names[number], tuple(arguments))

    def answer(self, call: HeldCall, error: int) -> None:
        """Let the call go ahead, or with an `error` other than 0 make it fail."""
        flags = 0 if error else _CONTINUE
        response = _RESPONSE.pack(call.id, 0, -error, flags)
        self._libc.ioctl(self._listener, ctypes.c_ulong(_SEND), response)

    def _add(self, name: str, action: int, comparison: bytes | None = None) -> None:
        number = self._library.seccomp_syscall_resolve_name(name.encode())
        if number < 0:  # This kind of processor has no such call.
            return
        self._names[number] = name
        count = 1 if comparison else 0
        add = self._library.seccomp_rule_add_array
        _check(add(self._context, action, number, count, comparison))


def _check(result: int) -> int:
    if result < 0:
        raise OSError(-result, "libseccomp has failed")
    return result
