"""The problem and the estimate of `ssl`. `docs/ssl.md` draws the frame."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from ...acoustics.quantities import SPEED_OF_SOUND
from ...errors import InvalidEstimate
from ...scenes.bearings import bearing_of

ANGLES = {"azimuth": 180.0, "elevation": 90.0, "aoa": 180.0}
"""Each angle runs from 0 to this many degrees."""

DELAYS = ("tdoa", "itdoa", "tdoe")

_LONGEST_DELAY = 0.1
"""The greatest delay of an estimate, in s. It catches a delay that is given in samples."""

TOLERANCE = 0.003
"""The typical error of a length that was measured with a ruler, in m."""


@dataclass(frozen=True, kw_only=True)
class SslProblem:
    """What a method of `ssl` is given: a recording by two microphones near a surface.

    Attributes:
        signals: The recording, (2, time).
        spacing: The distance between the microphones, in m.
        heights: The height of each above the surface, in m, or None if a user gave none.
        tolerance: The typical error of those lengths, in m.
        fs: The sampling rate, in Hz.
        speed_of_sound: The speed of sound, in m/s.
    """

    signals: np.ndarray
    fs: float
    spacing: float
    heights: tuple[float, float] | None
    speed_of_sound: float = SPEED_OF_SOUND
    tolerance: float = TOLERANCE


@dataclass(frozen=True, kw_only=True)
class SslEstimate:
    """What a method of `ssl` returns. What it does not estimate is None.

    Attributes:
        azimuth: The azimuth in degrees, from 0 on the side of microphone 2 to 180.
        elevation: The elevation in degrees above the surface.
        aoa: The angle of arrival to the pair's axis, in degrees.
        tdoa: The arrival at microphone 2 minus that at 1, in s.
        itdoa: The same difference for the surface's echo, in s.
        tdoe: The arrival of the echo minus that of the direct sound, at microphone 1, in s.
        confidence: The probability that azimuth and elevation are both within 10°.
        map: Scores (elevation, azimuth) that are higher where the source is likelier. The grids
            are even, from 0° to 90° and from 0° to 180°.
        note: What the user should know about the answer.
        others: Further sources, the most prominent first.
    """

    azimuth: float | None = None
    elevation: float | None = None
    aoa: float | None = None
    tdoa: float | None = None
    itdoa: float | None = None
    tdoe: float | None = None
    confidence: float | None = None
    map: np.ndarray | None = field(default=None, repr=False)
    note: str | None = None
    others: tuple["SslEstimate", ...] = ()


def truth_of(microphones: np.ndarray, source: np.ndarray, speed_of_sound: float) -> SslEstimate:
    """Return the true angles and delays of a source (3,) for a pair (2, 3), both in m."""
    return SslEstimate(**asdict(bearing_of(microphones, source, speed_of_sound)))


def check_estimate(problem: SslProblem, answer: Any) -> SslEstimate:
    if not isinstance(answer, SslEstimate):
        raise InvalidEstimate(f"The estimate must be an SslEstimate, not {type(answer).__name__}.")
    ranges = {name: (0.0, top, "degrees") for name, top in ANGLES.items()}
    ranges |= dict.fromkeys(DELAYS, (-_LONGEST_DELAY, _LONGEST_DELAY, "seconds"))
    ranges["confidence"] = (0.0, 1.0, "")
    values: dict[str, Any] = {
        name: _number(name, getattr(answer, name), *limits) for name, limits in ranges.items()
    }
    if all(values[name] is None for name in [*ANGLES, *DELAYS]):
        raise InvalidEstimate("The estimate holds no angle and no delay.")
    if answer.map is not None:
        try:
            values["map"] = np.array(answer.map, np.float32)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InvalidEstimate(f"The map cannot be read as an array: {error}") from error
        if values["map"].ndim != 2 or not np.isfinite(values["map"]).all():
            raise InvalidEstimate("The map must be a finite array, (elevation, azimuth).")
    if not isinstance(answer.others, tuple | list):
        raise InvalidEstimate("The field others must be a tuple of SslEstimates.")
    values["others"] = tuple(check_estimate(problem, other) for other in answer.others)
    return SslEstimate(**values, note=str(answer.note) if answer.note else None)


def _number(name: str, value: Any, low: float, high: float, unit: str) -> float | None:
    if value is None:
        return None
    try:
        number = float(value)
    except (TypeError, ValueError) as error:
        raise InvalidEstimate(f"The {name} must be one number, not {value!r:.40}.") from error
    if not low <= number <= high:
        hint = " Fold it: the two sides of the pair sound alike." if name == "azimuth" else ""
        limits = f"{low:g} to {high:g} {unit}".strip()
        raise InvalidEstimate(f"The {name} is {number:g}, but must be from {limits}.{hint}")
    return number


def rescale(
    problem: SslProblem, truth: SslEstimate, factor: float
) -> tuple[SslProblem, SslEstimate]:
    return replace(problem, signals=problem.signals * factor), truth
