"""Results as Markdown. Each public function is a tag that `page.md.in` may use."""

import re
from collections import defaultdict
from statistics import median

from benches.harness.declaration import FLOORS, GROUPS, OTHERS, SYMBOLIC
from benches.harness.listing import duration, figure, where
from benches.harness.timing import AVX2, OURS, TWO_THREADS

# Every row of the sweep should be so many times faster than each vector-symbolic peer.
SWEEP_TARGET = 3
# The share of its target that a row of the core table should keep with AVX2.
AVX2_SHARE = 0.4
NONE = "None."
FORM = re.compile(r", an? (list|array)$")


def _markdown(rows):
    """A table of dicts. A column is on the right if all its cells start with a figure."""
    columns = list(dict.fromkeys(name for row in rows for name in row if row[name]))
    cells = [[row.get(name, "") for name in columns] for row in rows]
    rules = [
        "--:" if at and all(re.match(r"$|\**\d", cell) for cell in column) else "---"
        for at, column in enumerate(zip(*cells, strict=True))
    ]
    head, *body = (f"| {' | '.join(line)} |" for line in (columns, *cells))
    return "\n".join([head, f"|{'|'.join(rules)}|", *body]) if rows else NONE


def _short_of(ratio, target):
    """A ratio under its target is never rounded up to it."""
    return figure(ratio) if figure(ratio) != figure(target) else f"{int(ratio * 100) / 100:.2f}"


def _ratio(ratio, target):
    is_met = target is None or ratio >= target
    return figure(ratio) if is_met else f"**{_short_of(ratio, target)}**"


def _name(result):
    """Its operation, less the form of its input and any part that only repeats its size."""
    name = FORM.sub("", result.operation)
    for word in (value for value in result.size.values() if isinstance(value, str)):
        name = name.removeprefix(f"{word}: ").removesuffix(f", {word}")
    return name


def _place(result):
    """What `_name` leaves unsaid."""
    name, form = _name(result), FORM.search(result.operation)
    size = {axis: value for axis, value in result.size.items() if not name.startswith(f"{value}.")}
    return where(size) + (form[0] if form else "")


def _by_operation(results):
    grouped = defaultdict(list)
    for result in results:
        grouped[_name(result)].append(result)
    return grouped.items()


def _ranked(results, peers):
    """Each row that such a peer entered, as (ratio, peer, row), worst first."""
    entered = ((result.fastest(peers), result) for result in results)
    ranked = [(result.ratio(peer), peer, result) for peer, result in entered if peer]
    return sorted(ranked, key=lambda row: row[0])


def _span(results):
    times = [result.seconds[OURS] for result in results]
    return " to ".join(dict.fromkeys([duration(min(times)), duration(max(times))]))


def _peer(result):
    """The peer that a table's row and its target are about."""
    return result.fastest(SYMBOLIC) or result.fastest(OTHERS | FLOORS)


def _goals(result):
    """What a table's row is held to, as (condition, ratio, target)."""
    if TWO_THREADS in result.seconds:
        yield "two threads against one", result.ratio(OURS, TWO_THREADS), result.target
    elif result.target is not None:
        peer = _peer(result)
        yield f"against {peer}", result.ratio(peer), result.target
        if result.group == "core" and AVX2 in result.seconds:
            yield f"with AVX2, against {peer}", result.ratio(peer, AVX2), AVX2_SHARE * result.target


def table(results, group):
    def row(result):
        peer, targets = _peer(result), [target for *_, target in _goals(result)] + [None, None]
        return {
            "Work": result.operation,
            "WARM": duration(result.seconds[OURS]),
            "Peer": f"{peer}, {duration(result.seconds[peer])}",
            "Times faster": _ratio(result.ratio(peer), targets[0]),
            "Target": f"{result.target:.3g}" if result.target else "",
            "With AVX2": AVX2 in result.seconds and _ratio(result.ratio(peer, AVX2), targets[1]),
        } | result.note

    return _markdown([row(result) for result in results if result.group == group])


def threads(results, group):
    return _markdown(
        [
            {
                "Work": result.operation,
                "An item, on one thread": duration(result.seconds[OURS]),
                "Times faster on two": _ratio(result.ratio(OURS, TWO_THREADS), result.target),
                "Target": str(result.target),
            }
            for result in results
            if result.group == group
        ]
    )


