"""Finding the sources in a recording of any length.

Windows that stand out from the steady background are located, and grouped by their directions. Each
group is then located again as a whole. Last, the known sources are taken out of the sound, to find
talkers who overlap them.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from ...core.progress import Progress, stage
from ...errors import Unsupported
from ...scenes.bearings import direction
from ...tasks.ssl.problem import SslEstimate
from ...tasks.ssl.recordings import Recording
from .array import CONFIDENT
from .channels import Locator
from .shape import DirectEstimate
from .tracking import LONGEST_WINDOW_S

FRAMES = 16
"""The number of frames in a step. A step lasts half a second, and a window is two steps."""

BAND_EDGES_HZ = np.array([120, 500, 1000, 2000, 3500, 5500, 8000])
FLOOR_QUANTILE, LEAST_FLOOR_SHARE = 0.1, 1e-7
"""A band's floor is this quantile of its power, and at least this share of the loudest band's."""

NEARBY_FRAMES = 20 * FRAMES
"""So many frames also share a floor of their own, since a fan may start and stop."""

STEADY_NOISE_DB, MOST_PROMINENCE_DB = 3.0, 50.0
"""Steady noise has a mean up to 3 dB above its floor, so prominence is counted from there."""

SOUNDING_ABOVE_SHARE = 0.1
"""A window is digital silence unless more than this share of its frames hold sound."""

MOST_SOURCES = 6
MOST_ACTIVE_WINDOWS, MOST_STEADY_WINDOWS = 240, 16
"""At most so many windows are located. They are spread evenly over those that there are."""

WINDOWED_FROM_S, WHOLE_UP_TO_S = 2.0, 6.5
"""A recording is located whole, as in a suite, if it is under 2 s, or has one source in 6.5 s."""

MOST_STEPS, FADE_S = 24, 0.01
"""A source's final answer comes from so many of its best steps, which fade at their joins."""

SAME_DIRECTION_DEGREES, SAME_AOA_DEGREES, LEAST_AOA_SINE = 22.0, 11.0, 0.5
"""Two answers this near are of one source. The AOA's limit grows as 1 over its sine."""

LOCATED, FULL_WEIGHT_FROM, UNSURE_SEED_WEIGHT = 0.5, 0.1, 0.3
"""An answer's direction is trusted from a confidence of 0.5, and its window has its full weight
from 0.1. As the seed of a group, a window that is not trusted has a weight of 0.3.
"""

FEWEST_WINDOWS, FEWEST_CONFIDENT_WINDOWS = 3, 2
"""A further source needs three windows if it is `LOCATED`, and two if it is `CONFIDENT`."""

PERSISTENT_WINDOWS, PERSISTENT_SHARE, PERSISTENT_CONFIDENCE = 4, 0.2, 0.05
"""Otherwise it needs four windows, a fifth of the first one's weight, and a confidence of 0.05."""

MINOR_BELOW_SHARE = 0.15
"""A group with less of the first source's weight is new only if its AOA differs."""

FAN_BELOW_DB = 1.0
"""A source whose median window is less prominent is called steady."""


def _step_size(fs: float) -> int:
    """Return the length of a step, in samples."""
    return FRAMES * round(fs / 2 / FRAMES)


