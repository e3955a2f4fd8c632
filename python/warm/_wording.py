"""Phrases that several parts of the package use."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def missing(package: str, extra: str) -> str:
    """`extra` is the group in pyproject.toml that installs the optional `package`."""
    return f'this needs {package}; in the source folder, run pip install ".[{extra}]"'
