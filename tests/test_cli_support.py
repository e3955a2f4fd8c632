"""How the tests of the command line and of tables call `warm`."""

import io
import shlex
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest

import warm
from warm.cli import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    """Applies to every test of a module that imports it."""
    monkeypatch.chdir(tmp_path)


class Result(NamedTuple):
    status: int
    out: str
    err: str


def call(command, *more):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main([*shlex.split(command), *more])
    return Result(status, out.getvalue(), err.getvalue())


def succeed(command, *more):
    result = call(command, *more)
    assert result.status == 0, result.err
    return result.out


def refusal(command, *more):
    result = call(command, *more)
    assert result.status == 2, result
    return result.err


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def build(content, options="", name="t.csv"):
    """The memory that this table gives."""
    write(name, content)
    succeed(f"build {name} -o t.warm --force {options}")
    return warm.load("t.warm")


def refused_build(content, options="", name="t.csv"):
    write(name, content)
    message = refusal(f"build {name} -o refused.warm {options}")
    assert not Path("refused.warm").exists()
    return message
