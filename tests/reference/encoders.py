"""The seven encoders. `key_bytes` takes a user's key, and the other methods take its bytes."""

import math

from reference import continuous, phases, text
from reference.atoms import atom, parts_of, value_of
from reference.fixed import cos_sin, mul, quotient

EARTH_KM = 40030.229


def whole(number):
    """The canonical form of a number."""
    return int(number) if number == int(number) and -(2**127) <= number < 2**127 else float(number)


def radius(resolution, period):
    return 2**75 // cos_sin(quotient(resolution, period, 64) // 2)[1]


class Encoder:
    min_score = 0.2

    def __init__(self, *arguments):
        self.arguments = [whole(argument) for argument in arguments]

    def settings(self):
        return b"".join(map(atom, [*self.arguments, type(self).__name__]))

    def key_bytes(self, key):
        return b"".join(map(atom, self.canonical(key)))

    def encode(self, key, dim, seed):
        return self.vector(self.key_bytes(key), dim, seed)


class Symbol(Encoder):
    def canonical(self, key):
        return [key]

    def vector(self, key, dim, seed):
        return phases.draw("key", seed, key, dim)


class Text(Encoder):
    min_score = 0.4

    def canonical(self, key):
        return [text.fold(key)]

    def vector(self, key, dim, seed):
        return text.vector(value_of(key), dim, seed)


class Continuous(Encoder):
    def position(self, key):
        return [quotient(number, self.arguments[0], 16) for number in parts_of(key)]

    def vector(self, key, dim, seed):
        return continuous.vector(self.position(key), dim, seed)


class Number(Continuous):
    def canonical(self, key):
        return [whole(key)]


class Time(Number):
    """Keys and the resolution are given in nanoseconds."""


class Point(Continuous):
    def canonical(self, key):
        return [whole(number) for number in key]


class Angle(Continuous):
    def canonical(self, key):
        angle, period = whole(key), self.arguments[1]
        if isinstance(angle, int) and isinstance(period, int):
            return [angle % period]
        r = math.fmod(angle, period)
        return [whole(math.fmod(r + period if r < 0 else r, period))]

    def position(self, key):
        resolution, period = self.arguments
        parts = cos_sin(quotient(value_of(key), period, 64))
        return [mul(radius(resolution, period), part) for part in parts]


class Geo(Continuous):
    def canonical(self, key):
        latitude, longitude = key
        if abs(latitude) == 90:
            longitude = 0
        elif longitude < -180:
            longitude += 360
        elif longitude >= 180:
            longitude -= 360
        return [whole(latitude), whole(longitude)]

    def position(self, key):
        (out, up), (c, s) = (cos_sin(quotient(degrees, 360, 64)) for degrees in parts_of(key))
        r = radius(self.arguments[0], EARTH_KM)
        ring = mul(r, out)
        return [mul(ring, c), mul(ring, s), mul(r, up)]


BY_NAME = {kind.__name__: kind for kind in (Symbol, Text, Number, Time, Point, Angle, Geo)}
