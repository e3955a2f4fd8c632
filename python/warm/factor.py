"""Finding which entries of several codebooks were bound together."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, TypeAlias

from warm._core import Codebook, Factorizer, Field, PhaseVector

Input: TypeAlias = PhaseVector | Field | Iterable[PhaseVector | Field]
Progress: TypeAlias = Callable[[int, int, int], object]


class Factors(NamedTuple):
    """One product, taken apart."""

    labels: tuple[Any, ...]
    """A label of each codebook, in the order of the codebooks."""
    score: float
    """How much of the product the input holds, where one clean copy is 1.0."""
    sweeps: int
    """The resonator's passes over all codebooks, summed over its starts; 0 if it did not run."""
    method: str
    """What found it: "exact", "resonator", "classic" or "scan"."""


def factorize(
    product: Input,
    books: Iterable[Codebook],
    *,
    method: Literal["auto", "resonator", "classic"] = "auto",
    max_sweeps: int | None = None,
    seed: int = 0,
    error_rate: float = 0.001,
    progress: bool | Progress = False,
) -> Any:
    """The `Factors` of a product of one entry from each of 2 to 6 codebooks, or None.

    A batch, or a list of vectors and fields, gives a list. Every answer is checked by binding it
    again, which an unrelated input passes with probability at most `error_rate`.

    "auto" looks for an exact product and then runs the resonator. "classic" is the published
    rule. A resonator gives up after `max_sweeps`: by default a hundredth of the combinations,
    from 2,000 to 100,000. `progress` shows a bar, or is called with the inputs done, their number
    and the sweeps so far.

    >>> colours, shapes = Codebook(["red", "blue"]), Codebook(["disc", "cube"])
    >>> factorize(colours["blue"] * shapes["disc"], [colours, shapes]).labels
    ('blue', 'disc')
    """
    factorizer, (items, is_one) = Factorizer(books, error_rate, seed, max_sweeps), _items(product)
    with _reporting(progress) as report:
        found = factorizer.factorize(items, method, report)
    answers = [parts and Factors._make(parts) for parts in found]
    return answers[0] if is_one else answers


def unbundle(
    field: Input,
    books: Iterable[Codebook],
    *,
    max_sweeps: int | None = None,
    seed: int = 0,
    error_rate: float = 0.001,
    progress: bool | Progress = False,
) -> list[Any]:
    """The `Factors` of each product that was summed into a field, heaviest first.

    It finds how many there are, and a product that was added twice scores 2. A normalized bundle
    works too. A batch or a list gives a list of lists. The options are those of `factorize`.

    >>> colours, shapes = Codebook(["red", "blue"]), Codebook(["disc", "cube"])
    >>> scene = colours["red"] * shapes["cube"] + colours["blue"] * shapes["disc"]
    >>> sorted(found.labels for found in unbundle(scene, [colours, shapes]))
    [('blue', 'disc'), ('red', 'cube')]
    """
    factorizer, (items, is_one) = Factorizer(books, error_rate, seed, max_sweeps), _items(field)
    with _reporting(progress) as report:
        answers = [list(map(Factors._make, found)) for found in factorizer.unbundle(items, report)]
    return answers[0] if is_one else answers


def _items(given: Input) -> tuple[list[PhaseVector | Field], bool]:
    """The inputs, and whether there is one that is not a batch."""
    if isinstance(given, PhaseVector):
        return [given], len(given.shape) == 1
    if isinstance(given, Field):
        return [given], True
    if not isinstance(given, Iterable) or hasattr(given, "dtype"):
        raise TypeError(
            f"expected a PhaseVector, a Field or a list of them, not {type(given).__name__}; "
            "PhaseVector(array) and PhaseVector.from_complex take arrays"
        )
    return list(given), False


@contextmanager
def _reporting(progress: bool | Progress) -> Iterator[Progress | None]:
    if callable(progress) or not progress:
        yield progress if callable(progress) else None
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    # A bar that draws itself would need a thread of its own.
    with Bar(console=Console(stderr=True), auto_refresh=False) as bar:
        task = bar.add_task("Factorizing", total=None)

        def draw(done: int, total: int, sweeps: int) -> None:
            text = f"Factorizing, {sweeps:,} sweeps"
            bar.update(task, completed=done, total=total, description=text, refresh=True)

        yield draw
        bar.update(task, completed=1, total=1)
