"""`warm reproduce`."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from warm.cli.console import counted, say, working
from warm.cli.options import Force

# The figures of the summary page.
_SHOWN = ("hrr-capacity", "joint-decode", "resonator-factorization", "mnemonic-slot-wall")
_FILES = ("report.html", "report.md", "results.json")


def reproduce(
    names: Annotated[
        list[str] | None,
        Argument(metavar="NAME", help="An experiment, all, or a .py file that declares some."),
    ] = None,
    *,
    out: Annotated[Path, Option("--out", "-o", metavar="FOLDER", help="For the report.")] = Path(
        "report"
    ),
    listing: Annotated[bool, Option("--list", help="List the experiments.")] = False,
    quick: Annotated[bool, Option("--quick", help="Only two seeds and a few settings.")] = False,
    jobs: Annotated[
        int | None, Option(min=1, help="Seeds that run at once; one a core if not given.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the seeds on this Dask cluster.")
    ] = None,
    summary: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a short Markdown page of results.")
    ] = None,
    force: Force = False,
) -> None:
    """Rerun experiments, and write a report with the published figures beside ours."""
    try:
        from warm.experiments import catalogue, published, report, run

        catalogue.catalogue()
    except ModuleNotFoundError as error:
        raise ValueError(
            f'this needs {error.name}; in the source folder, run pip install ".[experiments]"'
        ) from None

    if not (names or listing):
        raise ValueError("name an experiment, or all; --list shows them")
    experiments = catalogue.select(names or ["all"])
    lacks = {one.name: lack for one in experiments if (lack := catalogue.lack_of(one))}
    if listing:
        for one in experiments:
            print(one.name, one.question, *filter(None, [lacks.get(one.name)]), sep="\t")
        return
    for name, lack in lacks.items():
        if name in (names or ()) or len(lacks) == len(experiments):
            raise ValueError(f"cannot run {name}: {lack}")
        say(f"skipping {name}: {lack}")
    _check_outputs(out, summary, force)

    results = []
    with ExitStack() as stack:
        if scheduler is not None:
            from distributed import Client
            from joblib import parallel_config

            stack.enter_context(Client(scheduler))  # type: ignore[no-untyped-call]
            stack.enter_context(parallel_config("dask"))
        for one in (one for one in experiments if one.name not in lacks):
            with working(one.name) as status:
                result = run(one, quick=quick, jobs=jobs or -1, progress=status.progress)
            agreeing = [comparison.agrees for comparison in published.compare(result)]
            tally = f"\t{sum(agreeing)} of {len(agreeing)} agree" if agreeing else ""
            print(f"{one.name}\t{result.verdict}{tally}", flush=True)
            results.append(result)
    with working("Writing the report"):
        report.write_report(results, out, lacks)
        if summary is not None:
            report.write_summary(results, summary, _SHOWN)
    say(f"wrote {counted(len(results), 'experiment')} to {out / _FILES[0]}")


def _check_outputs(folder: Path, summary: Path | None, force: bool) -> None:
    """Fails before the work starts, and not after half an hour of it."""
    for path in [*(folder / name for name in _FILES), *filter(None, [summary])]:
        if path.exists() and not (force and path.is_file()):
            raise ValueError(f"{path} exists; pass --force to replace it")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
