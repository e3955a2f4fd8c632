"""Times the contenders of a race in turns, and checks their answers."""

import gc
import math
import os
import resource
import time
import warnings
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import repeat
from statistics import mean, median
from typing import NamedTuple

import threadpoolctl
import torch
from benches.harness.answers import agreement
from benches.harness.declaration import OTHERS, SYMBOLIC, Prepared

import warm

OURS, AVX2, TWO_THREADS = "WARM", "AVX2", "two threads"
KERNELS = warm.get_kernels()
# The kernels and threads of each way to run WARM.
VARIANTS = {OURS: (KERNELS, 1), TWO_THREADS: (KERNELS, 2)}
if "avx2" in warm.available_kernels():
    VARIANTS[AVX2] = ("avx2", 1)
# A peer is timed only once if another of its kind is this many times faster.
HOPELESS = 3


class Effort(NamedTuple):
    rounds: int
    # A quick job is repeated until a sample takes this many seconds.
    sample: float
    # No round begins after this many seconds of a race.
    limit: float


SWEEP, TABLE, SMOKE = Effort(5, 0.002, 0.4), Effort(15, 0.03, 6), Effort(1, 0, 0)


@dataclass
class Result:
    group: str
    operation: str
    size: dict
    target: float | None
    # By contender: the median seconds an item, and the share of its answers that were right.
    seconds: dict
    right: dict
    note: dict = field(default_factory=dict)

    def fastest(self, peers):
        entered = [name for name in peers.values() if name in self.seconds]
        return min(entered, key=self.seconds.get, default=None)

    def ratio(self, peer, ours=OURS):
        """How many times faster WARM is."""
        return self.seconds[peer] / self.seconds[ours]


def cpu_time():
    """Of this process and the commands that it ran."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


@contextmanager
def one_thread():
    """Sets every library up for a fair race."""
    if "OPENBLAS_CORETYPE" in os.environ:
        raise SystemExit("OPENBLAS_CORETYPE may slow NumPy down; unset it for a fair race")
    warnings.simplefilter("ignore", warm.CapacityWarning)
    # OnlineHD warns of its own classes while they are still empty.
    warnings.filterwarnings("ignore", "The norm of a vector is nearly zero")
    warm.set_threads(1)
    torch.set_num_threads(1)
    gc.freeze()  # or each full collection would walk all of torch's objects
    with threadpoolctl.threadpool_limits(1), torch.inference_mode():
        yield


@contextmanager
def running_as(name):
    def choose(kernels, threads):
        warm.set_kernels(kernels)
        warm.set_threads(threads)

    choose(*VARIANTS.get(name, VARIANTS[OURS]))
    try:
        yield
    finally:
        choose(*VARIANTS[OURS])


def sample(name, job, calls, clock):
    """The seconds of a call, and the last answer."""
    with running_as(name):
        if isinstance(job, Prepared):
            job.prepare()
            job, calls = job.job, 1
        start = clock()
        for _ in repeat(None, calls - 1):
            job()
        answer = job()
        return (clock() - start) / calls, answer


def check(race, answers):
    """The share that each contender has right. It raises if any has too few."""
    if race.expect is None and not race.peers:
        return {}
    if race.read:
        answers = {name: race.read(answer) for name, answer in answers.items()}
    expected = answers.pop(OURS) if race.expect is None else race.expect
    right = {name: agreement(answer, expected) for name, answer in answers.items()}
    if wrong := {name: share for name, share in right.items() if share < race.right}:
        raise AssertionError(f"too few answers are right: {wrong}")
    return right


def hopeless(samples):
    for kind in (SYMBOLIC, OTHERS):
        times = {name: samples[name][0] for name in kind.values() if name in samples}
        yield from (name for name in times if times[name] > HOPELESS * min(times.values()))


def measure(race, group, size, variants, effort, clock):
    if race.turns and effort is not SMOKE:
        effort = Effort(race.turns, 0, math.inf)
    ways = [OURS, *(name for name in variants if name in VARIANTS)]
    jobs = dict.fromkeys(ways, race.ours) | race.peers
    first = {name: sample(name, job, 1, clock) for name, job in jobs.items()}
    # A job may change its inputs, so WARM's other ways need not repeat its first answer.
    right = check(race, {name: first[name][1] for name in (OURS, *race.peers)})
    items, samples, calls = {}, {}, {}
    for name, job in jobs.items():
        seconds, answer = first.pop(name)
        count = race.items or size.get("batch", 1)
        items[name] = count(answer) if callable(count) else count
        del answer
        # Lazy tables and first-touch page faults belong to no contender's steady state, so the
        # first call counts only if it is too long to repeat.
        if seconds < effort.limit:
            seconds = sample(name, job, 1, clock)[0]
        samples[name], calls[name] = [seconds], 1 + int(effort.sample / max(seconds, 1e-7))

    end = clock() + effort.limit - sum(seconds for (seconds,) in samples.values())
    for turn in range(effort.rounds):
        if clock() >= end:
            break
        for name, job in jobs.items():
            seconds = sample(name, job, calls[name], clock)[0]
            # A lone call of a quick job is mostly the clock's own time.
            samples[name] = (
                [seconds] if turn == 0 and calls[name] > 1 else [*samples[name], seconds]
            )
        if turn == 0:
            jobs = {name: jobs[name] for name in jobs if name not in set(hopeless(samples))}

    average = mean if race.turns else median
    seconds = {name: average(times) / items[name] for name, times in samples.items()}
    result = Result(group, race.operation, size, race.target, seconds, right)
    result.note = race.note(result) if race.note else {}
    return result
