"""The sources of a recording of any length: windows are located, grouped, and located again."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.progress import Progress, stage
from ...errors import Unsupported
from ...scenes.bearings import direction
from ...tasks.ssl.problem import SslEstimate
from ...tasks.ssl.recordings import Recording
from .activity import prominences, step_of
from .channels import Locator

MOST_SOURCES = 6
_MOST_ACTIVE, _MOST_STEADY = 240, 16
"""Windows that are located. They are spread evenly over those that there are."""

_WHOLE_SECONDS = 6.5
"""One source in a recording up to this long is located in all of it, as in a suite."""

_MOST_STEPS = 24
"""Of a source's best, for its final answer."""

_SAME_DIRECTION, _SAME_AOA = 22.0, 11.0
_LOCATED, _CONFIDENT = 0.5, 0.8
_OVERHEARD = 0.22
"""The confidence that an overlapping talker needs. Much of their sound went with the others'."""

_FADE = 0.01
_STEADY = ", and steady like a fan"


@dataclass(frozen=True)
class _Window:
    """`count` is how many windows it stands for."""

    step: int
    prominence: float
    count: float
    answer: SslEstimate

    @property
    def weight(self) -> float:
        """Steady sound decides only where there is nothing else, and doubt counts against."""
        sure = 1.0 if self.answer.confidence is None else min(self.answer.confidence / 0.1, 1)
        return (self.prominence + 1e-4) * self.count * (sure + 1e-3)


def _sure(answer: SslEstimate) -> float:
    return 1.0 if answer.confidence is None else answer.confidence


def _alike(answers: list[SslEstimate], sure: float) -> np.ndarray:
    """(answer, answer): by direction where both are that sure of one, and else by the AOA."""
    azimuths, elevations, aoas = np.array(
        [(answer.azimuth, answer.elevation, answer.aoa) for answer in answers], float
    ).T
    # A method with no confidence is judged by its AOA, which is the first thing to be right.
    is_sure = np.array([(answer.confidence or 0) >= sure for answer in answers])
    is_sure &= ~np.isnan(azimuths + elevations)
    vectors = direction(np.nan_to_num(azimuths), np.nan_to_num(elevations))
    by_direction = vectors @ vectors.T > np.cos(np.radians(_SAME_DIRECTION))
    gaps = np.abs(aoas[:, None] - aoas)
    by_aoa = gaps < _SAME_AOA / np.sin(np.radians(aoas[:, None] + aoas) / 2).clip(0.5)
    return np.where(np.outer(is_sure, is_sure) | np.isnan(gaps), by_direction, by_aoa)


def _spread(steps: np.ndarray, most: int) -> list[tuple[int, float]]:
    """Some of the steps, and how many each stands for."""
    count = min(len(steps), most)
    places = (np.arange(count) + 0.5) * len(steps) / max(count, 1)
    return [(int(step), len(steps) / count) for step in steps[places.astype(int)]]


def _locate_windows(recording: Recording, locate: Locator, progress: Progress) -> list[_Window]:
    levels, size = prominences(recording), step_of(recording.fs)
    chosen = _spread(np.flatnonzero(levels > 0), _MOST_ACTIVE)
    chosen += _spread(np.flatnonzero(levels == 0), _MOST_STEADY if chosen else 4 * _MOST_STEADY)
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
    """Around the windows that most others agree with. The most prominent group comes first."""
    alike = _alike([window.answer for window in windows], _LOCATED)
    weights = np.array([window.weight for window in windows])
    sure = np.array([_sure(window.answer) for window in windows])
    groups: list[list[_Window]] = []
    while weights.any() and len(groups) < 3 * MOST_SOURCES:
        # An unsure window is like all on its cone, and would join two sources that share one.
        seed = np.argmax((alike @ weights) * (weights > 0) * np.where(sure >= _LOCATED, 1, 0.3))
        members = np.flatnonzero(alike[seed] & (weights > 0))
        groups.append([windows[member] for member in members])
        weights[members] = 0
    return sorted(groups, key=lambda group: -sum(window.weight for window in group))


