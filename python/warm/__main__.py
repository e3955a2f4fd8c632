"""`python -m warm` is the `warm` command."""

if __name__ == "__main__":
    from warm.cli import run

    run()
