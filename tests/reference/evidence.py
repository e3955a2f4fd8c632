"""How far above the noise an answer must stand."""

from math import isqrt
from typing import NamedTuple

from reference.fixed import log2
from reference.notation import ilog2, pow2


class Match(NamedTuple):
    value: object
    score: float
    margin: float
    noise: float
    exact: bool = False


def crosstalk(energy, doubled=False):
    return isqrt(127**2 * energy if doubled else 127**2 * energy // 2)


def deviations(tests, error_rate):
    return isqrt(((ilog2(pow2(tests)) << 16) - log2(error_rate)) * 90853)


def threshold(noise, tests, error_rate):
    return noise * deviations(tests, error_rate) >> 16


def leads(ranked):
    """How far each of some descending numbers is above the next."""
    following = [*ranked[1:], *(min(last, 0) for last in ranked[-1:])]
    return [number - after for number, after in zip(ranked, following, strict=True)]
