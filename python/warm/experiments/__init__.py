"""The published experiments, and a harness for your own. It needs the `experiments` extra.

docs/experiments.md is its manual.
"""

from warm.experiments.conditions import AllOf, AnyOf, Compare, Pick
from warm.experiments.declaration import Arm, Cell, Experiment, Note, Observation, setting, timed
from warm.experiments.running import Result, run

__all__ = [
    "AllOf",
    "AnyOf",
    "Arm",
    "Cell",
    "Compare",
    "Experiment",
    "Note",
    "Observation",
    "Pick",
    "Result",
    "run",
    "setting",
    "timed",
]
