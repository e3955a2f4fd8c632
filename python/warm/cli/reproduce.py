"""`warm reproduce`."""

import tempfile
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from warm._wording import counted, missing
from warm.cli.console import say, working
from warm.cli.options import Force

# The figures of the summary page.
_SHOWN = (
    *("hrr-capacity", "joint-decode", "resonator-factorization", "mnemonic-slot-wall"),
    *("online-phase-memory", "hrr-initialised-language-model"),
    *("spatial-classifier", "parallax-variant", "ring-layout"),
)
_FILES = ("report.html", "report.md", "results.json")


class Size(StrEnum):
    SMALL = "small"
    PUBLISHED = "published"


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
    device: Annotated[
        str | None, Option(metavar="NAME", help="Where torch trains: auto, cpu, cuda or mps.")
    ] = None,
    size: Annotated[Size | None, Option(help="Of the language model; small if not given.")] = None,
    corpus: Annotated[
        Path | None, Option(metavar="FILE", help="A text for the language model to learn.")
    ] = None,
    checkpoints: Annotated[
        Path | None, Option(metavar="FOLDER", help="Keep trained online memories, and reuse them.")
    ] = None,
    force: Force = False,
) -> None:
    """Rerun experiments, and write a report with the published figures beside ours."""
    try:
        from warm.experiments import catalogue, published, report, run

        catalogue.catalogue()
    except ModuleNotFoundError as error:
        raise ValueError(missing(str(error.name), "experiments")) from None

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
    experiments = [one for one in experiments if one.name not in lacks]
    options = _options(
        {name for one in experiments for name in one.options},
        device=device,
        size=size,
        corpus=corpus,
        checkpoints=checkpoints,
    )
    _check_outputs(out, summary, force)

    results = []
    with ExitStack() as stack:
        if scheduler is not None:
            from distributed import Client
            from joblib import parallel_config

            stack.enter_context(Client(scheduler))  # type: ignore[no-untyped-call]
            stack.enter_context(parallel_config("dask"))
        for one in experiments:
            own = {name: value for name, value in options.items() if name in one.options}
            with working(one.name) as status:
                result = run(one, quick=quick, jobs=jobs or -1, progress=status.progress, **own)
            agreeing = [comparison.agrees for comparison in published.compare(result)]
            tally = f"\t{sum(agreeing)} of {len(agreeing)} agree" if agreeing else ""
            print(f"{one.name}\t{result.verdict}{tally}", flush=True)
            results.append(result)
    with working("Writing the report"):
        report.write_report(results, out, lacks)
        if summary is not None:
            report.write_summary(results, summary, _SHOWN)
    say(f"wrote {counted(len(results), 'experiment')} to {out / _FILES[0]}")


def _options(taken: set[str], **given: Any) -> dict[str, Any]:
    """Those that were given, checked before the work starts."""
    options = {name: value for name, value in given.items() if value is not None}
    # Every experiment can run on the CPU, so a script may always pass --device.
    if unused := options.keys() - taken - {"device"}:
        raise ValueError(f"no experiment that is to run takes --{min(unused)}")
    if "device" in taken:
        from warm.experiments.learned.training import choose_device

        options["device"] = choose_device(options.get("device", "auto"))
    if "corpus" in options:
        from warm.experiments.learned.corpus import Corpus

        options["corpus"] = Corpus.from_file(options["corpus"])
    if "checkpoints" in options:
        options["checkpoints"] = options["checkpoints"].absolute()
        _check_writable(options["checkpoints"])
    return options


def _check_outputs(folder: Path, summary: Path | None, force: bool) -> None:
    """Fails before the work starts, and not after half an hour of it."""
    for path in [*(folder / name for name in _FILES), *filter(None, [summary])]:
        if path.exists() and not (force and path.is_file()):
            raise ValueError(f"{path} exists; pass --force to replace it")
        _check_writable(path.parent)


def _check_writable(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