def _band_powers(recording: Recording) -> np.ndarray:
    """Return the power (frame, band) of the first two channels, with NaN in digital silence."""
    size = _step_size(recording.fs) // FRAMES
    frequencies = fft.rfftfreq(size, 1 / recording.fs)[:, None]
    bands = (frequencies >= BAND_EDGES_HZ[:-1]) & (frequencies < BAND_EDGES_HZ[1:])
    bands, window = bands[:, bands.any(axis=0)].astype(float), np.hanning(size + 1)[:-1]
    powers = []
    for block in recording.blocks(size):
        frames = block[:2, : block.shape[1] // size * size].reshape(2, -1, size)
        spectra = fft.rfft(frames * window.astype(block.dtype))[..., : len(bands)]
        power = np.sum(np.abs(spectra).astype(float) ** 2, axis=0) @ bands
        power[(frames == frames[..., :1]).all(axis=2).any(axis=0)] = np.nan
        powers.append(power)
    return np.concatenate(powers)


def _floor(powers: np.ndarray) -> np.ndarray:
    """Return the steady floor (band,) of the `powers` (frame, band)."""
    sounding = powers[~np.isnan(powers[:, 0])]
    if not len(sounding):
        return np.full(powers.shape[1], np.inf)
    floor = np.quantile(uniform_filter1d(sounding, 3, axis=0), FLOOR_QUANTILE, axis=0)
    # The lower limit keeps a band that resampling has emptied from standing out.
    return np.maximum(floor, LEAST_FLOOR_SHARE * sounding.mean(axis=0).max() + 1e-300)


def _prominences(recording: Recording) -> np.ndarray:
    """Return how far the window that starts at each step stands above the floor, in dB.

    It is 0 for steady sound, and NaN for digital silence.
    """
    powers = _band_powers(recording)
    parts = np.array_split(powers, max(len(powers) // NEARBY_FRAMES, 1))
    nearby = np.concatenate([np.broadcast_to(_floor(part), part.shape) for part in parts])

    def in_windows(values: np.ndarray) -> np.ndarray:
        steps = values[: len(values) // FRAMES * FRAMES].reshape(-1, FRAMES, values.shape[1])
        return (steps[:-1] + steps[1:]).mean(axis=1) / 2

    def over(floor: np.ndarray) -> np.ndarray:
        ratios = in_windows(np.nan_to_num(powers / floor)).max(axis=1)
        return (10 * np.log10(ratios + 1e-9) - STEADY_NOISE_DB).clip(0, MOST_PROMINENCE_DB)

    is_sounding = in_windows(~np.isnan(powers[:, :1]) * 1.0)[:, 0] > SOUNDING_ABOVE_SHARE
    return np.where(is_sounding, over(nearby) + over(_floor(powers)) / 4, np.nan)


@dataclass(frozen=True)
class _Window:
    """A located window, which starts at that `step` and stands for `count` windows."""

    step: int
    prominence: float
    count: float
    answer: SslEstimate

    @property
    def weight(self) -> float:
        """The window's vote. Steady or doubtful sound decides only where there is nothing else."""
        sure = min(_confidence(self.answer) / FULL_WEIGHT_FROM, 1)
        return (self.prominence + 1e-4) * self.count * (sure + 1e-3)


def _confidence(answer: SslEstimate) -> float:
    return 1.0 if answer.confidence is None else answer.confidence


def _one_direction(answer: SslEstimate) -> tuple[float | None, float | None]:
    """Return the azimuth and the elevation, or if the azimuth is open the first candidate's."""
    if isinstance(answer, DirectEstimate) and answer.candidates:
        return answer.candidates[0]
    return answer.azimuth, answer.elevation


def _alike(answers: list[SslEstimate], sure: float) -> np.ndarray:
    """Return which answers are of one source, (answer, answer).

    Two are compared by their directions if both have the confidence `sure`, and else by their AOAs.
    """
    azimuths, elevations, aoas = np.array(
        [(*_one_direction(answer), answer.aoa) for answer in answers], float
    ).T
    # A method with no confidence is judged by its AOA, which is the first thing to be right.
    is_sure = np.array([(answer.confidence or 0) >= sure for answer in answers])
    is_sure &= ~np.isnan(azimuths + elevations)
    vectors = direction(np.nan_to_num(azimuths), np.nan_to_num(elevations))
    by_direction = vectors @ vectors.T > np.cos(np.radians(SAME_DIRECTION_DEGREES))
    gaps = np.abs(aoas[:, None] - aoas)
    sines = np.sin(np.radians(aoas[:, None] + aoas) / 2).clip(LEAST_AOA_SINE)
    by_aoa = gaps < SAME_AOA_DEGREES / sines
    return np.where(np.outer(is_sure, is_sure) | np.isnan(gaps), by_direction, by_aoa)


def _spread(steps: np.ndarray, most: int) -> list[tuple[int, float]]:
    """Return at most `most` evenly spread steps, each with the number that it stands for."""
    count = min(len(steps), most)
    places = (np.arange(count) + 0.5) * len(steps) / max(count, 1)
    return [(int(step), len(steps) / count) for step in steps[places.astype(int)]]


def _locate_windows(recording: Recording, locate: Locator, progress: Progress) -> list[_Window]:
    levels, size = _prominences(recording), _step_size(recording.fs)
    chosen = _spread(np.flatnonzero(levels > 0), MOST_ACTIVE_WINDOWS)
    chosen += _spread(np.flatnonzero(levels == 0), MOST_STEADY_WINDOWS * (1 if chosen else 4))
    windows = []
    for done, (step, count) in enumerate(chosen):
        progress(done / len(chosen))
        try:
            answer = locate(recording.read(step * size, (step + 2) * size))
        except Unsupported:
            continue
        windows.append(_Window(step, float(levels[step]), count, replace(answer, map=None)))
    return windows


def _groups(windows: list[_Window]) -> list[list[_Window]]:
    """Group the windows around those that most others agree with, the most prominent first."""
    alike = _alike([window.answer for window in windows], LOCATED)
    weights = np.array([window.weight for window in windows])
    # An unsure window is like all on its cone, and as a seed would join two sources that share one.
    trust = [1 if _confidence(x.answer) >= LOCATED else UNSURE_SEED_WEIGHT for x in windows]
    groups: list[list[_Window]] = []
    while weights.any() and len(groups) < 3 * MOST_SOURCES:
        seed = np.argmax((alike @ weights) * (weights > 0) * trust)
        members = np.flatnonzero(alike[seed] & (weights > 0))
        groups.append([windows[member] for member in members])
        weights[members] = 0
    return sorted(groups, key=lambda group: -sum(window.weight for window in group))


def _joined(recording: Recording, group: list[_Window]) -> np.ndarray:
    """Return the group's best windows in a row. They fade at the joins: a click has no delay."""
    steps: set[int] = set()
    for window in sorted(group, key=lambda w: -(w.prominence + 1) * (_confidence(w.answer) + 0.1)):
        if len(steps) < MOST_STEPS:
            steps |= {window.step, window.step + 1}
    ordered, size = np.array(sorted(steps)), _step_size(recording.fs)
    fade = np.sin(np.linspace(0, np.pi / 2, round(FADE_S * recording.fs))) ** 2
    pieces = []
    for run in np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1):
        piece = recording.read(run[0] * size, (run[-1] + 1) * size)
        piece = piece - piece.mean(axis=1, keepdims=True)
        piece[:, : len(fade)] *= fade
        piece[:, -len(fade) :] *= fade[::-1]
        pieces.append(piece)
    return np.concatenate(pieces, axis=1)


def _is_a_source(answer: SslEstimate, windows: int, share: float) -> bool:
    """Tell whether a group is a source, by its `windows` and its `share` of the first's weight."""
    if answer.confidence is not None and answer.confidence >= LOCATED:
        is_confident = answer.confidence >= CONFIDENT
        return windows >= (FEWEST_CONFIDENT_WINDOWS if is_confident else FEWEST_WINDOWS)
    # Without a confidence, or where the room allows none, only persistence tells.
    persists = windows >= PERSISTENT_WINDOWS and share >= PERSISTENT_SHARE
    return persists and _confidence(answer) >= PERSISTENT_CONFIDENCE


def _when(recording: Recording, group: list[_Window]) -> str:
    """Return a sentence on when the group was heard."""
    seconds, steps = _step_size(recording.fs) / recording.fs, [window.step for window in group]
    start, last = (recording.begins + seconds * step for step in (min(steps), max(steps)))
    is_steady = np.median([window.prominence for window in group]) < FAN_BELOW_DB
    steady = ", and steady like a fan" if is_steady else ""
    return f"Heard between {start:.0f} and {last + 2 * seconds:.0f} s{steady}."


def _taking_turns(
    recording: Recording, locate: Locator, progress: Progress
) -> list[tuple[SslEstimate, np.ndarray]]:
    """Return each source that has windows of its own, with the samples that it was located in."""
    seconds = recording.length / recording.fs
    windows = _locate_windows(recording, locate, progress) if seconds >= WINDOWED_FROM_S else []
    if not windows:  # The method may want more than a window, or else it says what is wrong.
        samples = recording.read(0, min(recording.length, round(LONGEST_WINDOW_S * recording.fs)))
        return [(locate(samples), samples)]
    main, *rest = _groups(windows)
    samples, weight = _joined(recording, main), sum(window.weight for window in main)
    found = [(locate(samples), samples)]
    for group in rest:
        if len(group) < FEWEST_CONFIDENT_WINDOWS or len(found) == MOST_SOURCES:
            continue
        answer = locate(samples := _joined(recording, group))
        share, known = sum(window.weight for window in group) / weight, [x for x, _ in found]
        # A few windows with a wrong echo lie on their source's cone.
        sure = LOCATED if share >= MINOR_BELOW_SHARE else np.inf
        is_new = not _alike([answer, *known], sure)[0, 1:].any()
        if is_new and _is_a_source(answer, len(group), share):
            found.append((_noted(answer, _when(recording, group)), samples))
    if len(found) == 1 and seconds <= WHOLE_UP_TO_S:
        return [(locate(samples := recording.read(0, recording.length)), samples)]
    return found


def _noted(answer: SslEstimate, when: str) -> SslEstimate:
    return replace(answer, note=" ".join(filter(None, [when, answer.note])), others=())


def find_sources(recording: Recording, locate: Locator, progress: Progress) -> SslEstimate:
    """Return the most prominent source, with the rest as its `others`."""
    in_turn = _taking_turns(recording, locate, stage(progress, 0, 0.9))
    found = [answer for answer, _ in in_turn]
    most = round(WHOLE_UP_TO_S * recording.fs)
    for number, (answer, samples) in enumerate(in_turn, start=1):
        # Only a confidence tells a source from the reverberation that is left.
        while answer.confidence and len(found) < MOST_SOURCES:
            try:
                hidden = locate(samples[:, :most], but=found)
            except Unsupported:
                break
            if _alike([hidden, *found], np.inf)[0, 1:].any():
                break
            found.append(_noted(hidden, f"Heard at the same time as source {number}."))
    return replace(found[0], others=tuple(found[1:])) if len(found) > 1 else found[0]
