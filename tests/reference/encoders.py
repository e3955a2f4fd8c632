"""The encoders. `key_bytes` takes a user's key, and the other methods take its bytes."""

import functools
import itertools
import math

from reference import continuous, phases, structured, text
from reference.atoms import atom, parts_of, value_of
from reference.fixed import cos_sin, exp2, mul, quotient
from reference.notation import Reader, sized

EARTH_KM = 40030.229


def whole(number):
    """The canonical form of a number."""
    return int(number) if number == int(number) and -(2**127) <= number < 2**127 else float(number)


def radius(resolution, period):
    return 2**75 // cos_sin(quotient(resolution, period, 64) // 2)[1]


class Encoder:
    min_score = 0.2
    # The most that a holographic memory allows for what any two keys share, if anything.
    most_chance = None

    def __init__(self, *arguments):
        self.arguments = [whole(argument) for argument in arguments]

    def settings(self):
        return b"".join(map(atom, [*self.arguments, type(self).__name__]))

    def key_bytes(self, key):
        return b"".join(map(atom, self.canonical(key)))

    def encode(self, key, dim, seed):
        return self.vector(self.key_bytes(key), dim, seed)

    def fidelity(self, cue):
        return 1.0

    def embedding_sizes(self):
        return []


class Symbol(Encoder):
    def canonical(self, key):
        return [key]

    def vector(self, key, dim, seed):
        return phases.draw("key", seed, key, dim)

    def likeness(self, key, cue, passes=None):
        return float(key == cue)


class Text(Encoder):
    min_score = 0.4
    most_chance = 0.25

    def canonical(self, key):
        return [text.fold(key)]

    def vector(self, key, dim, seed):
        return text.vector(value_of(key), dim, seed)

    def likeness(self, key, cue, passes=None):
        return text.overlap(value_of(key), value_of(cue))


class Continuous(Encoder):
    def position(self, key):
        return [quotient(number, self.arguments[0], 16) for number in parts_of(key)]

    def vector(self, key, dim, seed):
        return continuous.vector(self.position(key), dim, seed)

    def gaps(self, key, cue):
        return [abs(a - b) for a, b in zip(self.position(key), self.position(cue), strict=True)]

    def likeness(self, key, cue, passes=None):
        f = 1154 * sum(min(gap, 2**18) ** 2 for gap in self.gaps(key, cue)) >> 32
        return (exp2(-f % 256) >> -(-f // 256)) / 65536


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


class Embedding(Encoder):
    min_score = 0.6
    most_chance = 1.0

    def canonical(self, key):
        return [structured.rounded(key)]

    def vector(self, key, dim, seed):
        return structured.projected(structured.signed(value_of(key)), dim, seed)

    def likeness(self, key, cue, passes=None):
        c = structured.cosine(structured.signed(value_of(key)), structured.signed(value_of(cue)))
        return c if passes is None or passes(c, *self.arguments) else 0.0

    def embedding_sizes(self):
        return self.arguments

    def fidelity(self, cue):
        return 0.75


@functools.lru_cache(maxsize=4096)
def members(data):
    """The pieces of a run of `sized` bytes."""
    reader, found = Reader(data), []
    while reader:
        found.append(reader.sized())
    return tuple(found)


class Record(Encoder):
    min_score = 0.45
    most_chance = 1.0

    def __init__(self, /, **fields):
        self.fields = {name: fields[name] for name in sorted(fields, key=str.encode)}

    def embedding_sizes(self):
        return [size for field in self.fields.values() for size in field.embedding_sizes()]

    def settings(self):
        named = (sized(name.encode()) + sized(one.settings()) for name, one in self.fields.items())
        return atom(b"".join(named))

    def canonical(self, key):
        parts = (
            one.key_bytes(key[name]) if name in key else b"" for name, one in self.fields.items()
        )
        return [b"".join(map(sized, parts))]

    def present(self, key):
        """The bytes of each field that is there."""
        pairs = zip(self.fields, members(value_of(key)), strict=True)
        return {name: part for name, part in pairs if part}

    def vector(self, key, dim, seed):
        terms = [
            self.fields[name].vector(part, dim, seed)
            + phases.draw("role", seed, name.encode(), dim)
            for name, part in self.present(key).items()
        ]
        return structured.summed(terms)

    def likeness(self, key, cue, passes=None):
        held, asked, total = self.present(key), self.present(cue), 0.0
        for name, part in asked.items():
            total += self.fields[name].likeness(held[name], part, passes) if name in held else 0.0
        return total / len(asked)

    def fidelity(self, cue):
        asked = self.present(cue)
        g = 0.75 * min(self.fields[name].fidelity(part) for name, part in asked.items())
        return g * math.sqrt(float(len(asked)) / float(len(self.fields)))


class Sequence(Encoder):
    min_score = 0.45
    most_chance = 1.0
    EDGE = None

    def __init__(self, item):
        self.item = item

    def embedding_sizes(self):
        return self.item.embedding_sizes()

    def settings(self):
        return atom(sized(self.item.settings()))

    def canonical(self, key):
        return [b"".join(sized(self.item.key_bytes(one)) for one in key)]

    def neighbours(self, key):
        return list(itertools.pairwise([self.EDGE, *members(value_of(key)), self.EDGE]))

    def vector(self, key, dim, seed):
        def side(item, number):
            s = text.mix(seed, number)
            if item is self.EDGE:
                return phases.draw("edge", s, b"", dim)
            return self.item.vector(item, dim, s)

        return structured.summed([side(a, 1) + side(b, 2) for a, b in self.neighbours(key)])

    def likeness(self, key, cue, passes=None):
        @functools.cache
        def alike(held, asked):
            if self.EDGE in (held, asked):
                return float(held is asked)
            return self.item.likeness(held, asked, passes)

        held, asked = self.neighbours(key), self.neighbours(cue)
        best = [0.0] * (len(held) + 1)
        for first, second in asked:
            above, best = best, [0.0]
            for j, (a, b) in enumerate(held):
                pair = alike(a, first) * alike(b, second)
                best.append(max(above[j + 1], best[j], above[j] + pair))
        return best[-1] / max(len(held), len(asked))

    def fidelity(self, cue):
        g = 0.75 * min(map(self.item.fidelity, members(value_of(cue))), default=1.0)
        return g * g / 0.75


BY_NAME = {
    kind.__name__: kind for kind in (Symbol, Text, Number, Time, Point, Angle, Geo, Embedding)
}


def from_recipe(recipe):
    """A recipe is a name and its arguments, "Sequence" and a recipe, or a dict of recipes."""
    if isinstance(recipe, dict):
        return Record(**{name: from_recipe(field) for name, field in recipe.items()})
    name, *arguments = recipe
    return Sequence(from_recipe(*arguments)) if name == "Sequence" else BY_NAME[name](*arguments)


def from_settings(data):
    *arguments, last = parts_of(data)
    if isinstance(last, str):
        return BY_NAME[last](*arguments)
    pieces = members(last)
    if len(pieces) == 1:
        return Sequence(from_settings(*pieces))
    names, fields = map(bytes.decode, pieces[::2]), map(from_settings, pieces[1::2])
    return Record(**dict(zip(names, fields, strict=True)))
