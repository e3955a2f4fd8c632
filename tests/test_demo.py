"""The demo runs as `make demo` runs it, and tells the truth."""

import os
import re
from pathlib import Path

DEMO = Path(__file__).parents[1] / "examples" / "cities.py"


def test_the_demo_recalls_verifies_and_leaves_nothing_behind(python, tmp_path):
    result = python(DEMO, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert (result.returncode, result.stderr) == (0, "")
    output = result.stdout
    shares = re.findall(r"([\d.]+)% answered, ([\d.]+)% of them right", output)
    assert [min(map(float, pair)) > 93 for pair in shares] == [True, True]
    for line in ("Stonehenge.*Europe/London", "Pacific.*None", "Janiero.*BR", "same answers: True"):
        assert re.search(line, output)
    assert "caught: cannot verify 'damaged.warm'" in output
    assert list(tmp_path.iterdir()) == []
