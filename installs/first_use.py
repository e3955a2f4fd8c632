"""What a new install must do. check.py runs this with its Python, in a scratch folder."""

import doctest
import platform
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

import warm

CHECKOUT = Path(__file__).resolve().parent.parent
CITIES = """\
city,lat,lon,zone
Paris,48.85,2.35,Europe/Paris
São Paulo,-23.55,-46.63,America/São_Paulo
"""


def source_files(package: Path) -> set[Path]:
    files = (path for path in package.rglob("[!.]*") if path.is_file())
    return {f.relative_to(package) for f in files if f.suffix not in (".pyc", ".pyd", ".so")}


def check_files() -> None:
    """The stubs and data came along, and nothing else did."""
    package = Path(warm.__file__).resolve().parent
    assert package.is_relative_to(Path(sys.prefix).resolve()), f"{package} is another install"
    differing = source_files(package) ^ source_files(CHECKOUT / "python" / "warm")
    assert not differing, f"only one of the install and the checkout has {differing}"
    assert "LICENSE" in [file.name for file in metadata.files("warm-vsa") or []]


def check_readme() -> None:
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    readme = str(CHECKOUT / "README.md")
    result = doctest.testfile(readme, module_relative=False, optionflags=flags, encoding="utf-8")
    assert result.attempted, "the README has no example"
    assert not result.failed, "the README's example failed"


def command(line: str, status: int = 0) -> str:
    program = shutil.which("warm", path=sysconfig.get_path("scripts"))
    assert program, "the command was not installed"
    done = subprocess.run([program, *line.split()], capture_output=True)
    assert done.returncode == status, f"warm {line} gave {done.returncode}: {done.stderr!r}"
    return done.stdout.decode("utf-8")


def check_commands() -> None:
    Path("cities.csv").write_text(CITIES, encoding="utf-8")
    build = "build cities.csv --key lat,lon --as geo --resolution 100 --value zone -o cities.warm"
    digest = command(build)
    assert command(f"{build} --force") == digest
    assert command("recall cities.warm -23.5,-46.6").startswith("America/São_Paulo\t")
    assert command("recall cities.warm 0,0", status=1) == ""
    assert command(f"verify cities.warm --expect {digest}").startswith("ok\ttrue\n")
    assert "--resolution" in command("build --help")


def check_transaction() -> None:
    """Locks and renames are what differs most between systems."""
    warm.PhaseVectorMemory().save("capitals.warm")
    with warm.open("capitals.warm") as store, store.transaction():
        store.insert("Peru", "Lima")
    assert warm.load("capitals.warm").recall("Peru").value == "Lima"


def check_kernels() -> None:
    """Each kernel replays files that another machine wrote, and gets the same fields."""
    stores = list(Path(shutil.copytree(CHECKOUT / "tests" / "stores", "stores")).rglob("*.warm"))
    assert stores
    for kernels in warm.available_kernels():
        warm.set_kernels(kernels)
        for store in stores:
            warm.verify(store)


if __name__ == "__main__":
    for check in (check_files, check_readme, check_commands, check_transaction, check_kernels):
        check()
    print(
        f"Works on {platform.system()} {platform.machine()}, Python {platform.python_version()},",
        f"NumPy {metadata.version('numpy')}, SQLite {sqlite3.sqlite_version},",
        f"kernels {' '.join(warm.available_kernels())}",
    )
