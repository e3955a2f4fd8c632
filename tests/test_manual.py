"""The manual is current, its links lead somewhere, and its examples are of a kind that is run."""

import re
from pathlib import Path

import pytest

import make_api
from test_cli_support import in_empty_folder, succeed  # noqa: F401

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
MANUAL = sorted(ROOT.glob("docs/*.md"))
BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")

each_page = pytest.mark.parametrize(
    "page", [README, ROOT / "CHANGELOG.md", *MANUAL], ids=lambda page: page.name
)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_api_page_is_current():
    assert make_api.PAGE.read_text("utf-8") == make_api.page(), "run tests/make_api.py"


@each_page
def test_relative_links_lead_somewhere(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


@each_page
def test_the_source_files_that_a_page_names_exist(page):
    named = re.findall(r"[` ]((?:benches|examples|python|rust|tests)/[\w./]+)`", prose(page))
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_every_page_and_example_is_listed():
    assert set(MANUAL) <= {path for path, _ in links(README)}
    assert set(ROOT.glob("examples/*.py")) <= {path for path, _ in links(ROOT / "docs/guide.md")}


@each_page
def test_examples_are_of_a_kind_that_is_run(page):
    """`pycon` blocks are doctests, and test_cli_process.py runs the `console` blocks of cli.md."""
    kinds = {"pycon", "sh", "sql", "text"} | ({"console"} if page.name == "cli.md" else set())
    for kind, code in BLOCK.findall(page.read_text("utf-8")):
        assert kind in kinds, code
        assert (kind == "pycon") == code.startswith(">>> "), code


def test_the_commands_that_rerun_experiments():
    """Each on two seeds. `make experiments` runs the one for all of them."""
    commands = re.findall(r"(?m)^warm (.*)", (ROOT / "docs/experiments.md").read_text("utf-8"))
    outputs = [
        succeed(command, "--quick", "--jobs=1") for command in commands if " all " not in command
    ]
    assert len(outputs) > 1
    assert all(outputs)
