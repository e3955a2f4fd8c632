"""Runs every contender on one thread, and prints WARM's time as a ratio to its fastest peer's."""

import os
from collections import defaultdict

import pytest
import threadpoolctl
import torch

import warm

# For each row of the table: its target ratio, and each contender's seconds an item.
ROWS = defaultdict(lambda: {"target": None, "warm": {}, "peers": {}})
NOTES = []
# The scalar kernels are a fallback, so they are only timed where there is nothing else.
KERNELS = warm.available_kernels()[:-1] or ["scalar"]


@pytest.fixture(autouse=True)
def one_thread():
    warm.set_threads(1)
    torch.set_num_threads(1)
    with threadpoolctl.threadpool_limits(1), torch.inference_mode():
        yield


@pytest.fixture
def race(benchmark):
    """Times one contender: a set of WARM's kernels, or a peer."""

    def run(row, target, contender, job, items):
        is_warm = contender in KERNELS
        warm.set_kernels(contender if is_warm else KERNELS[0])
        benchmark.group = row
        job()  # lazy tables and first-touch page faults belong to no contender's steady state
        result = benchmark(job)
        ROWS[row]["target"] = target
        ROWS[row]["warm" if is_warm else "peers"][contender] = benchmark.stats["median"] / items
        return result

    return run


@pytest.fixture
def note():
    return NOTES.append


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("peers"):
        metafunc.parametrize("contender", [*KERNELS, *marker.args])


def pytest_configure(config):
    if "OPENBLAS_CORETYPE" in os.environ:
        raise pytest.UsageError("OPENBLAS_CORETYPE may slow NumPy down; unset it for a fair race")
    config.addinivalue_line("markers", "peers(*names): the contenders beside WARM")


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    write("")
    for library in threadpoolctl.threadpool_info():
        if library["user_api"] == "blas":
            write(f"BLAS: {library['internal_api']} {library.get('architecture', '')}")
    write("| Work | Kernels | WARM, ns | Fastest peer | Peer, ns | Times faster | Target |")
    write("|---|---|--:|---|--:|--:|--:|")
    for row, results in ROWS.items():
        if not results["peers"]:
            continue
        peer, theirs = min(results["peers"].items(), key=lambda item: item[1])
        for kernels, ours in results["warm"].items():
            write(
                f"| {row} | {kernels} | {ours * 1e9:,.0f} | {peer} | {theirs * 1e9:,.0f} "
                f"| {theirs / ours:.2f} | {results['target'] or ''} |"
            )
    for line in NOTES:
        write(line)
