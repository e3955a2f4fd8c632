"""Prints the tables of docs/mnemonics.md: where derivation and chains fail."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from mnemonic_support import SEEDS, chain_outcomes, trials

READS = [{}, {"force": True}, {"plain": True}]


def percent(counts):
    return " / ".join(f"{share:.0f}" for share in 100 * counts / counts.sum())


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|")


def by_slots(count, sizes, reads=READS, **shape):
    for slots in sizes:
        row(count, slots, *map(percent, trials(slots, count, reads, **shape)))


def main():
    print("examples, slots, then % right / wrong / None: default, force, plain")
    by_slots(6, [4, 6, 8, 16, 24, 28, 32, 40])
    by_slots(24, [6, 8, 28, 40, 48, 56, 64])
    by_slots(500, [64, 96, 128, 192], reads=READS[:2])
    print("the same with 8 constants, and 3 fillers a role")
    by_slots(24, [12, 16, 24, 32, 40], constants=8, fillers=3)
    print("the same with 2 fillers a role")
    by_slots(500, [8, 16, 24, 32], fillers=2)
    print("one and two examples")
    by_slots(1, [16, 32, 64, 128])
    by_slots(2, [8, 12, 16, 24])
    print("depth, then % right / wrong / None: default, plain, no cleanup")
    for depth in [1, 2, 3, 6, 8]:
        reads = [{}, {"plain": True}, {"cleanup": False}]
        totals = (sum(chain_outcomes(depth, s, **read) for s in range(SEEDS)) for read in reads)
        row(depth, *map(percent, totals))


if __name__ == "__main__":
    main()
