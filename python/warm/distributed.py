"""Builds a store on a Dask cluster, with the digest that one process would give.

For a `PhaseVectorMemory`, the workers deal the facts out to ranges of the trie and fold the pages
of each range. The driver writes those to the file, and folds only the shards where ranges meet.
For a `HolographicMemory`, the workers sum partial fields. Tasks are pure, since Dask runs one again
when a worker dies, and only the driver writes.
"""

import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import islice, starmap
from operator import getitem
from typing import Any, NamedTuple, TypeAlias

from warm import _wording
from warm._core import Storage
from warm._frames import Key, KeyColumns
from warm.memory import HolographicMemory, Memory, PhaseVectorMemory
from warm.store.draft import Draft, drafting
from warm.store.errors import reporting
from warm.stored import Path, wrap

try:
    from distributed import get_client
except ImportError as error:
    raise ImportError(_wording.missing("Dask", "dask")) from error

__all__ = ["build", "build_batches"]

Future: TypeAlias = Any
Entries: TypeAlias = list[bytes]

# Each partition tells the driver of one row in so many, from which it chooses the ranges.
_ROWS_PER_LANDMARK = 1024
# A range is what one task folds: about 100 MB of pages at the default dim.
_LANDMARKS_PER_RANGE = 256
# Partial fields that one task sums.
_FAN_IN = 16


class _Folded(NamedTuple):
    entries: Entries
    pages: list[tuple[bytes, bytes]]
    edges: bytes
    """What cannot become pages until the ranges on both sides are known."""


def build(
    frame: Any,
    output: Path,
    *,
    key: Key,
    value: str,
    like: Memory,
    client: Any = None,
    overwrite: bool = False,
) -> str:
    """Store a fact for each row of a Dask DataFrame, and return the digest.

    `key` names a column, or several for `Point` and `Geo`. For a `Record` it lists columns that
    are named as fields, or maps each field to its column or columns; an empty cell leaves its
    field out. `like` is an empty memory with the wanted settings. `client` is by default the
    current `distributed.Client`.
    """
    settings, client = _settings_of(like), client or get_client()
    keys = KeyColumns(like.encoder, key)
    names = list(dict.fromkeys([*keys.names, value]))
    if missing := [name for name in names if name not in frame.columns]:
        raise ValueError(f"the frame has no column {missing[0]!r}; it has {list(frame.columns)}")
    partitions = frame[names].to_delayed()
    read = _PartitionReader(settings, keys, value)
    parts = (
        client.submit(read, number, partition, pure=False)
        for number, partition in enumerate(client.compute(partitions))
    )
    return _build(client, settings, parts, output, overwrite)


def build_batches(
    batches: Iterable[tuple[Any, Any]],
    output: Path,
    *,
    like: Memory,
    client: Any = None,
    overwrite: bool = False,
) -> str:
    """Like `build`, for (keys, values) pairs that the driver reads, as `insert_many` takes them."""
    settings, client = _settings_of(like), client or get_client()

    def submit(number: int, batch: tuple[Any, Any]) -> Future:
        # Scattered data dies with its worker. The scheduler keeps a task's own arguments.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(_Batch(settings, f"batch {number}", *batch), pure=False)

    return _build(client, settings, starmap(submit, enumerate(batches)), output, overwrite)


def _settings_of(like: Memory) -> bytes:
    if not isinstance(like, PhaseVectorMemory | HolographicMemory):
        raise TypeError(f"like is an empty memory, not {type(like).__name__}")
    if len(like):
        raise ValueError(f"like only gives the settings, so it must be empty; it has {len(like)}")
    return Storage(like._whole()).settings()


def _build(
    client: Any, settings: bytes, parts: Iterable[Future], output: Path, overwrite: bool
) -> str:
    whole = Storage.empty(settings)
    memory = wrap(whole.memory)
    with ExitStack() as unfinished:
        with reporting("build", output):
            draft = unfinished.enter_context(drafting(output, settings, overwrite=overwrite))
        # The input's errors come out here, where they are not taken for the file's.
        parts = list(parts)
        client.gather(client.map(len, parts))
        with reporting("build", output), unfinished.pop_all():
            if isinstance(memory, HolographicMemory):
                for part in _sum_fields(client, parts):
                    memory.merge(part.result())
                whole.export(draft.add_entry, draft.add_page)
            else:
                _assemble(whole, _fold_ranges(client, settings, parts), draft)
    return draft.digest()


