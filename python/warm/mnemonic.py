"""Mnemonics: learn from examples how a procedure follows from a situation, and derive new ones.

>>> rule = Mnemonic(dim=1024)
>>> rule.learn({"tool": "cargo", "os": "linux"}, ["cargo", "update"])
>>> rule.derive({"tool": "npm", "os": "mac"})
['npm', 'update']
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, NoReturn, Self, TypeAlias

from numpy.typing import ArrayLike

from warm import _core
from warm._core import Field
from warm._wording import counted
from warm.stored import Stored, Value, kind_of, wrap

Situation: TypeAlias = Mapping[Any, Any] | Sequence[Any]
Procedure: TypeAlias = Sequence[Value]
Examples: TypeAlias = Iterable[tuple[Situation, Procedure]]


class Wire(NamedTuple):
    """Where one slot of a procedure gets its token."""

    constant: Any
    """The token, or None if a role gives it."""
    roles: list[Any]
    """The roles whose filler it is. There are several if they agreed in every example."""
    when: list[Any]
    """For an optional slot, the roles that it comes with."""


class _Mnemonics(Stored):
    _native: _core.Mnemonics
    _IS_COLLECTION: ClassVar[bool]

    def __init__(
        self,
        dim: int = 1024,
        *,
        seed: int = 0,
        hop: int = 0,
        embeddings: Mapping[Any, ArrayLike] | None = None,
        min_score: float | None = None,
    ) -> None:
        self._native = _core.Mnemonics.create(
            dim, seed, hop, self._IS_COLLECTION, embeddings, min_score
        )

    def derive(
        self, situation: Situation, *, force: bool = False, plain: bool = False
    ) -> list[Any] | None:
        """The procedure for a situation, or None if a role is missing or the wiring is unclear.

        `force` applies the likeliest wiring even if it does not give back every example. `plain`
        guesses without reading the wiring, as published: it has no constants and few slots.
        """
        return self._native.derive(situation, force, plain)

    def derive_many(
        self, situations: Iterable[Situation], *, force: bool = False, plain: bool = False
    ) -> list[list[Any] | None]:
        """What `derive` gives for each situation."""
        return self._native.derive_many(situations, force, plain)

    def regenerates(self, examples: Examples) -> bool:
        """Whether `derive` gives each example's procedure, so that the examples can be dropped."""
        return self._native.regenerates_many(examples)

    def merge(self, other: Self) -> None:
        """Add all that another of the same kind and settings has learned. It is left as it is."""
        self._native.merge(self._mergeable(other))

    @property
    def dim(self) -> int:
        return self._native.settings()[0]

    @property
    def seed(self) -> int:
        return self._native.settings()[1]

    @property
    def hop(self) -> int:
        """Its place in a chain that is read without cleanup."""
        return self._native.settings()[2]

    @property
    def min_score(self) -> float | None:
        """The least cosine between an embedded filler and its token. None without embeddings."""
        return self._native.settings()[3]

    def __iter__(self) -> NoReturn:
        raise TypeError(f"a {kind_of(self)} keeps no examples, so it cannot list them")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(dim={self.dim}, {counted(len(self), 'example')})"


class Mnemonic(_Mnemonics, kind=7):
    """The relation between situations and procedures, learned from examples that it does not keep.

    A situation is a dict from roles to fillers, or a list, whose roles are 0, 1 and so on. A
    procedure is a list of tokens, each a constant or some role's filler. `len` counts examples.
    Given `embeddings`, a dict from tokens to vectors, a filler may be a vector. It stands for the
    token that is clearly nearest.

    >>> backup = Mnemonic()
    >>> backup.learn({"file": "notes.txt", "to": "/mnt"}, ["cp", "notes.txt", "/mnt"])
    >>> backup.derive({"file": "a.db", "to": "/tmp"}), backup.derive({"file": "a.db"})
    (['cp', 'a.db', '/tmp'], None)
    """

    _IS_COLLECTION = False

    def learn(self, situation: Situation, procedure: Procedure) -> None:
        """Add one example. The order of examples does not matter."""
        self._native.add(situation, procedure, None)

    def learn_many(self, examples: Examples) -> None:
        """Add pairs of a situation and a procedure: all of them, or on any error none."""
        self._native.add_many(examples, None)

    def unlearn(self, situation: Situation, procedure: Procedure) -> None:
        """Take away one example, as if it had never been learned.

        It raises KeyError if the vocabulary shows that it was not. A stranger that is made of
        known words may pass; learning it then undoes that.
        """
        self._native.remove(situation, procedure, None)

    def unlearn_many(self, examples: Examples) -> None:
        """Take away each example: all of them, or on any error none."""
        self._native.remove_many(examples, None)

    @property
    def wiring(self) -> list[Wire] | None:
        """What fills each slot, or None if no wiring was found that gives back every example."""
        wires = self._native.wiring()
        return None if wires is None else [Wire(*wire) for wire in wires]

    @property
    def relation(self) -> Field:
        """The sum of each procedure unbound by its situation, where one wire weighs 127."""
        return self._native.fields()[0]

    @property
    def procedures(self) -> Field:
        """The sum of the procedures."""
        return self._native.fields()[1]

    @property
    def situations(self) -> Field:
        """The sum of the situations."""
        return self._native.fields()[2]


