"""Marks and helpers that tests of any part use."""

import os
import signal
from contextlib import contextmanager

import pytest

from warm import HolographicMemory, PhaseVectorMemory
from warm.sparse import BloomBundle, CountingBundle

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
needs_timers = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
past_capacity = pytest.mark.filterwarnings("ignore::warm.CapacityWarning")

both_classes = pytest.mark.parametrize("memory", [PhaseVectorMemory, HolographicMemory])
both_bundles = pytest.mark.parametrize("kind", [BloomBundle, CountingBundle])


def typed(values):
    """Values in a form that tells 1 from 1.0 and True."""
    return [(type(value), value) for value in values]


@contextmanager
def ctrl_c(after, every=0, press=signal.default_int_handler):
    """Press Ctrl-C so many seconds into a block, and expect it to stop the block.

    The timer counts CPU time, so it fires inside a call however busy the machine is.
    """
    handler = signal.signal(signal.SIGVTALRM, press)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:  # noqa: PT012
            signal.setitimer(signal.ITIMER_VIRTUAL, after, every)
            yield caught
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)
