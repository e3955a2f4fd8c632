"""The examples run as users run them, and tell the truth."""

import os
import re
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_demo_recalls_verifies_and_leaves_nothing_behind(python, tmp_path):
    result = python(
        EXAMPLES / "cities.py", cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)}
    )
    assert (result.returncode, result.stderr) == (0, "")
    output = result.stdout
    shares = re.findall(r"([\d.]+)% answered, ([\d.]+)% of them right", output)
    assert [min(map(float, pair)) > 93 for pair in shares] == [True, True]
    for line in ("Stonehenge.*Europe/London", "Pacific.*None", "Janiero.*BR", "same answers: True"):
        assert re.search(line, output)
    assert "caught: cannot verify 'damaged.warm'" in output
    assert list(tmp_path.iterdir()) == []


def test_a_city_is_found_from_some_of_its_fields(python):
    result = python(EXAMPLES / "records.py")
    answers = [line.split(" -> ")[1] for line in result.stdout.splitlines()]
    zones = [answer.split(", ")[-1].split(" (")[0] for answer in answers]
    assert zones == ["America/Argentina/Cordoba", "Europe/Madrid", "Atlantic/Reykjavik", "None"]


def test_the_agent_keeps_to_its_capacity_and_its_pin(python):
    summary, _, home = python(EXAMPLES / "agent.py").stdout.splitlines()
    assert int(summary.split("%")[0]) > 50
    assert "from 200 facts" in summary
    assert home.endswith("Europe/Oslo")


def test_the_map_shows_many_zones(python, tmp_path):
    from matplotlib.image import imread

    result = python(EXAMPLES / "zone_map.py", tmp_path / "zones.png")
    assert result.returncode == 0, result.stderr
    pixels = imread(tmp_path / "zones.png")[..., :3].reshape(-1, 3)
    _, areas = np.unique(pixels[np.ptp(pixels, axis=1) > 0], axis=0, return_counts=True)
    assert (areas > 1000).sum() > 15
