"""The probability of each hypothesis, and the answer that they best support."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor, nn

from rirbench.scenes import aoa_of

from .hypotheses import (
    MISMEASURED,
    SPARSER,
    SWAPPED,
    Cells,
    Geometry,
    cells_of,
    luck,
    sample,
)
from .network import EchoNetwork
from .places import spacing_of

RIGHT_WITHIN = 10.0
_MOST_CELLS, _MOST_EXACT = 3000, 1200

_WITHOUT_ECHO = 0.1
"""The weight in the answer of a source with no echo, on the scale of the sample's `favours`."""

_TEMPERING = 0.35
"""The likelihood is raised to this power for the answer.

The answer then lies in the middle of a broad peak, rather than on its ripple.
"""

_TELLING = 12.0
"""A likelihood this many times the mean gives one hypothesis a probability of about 0.0001."""

_MERGED, _NO_ECHO = 0.4, 0.15
"""The delay of an echo that cannot be told from none, in samples, and the prior odds of none."""

_PIXEL = 2.0
_AZIMUTHS, _ELEVATIONS = (np.arange(_PIXEL / 2, top, _PIXEL) for top in (180, 90))


@dataclass(frozen=True, kw_only=True)
class Posterior:
    """The answer in degrees, its echo delays (2,) in samples, and probabilities.

    `confidence` and each `sure_of_` field are the probabilities of being within 10°, or 20° for
    `sure_of_aoa`. The next four fields are the probabilities of the causes of doubt. `map` has
    shape (elevation, azimuth), and sums to 1.
    """

    azimuth: float
    elevation: float
    aoa: float
    echoes: np.ndarray
    confidence: float
    sure_of_azimuth: float
    sure_of_elevation: float
    sure_of_aoa: float
    no_source: float
    no_echo: float
    swapped: float
    mismeasured: float
    map: np.ndarray


def _nearness(gaps: np.ndarray) -> np.ndarray:
    """Weight gaps in degrees by a soft-sided box, so that no sharp peak is left at its edge."""
    return np.exp(-np.minimum(np.square(np.square(gaps / RIGHT_WITHIN)), 30))


@cache
def _pixels() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each hypothesis's pixel, and the nearness matrices of the map's rows and columns."""
    column, row = (sample().angles / _PIXEL).astype(int)
    row, column = row.clip(max=len(_ELEVATIONS) - 1), column.clip(max=len(_AZIMUTHS) - 1)
    rows, columns = (_nearness(grid[:, None] - grid) for grid in (_ELEVATIONS, _AZIMUTHS))
    return row * len(_AZIMUTHS) + column, rows, columns


def _as_map(pixels: np.ndarray, mass: np.ndarray) -> np.ndarray:
    return np.bincount(pixels, mass, len(_ELEVATIONS) * len(_AZIMUTHS)).reshape(-1, len(_AZIMUTHS))


def _draw_by(worth: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw about `most` indices by priority sampling, and return how many each stands for too.

    Those of the highest `worth` are always drawn.
    """
    priority, threshold = worth / luck()[: len(worth)], 1e-4 * worth.max()
    if len(worth) > most:
        threshold = max(threshold, np.partition(priority, -most)[-most])
    chosen = np.flatnonzero(priority >= threshold)
    return chosen, np.maximum(threshold / worth[chosen], 1)


def _likelihoods(
    network: EchoNetwork, heard: tuple[Tensor, Tensor], cells: Cells
) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
    """Return the normalised likelihoods of each cell with an echo and without, and of no source.

    Only some cells are scored with an echo. The fourth result says how many cells each stands for,
    and the first already includes that factor.
    """
    tdoas = torch.from_numpy(cells.tdoas).float()[None]
    rough, bare = network.score_direct(*heard, tdoas)
    of_rough = (rough[0] - rough.max()).double().exp().numpy()
    chosen, counts = _draw_by(np.sqrt(cells.priors * of_rough[cells.tdoa_of_cell]), _MOST_CELLS)
    echo = network.score_echo(
        *heard, cells.delays[None, chosen], rough[:, cells.tdoa_of_cell[chosen]]
    )
    # An echo that merges with the direct sound is much the same as none.
    merged = nn.functional.pad(tdoas[..., None], (0, 2), value=_MERGED)
    bare = bare.logaddexp(network.score_echo(*heard, merged, rough) + np.log(_NO_ECHO))
    scores = [x.double().numpy().ravel() for x in (echo, bare, network.score_nothing(heard[1]))]
    highest = max(x.max() for x in scores)
    scored, of_tdoa, (nothing,) = (np.exp(np.maximum(x - highest, -200)) for x in scores)
    with_echo, without = np.zeros(len(cells.priors)), of_tdoa[cells.tdoa_of_cell]
    stands_for = np.ones(len(with_echo))
    with_echo[chosen], stands_for[chosen] = scored * counts, counts
    total = (with_echo + without) @ cells.priors + nothing
    return with_echo / total, without / total, nothing / total, stands_for


