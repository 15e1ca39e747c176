"""Opens each device once in a process."""

import ctypes
import os
import re
import threading
import warnings
from collections.abc import Iterable

from ._native import Session


class CorpuscleWarning(UserWarning):
    """Something that was assumed about the input, or that makes a call slower than it could be."""


_sessions: dict[str, Session] = {}
_opening = threading.RLock()
_is_forked = False


def keep_forever(thing: object) -> None:
    """For what a forked process has inherited: its threads and its GPU are not there to be told."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))


def _forget_after_fork() -> None:
    global _sessions, _opening, _is_forked
    keep_forever(_sessions)
    _sessions, _opening, _is_forked = {}, threading.RLock(), True


os.register_at_fork(after_in_child=_forget_after_fork)


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, CorpuscleWarning, stacklevel=3)


def session(device: str | None) -> Session:
    name = "auto" if device is None else str(device).lower()
    if name not in _sessions:
        with _opening:
            _sessions[name] = _sessions.get(name) or _open(name)
    return _sessions[name]


def is_open(opened: Session | None) -> bool:
    """False for a session that is from before a fork."""
    return opened in _sessions.values()


def _open(name: str) -> Session:
    if name in ("cpu", "emulated"):
        return Session(name, 0)
    if name == "cuda":
        return session("cuda:0")
    if gpu := re.fullmatch(r"cuda:(\d{1,6})", name):
        return Session("cuda", int(gpu[1]))
    if name != "auto":
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {name!r}")
    try:
        opened = _sessions.get("cuda:0") or Session("auto", 0)
    except RuntimeError:
        # CUDA does not work in a forked process if its parent had used it.
        if not _is_forked:
            raise
        opened = session("cpu")
    if opened.gpu is None:
        warn(filter(None, [Session.advice()]))
    return _sessions.setdefault("cpu" if opened.gpu is None else "cuda:0", opened)


def device_name(device: str | None = None) -> str:
    """Describes a device; by default the one that computes on NumPy's arrays.

    >>> device_name("cpu").startswith("cpu")
    True
    """
    return session(device).name


def free_memory() -> None:
    """Frees the scratch memory that each kind of call keeps for the next."""
    for opened in list(_sessions.values()):
        opened.free_memory()


def set_memory_limit(size: int | None, device: str | None = None) -> None:
    """Limits the bytes that Corpuscle itself takes on a device. `None` lifts the limit."""
    session(device).set_memory_limit(size)
