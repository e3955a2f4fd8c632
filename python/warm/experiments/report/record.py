"""`results.json`: every number of a run, and what it ran on."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import warm
from warm.experiments.published import compare, not_compared
from warm.experiments.running import Result


def versions() -> dict[str, str]:
    optional = filter(find_spec, ["torch"])
    names = ("numpy", "scipy", "scikit-learn", "joblib", *optional)
    packages = {name: version(name) for name in names}
    return {"warm": warm.__version__, "python": platform.python_version(), **packages}


def hardware() -> dict[str, Any]:
    # On Linux, `platform.processor` is empty or only the architecture.
    listing = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    return {
        "processor": model[1] if model else platform.processor() or platform.machine(),
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
        "kernels": warm.get_kernels(),
    }


def of(results: Sequence[Result], skipped: Mapping[str, str]) -> dict[str, Any]:
    return {
        "versions": versions(),
        "hardware": hardware(),
        "experiments": [_experiment(result) for result in results],
        "skipped": dict(skipped),
        "comparisons": [one._asdict() for result in results for one in compare(result)],
        "not_compared": [
            {"experiment": result.experiment.name, **figure.cell._asdict(), "reason": reason}
            for result in results
            for figure, reason in not_compared(result)
        ],
    }


def _experiment(result: Result) -> dict[str, Any]:
    experiment = result.experiment
    return {
        "name": experiment.name,
        "question": experiment.question,
        "metric": experiment.metric,
        "arms": [vars(arm) for arm in experiment.arms],
        "seeds": [*result.seeds],
        "quick": result.quick,
        "options": {name: str(value) for name, value in result.options.items() if value},
        "passes": {"condition": str(experiment.passes), "holds": result.passed},
        "kills": {"condition": str(experiment.kills), "holds": result.killed},
        "verdict": result.verdict,
        "seconds": result.seconds,
        "figures": [
            cell._asdict()
            | estimate._asdict()
            | {"effect_size": result.effect_size(cell), "values": result.values.get(cell)}
            for cell, estimate in result.figures.items()
        ],
        "costs": [
            {"arm": arm, "setting": setting} | cost._asdict()
            for (arm, setting), cost in result.costs.items()
        ],
    }
