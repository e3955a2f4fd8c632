"""The command in a process of its own: pipes, signals, terminals and the manual's examples."""

import doctest
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import warm
from test_cli_support import build, in_empty_folder, succeed, write  # noqa: F401

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell and signals")

WARM = [sys.executable, "-m", "warm"]
MANUAL = Path(__file__).parents[1] / "docs" / "cli.md"


def start(command, **streams):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*WARM, *command.split()], **pipes | streams)


def test_the_examples_in_the_manual():
    session = "".join(re.findall(r"```console\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL))
    examples = [example.split("\n", 1) for example in re.split(r"(?m)^\$ ", session)[1:]]
    assert len(examples) > 10
    for command, shown in examples:
        if command.startswith("cat "):
            write(command.removeprefix("cat "), shown)
            continue
        script = f'warm() {{ {shlex.join(WARM)} "$@"; }}; exec 2>&1; {command}'
        result = subprocess.run(["sh", "-c", script], capture_output=True, text=True, timeout=120)
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(shown, result.stdout, flags), result
        assert result.returncode == 0, result


def test_version():
    assert succeed("--version") == f"warm {warm.__version__}\n"


def test_heavy_packages_load_only_when_needed(python):
    script = "import sys, warm; print(*sys.modules); import warm.cli; warm.cli.main(['--version'])"
    lines = python("-c", script + "; print(*sys.modules)").stdout.splitlines()
    library, _, command = (set(line.split()) for line in lines)
    heavy = {"rich", "pyarrow", "matplotlib", "dask", "charset_normalizer"}
    assert not library & (heavy | {"typer"})
    assert "typer" in command
    assert not command & heavy


def test_a_command_loads_only_what_it_needs(python):
    build("k,v\n1,a\n")
    script = "import sys, warm.cli; warm.cli.main(['recall', 't.warm', '1']); print(*sys.modules)"
    answer, modules = python("-c", script).stdout.splitlines()
    unneeded = {"warm.cli.build", "warm.cli.rewrite", "warm.tables.formats", "warm.tables.export"}
    assert answer == "a\t1.000"
    assert not unneeded & set(modules.split())


def test_a_closed_pipe_is_quiet():
    build("k,v\n" + "".join(f"{n},{'x' * 1000}\n" for n in range(1000)), "--resolution 1")
    with start("export t.warm") as process:
        assert process.stdout.readline() == b"key,value\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_is_quiet_and_leaves_nothing(number, tmp_path):
    def hear_ctrl_c():  # which a job in the background ignores
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with start("build - -o t.warm", env=environment, preexec_fn=hear_ctrl_c) as process:
        # More than a pipe holds, so the command is reading by the time that this returns.
        process.stdin.write(b"1,a\n" * 500_000)
        process.stdin.flush()
        process.send_signal(number)
        out, err = process.communicate()
    assert (process.returncode, out, err.strip()) == (128 + number, b"", b"")
    assert os.listdir() == []


def test_an_ascii_locale_reads_and_prints_utf_8():
    build("k,v\nZürich,Москва\n", "--as symbol")
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with start("recall t.warm Zürich", env=os.environ | plain) as process:
        assert process.communicate()[0].decode() == "Москва\t1.000\n"


def test_a_terminal_gets_a_bar_and_the_results_stay_clean():
    digest = build("k,v\n1,a\n").digest()
    ours, theirs = os.openpty()
    shown = b""
    with start(
        "build t.csv -o 2.warm", stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(theirs)
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while block := terminal.read(4096):
                shown += block
        assert process.stdout.read().decode() == digest + "\n"
    assert b"Saving" in shown
    assert b"wrote 1 fact to 2.warm" in shown
