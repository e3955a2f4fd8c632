"""Writes results as a page, its Markdown twin and the raw numbers."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from warm.experiments.report import figures, markdown, page, record
from warm.experiments.running import Result

__all__ = ["write_report", "write_summary"]


def write_report(
    results: Sequence[Result], folder: str | Path, skipped: Mapping[str, str] | None = None
) -> None:
    """Write `report.html`, `report.md` with its `figures/`, and `results.json`.

    `skipped` gives the reason for each experiment that was asked for and did not run.
    """
    pictures = {f"figures/{one.experiment.name}.png": figures.draw(one) for one in results}
    text = markdown.report(results, skipped or {})
    raw = json.dumps(record.of(results, skipped or {}), indent=1, allow_nan=False)
    texts = {"results.json": raw, "report.md": text, "report.html": page.of(text, pictures)}
    _write(Path(folder), pictures, texts)


def write_summary(results: Sequence[Result], path: str | Path, shown: Sequence[str]) -> None:
    """Write one Markdown page with the summary table, and beside it the `shown` figures."""
    path, chosen = Path(path), [one for one in results if one.experiment.name in shown]
    pictures = {f"{path.stem}/{one.experiment.name}.png": figures.draw(one) for one in chosen}
    text = markdown.summary_page(results, dict(zip(pictures, chosen, strict=True)))
    _write(path.parent, pictures, {path.name: text})


def _write(folder: Path, pictures: Mapping[str, bytes], texts: Mapping[str, str]) -> None:
    for name, data in {**{name: text.encode() for name, text in texts.items()}, **pictures}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