def _worth_summing(cells: Cells, likelihoods: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the hypotheses to sum over, and their priors. A few stand for the unlikely ones."""
    hypotheses, top = sample(), likelihoods.max()
    grades = (likelihoods > 1e-5 * top).astype(np.int8) + (likelihoods > _TELLING)
    grades = grades[cells.of_sample]
    chosen = np.flatnonzero(grades + hypotheses.is_sparse >= 2)
    return chosen, hypotheses.priors[chosen] * np.where(grades[chosen] == 2, 1, SPARSER)


def _votes(
    network: EchoNetwork,
    heard: tuple[Tensor, Tensor],
    cells: Cells,
    likelihoods: np.ndarray,
    counts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return some hypotheses of the likely cells, and their weights at their exact delays.

    A cell is too coarse for the azimuth of a steep pair, or of a source nearly in line with one.
    """
    hypotheses = sample()
    fitting = np.flatnonzero((likelihoods > 1e-4 * likelihoods.max())[cells.of_sample])
    cell = cells.of_sample[fitting]
    priors = hypotheses.priors[fitting] * hypotheses.favours[fitting] * counts[cell]
    chosen, stands_for = _draw_by(priors * np.sqrt(likelihoods[cell]), _MOST_EXACT)
    delays = cells.exact[:, fitting[chosen]].T[None]
    rough, _ = network.score_direct(*heard, delays[..., 0])
    scores = network.score_echo(*heard, delays, rough)[0].double()
    votes = priors[chosen] * stands_for * (_TEMPERING * scores).softmax(dim=0).numpy()
    return fitting[chosen], votes / votes.sum()


def _centre(values: np.ndarray, mass: np.ndarray) -> float:
    return float(values @ mass / mass.sum())


@torch.inference_mode()
def search(
    network: EchoNetwork, features: Tensor, geometry: Geometry, tolerance: float
) -> Posterior:
    """Return the posterior of one recording.

    `tolerance` is the standard deviation of the stated lengths, in m.
    """
    cells, spacing = cells_of(geometry, tolerance), spacing_of(torch.tensor(geometry))
    heard = network.correlate(features[None], spacing[None])
    with_echo, without, no_source, counts = _likelihoods(network, heard, cells)
    hypotheses, (pixels, near_rows, near_columns) = sample(), _pixels()

    # The AOA comes first, so that with two sources every field of the answer is of the same one.
    aoas = aoa_of(cells.tdoas, float(spacing), 1.0)
    of_aoa = np.bincount(cells.tdoa_of_cell, (with_echo + without) * cells.priors)
    crowded = aoas[(_nearness(aoas[:, None] - aoas) @ of_aoa).argmax()]
    aoa = _centre(aoas, of_aoa * (np.abs(aoas - crowded) < RIGHT_WITHIN + 2))

    on_cone = (np.abs(aoas - aoa) < 2 * RIGHT_WITHIN)[cells.tdoa_of_cell] + 1e-9
    likely, priors = _worth_summing(cells, with_echo + without)
    cell, fits = cells.of_sample[likely], hypotheses.fits[likely]
    echoing, bare = with_echo[cell] * priors, without[cell] * priors
    of_fit = np.bincount(fits, echoing, 4)
    # Where the heights seem wrong, the direction is in doubt whatever the right ones would give.
    mass = bare + echoing * np.where(fits < SWAPPED, 1, max(1 - of_fit[SWAPPED:].sum(), 0))
    spread = gaussian_filter(_as_map(pixels[likely], echoing + bare), 0.6, mode="reflect")

    picked, shares = _votes(network, heard, cells, on_cone * with_echo / counts, counts)
    for_an_echo = (echoing * hypotheses.favours[likely]) @ on_cone[cell]
    voters = np.r_[likely, picked]
    votes = np.r_[_WITHOUT_ECHO * bare * on_cone[cell], for_an_echo * shares]
    nearby = near_rows @ _as_map(pixels[voters], votes) @ near_columns
    row, column = divmod(int(nearby.argmax()), len(_AZIMUTHS))
    votes *= np.outer(near_rows[row], near_columns[column]).ravel()[pixels[voters]]
    azimuth, elevation = (_centre(values, votes) for values in hypotheses.angles[:, voters])
    gaps = hypotheses.angles[:, likely] - [[azimuth], [elevation]]
    in_column, in_row = np.abs(gaps) < RIGHT_WITHIN

    spread += no_source * np.cos(np.radians(_ELEVATIONS))[:, None] * np.pi / 2 / spread.size
    spread += 1e-6  # Below this, the map would show only where the samples happened to fall.
    return Posterior(
        azimuth=azimuth,
        elevation=elevation,
        aoa=aoa,
        echoes=cells.exact.numpy()[1:, voters] @ votes / votes.sum(),
        confidence=float(mass @ (in_column & in_row)),
        sure_of_azimuth=float(mass @ in_column),
        sure_of_elevation=float(mass @ in_row),
        sure_of_aoa=float(of_aoa @ (np.abs(aoas - aoa) < 2 * RIGHT_WITHIN)),
        no_source=no_source,
        no_echo=float(without @ cells.priors),
        swapped=of_fit[SWAPPED],
        mismeasured=of_fit[MISMEASURED],
        map=spread / spread.sum(),
    )
