"""At which frequencies a rendering is right."""

from dataclasses import dataclass

import numpy as np

from ..repair.forecast import HOLDS_BELOW_DB, Forecast

FREQUENCIES_HZ = 1000 * 2 ** (np.arange(-22, 27) / 6)
LOWEST_HZ = (75, 310, 700)
"""Of orders 1 to 3. Below these, a method that works in short frames blurs the wavelength."""

BLIND_SPOTS = {
    "line": "The microphones lie on a line, which cannot tell the directions around it. Each wave "
    "is spread evenly over all that fit it, so no sound comes from one side of the line.",
    "plane": "The microphones lie in a plane, which cannot tell its two sides. Each wave is shared "
    "evenly between them, so no sound comes from one side of the plane.",
}

Band = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    """What to expect of a rendering, at the worst place of a walk.

    Attributes:
        forecast: That of the pressure, as `interpolate` gives it.
        orders: For each order from 0, the band in Hz in which its waveform is right, or None.
        shape: "line", "plane" or "volume". For the first two, `orders` is only of what they can
            tell: the mean over the directions around the line, or over the plane's two sides.
        note: What the method found.
    """

    forecast: Forecast
    orders: list[Band | None]
    shape: str
    note: str


def right_bands(errors: np.ndarray, forecast: Forecast, is_filled: bool) -> list[Band | None]:
    """From the orders' least `errors` at `FREQUENCIES_HZ`. None is better than the pressure."""
    top = forecast.holds_up_to
    bands: list[Band | None] = [(0.0, top) if top else None]
    # Noise in the place of what is unknown doubles the error.
    for curve, lowest in zip(errors * (2 if is_filled else 1), LOWEST_HZ, strict=False):
        is_right = curve < 10 ** (HOLDS_BELOW_DB / 10)
        is_right &= (lowest <= FREQUENCIES_HZ) & (top >= FREQUENCIES_HZ)
        runs = np.flatnonzero(np.diff(np.r_[False, is_right, False])).reshape(-1, 2)
        if len(runs):
            start, stop = max(runs, key=lambda run: run[1] - run[0])
            low, high = (float(f"{FREQUENCIES_HZ[index]:.2g}") for index in (start, stop - 1))
        bands.append((low, min(high, top)) if len(runs) and high >= 2**0.5 * low else None)
    return bands
