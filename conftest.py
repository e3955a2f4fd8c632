"""The manual's examples write files, so each page runs in a folder of its own."""

import pytest


@pytest.fixture(autouse=True)
def _examples_in_a_scratch_folder(request, monkeypatch):
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