def _sum_fields(client: Any, parts: list[Future]) -> list[Future]:
    while len(parts) > _FAN_IN:
        groups = (parts[start : start + _FAN_IN] for start in range(0, len(parts), _FAN_IN))
        parts = [client.submit(_merged, *group) for group in groups]
    return parts


def _fold_ranges(client: Any, settings: bytes, parts: list[Future]) -> Iterator[_Folded]:
    found = client.gather(client.map(_landmarks, parts))
    landmarks = sorted(landmark for some in found for landmark in some)
    threads = max(1, sum(client.nthreads().values()))
    step = min(_LANDMARKS_PER_RANGE, -(-len(landmarks) // threads) or 1)
    bounds = sorted(set(landmarks[step::step]))
    splits = [client.submit(_Split(bounds), part, pure=False) for part in parts]
    parts.clear()  # lets the workers free each once it is split

    def fold(index: int) -> Future:
        pieces = [client.submit(getitem, split, index) for split in splits]
        return client.submit(_fold, settings, *pieces)

    # Folding only a little ahead of the file keeps the pages from piling up on the workers.
    ranges = map(fold, range(len(bounds) + 1))
    ahead = deque(islice(ranges, 2 * threads))
    while ahead:
        yield ahead.popleft().result()
        ahead.extend(islice(ranges, 1))


def _assemble(whole: Storage, ranges: Iterable[_Folded], draft: Draft) -> None:
    edges = []
    for folded in ranges:
        for entry in folded.entries:
            draft.add_entry(entry)
        for page in folded.pages:
            draft.add_page(*page)
        edges.append(folded.edges)
    whole.attach(b"".join(edges), draft.db.page)
    whole.checkpoint(draft.add_page)


class _Batch:
    """A task with its data inside, where Dask does not search it for the keys of other tasks."""

    def __init__(self, settings: bytes, name: str, keys: Any, values: Any) -> None:
        self.settings, self.name, self.keys, self.values = settings, name, keys, values

    def __call__(self) -> Memory:
        memory = _quiet(self.settings)
        try:
            memory._native.insert_many(self.keys, self.values)
        except Exception as error:
            error.add_note(f"in {self.name}, counting from 0")
            raise
        return memory


def _quiet(settings: bytes) -> Memory:
    """An empty memory that does not warn. The driver does that once, for the whole."""
    memory: Memory = wrap(Storage.empty(settings).memory)
    memory._native.mute()
    return memory


class _Split:
    def __init__(self, bounds: list[bytes]) -> None:
        self.bounds = bounds

    def __call__(self, part: Memory) -> list[Entries]:
        return Storage(part._whole()).split(self.bounds)


class _PartitionReader:
    def __init__(self, settings: bytes, keys: KeyColumns, value: str) -> None:
        self.settings, self.keys, self.value = settings, keys, value

    def __call__(self, number: int, frame: Any) -> Memory:
        keys = self.keys.read(frame)
        return _Batch(self.settings, f"partition {number}", keys, frame[self.value])()


def _merged(*parts: Memory) -> Memory:
    total = _quiet(Storage(parts[0]._whole()).settings())
    for part in parts:
        total._native.merge(part._whole())
    return total


def _landmarks(part: Memory) -> list[bytes]:
    return Storage(part._whole()).landmarks(_ROWS_PER_LANDMARK)


def _fold(settings: bytes, *pieces: Entries) -> _Folded:
    storage, entries, pages = Storage.empty(settings), Entries(), list[tuple[bytes, bytes]]()
    # Entries are runs of records, so they join into one, which is filed in one sorted pass.
    storage.replay(b"".join(entry for piece in pieces for entry in piece), "a range")
    storage.export(entries.append, None)
    edges = storage.inner_pages(lambda name, body: pages.append((name, body)))
    return _Folded(entries, pages, edges)
