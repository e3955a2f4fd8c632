"""Holds a fork back until no connection is in use, and has the child let go of them all.

A child that closed a connection in the middle of a commit would corrupt the file. One that kept
it would believe that it held its parent's locks.
"""

import os
import threading
import weakref

_PATIENCE_SECONDS = 0.02


class ForkSafe:
    def __init__(self) -> None:
        self.busy = threading.RLock()
        """No other thread forks while this is held."""
        with _registry:
            _members.add(self)

    def restart_in_child(self) -> None:
        raise NotImplementedError


_members: weakref.WeakSet[ForkSafe] = weakref.WeakSet()
_registry = threading.RLock()
_paused: "list[threading.RLock]" = []


def _pause_all() -> None:
    _registry.acquire()
    locks = [member.busy for member in _members]
    while len(_paused) < len(locks):
        lock = locks[len(_paused)]
        if lock.acquire(timeout=_PATIENCE_SECONDS):
            _paused.append(lock)
        else:  # it may be committing, and waiting for a reader that is paused here
            _release_paused()
            locks.insert(0, locks.pop(locks.index(lock)))


def _release_paused() -> None:
    while _paused:
        _paused.pop().release()


def _resume_all() -> None:
    _release_paused()
    _registry.release()


def _restart_all() -> None:
    global _registry
    _registry = threading.RLock()
    _paused.clear()
    for member in list(_members):
        member.busy = threading.RLock()
        member.restart_in_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause_all, after_in_parent=_resume_all, after_in_child=_restart_all)
