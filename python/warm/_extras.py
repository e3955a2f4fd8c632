"""What to tell a user who lacks an optional package."""


def missing(package: str, extra: str) -> str:
    """`extra` is the group in pyproject.toml that installs `package`."""
    return f'this needs {package}; in the source folder, run pip install ".[{extra}]"'
