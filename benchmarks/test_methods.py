"""The speed of scenes and methods. Read each group's ratios: they hold on any machine."""

import numpy as np
import pytest

import rirbench
from rirbench.api.direct import solver_for
from rirbench.core.registry import installed
from rirbench.running.plan import choose, expand
from rirbench.scenes import masks
from rirbench.tasks.interp.problem import hide

STRONG = ["kernel", "cs", "adaptive-kernel"]


def settings(suite, where=None):
    found = installed().suite(suite)
    return choose(expand(installed().task(found.task), found), where)[0].settings


def solving(task, method, make_problem):
    def prepare():
        solver, problem = solver_for(task, method, "auto"), make_problem()
        return lambda: solver.for_user(problem)

    return prepare


@pytest.mark.parametrize("suite", ["sim-doa", "surface-quick"])
def test_scene(measure, suite):
    measure("building a scene", lambda: settings(suite).build, rounds=5)


@pytest.mark.parametrize("method", ["li", *STRONG])
def test_whole_room(measure, method):
    measure(
        "Freja, 33 kept",
        solving("interp", method, lambda: settings("kth", "room=Freja").build()[0]),
    )


@pytest.mark.parametrize(("channels", "samples"), [(100, 1000), (100, 10_000), (1000, 1000)])
@pytest.mark.parametrize("method", STRONG)
def test_growth(measure, method, channels, samples):
    def problem():
        rng = np.random.default_rng(0)
        rirs = rng.standard_normal((channels, samples)) * np.logspace(0, -2, samples)
        return hide(rirs, masks.block_mask(channels, channels // 3, rng), fs=11_250, spacing=0.03)

    measure(
        f"{method}: ten times the samples or the channels",
        solving("interp", method, problem),
        rounds=1,
    )


@pytest.mark.parametrize("method", ["dp[steps=20]", "dp-paper[steps=20]"])
def test_deep_prior(measure, method):
    measure(
        "20 steps of the deep prior",
        solving("interp", method, lambda: settings("sim-quick").build()[0]),
    )


@pytest.mark.parametrize("seconds", [3, 600])
@pytest.mark.parametrize("method", ["gcc-phat", "mirage", "echo-search"])
def test_localisation(measure, method, seconds):
    def problem():
        signals = np.random.default_rng(0).standard_normal((2, 48_000 * seconds), np.float32)
        return rirbench.SslProblem(signals=signals, fs=48_000, spacing=0.1, heights=(0.12, 0.15))

    is_short = seconds < 60
    measure(
        f"{seconds} s at 48 kHz",
        solving("ssl", method, problem),
        rounds=5 if is_short else 1,
        warmups=int(is_short),
    )
