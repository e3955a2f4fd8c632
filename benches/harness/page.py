"""Rewrites the page of benchmarks and the README's headline from a whole run."""

import json
import re
from dataclasses import asdict
from pathlib import Path

from benches.harness import tables
from benches.harness.timing import Result

ROOT = Path(__file__).parents[2]
TEMPLATE = ROOT / "benches/page.md.in"
HEADLINE = """\
On one {{kernels}} core at 4,096 dimensions, beside the faster of torchhd and tuned NumPy:

{{headline}}

{{tally}}
"""
BETWEEN_MARKS = re.compile(r"(?<=<!-- headline -->\n).*?(?=<!-- /headline -->)", re.DOTALL)
# A tag names a fact about the run, or a function of `tables` and its arguments.
TAG = re.compile(r"\{\{(.+?)\}\}")


def readme():
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    if not BETWEEN_MARKS.search(text):
        raise LookupError("README.md needs the lines <!-- headline --> and <!-- /headline -->")
    return text


def groups():
    """Those that the page shows."""
    tags = TAG.findall(TEMPLATE.read_text(encoding="utf-8"))
    return {name for tag in tags for name in tag.split()[1:2]}


def record(path, results, facts):
    run = {"facts": facts, "results": [asdict(result) for result in results]}
    path.write_text(json.dumps(run), encoding="utf-8")


def write(path, folder):
    """From the run that was recorded at `path`."""
    run = json.loads(path.read_text(encoding="utf-8"))
    facts, results = run["facts"], [Result(**fields) for fields in run["results"]]

    def filled(tag):
        name, *arguments = tag[1].split(maxsplit=2)
        return facts[name] if name in facts else getattr(tables, name)(results, *arguments)

    texts = {
        "docs/benchmarks.md": TAG.sub(filled, TEMPLATE.read_text(encoding="utf-8")),
        "README.md": BETWEEN_MARKS.sub(lambda _: TAG.sub(filled, HEADLINE), readme()),
    }
    (folder / "docs").mkdir(exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
