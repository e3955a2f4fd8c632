"""The fixed-point functions."""

import math
from fractions import Fraction

from reference.notation import towards_zero

ONE = 1 << 60
HALF_PI = 0x1921FB54442D1847


def mul(a, b):
    return a * b >> 60


def cos_sin(turn):
    quadrant, rest = divmod(turn % 2**64, 2**62)
    x = mul(rest >> 2, HALF_PI)
    q = mul(x, x)
    c = s = ONE
    for k in range(11, 0, -1):
        c = ONE - towards_zero(mul(q, c), 2 * k * (2 * k - 1))
        s = ONE - towards_zero(mul(q, s), 2 * k * (2 * k + 1))
    s = mul(x, s)
    return [(c, s), (-s, c), (-c, -s), (s, -c)][quadrant]


def log2(v):
    fraction, exponent = math.frexp(v)
    x, e = int(fraction * 2**61), exponent - 1
    for _ in range(16):
        x = x * x >> 60
        carry = x >> 61
        x >>= carry
        e = 2 * e + carry
    return e


def exp2(f):
    return 65536 + (f * (43008 + 88 * f) >> 8)


def quotient(a, b, n):
    return math.trunc(Fraction(a) * 2**n / Fraction(b))
