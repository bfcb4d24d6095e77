"""`plane-waves` and `pinn`, against closed forms and autograd."""

import numpy as np
import pytest
import torch
from rirbench_plugins.pinn.network import SineNetwork

import rirbench
from rirbench import metrics, scenes

FS = 8000


def plane_waves(points, samples):
    """Three pulses, from directions that lie on no grid."""
    directions = scenes.direction(np.array([23.0, 141.0, 257.0]), np.array([11.0, -32.0, 48.0]))
    times = np.arange(samples) - samples * np.array([0.4, 0.5, 0.6])[:, None, None]
    times = times + (directions @ points.T)[..., None] * FS / 343
    pulses = np.exp(-((times / 3) ** 2)) * np.cos(1.2 * times)
    return np.tensordot([1, -0.7, 0.5], pulses, 1)


def problem_on(points, known, samples):
    field, is_known = (
        plane_waves(points, samples),
        scenes.random_mask(len(points), known, np.random.default_rng(0)),
    )
    problem = rirbench.FieldProblem(
        rirs=field[is_known], positions=points[is_known], targets=points[~is_known], fs=FS
    )
    return problem, field[~is_known]


@pytest.mark.parametrize(
    "points",
    [scenes.line(64, 0.02), scenes.grid((8, 8), 0.06), scenes.sphere(64, 0.15)],
    ids=["line", "plane", "sphere"],
)
def test_three_plane_waves_are_recovered(points):
    problem, truth = problem_on(points, 32, 128)
    assert metrics.nmse_pooled(rirbench.solve("plane-waves", problem).rirs, truth) < -20


def test_the_residual_agrees_with_autograd():
    torch.manual_seed(0)
    network, points = SineNetwork(16, 3).double(), 10 * torch.randn(5, 4, dtype=torch.double)
    torch.nn.init.normal_(network.exit.weight)
    for point, residual in zip(points, network.residual(points), strict=True):
        second = torch.autograd.functional.hessian(lambda x: network(x[None])[0], point).diagonal()
        assert residual.item() == pytest.approx((second[:3].sum() - second[3]).item(), rel=1e-9)


def test_the_wave_equation_helps_the_network():
    problem, truth = problem_on(scenes.grid((5, 5), 0.06), 12, 48)
    without, within = (
        metrics.nmse_pooled(
            rirbench.solve(f"pinn[steps=300,physics={weight}]", problem).rirs, truth
        )
        for weight in (0, 0.3)
    )
    assert within < min(without - 1, -3)


def test_a_response_that_would_take_hours_is_skipped():
    with pytest.raises(rirbench.Unsupported, match="too slow"):
        rirbench.solve("pinn", problem_on(scenes.line(4, 0.03), 2, 48_000)[0])