class MnemonicCollection(_Mnemonics, kind=8):
    """A mnemonic for each family of examples. `derive` first routes a situation to its family.

    >>> shell = MnemonicCollection()
    >>> shell.learn("copy", {"file": "a", "to": "b"}, ["cp", "a", "b"])
    >>> shell.learn("own", {"file": "a", "owner": "ada"}, ["chown", "ada", "a"])
    >>> shell.route({"file": "x", "owner": "bo"}), shell.derive({"file": "x", "to": "y"})
    ('own', ['cp', 'x', 'y'])
    """

    _IS_COLLECTION = True

    def learn(self, family: Value, situation: Situation, procedure: Procedure) -> None:
        """Add one example to a family, which its first example creates."""
        self._native.add(situation, procedure, family)

    def learn_many(self, family: Value, examples: Examples) -> None:
        """Add pairs of a situation and a procedure: all of them, or on any error none."""
        self._native.add_many(examples, family)

    def unlearn(self, family: Value, situation: Situation, procedure: Procedure) -> None:
        """Take away one example, as `Mnemonic.unlearn` does. A family goes with its last."""
        self._native.remove(situation, procedure, family)

    def unlearn_many(self, family: Value, examples: Examples) -> None:
        """Take away each example: all of them, or on any error none."""
        self._native.remove_many(examples, family)

    def route(self, situation: Situation) -> Any:
        """The name of the situation's family, or None if none fits or it could be several."""
        return self._native.route(situation)

    @property
    def families(self) -> list[Any]:
        """The names of the families, in the order of values."""
        return self._native.families()

    def mnemonic(self, family: Value) -> Mnemonic:
        """A copy of one family's mnemonic."""
        native = self._native.extract(family)
        if native is None:
            raise KeyError(f"there is no family {family!r:.60}; `families` lists them")
        copy: Mnemonic = wrap(native)
        return copy


class Chain:
    """Mnemonics in a row: each one's procedure is the next one's situation, as a list.

    It refers to its hops, so it sees what they learn later.

    >>> order, wrap = Mnemonic(), Mnemonic()
    >>> order.learn({"host": "db1", "job": "vacuum"}, ["vacuum", "db1"])
    >>> wrap.learn(["vacuum", "db1"], ["ssh", "db1", "vacuum"])
    >>> Chain([order, wrap]).derive({"host": "web2", "job": "reboot"})
    ['ssh', 'web2', 'reboot']
    """

    def __init__(self, hops: Iterable[Mnemonic | MnemonicCollection]) -> None:
        self.hops = tuple(hops)
        if not self.hops:
            raise ValueError("a chain needs at least one mnemonic")
        for hop in self.hops:
            if not isinstance(hop, _Mnemonics):
                raise TypeError(f"a hop is a Mnemonic or a collection, not {type(hop).__name__}")

    def derive(
        self,
        situation: Situation,
        *,
        force: bool = False,
        plain: bool = False,
        cleanup: bool = True,
    ) -> list[Any] | None:
        """The last hop's procedure, or None if any hop has none. The options go to every hop.

        `cleanup=False` is the plain read with a noisy field passed from hop to hop. It needs
        mnemonics of one `dim` and `seed`, each with a `hop` one higher than the last.
        """
        if not cleanup:
            return self._derive_without_cleanup(situation)
        procedure = None
        for hop in self.hops:
            procedure = hop.derive(situation, force=force, plain=plain)
            if procedure is None:
                break
            situation = procedure
        return procedure

    def _derive_without_cleanup(self, situation: Situation) -> list[Any] | None:
        if not all(isinstance(hop, Mnemonic) for hop in self.hops):
            raise TypeError("a collection cannot route a noisy field; leave cleanup on")
        first: _core.Mnemonics = self.hops[0]._whole()
        return first.derive_through([hop._whole() for hop in self.hops[1:]], situation)

    def __repr__(self) -> str:
        return f"Chain({list(self.hops)})"
