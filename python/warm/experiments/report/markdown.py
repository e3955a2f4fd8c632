"""The text of the report. Whatever an experiment declares goes in as plain text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from warm.experiments.declaration import Cell
from warm.experiments.published import Comparison, compare, identity, not_compared
from warm.experiments.report import record
from warm.experiments.running import Result
from warm.experiments.statistics import Estimate

_SOURCES = (
    "The published figures and protocols are from `writerslogic/holographic-memory` (binding, "
    'phase memory, resonators and capacity), "Mnemonics" in `aphorion/heatherdb`, '
    '"Gate 1" in `anttiluode/NextLevel`, and '
    '"Compositional Substrate as a Data-Efficiency Substitute for Parameter Scale" by psiloceyeben.'
)
_READING = (
    "A verdict is about an experiment's claim, and is computed from conditions that are declared "
    "with it: refuted if the kill condition holds, supported if only the pass condition does, and "
    "otherwise inconclusive. Two figures agree if they differ by no more than rounding and the "
    "sampling errors of both give 95% of the time."
)
_COLUMNS = (
    "Ours is a mean over seeds, with its 95% interval. Effect is Cohen's d against the first arm. "
    "Time is for one query on one thread, and bytes are all that the arm stores."
)
_HEADS = (
    *("Arm", "Setting", "Metric", "Published:", "Ours:", "Agrees"),
    *("Effect:", "Chance:", "Time:", "Bytes:"),
)
_HOLDS = {True: "holds", False: "does not hold", None: "was not measured"}


def plain(text: object) -> str:
    """Text that Markdown shows as it is, on one line."""
    line = " ".join(str(text).split())
    marks = r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)](?= )"
    return re.sub(marks, lambda mark: f"\\{mark[0]}", line)


def report(results: Sequence[Result], skipped: Mapping[str, str]) -> str:
    parts = ["# Reproducing the published experiments", *_summary(results, is_linked=True)]
    parts += [f"{plain(name)} did not run: {plain(why)}." for name, why in skipped.items()]
    parts += [_COLUMNS, *(part for result in results for part in _section(result))]
    return "\n\n".join(parts) + "\n"


def summary_page(results: Sequence[Result], pictures: Mapping[str, Result]) -> str:
    origin = "`make results` writes this page. See also [Experiments](experiments.md)."
    parts = ["# Results", origin, *_summary(results, is_linked=False), _COLUMNS]
    for path, result in pictures.items():
        experiment = result.experiment
        parts += [f"## {experiment.name}", plain(f"{experiment.question} {experiment.remarks}")]
        parts += [f"![{plain(experiment.metric)} for each arm]({path})"]
        if headlines := _headlines(result, compare(result)):
            parts += [*headlines, _how_run(result)]
    return "\n\n".join(parts) + "\n"


def _summary(results: Sequence[Result], *, is_linked: bool) -> list[str]:
    rows, everything = [], []
    for result in results:
        name, comparisons = result.experiment.name, compare(result)
        everything += comparisons
        title = f"[{name}](#{name})" if is_linked else name
        rows.append([title, plain(result.experiment.question), result.verdict, _tally(comparisons)])
    parts = [_table(["Experiment", "Question", "Verdict", "Figures that agree:"], rows)]
    if everything:
        share = sum(one.agrees for one in everything) / len(everything)
        left = sum(len(not_compared(result)) for result in results)
        parts.append(
            f"Of the published figures that were rerun, {_tally(everything)} agree ({share:.1%}). "
            f"Another {left} could not be compared or were not run. {_SOURCES}"
        )
    if any(result.quick for result in results):
        parts.append(
            "**This is a quick run, of few seeds and settings. Its verdicts mean little.**"
        )
    machine, seconds = record.hardware(), sum(result.seconds for result in results)
    software = ", ".join(f"{name} {number}" for name, number in record.versions().items())
    ran = f"It took {seconds:,.0f} s on {machine['cores']} cores of {machine['processor']}"
    return [*parts, _READING, plain(f"{ran} ({machine['kernels']}), with {software}.")]


def _tally(comparisons: Sequence[Comparison]) -> str:
    return f"{sum(one.agrees for one in comparisons)} of {len(comparisons)}" if comparisons else ""


def _section(result: Result) -> list[str]:
    experiment, comparisons = result.experiment, compare(result)
    arms = [[plain(arm.name), arm.kind, plain(arm.about)] for arm in experiment.arms]
    parts = [
        f"## {experiment.name}",
        f"**Question.** {plain(experiment.question)}",
        f"**Method.** {plain(experiment.method)} {_how_run(result)}",
        _table(["Arm", "Kind", "What it is"], arms),
        f"![{plain(experiment.metric)} for each arm](figures/{experiment.name}.png)",
        f"**Verdict: {result.verdict}.** {plain(experiment.remarks)}",
        f"- The pass condition {_HOLDS[result.passed]}: {plain(experiment.passes)}.\n"
        f"- The kill condition {_HOLDS[result.killed]}: {plain(experiment.kills)}.",
        *_headlines(result, comparisons),
        _figures(result, _in_order(result), comparisons),
    ]
    differing = [
        (one.cell, one.explanation or "We have not found the cause.")
        for one in comparisons
        if not one.agrees
    ]
    left = [(figure.cell, reason) for figure, reason in not_compared(result)]
    return parts + _reasons("Figures that differ", differing) + _reasons("Not compared", left)


def _how_run(result: Result) -> str:
    chosen = (f" The {name} option is {value}." for name, value in result.options.items() if value)
    return plain(
        f"There are {len(result.seeds)} seeds, which took {result.seconds:,.0f} s.{''.join(chosen)}"
    )


def _headlines(result: Result, comparisons: Sequence[Comparison]) -> list[str]:
    experiment = result.experiment
    picked = (pick.among(result.figures, experiment.metric) for pick in experiment.headlines)
    cells = [cell for some in picked for cell in some]
    return [_figures(result, cells, comparisons)] if cells else []


def _figures(result: Result, cells: Iterable[Cell], comparisons: Sequence[Comparison]) -> str:
    theirs = {identity(one.cell): one for one in comparisons}
    return _table(_HEADS, (_row(result, cell, theirs.get(identity(cell))) for cell in cells))


def _in_order(result: Result) -> list[Cell]:
    """By arm, and within one as they were measured."""
    ranks = {arm.name: rank for rank, arm in enumerate(result.experiment.arms)}
    return sorted(result.figures, key=lambda cell: ranks.get(cell.arm, len(ranks)))


def _row(result: Result, cell: Cell, theirs: Comparison | None) -> list[str]:
    cost, effect = result.costs.get((cell.arm, cell.setting)), result.effect_size(cell)
    chance = cost.chance if cost and cell.metric == result.experiment.metric else None
    return [
        *(plain(text.replace(";", ", ")) for text in cell),
        f"{theirs.published:g}" if theirs else "",
        _interval(result.figures[cell]),
        ("yes" if theirs.agrees else "**no**") if theirs else "",
        "" if effect is None else f"{effect:+.1f}",
        "" if chance is None else _number(chance),
        _duration(cost.seconds) if cost and cost.seconds else "",
        f"{cost.nbytes:,.0f}" if cost and (cost.nbytes or cost.seconds) else "",
    ]


def _number(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 999.5 else f"{number:.3g}"


def _interval(estimate: Estimate) -> str:
    mean, low, high = map(_number, estimate[:3])
    return mean if low == high else f"{mean} ({low} to {high})"


def _duration(seconds: float) -> str:
    units = [(1, "s"), (1e-3, "ms"), (1e-6, "µs")]
    size, unit = next((pair for pair in units if seconds >= pair[0]), (1e-9, "ns"))
    return f"{_number(seconds / size)} {unit}"


def _reasons(title: str, reasons: Iterable[tuple[Cell, str]]) -> list[str]:
    grouped = defaultdict(list)
    for cell, reason in reasons:
        grouped[reason].append(" ".join(filter(None, cell)).replace(";", ", "))
    lines = [f"- {plain(why)} ({plain('; '.join(cells))})" for why, cells in grouped.items()]
    return [f"**{title}**", "\n".join(lines)] if lines else []


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A head that ends in a colon is over numbers."""
    rule = ["--:" if head.endswith(":") else "---" for head in heads]
    lines = [[head.rstrip(":") for head in heads], rule, *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
