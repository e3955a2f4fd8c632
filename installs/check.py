"""Installs WARM from each source into a new environment outside the checkout, and uses it there.

It needs only the standard library, and runs on Linux, macOS and Windows.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent


def oldest_dependencies() -> list[str]:
    """Each direct dependency, pinned to the lowest version that pyproject.toml allows."""
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text("utf-8"))["project"]
    return [requirement.replace(">=", "==") for requirement in project["dependencies"]]


def check(source: str, interpreter: str, pins: list[str]) -> None:
    # Either of these could put the checkout, or a module that was built from it, in the way.
    hidden = ("PYTHONPATH", "CARGO_TARGET_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    with tempfile.TemporaryDirectory(prefix="warm-install-") as folder:
        subprocess.run([interpreter, "-m", "venv", Path(folder, "env")], check=True)
        python = Path(folder, "env", "Scripts/python.exe" if os.name == "nt" else "bin/python")
        environment["PYO3_PYTHON"] = str(python)
        # With its cache, pip would reuse the wheel of an earlier sdist that had the same path.
        install = [python, "-m", "pip", "install", "--quiet", "--no-cache-dir", source, *pins]
        subprocess.run(install, env=environment, check=True)
        subprocess.run([python, HERE / "first_use.py"], cwd=folder, env=environment, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", help="a wheel, an sdist or a git URL")
    parser.add_argument("--python", default=sys.executable, help="the interpreter to install for")
    parser.add_argument("--oldest", action="store_true", help="use the lowest allowed versions")
    options = parser.parse_args()
    pins = oldest_dependencies() if options.oldest else []
    for source in options.sources:
        print("Installing", source, *pins, flush=True)
        try:
            check(source, options.python, pins)
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"{source} failed: {error}")


if __name__ == "__main__":
    main()
