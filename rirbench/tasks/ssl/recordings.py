"""Making a problem from a user's own recording."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.quantities import check_rate, check_spacing, check_speed
from ...errors import InputError
from ...formats.loaded import check_size
from ...scenes.geometry import check_heights
from .problem import SslProblem

SHORTEST_SECONDS = 0.064
"""One frame of MIRAGE's transform."""

MOST_SAMPLES = 400_000_000
"""Of both microphones together: over an hour at 48 kHz."""

_BLOCK = 1 << 16


def read_pair(
    path: Path,
    channels: Sequence[int] | None = None,
    start: float = 0.0,
    stop: float | None = None,
    **reading: float | str | None,
) -> tuple[np.ndarray, float]:
    """(2, time) and the rate. Channels count from 1, and times are in seconds.

    Of an audio file only that span is read, so a long recording of many channels costs little.
    """
    from ...formats import arrays, audio

    if path.is_file() and path.suffix.lower() in audio.CONTAINERS and not any(reading.values()):
        with audio.open_audio(path) as file:
            rows = _rows(path, file.channels, channels)
            span = _span(path, file.frames, file.samplerate, start, stop)
            check_size(path, 2 * len(span), most=MOST_SAMPLES)
            samples = np.empty((2, len(span)), np.float32)
            file.seek(span.start)
            for begin in range(0, len(span), _BLOCK):
                block = audio.read_frames(file, min(_BLOCK, len(span) - begin))
                samples[:, begin : begin + _BLOCK] = block[rows]
            return samples, float(file.samplerate)
    loaded = arrays.read_array(path, **reading)  # type: ignore[arg-type]
    span = _span(path, loaded.samples.shape[1], loaded.rate, start, stop)
    return loaded.samples[
        _rows(path, len(loaded.samples), channels), span.start : span.stop
    ], loaded.rate


def _rows(path: Path, count: int, channels: Sequence[int] | None) -> list[int]:
    if count == 1:
        raise InputError(f"'{path}' is mono, and a direction takes two microphones.")
    if channels is None:
        if count > 2:
            raise InputError(
                f"'{path}' has {count} channels. Choose two with --channels, as in 1,2."
            )
        return [0, 1]
    if len(channels) != 2 or len(set(channels)) != 2 or not all(1 <= c <= count for c in channels):
        raise InputError(f"Choose two different channels from 1 to {count}, not {list(channels)}.")
    return [channel - 1 for channel in channels]


def _span(path: Path, frames: int, fs: float, start: float, stop: float | None) -> range:
    end = frames / fs if stop is None else stop
    if not 0 <= start <= end <= frames / fs + 0.05 or start > frames / fs:
        raise InputError(
            f"'{path}' lasts {frames / fs:.3f} s, so it has no span from {start:g} to {end:g} s."
        )
    return range(round(start * fs), min(round(end * fs), frames))


def checked_problem(
    signals: ArrayLike,
    fs: float,
    spacing: float,
    heights: Sequence[float] | None,
    speed_of_sound: float,
) -> SslProblem:
    """The problem, or an error that says why no method could answer it."""
    fs, spacing = check_rate(fs), check_spacing(spacing)
    checked_heights = None if heights is None else check_heights(heights, spacing)
    samples = np.asarray(signals)
    if samples.ndim == 1 or 1 in samples.shape:
        raise InputError("The recording is mono, and a direction takes two microphones.")
    if samples.ndim != 2 or len(samples) != 2 or samples.dtype.kind not in "fiu":
        hint = " Transpose it." if samples.shape[1:] == (2,) else ""
        raise InputError(
            f"The signals must be real and (2, time), not {samples.dtype} {samples.shape}.{hint}"
        )
    if samples.shape[1] < SHORTEST_SECONDS * fs:
        raise InputError(
            f"The clip lasts {1000 * samples.shape[1] / fs:.0f} ms, which is shorter than one "
            f"frame of {1000 * SHORTEST_SECONDS:.0f} ms."
        )
    for number, channel in enumerate(samples, start=1):
        if not np.isfinite(channel).all():
            raise InputError(f"Microphone {number} holds NaN or infinite samples.")
        if channel.min() == channel.max():
            raise InputError(f"Microphone {number} is silent.")
    if np.array_equal(*samples):
        raise InputError(
            "The two channels are identical: this is a mono recording saved as stereo."
        )
    return SslProblem(
        signals=samples if samples.dtype == np.float32 else samples.astype(float, copy=False),
        fs=fs,
        spacing=spacing,
        heights=checked_heights,
        speed_of_sound=check_speed(speed_of_sound),
    )
