"""A user's own recording, which may be too long for memory, and the checks on it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.quantities import check_rate, check_spacing, check_speed
from ...errors import InputError
from ...formats.stored_array import MOST_CHANNELS, check_size
from ...scenes.bearings import check_heights
from .problem import SslProblem

if TYPE_CHECKING:
    from ...formats.streams import Stream

SHORTEST_SECONDS = 0.064
"""The length of the shortest recording, which is one frame of MIRAGE's transform."""

MOST_HOURS = 24
MOST_SAMPLES = 400_000_000
"""The most samples in a suite's case, which a method gets whole.

That is over an hour of two microphones at 48 kHz.
"""

_END_SLACK = 0.05
"""A span may end this many s after the recording does, and is then cut short."""

_BLOCK = 1 << 20
"""The number of samples that are read at once."""


@dataclass(frozen=True, kw_only=True)
class Recording:
    """A recording of `length` samples at `fs` Hz, which is read on demand.

    `read(start, stop)` returns those samples as floats (channel, time). `numbers` names the
    channels as the user counts them, and `begins` is the time of the first sample in its file, in
    s. `positions` (channel, 3) are those that the file states, if any. `is_lossy` says that the
    file was compressed.
    """

    read: Callable[[int, int], np.ndarray]
    length: int
    fs: float
    numbers: tuple[int, ...]
    begins: float = 0.0
    positions: np.ndarray | None = None
    is_lossy: bool = False

    def blocks(self, multiple: int = 1) -> Iterator[np.ndarray]:
        """Yield the whole recording in pieces (channel, time).

        The length of each piece but the last is a multiple of `multiple`.
        """
        size = max(_BLOCK // len(self.numbers) // multiple, 1) * multiple
        for start in range(0, self.length, size):
            yield self.read(start, min(start + size, self.length))

    def part(
        self, channels: Sequence[int] | None, start: float = 0.0, stop: float | None = None
    ) -> "Recording":
        """Return some of the channels, counted from 1, between two times in s."""
        seconds = self.length / self.fs
        chosen = check_channels(channels, self.numbers)
        end = seconds if stop is None else stop
        if not 0 <= start <= end <= seconds + _END_SLACK or start > seconds:
            raise InputError(
                f"The recording lasts {seconds:.3f} s, so it has no span from {start:g} to "
                f"{end:g} s."
            )
        rows, first = [self.numbers.index(number) for number in chosen], round(start * self.fs)
        return replace(
            self,
            read=lambda start, stop: self.read(first + start, first + stop)[rows],
            length=min(round(end * self.fs), self.length) - first,
            numbers=tuple(chosen),
            begins=self.begins + first / self.fs,
            positions=None if self.positions is None else self.positions[rows],
        )


def check_channels(channels: Sequence[int] | None, numbers: Sequence[int]) -> list[int]:
    """Return the chosen channels, which must be among `numbers`. By default all are chosen."""
    chosen = list(numbers if channels is None else channels)
    if channels is not None and not 2 <= len(chosen) == len(set(chosen) & set(numbers)):
        raise InputError(
            f"Choose two or more different channels from 1 to {len(numbers)}, not {chosen}."
        )
    return chosen


def as_recording(signals: ArrayLike, fs: float) -> Recording:
    """Check an array (microphone, time), and wrap it as a `Recording`."""
    samples = np.asarray(signals)
    samples = samples.reshape(1, -1) if samples.ndim == 1 or 1 in samples.shape else samples
    is_transposed = samples.ndim == 2 and len(samples) > min(samples.shape[1], MOST_CHANNELS)
    if samples.ndim != 2 or samples.dtype.kind not in "fiu" or (is_transposed and samples.size):
        raise InputError(
            f"The signals must be real and (microphone, time), not {samples.dtype} "
            f"{samples.shape}.{' Transpose them.' if is_transposed else ''}"
        )
    return _in_memory(samples, fs)


def _in_memory(samples: np.ndarray, fs: float) -> Recording:
    kind = np.float32 if samples.dtype == np.float32 else float
    return Recording(
        read=lambda start, stop: samples[:, start:stop].astype(kind, copy=False),
        length=samples.shape[1],
        fs=check_rate(fs),
        numbers=tuple(range(1, len(samples) + 1)),
    )


@contextmanager
def _spooled(stream: "Stream", kind: type[np.floating]) -> Iterator[Recording]:
    """Copy a stream to a temporary file of samples of type `kind`, to read it in any order."""
    length, fs, width = 0, check_rate(stream.fs), stream.channels * np.dtype(kind).itemsize
    with TemporaryFile() as file:
        for block in stream.blocks:
            file.write(block.T.astype(kind).tobytes())
            _check_hours((length := length + block.shape[1]) / fs)

        def read(start: int, stop: int) -> np.ndarray:
            file.seek(start * width)
            samples = np.frombuffer(file.read((stop - start) * width), kind)
            return samples.reshape(-1, stream.channels).T.astype(np.float32, order="C")

        numbers = tuple(range(1, stream.channels + 1))
        yield Recording(read=read, length=length, fs=fs, numbers=numbers)


@contextmanager
def open_recording(path: Path, first: int = 1, **reading: Any) -> Iterator[Recording]:
    """Open a file or standard input as a `Recording`. The keywords are those of `read_array`.

    An audio file is read piece by piece, so a long one of many channels takes little memory.
    """
    from ...formats import arrays, audio, streams

    has_options = any(value is not None for value in reading.values())
    if path == streams.STDIN or (path.is_file() and path.suffix.lower() in streams.COMPRESSED):
        check_no_options(reading)
        if path == streams.STDIN:
            spooled = _spooled(streams.open_stdin(), np.float32)
        else:
            stream = streams.open_compressed(path)
            streams.check_channel_order(path, stream.channels)
            spooled = _spooled(stream, np.float16)  # Half floats round far less than any codec.
        with spooled as recording:
            yield replace(recording, is_lossy=path != streams.STDIN)
        return
    if has_options or not path.is_file() or path.suffix.lower() not in audio.CONTAINERS:
        loaded = arrays.read_array(path, first=first, **reading)
        yield replace(_in_memory(loaded.samples, loaded.rate), positions=loaded.positions)
        return
    with audio.open_audio(path) as file:

        def read(start: int, stop: int) -> np.ndarray:
            samples = np.empty((file.channels, stop - start), np.float32)
            for begin in range(start, stop, _BLOCK):
                block = audio.read_frames(file, min(_BLOCK, stop - begin), start=begin)
                samples[:, begin - start :][:, :_BLOCK] = block
            return samples

        numbers = tuple(range(1, file.channels + 1))
        yield Recording(
            read=read, length=file.frames, fs=check_rate(file.samplerate), numbers=numbers
        )


def check_no_options(reading: dict[str, Any]) -> None:
    """Refuse the options of `read_array`, which a compressed file or a stream cannot follow."""
    if any(value is not None for name, value in reading.items() if name != "first"):
        raise InputError(
            "--fs, --source, --variable and --time-axis do not apply to a compressed file or a "
            "stream."
        )


def _check_hours(seconds: float) -> None:
    if seconds > 3600 * MOST_HOURS:
        raise InputError(
            f"The recording lasts over {MOST_HOURS} hours, which is the limit. Cut it, or choose "
            "a part of an uncompressed file with --start and --stop."
        )


def check_sound(recording: Recording) -> None:
    """Refuse a recording in which no method could find a direction, and say why."""
    numbers, seconds = recording.numbers, recording.length / recording.fs
    if seconds < SHORTEST_SECONDS:
        raise InputError(
            f"The clip lasts {1000 * seconds:.0f} ms, which is shorter than one "
            f"frame of {1000 * SHORTEST_SECONDS:.0f} ms."
        )
    _check_hours(seconds)
    first = recording.read(0, 1)
    varies, differs = np.zeros(len(numbers), bool), False
    for block in recording.blocks():
        if len(bad := np.flatnonzero(~np.isfinite(block).all(axis=1))):
            raise InputError(f"Microphone {numbers[bad[0]]} holds NaN or infinite samples.")
        varies |= (block != first).any(axis=1)
        differs = differs or bool((block != block[:1]).any())
    if not varies.all():
        hint = " Leave it out with --channels." if varies.sum() >= 2 else ""
        raise InputError(f"Microphone {numbers[varies.argmin()]} is silent.{hint}")
    if not differs:
        raise InputError("The channels are identical: this is a mono recording saved as stereo.")


def check_not_mono(channels: int) -> None:
    if channels < 2:
        raise InputError("The recording is mono, and a direction takes two microphones.")


def check_pair(count: int) -> None:
    check_not_mono(count)
    if count > 2:
        raise InputError(
            f"The recording has {count} channels, and a spacing describes two. Choose two with "
            "--channels, as in 1,2, or give `locate` the --positions of all."
        )


def check_tolerance(tolerance: float) -> float:
    if not 0 <= tolerance <= 0.05:
        hint = (
            f" For {tolerance:g} mm, give {tolerance / 1000:g}." if 0.5 <= tolerance <= 50 else ""
        )
        raise InputError(
            f"A tolerance of {tolerance:g} m is out of range: it is in metres, 0 to 0.05.{hint}"
        )
    return float(tolerance)


def unheard_problem(
    fs: float,
    spacing: float,
    heights: Sequence[float] | None,
    speed_of_sound: float,
    tolerance: float,
) -> SslProblem:
    """Check the facts about a pair, and return them as a problem that has no signals yet."""
    spacing = check_spacing(spacing)
    return SslProblem(
        signals=np.empty((2, 0)),
        fs=fs,
        spacing=spacing,
        heights=None if heights is None else check_heights(heights, spacing),
        speed_of_sound=check_speed(speed_of_sound),
        tolerance=check_tolerance(tolerance),
    )


def whole_pair(recording: Recording) -> np.ndarray:
    """Check the recording of a pair, and read all of it as (2, time)."""
    check_pair(len(recording.numbers))
    check_size("The recording", 2 * recording.length, most=MOST_SAMPLES)
    check_sound(recording)
    samples, start = np.empty((2, recording.length), recording.read(0, 1).dtype), 0
    for block in recording.blocks():
        samples[:, start : start + block.shape[1]] = block
        start += block.shape[1]
    return samples
