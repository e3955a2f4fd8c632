"""Every row of a run as plain text, worst first."""

import math

from benches.harness.declaration import FLOORS, OTHERS, SYMBOLIC
from benches.harness.timing import OURS, VARIANTS


def figure(number):
    """Two significant digits, or more for a whole number."""
    if number >= 9.95:
        return f"{number:,.0f}"
    rounded = float(f"{number:.2g}")
    return f"{rounded:.{1 - math.floor(math.log10(rounded))}f}"


def duration(seconds):
    for unit, length in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.9995 * length:
            return f"{figure(seconds / length)} {unit}"
    return f"{figure(seconds * 1e9)} ns"


def where(size):
    def part(name, value):
        if isinstance(value, str):
            return value
        if name == "batch":
            return "single" if value == 1 else f"batch {value:,}"
        return f"D {value:,}" if name == "dim" else f"{value:,} {name}"

    return ", ".join(part(*item) for item in size.items())


def line(result):
    cells = [f"{result.group}/{result.operation}", where(result.size)]
    cells.append(f"WARM {duration(result.seconds[OURS])}")
    rivals = [name for name in VARIANTS if name != OURS and name in result.seconds]
    for kind in (SYMBOLIC, OTHERS, FLOORS):
        if peer := result.fastest(kind):
            ratios = " / ".join(figure(result.ratio(peer, ours)) for ours in (OURS, *rivals))
            cells.append(f"{peer} {duration(result.seconds[peer])} = {ratios}x")
    cells += [
        f"{name} {duration(result.seconds[name])} = {figure(result.ratio(OURS, name))} of its speed"
        for name in rivals
    ]
    cells += [f"target {result.target or 0:.3g}"] * (result.target is not None)
    return " | ".join([*cells, *(f"{name}: {text}" for name, text in result.note.items())])


def listing(results):
    """Rows with a vector-symbolic peer, then those with another, then those that are only timed."""

    def rank(result):
        for place, kind in enumerate((SYMBOLIC, OTHERS)):
            if peer := result.fastest(kind):
                return place, result.ratio(peer)
        return 2, 0

    return "".join(f"{line(result)}\n" for result in sorted(results, key=rank))
