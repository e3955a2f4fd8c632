"""Makes sure, before a long transaction commits, that the file is still its own.

POSIX drops a process's locks when any of its code closes the file, as a copy does. SQLite does
not notice, and would commit over whatever another process has written meanwhile.
"""

import os
import sys
from contextlib import suppress

from warm._core import StoreError

if sys.platform != "win32":
    import fcntl

# From SQLite's file format: the byte that a writer locks, and the count of commits.
_RESERVED_BYTE = (1 << 30) + 1
_CHANGE_COUNTER = 4, 24


class Lease:
    """Made just after SQLite has taken the write lock. Windows never drops one."""

    def __init__(self, path: os.PathLike[str], identity: tuple[int, int]) -> None:
        self._journal = f"{path}-journal"
        if sys.platform != "win32":
            self._descriptor = _borrow_descriptor(identity)
            self._start = self._traces_of_writers()

    def renew(self) -> None:
        """Take the lock again, which changes nothing if it is held, and then look for writers."""
        if sys.platform == "win32":
            return
        with suppress(BlockingIOError, PermissionError):
            fcntl.lockf(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _RESERVED_BYTE)
            if self._traces_of_writers() == self._start:
                return
        raise StoreError(
            "another process wrote to it during the transaction, which is undone; opening "
            "the file by other means, even to copy it, drops the transaction's lock"
        )

    def _traces_of_writers(self) -> tuple[bytes, int | None]:
        crashed_at = None
        with suppress(FileNotFoundError):
            crashed_at = os.stat(self._journal).st_mtime_ns
        return os.pread(self._descriptor, *_CHANGE_COUNTER), crashed_at


def _borrow_descriptor(identity: tuple[int, int]) -> int:
    """SQLite's own, which stays open while it has a lock. Closing a new one would drop that."""
    for descriptor in range(os.sysconf("SC_OPEN_MAX")):
        with suppress(OSError):
            status = os.fstat(descriptor)
            if (status.st_dev, status.st_ino) != identity:
                continue
            if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDWR:
                return descriptor
    raise StoreError("it is not open for writing")
