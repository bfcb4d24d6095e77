"""`directional-kernel`, against `kernel` and an integral over the sphere."""

from dataclasses import replace

import numpy as np
import pytest
from rirbench_plugins.directional_kernel.solve import covariance
from scipy.spatial.transform import Rotation

import rirbench
from rirbench import FieldProblem, metrics, scenes

CENTRE = np.array([2.6, 2.2, 1.4])
SHAPES = {
    "line": scenes.line(24, 0.04),
    "ring": scenes.circle(12, 0.1),
    "ball": scenes.ball(24, 0.15),
}


def case(shape):
    points = SHAPES[shape]
    scene = [6.5, 5.2, 3], 0.4, [3.4, 2.9, 1.5], CENTRE + points
    rirs, known = (
        scenes.furnished_room(*scene, fs=8000, samples=500, facing=CENTRE),
        np.arange(len(points)) % 3 > 0,
    )
    problem = FieldProblem(
        rirs=rirs[known], positions=points[known], targets=points[~known], fs=8000
    )
    return problem, rirs[~known]


@pytest.mark.parametrize("beta", [0.5, 4, 16, 200])
def test_the_kernel_is_the_mean_of_plane_waves_under_a_von_mises_fisher_density(beta):
    ways, towards = scenes.sphere(200_000, 1), np.array([0.6, 0, 0.8])
    density = np.exp(beta * (ways @ towards - 1))
    for phases in np.random.default_rng(0).normal(0, 4, (5, 3)):
        expected = np.average(np.exp(1j * ways @ phases), weights=density)
        assert covariance(np.linalg.norm(phases), phases @ towards, beta) == pytest.approx(
            expected, abs=1e-4
        )


@pytest.mark.parametrize("shape", SHAPES)
def test_with_no_concentration_it_is_kernel(shape):
    problem, _ = case(shape)
    ours, plain = (
        rirbench.solve(m, problem).rirs for m in ("directional-kernel[beta=0]", "kernel")
    )
    assert metrics.nmse(ours, plain) < -99


@pytest.mark.parametrize("shape", SHAPES)
def test_it_beats_kernel_in_any_pose(shape):
    problem, truth = case(shape)
    turn = Rotation.from_rotvec([0.4, -1.1, 2.0]).apply
    turned = replace(
        problem, positions=turn(problem.positions) + 9, targets=turn(problem.targets) + 9
    )
    plain, ours, after = (
        metrics.nmse_pooled(rirbench.solve(method, given).rirs, truth)
        for method, given in [
            ("kernel", problem),
            ("directional-kernel", problem),
            ("directional-kernel", turned),
        ]
    )
    assert ours < plain - 1 and after == pytest.approx(ours, abs=0.1)


def test_with_no_direct_sound_it_is_kernel():
    problem, _ = case("ball")
    problem = replace(problem, rirs=np.random.default_rng(0).standard_normal(problem.rirs.shape))
    ours, plain = (rirbench.solve(m, problem).rirs for m in ("directional-kernel", "kernel"))
    assert metrics.nmse(ours, plain) < -99
