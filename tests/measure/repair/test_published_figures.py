"""A quick gate: the first few trials behind the docs' figures still meet them."""

import argparse
import logging
import runpy

import pytest

pytestmark = pytest.mark.data


@pytest.fixture
def trial(root, monkeypatch, caplog):
    monkeypatch.syspath_prepend(root / "tools")
    caplog.set_level(logging.ERROR, "rirbench")
    tool = runpy.run_path(root / "tools/repair_trials.py")

    def run(name, rooms):
        options = {"method": "adaptive-kernel", "seed": tool["SEED"], "verbose": False}
        return tool[name](argparse.Namespace(rooms=rooms, **options))["all"]

    return run


def test_healthy_arrays_get_no_alarm(trial):
    figures = trial("alarms", 8)
    assert figures["count"] == 110 and figures["alarm"] <= 2 and figures["over 1 dB worse"] == 0


def test_faults_are_found(trial):
    figures = trial("faults", 4)
    assert figures["count"] == 10 and figures.drop("count").mean() >= 97


def test_forecasts_hold_and_are_not_too_modest(trial):
    figures = trial("forecasts", 20)
    assert figures["holds"] >= 95 and figures["at most an octave too modest"] >= 70
    assert 62 < figures["samples within 1 SD"] < 74
