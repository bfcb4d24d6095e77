import importlib

import pytest


@pytest.fixture
def trials(root, monkeypatch):
    """tools/sweep_trials.py, whose `scenes` makes the sounds and the odd responses."""
    monkeypatch.syspath_prepend(root / "tools")
    return importlib.import_module("sweep_trials")
