"""A quasi-random sample of hypotheses, each a source position and a set of errors in the geometry.

Many hypotheses give nearly the same delays. They share a cell, which the network scores once.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import torch
from torch import Tensor

from .places import (
    FARTHEST,
    NEAREST,
    cell_sizes,
    coordinates,
    from_axes,
    path_delays,
    place_at,
    to_axes,
)

Geometry = tuple[float, float, float, float]
"""The pair's horizontal spacing and both heights in m, then the number of samples per metre."""

TIGHT, WITHIN_TOLERANCE, SWAPPED, MISMEASURED = range(4)
_COUNTS, _PRIORS = (2**16, 2**16, 2**14, 2**15), (0.3, 0.685, 0.005, 0.01)
_FAVOURS = (30, 2, 0.5, 0.5)
SPARSER = 8
_FINER = (0.5, 1.0, 1.0)

_SHARED, _OWN, _SPACING = 1.0, 0.4, 0.4
"""The standard deviations of the geometry's errors, as multiples of the tolerance.

They are for the error that both heights share, for each height's own, and for the spacing's.
"""

_RANGE, _RANGE_SPREAD = 2.3, 0.33
"""The median range of a source overhead in m, and the standard deviation of the log range."""

_UPWARD = 0.7
"""The prior is weighted by this power of the sine of the elevation.

Most training sources are low, so the scores favour short echo delays. This makes up for that.
"""

_RULER = 0.003

_SPEED = 0.01
"""The standard deviation of the speed of sound, as a fraction. It corresponds to 6 °C."""


@dataclass(frozen=True)
class Sample:
    """The sample of hypotheses.

    `places` has shape (hypothesis, 3), `angles` (2, hypothesis), and the rest (hypothesis,).
    `favours` are weights for the answer alone, which therefore keeps closer to the stated geometry
    than the confidence does. `is_sparse` marks one hypothesis in `SPARSER`, and those cover the
    space evenly too.
    """

    places: Tensor
    angles: np.ndarray
    fits: np.ndarray
    priors: np.ndarray
    favours: np.ndarray
    is_sparse: np.ndarray


@dataclass(frozen=True)
class Cells:
    """The cells into which the hypotheses' delays are rounded.

    `delays` (cell, 3) is in samples, and `tdoas` holds the distinct TDOAs. `exact` (3, hypothesis)
    holds the delays before rounding. `of_sample` is each hypothesis's cell, and `tdoa_of_cell` is
    each cell's index into `tdoas`.
    """

    delays: Tensor
    exact: Tensor
    priors: np.ndarray
    tdoas: np.ndarray
    tdoa_of_cell: np.ndarray
    of_sample: np.ndarray


@cache
def _draw() -> tuple[Sample, Tensor, Tensor]:
    """Return the sample, its sources' coordinates, and unit logistic errors (4, hypothesis)."""
    engine = torch.quasirandom.SobolEngine(7, scramble=True, seed=0)
    shares = torch.cat([engine.reset().draw(count) for count in _COUNTS]).clamp(1e-6, 1 - 1e-6)
    places = place_at(shares[:, :3])
    # Training used all ranges, but in rooms a low source is usually a distant one.
    typical = np.log(_RANGE) - 0.3 * places[:, 1].deg2rad().sin().clamp(min=0.1).log()
    deviates = shares[:, 2:].T.contiguous().logit() * 3**0.5 / np.pi
    places[:, 2] = (typical + _RANGE_SPREAD * deviates[0]).clamp(*np.log([NEAREST, FARTHEST]))
    # Spacing and tilt are often known from a drawing, when the height above the surface is not.
    deviates[[1, 3, 4], : _COUNTS[TIGHT]] = 0
    deviates[2, : _COUNTS[TIGHT]] *= deviates[2, : _COUNTS[TIGHT]].abs() / 2
    favours = np.repeat(_FAVOURS, _COUNTS) * (np.exp(-20 * deviates[2].numpy() ** 2) + 0.01)
    lift = places[:, 1].deg2rad().sin().numpy() ** _UPWARD
    sample = Sample(
        places=places,
        angles=places[:, :2].T.contiguous().numpy(),
        fits=np.repeat(np.arange(len(_COUNTS)), _COUNTS),
        priors=np.repeat(np.divide(_PRIORS, _COUNTS), _COUNTS) * lift / lift.mean(),
        favours=favours,
        is_sparse=np.concatenate([np.arange(count) < count // SPARSER for count in _COUNTS]),
    )
    return sample, coordinates(places), deviates[1:]


def sample() -> Sample:
    return _draw()[0]


@lru_cache(maxsize=16)
def cells_of(geometry: Geometry, tolerance: float) -> Cells:
    hypotheses, sources, errors = _draw()
    across, first, second, per_metre = geometry
    spacing = np.hypot(across, second - first) + _SPACING * tolerance * errors[0]
    middle = (first + second) / 2 + np.hypot(_SHARED, _OWN / 2**0.5) * tolerance * errors[1]
    # Errors are peaked at 0 only up to a ruler's precision. Any tolerance beyond that gets the
    # plain logistic spread.
    peaked = errors[1, : _COUNTS[TIGHT]]
    plain = peaked.sign() * (2 * peaked.abs()).sqrt()
    middle[: _COUNTS[TIGHT]] += max(tolerance - _RULER, 0) * _SHARED * (plain - peaked)
    rise = second - first + 2**0.5 * _OWN * tolerance * errors[2]
    swapped, wrong = slice(-sum(_COUNTS[SWAPPED:]), -_COUNTS[-1]), slice(-_COUNTS[-1], None)
    rise[swapped] *= -1
    # Heights from the wrong surface, or in the wrong unit, are off by a factor of up to about 3.
    factor = torch.exp(0.6 * errors[1, wrong].clamp(-2, 2))
    middle[wrong] = ((first + second) / 2 * factor).clamp(max=1.0)
    rise[wrong] = (second - first) * factor.sqrt() + 0.15 * spacing[wrong] * errors[2, wrong]
    spacing = spacing.abs()
    rise = rise.clamp(-spacing, spacing)
    true = [(spacing**2 - rise**2).sqrt(), (middle - rise / 2).abs(), (middle + rise / 2).abs()]
    true.append(per_metre * (1 + _SPEED * errors[3]))
    sizes = (cell_sizes(torch.tensor(geometry)) * torch.tensor(_FINER))[:, None]
    exact = path_delays(torch.stack(true), sources)
    steps = (to_axes(exact) / sizes).round().long().numpy()
    lowest = steps.min(axis=1, keepdims=True)
    shape = tuple(steps.max(axis=1) - lowest[:, 0] + 1)
    keys, of_sample = np.unique(np.ravel_multi_index(steps - lowest, shape), return_inverse=True)
    steps = np.array(np.unravel_index(keys, shape))
    return Cells(
        delays=from_axes(torch.from_numpy(steps + lowest) * sizes),
        exact=exact,
        priors=np.bincount(of_sample, hypotheses.priors),
        tdoas=(np.arange(shape[0]) + lowest[0]) * float(sizes[0]),
        tdoa_of_cell=steps[0],
        of_sample=of_sample,
    )


@cache
def luck() -> np.ndarray:
    """Return a fixed random number in (0, 1] for each cell or hypothesis."""
    return 1 - np.random.default_rng(0).random(sum(_COUNTS))
