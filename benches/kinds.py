"""For each encoder: keys, cues near them, and the same encoding in NumPy."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import NamedTuple

import numpy as np
from benches import fhrr, inputs

from warm import encode

EMBEDDING, COSINE = 384, 0.85
EARTH_KM, CELL_KM = 6371, 10
EPOCH, HOUR = np.datetime64("2031-03-07T00:00:00"), np.timedelta64(3600, "s")
WORDS = {name: at for at, name in enumerate(inputs.long_names()[::290][: fhrr.Grams.TOKENS])}


class Kind(NamedTuple):
    encoder: encode.Encoder
    # Gives so many keys that can be told apart, in no order: an array if they fit one.
    keys: Callable
    # Gives a cue near each key.
    near: Callable
    # Makes the NumPy encoder of a dimension.
    in_numpy: Callable
    # For continuous keys, their coordinates in resolutions.
    place: Callable | None = None


def numbers(size):
    return inputs.generator().permutation(size) * 1.5 + 0.37


def points(size):
    side = int(size**0.5) + 1
    return np.stack(np.divmod(inputs.generator().permutation(size), side), 1) * 1.5


def shaken(reach):
    return lambda keys: keys + inputs.generator(2).uniform(-reach, reach, keys.shape)


def on_the_globe(places):
    latitude, longitude = np.radians(places).T
    ring = np.cos(latitude)
    axes = ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)
    return np.array(axes).T * (EARTH_KM / CELL_KM)


def hours(times):
    return np.asarray((np.asarray(times, "datetime64[s]") - EPOCH) / HOUR)


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def directions(size, stream=0):
    return unit(inputs.generator(stream).standard_normal((size, EMBEDDING), np.float32))


def turned(keys):
    """Cues at `COSINE` from the keys."""
    noise = directions(len(keys), 2)
    aside = unit(noise - (noise * keys).sum(1, keepdims=True) * keys)
    return unit(COSINE * keys + (1 - COSINE**2) ** 0.5 * aside)


def misspelt(names):
    rng = inputs.generator(2)
    return [inputs.misspelt(name, rng) for name in names]


def letters(text):
    return np.frombuffer(f" {text.casefold()} ".encode(), np.uint8) % fhrr.Grams.TOKENS


def records(size):
    pairs = zip(inputs.names(size), numbers(size).tolist(), strict=True)
    return [{"name": name, "height": height} for name, height in pairs]


def sequences(size):
    return np.array(list(WORDS))[inputs.generator().integers(len(WORDS), size=(size, 7))].tolist()


def continuous(encoder, keys, near, axes=1, place=np.asarray):
    return Kind(encoder, keys, near, partial(fhrr.Powers, axes=axes, place=place), place)


trigrams = partial(fhrr.Grams, n=3, tokens=letters)
KINDS = {
    "Number": continuous(encode.Number(1), numbers, shaken(0.3)),
    "Point": continuous(encode.Point(1), points, shaken(0.2), 2),
    "Angle": continuous(encode.Angle(1, period=2**24), numbers, shaken(0.3)),
    "Geo": continuous(
        encode.Geo(CELL_KM), lambda size: points(size) / 9 - 27, shaken(0.02), 3, on_the_globe
    ),
    "Time": continuous(
        encode.Time(timedelta(hours=1)),
        lambda size: EPOCH + numbers(size) * HOUR,
        lambda keys: keys + HOUR / 5,
        place=hours,
    ),
    "Text": Kind(encode.Text(), inputs.names, misspelt, trigrams),
    "Symbol": Kind(encode.Symbol(), inputs.names, list, fhrr.Symbols),
    "Embedding": Kind(
        encode.Embedding(EMBEDDING),
        directions,
        turned,
        partial(fhrr.Powers, axes=EMBEDDING, deviation=1),
    ),
    "Record": Kind(
        encode.Record(name=encode.Text(), height=encode.Number(1)),
        records,
        lambda keys: [key | {"height": key["height"] + 0.2} for key in keys],
        lambda dim: fhrr.Records(dim, name=trigrams(dim), height=fhrr.Powers(dim)),
    ),
    "Sequence": Kind(
        encode.Sequence(encode.Symbol()),
        sequences,
        lambda keys: [key[:-1] for key in keys],
        partial(fhrr.Grams, n=2, tokens=lambda key: np.array([WORDS[word] for word in key])),
    ),
}


def listed(keys):
    """The keys as Python's own objects."""
    return keys.tolist() if isinstance(keys, np.ndarray) else keys
