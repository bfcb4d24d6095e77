"""Where a decay meets its noise floor, for many responses at once.

ISO 3382-1 ends the backward integration where a line through the late decay crosses the level of
the noise, and adds what that line would have held afterwards. Both are found here by one fit, of an
exponential plus a constant to the energy in short windows. Levels are natural logarithms of power.
"""

from dataclasses import dataclass

import numpy as np

_DB = np.log(10) / 10
_LATE = 30 * _DB
"""The late decay is that which lies at most this far above the floor."""

_EVIDENT = 10 * _DB
"""A decay counts if it falls this far, and a floor if the decay would sink this far below it."""

_FEWEST_WINDOWS = 6
"""A slope through fewer windows would be mostly chance."""

_WINDOWS_BACK = 12
"""Windows grow with time: each lasts the time since the onset, divided by this."""

_NEAR_FLOOR = 5 * _DB
"""The first guess at the decay ends where the level comes this near to the floor."""


@dataclass(frozen=True)
class Ending:
    """How the decays of several responses end. Each field is (response,).

    `stop` is the block at which the backward integration begins, and `tail` the decay's energy from
    there on. `rate` is the decay's slope in nepers of power a block. Both are 0 if no decay is
    seen. `noise` is the floor's energy in a block, or 0 if the response ends before any floor.
    """

    stop: np.ndarray
    tail: np.ndarray
    rate: np.ndarray
    noise: np.ndarray


def fit_lines(x: np.ndarray, y: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit a line to the `used` points of each row of `y`. Return its value at 0, and its slope.

    Both are NaN for a row with fewer than two such points.
    """
    count = used.sum(axis=1)
    count = np.where(count > 1, count, np.nan)
    y = np.where(used, y, 0)
    mean_x, mean_y = used @ x / count, y.sum(axis=1) / count
    slope = (y @ x / count - mean_x * mean_y) / (used @ x**2 / count - mean_x**2)
    return mean_y - slope * mean_x, slope


def window_edges(shortest: int, length: int) -> np.ndarray:
    """Return the edges of windows that begin at half of the `shortest`, and grow with time."""
    edges = [min(shortest // 2, length)]
    while (edge := edges[-1] + max(shortest, edges[-1] // _WINDOWS_BACK, 1)) <= length:
        edges.append(edge)
    return np.array(edges)


def find_ending(remaining: np.ndarray, lengths: np.ndarray, window: int) -> Ending:
    """Find where each decay meets its noise floor.

    `remaining` (response, block) is the energy from each block on, counted from the onset.
    `lengths` and the shortest `window` are in blocks. The first half window, which holds the
    direct sound, is left out.
    """
    stop, tail, rate = lengths.copy(), np.zeros(len(lengths)), np.zeros(len(lengths))
    noise = np.zeros(len(lengths))
    ends = window_edges(window, lengths.max())
    power = -np.diff(remaining[:, ends]) / np.diff(ends)
    used = (ends[1:] <= lengths[:, None]) & (power > 0)
    if not (rows := used.sum(axis=1) >= _FEWEST_WINDOWS).any():
        return Ending(stop, tail, rate, noise)
    times, used = (ends[1:] + ends[:-1]) / 2, used[rows]
    levels = np.log(np.where(used, power[rows], 1))
    start, slope, floor, late = _fit_decay_and_floor(times, levels, used)
    has_floor = start + slope * lengths[rows] < floor - _EVIDENT
    start, slope = np.where(has_floor, (start, slope), fit_lines(times, levels, late))
    slope = np.minimum(slope, -1e-9)
    meets = np.where(has_floor, np.clip((floor - start) / slope, 0, lengths[rows]), lengths[rows])
    last = start + slope * meets
    is_seen = np.maximum(start + slope * ends[0], levels[:, 0]) - last > _EVIDENT
    is_seen &= slope * (meets - ends[0]) < -_EVIDENT / 2
    stop[rows] = np.where(is_seen, np.round(meets), lengths[rows])
    rate[rows] = np.where(is_seen, -slope, 0)
    tail[rows] = np.where(is_seen, np.exp(last) / -slope, 0)
    noise[rows] = np.where(is_seen & has_floor, np.exp(floor), 0)
    return Ending(stop, tail, rate, noise)


def _fit_decay_and_floor(
    times: np.ndarray, levels: np.ndarray, used: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Fit an exponential plus a constant to `levels` (response, window), by Gauss-Newton steps.

    Return the decay's level at 0, its slope, the floor's level, and the windows of the last fit.
    """
    order = used.cumsum(axis=1)
    from_end = order[:, -1:] - order
    final = used & (from_end <= order[:, -1:] // 10)
    floor = np.sum(levels * final, axis=1) / final.sum(axis=1)
    sunk = np.cumsum(used & (levels < floor[:, None] + _NEAR_FLOOR), axis=1) > 1
    start, slope = fit_lines(times, levels, used & (~sunk | (order <= 3)))
    # In units of the time that the decay takes, all three parameters are levels of like size.
    span = np.max(times * (used & ~sunk), axis=1, initial=times[2])
    scaled, fall = times / span[:, None], np.minimum(slope * span, -0.1)
    late = used
    for iteration in range(8):
        decay = start[:, None] + fall[:, None] * scaled
        if iteration in (3, 5):
            late = used & ((decay < floor[:, None] + _LATE) | (from_end < _FEWEST_WINDOWS))
        model = np.logaddexp(decay, floor[:, None])
        share = np.exp(decay - model)
        gradient = np.stack([share, share * scaled, 1 - share], axis=1) * late[:, None]
        normal = gradient @ gradient.transpose(0, 2, 1) + 0.02 * np.eye(3)
        step = np.linalg.solve(normal, gradient @ (levels - model)[..., None])[..., 0].clip(-2, 2)
        start, floor = start + step[:, 0], floor + step[:, 2]
        fall = np.minimum(fall + step[:, 1], -0.1)
    return start, fall / span, floor, late
