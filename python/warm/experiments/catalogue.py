"""Finds experiments by name, or in a user's file."""

import difflib
import runpy
from collections.abc import Iterable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from warm._wording import missing
from warm.experiments.declaration import Experiment

_FAMILIES = (
    "binding",
    "membership",
    "continuous",
    "resonators",
    "readout",
    "solved",
    "coupled",
    "decoders",
    "mnemonics",
    "paraphrase",
    "learning",
    "upkeep",
)


def catalogue() -> dict[str, Experiment]:
    """The published experiments, by name."""
    modules = [*(f"drivers.{name}" for name in _FAMILIES), "learned.declarations"]
    families = (import_module(f"warm.experiments.{name}") for name in modules)
    return {one.name: one for family in families for one in family.EXPERIMENTS}


def select(names: Iterable[str]) -> list[Experiment]:
    """Each name is an experiment, `all`, or a Python file, which is run for those it declares."""
    known, chosen = catalogue(), dict[str, Experiment]()
    for name in dict.fromkeys(names):
        if name.endswith(".py"):
            found = _declared_in(Path(name))
        elif name == "all" or name in known:
            found = [*known.values()] if name == "all" else [known[name]]
        else:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {close[0]}?" if close else "--list shows them"
            raise ValueError(f"there is no experiment {name!r:.80}; {hint}")
        for one in found:
            # The published figures go by name.
            if known.setdefault(one.name, one) is not one:
                raise ValueError(f"two experiments are named {one.name}; rename the one in {name}")
            chosen[one.name] = one
    return [*chosen.values()]


def lack_of(experiment: Experiment) -> str | None:
    """What to install before it can run, if anything."""
    for module, extra in experiment.needs.items():
        if find_spec(module) is None:
            return missing(module, extra)
    return None


def _declared_in(path: Path) -> list[Experiment]:
    found = [one for one in runpy.run_path(str(path)).values() if isinstance(one, Experiment)]
    if not found:
        raise ValueError(f"{path} declares no Experiment at its top level")
    return found
