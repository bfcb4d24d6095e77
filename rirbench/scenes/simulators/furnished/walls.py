"""The six walls of a shoebox, and its air.

A filter here is the logarithm of a complex response. Each is a causal function of s = i ×
frequency, so no reflection rings before it arrives.
"""

from dataclasses import dataclass

import numpy as np

from .. import sabine_absorption
from .waves import FREQUENCIES

ANGLES = 256
"""The number of steps in the cosine of the angle of incidence, from grazing to normal."""

_COSINES = (np.arange(ANGLES) + 0.5) / ANGLES
_AT_1_KHZ = list(FREQUENCIES).index(1000)
_AIR = 0.00038
"""The share of the energy that air absorbs per m at 1 kHz, which rises as f².

It is that of ISO 9613-1 at 20 °C and 50% humidity.
"""


@dataclass(frozen=True)
class Walls:
    """The walls of one room.

    `reflections` (axis, low or high wall, angle, frequency) are the filters of a single bounce, and
    include the loss by scattering. `absorbed` and `scattered` (frequency,) are the rates per m of
    path at which the sound loses energy, and at which the rest of it turns diffuse.
    """

    reflections: np.ndarray
    absorbed: np.ndarray
    scattered: np.ndarray
    has_air: bool

    def filters(self, cells: np.ndarray, paths: np.ndarray) -> np.ndarray:
        """Return the filters (image, frequency) of the `paths` (3, image) from those `cells`."""
        lengths = np.linalg.norm(paths, axis=0)
        angles = np.minimum((np.abs(paths) / lengths * ANGLES).astype(int), ANGLES - 1)
        low = np.abs(cells // 2)
        bounces = np.stack([low, np.abs(cells) - low], axis=1)
        met = self.reflections[np.arange(3)[:, None, None], [[0], [1]], angles[:, None]]
        total = np.einsum("awi,awif->if", bounces.astype(float), met.view(float)).view(complex)
        if self.has_air:  # Air is a low-pass whose loss starts to rise as f².
            total -= np.log(1 + 1j * np.outer(np.sqrt(_AIR * lengths), FREQUENCIES / 1000))
        return total


def draw_walls(
    rng: np.random.Generator,
    size: np.ndarray,
    t60: float,
    scattering: float,
    speed_of_sound: float,
    is_ideal: bool,
) -> Walls:
    """Draw walls that give the room `t60` s at 1 kHz.

    At that frequency, each bounce scatters the share `scattering` of its energy.
    """
    sabine = sabine_absorption(size.tolist(), t60, speed_of_sound)
    shares = np.repeat(1 / size / np.sum(2 / size), 2).reshape(3, 2)
    free_path = 2 / np.sum(1 / size)
    if is_ideal:
        reflections = np.full((3, 2, ANGLES, len(FREQUENCIES)), np.sqrt(1 - sabine), complex)
        air = np.zeros(len(FREQUENCIES))
    else:
        # This is Eyring's absorption for the T60, less what the air takes.
        absorption = 1 - np.exp(-max(sabine - _AIR * free_path, sabine / 2))
        reflections = _reflections(_scaled(_admittances(rng), shares, absorption))
        air = _AIR * (FREQUENCIES / 1000) ** 2
    # The loss of energy rises as √f. With this phase it is causal.
    scattered = -np.log(1 - scattering) * np.sqrt(2j * FREQUENCIES / 1000)
    return Walls(
        np.log(reflections + 1e-12) - scattered / 2,
        -np.log(1 - _absorption(reflections, shares)) / free_path + air,
        scattered.real / free_path,
        not is_ideal,
    )


def _admittances(rng: np.random.Generator) -> np.ndarray:
    """Draw admittances (axis, wall, frequency).

    Each is a mix of a flat loss, a porous layer, and a panel that absorbs bass.
    """
    s, shape = 1j * FREQUENCIES, (3, 2, 1)
    flat, porous, panel = rng.lognormal(0, 0.6, (3, *shape))
    porous_from, panel_up_to = rng.uniform(100, 400, shape), rng.uniform(50, 150, shape)
    return 0.6 * flat + porous * s / (s + porous_from) + 0.4 * panel / (1 + s / panel_up_to)


def _scaled(admittances: np.ndarray, shares: np.ndarray, absorption: float) -> np.ndarray:
    """Scale the admittances so that the walls absorb the share `absorption` at 1 kHz."""
    scale = 0.01
    for _ in range(12):
        at_1_khz = _reflections(scale * admittances[..., [_AT_1_KHZ]])
        scale *= absorption / _absorption(at_1_khz, shares)[0]
    return scale * admittances


def _reflections(admittances: np.ndarray) -> np.ndarray:
    """Return plane waves' reflections (axis, wall, angle, frequency) at locally reacting walls."""
    cosines, admittances = _COSINES[:, None], admittances[:, :, None]
    return (cosines - admittances) / (cosines + admittances)


def _absorption(reflections: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the absorption (frequency,) in a diffuse field, by Paris' formula.

    `shares` (axis, wall) are the walls' shares of the whole area.
    """
    weights = shares[..., None] * 2 * _COSINES / ANGLES
    return 1 - np.einsum("awc,awcf->f", weights, np.abs(reflections) ** 2)