def _joined(recording: Recording, group: list[_Window]) -> np.ndarray:
    """The group's best windows in a row. They fade at the joins, since a click has no delay."""
    steps: set[int] = set()
    for window in sorted(group, key=lambda w: -(w.prominence + 1) * (_sure(w.answer) + 0.1)):
        if len(steps) < _MOST_STEPS:
            steps |= {window.step, window.step + 1}
    ordered, size = np.array(sorted(steps)), step_of(recording.fs)
    fade = np.sin(np.linspace(0, np.pi / 2, round(_FADE * recording.fs))) ** 2
    pieces = []
    for run in np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1):
        piece = recording.read(run[0] * size, (run[-1] + 1) * size)
        piece = piece - piece.mean(axis=1, keepdims=True)
        piece[:, : len(fade)] *= fade
        piece[:, -len(fade) :] *= fade[::-1]
        pieces.append(piece)
    return np.concatenate(pieces, axis=1)


def _is_a_source(answer: SslEstimate, windows: int, share: float) -> bool:
    """`share` is the group's weight over that of the first source's."""
    if answer.confidence is not None and answer.confidence >= _LOCATED:
        return windows >= 3 or (windows == 2 and answer.confidence >= _CONFIDENT)
    # Without a confidence, or where the room allows none, only persistence tells.
    return windows >= 4 and share >= 0.2 and _sure(answer) >= 0.05


def _when(recording: Recording, group: list[_Window]) -> str:
    step = step_of(recording.fs) / recording.fs
    start, stop = (
        recording.begins + step * pick(window.step for window in group) for pick in (min, max)
    )
    is_steady = np.median([window.prominence for window in group]) < 1
    return f"Heard between {start:.0f} and {stop + 2 * step:.0f} s{_STEADY if is_steady else ''}."


def _taking_turns(
    recording: Recording, locate: Locator, progress: Progress
) -> list[tuple[SslEstimate, np.ndarray]]:
    """The sources that have windows of their own, each with the samples that it was located in."""
    seconds = recording.length / recording.fs
    windows = _locate_windows(recording, locate, progress) if seconds >= 2 else []
    if not windows:  # The method may want more than a window, or else it says what is wrong.
        samples = recording.read(0, min(recording.length, round(600 * recording.fs)))
        return [(locate(samples), samples)]
    main, *rest = _groups(windows)
    samples, weight = _joined(recording, main), sum(window.weight for window in main)
    found = [(locate(samples), samples)]
    for group in rest:
        if len(group) < 2 or len(found) == MOST_SOURCES:
            continue
        answer = locate(samples := _joined(recording, group))
        share, known = sum(window.weight for window in group) / weight, [x for x, _ in found]
        # A few windows with a wrong echo lie on their source's cone.
        is_new = not _alike([answer, *known], _LOCATED if share >= 0.15 else np.inf)[0, 1:].any()
        if is_new and _is_a_source(answer, len(group), share):
            found.append((_noted(answer, _when(recording, group)), samples))
    if len(found) == 1 and seconds <= _WHOLE_SECONDS:
        return [(locate(samples := recording.read(0, recording.length)), samples)]
    return found


def _noted(answer: SslEstimate, when: str) -> SslEstimate:
    return replace(answer, note=" ".join(filter(None, [when, answer.note])), others=())


def find_sources(recording: Recording, locate: Locator, progress: Progress) -> SslEstimate:
    """The most prominent source, with the rest as its `others`."""
    in_turn = _taking_turns(recording, locate, stage(progress, 0, 0.9))
    found = [answer for answer, _ in in_turn]
    most = round(_WHOLE_SECONDS * recording.fs)
    for number, (answer, samples) in enumerate(in_turn, start=1):
        # Only a confidence tells a source from the reverberation that is left.
        while answer.confidence and len(found) < MOST_SOURCES:
            try:
                hidden = locate(samples[:, :most], but=found)
            except Unsupported:
                break
            is_known = _alike([hidden, *found], np.inf)[0, 1:].any()
            if is_known or (hidden.confidence or 0) < _OVERHEARD:
                break
            found.append(_noted(hidden, f"Heard at the same time as source {number}."))
    return replace(found[0], others=tuple(found[1:])) if len(found) > 1 else found[0]