def notes(results, group, heading=None):
    noted = [result for result in results if result.group == group and result.note]

    def label(result):
        """Of what all the sizes have in common, the page's text speaks."""
        size = result.size.items()
        own = {axis: value for axis, value in size if any(row.size[axis] != value for row in noted)}
        return {heading: where(own) or f"`{result.operation}`"} if heading else {}

    return _markdown([label(result) | result.note for result in noted])


def sweep(results, group):
    rows, alone = [], []
    for name, sizes in _by_operation(result for result in results if result.group == group):
        symbolic, others = _ranked(sizes, SYMBOLIC), _ranked(sizes, OTHERS)
        if not symbolic and not others:
            alone.append(f"`{name}`, {_span(sizes)}")
            continue
        row = {f"Group `{group}`": f"`{name}`", "WARM": _span(sizes)}
        row |= dict.fromkeys(["Worst", "Median", "Worst at", "Other tools"], "")
        if symbolic:
            worst, peer, result = symbolic[0]
            row["Worst"] = _ratio(worst, SWEEP_TARGET)
            row["Median"] = _ratio(median(ratio for ratio, *_ in symbolic), SWEEP_TARGET)
            row["Worst at"] = f"{_place(result)}; {peer}"
        by_tool = defaultdict(list)
        for ratio, peer, _ in others:
            by_tool[peer].append(ratio)
        row["Other tools"] = "; ".join(
            f"{peer} {figure(ratios[0])}, {figure(median(ratios))}"
            for peer, ratios in by_tool.items()
        )
        rows.append(row)
    parts = [_markdown(rows)] if rows else []
    parts += [f"Only timed, in `{group}`: {'; '.join(alone)}."] if alone else []
    return "\n\n".join(parts)


def missed(results):
    return _markdown(
        [
            {
                "Work": result.operation,
                "Measure": condition,
                "Times faster": _ratio(ratio, target),
                "Target": f"{target:.3g}",
            }
            for result in results
            for condition, ratio, target in _goals(result)
            if ratio < target
        ]
    )


def _worst_of_each(ranked):
    worst = {}
    for ratio, _, result in ranked:
        worst.setdefault(_name(result), ratio)
    return ", ".join(f"`{name}` {_short_of(ratio, 1)}" for name, ratio in worst.items())


def _swept(results):
    return [result for result in results if not GROUPS[result.group].is_table]


def tally(results):
    ratios = [ratio for ratio, *_ in _ranked(_swept(results), SYMBOLIC)]
    under, slower = (sum(ratio < bar for ratio in ratios) for bar in (SWEEP_TARGET, 1))
    return (
        f"Of {len(ratios):,} operations and sizes that have a vector-symbolic peer, the median is "
        f"{figure(median(ratios))} times faster in WARM.\n{under:,} are under {SWEEP_TARGET} "
        f"times, and the peer wins {slower:,} of those."
    )


def under_target(results):
    rows = []
    for group in dict.fromkeys(result.group for result in _swept(results)):
        ranked = _ranked([result for result in results if result.group == group], SYMBOLIC)
        if under := [row for row in ranked if row[0] < SWEEP_TARGET]:
            rows.append(
                {
                    "Group": f"`{group}`",
                    f"Rows under {SWEEP_TARGET}": f"{len(under)} of {len(ranked)}",
                    "Where the peer wins, with the worst ratio": _worst_of_each(
                        row for row in under if row[0] < 1
                    ),
                }
            )
    return _markdown(rows)


def other_tools(results):
    contests = defaultdict(list)
    for row in _ranked(results, OTHERS):
        contests[row[1], row[2].group].append(row)
    return _markdown(
        [
            {
                "Tool": peer,
                "Group": f"`{group}`",
                "Rows that it wins": f"{len(lost)} of {len(ranked)}",
                "Where, with the worst ratio": _worst_of_each(lost),
            }
            for (peer, group), ranked in sorted(contests.items())
            if (lost := [row for row in ranked if row[0] < 1])
        ]
    )


def headline(results):
    return _markdown(
        [
            {"Work": result.operation, "Times faster": figure(result.ratio(_peer(result)))}
            for result in results
            if result.group == "core"
        ]
    )
