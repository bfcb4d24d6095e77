"""Reading and writing SOFA files (AES69).

A file spreads its array over the receivers or over the measurements. It gives the receivers'
positions in the listener's frame, whose x is along the listener's view and whose z is up.
"""

import io
import re
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
from scipy import fft

from ..errors import InputError
from .choice import Choice
from .stored_array import StoredArray, check_size
from .units import metres_per
from .variables import reading

_HERTZ = {"": 1, "hertz": 1, "hz": 1, "kilohertz": 1000, "khz": 1000}
_CREDITS = ("Title", "AuthorContact", "Organization", "License", "References", "DatabaseName")
"""The global attributes that a new file takes over from the original."""
_UNWRITTEN = 1e36
"""netCDF marks a value that was never written with a number larger than this."""
_STILL = 1e-6
"""The largest change of a coordinate that counts as no movement."""
_SOURCE_VARIABLES = {"SourcePosition": 0, "SourceView": 0, "SourceUp": 0, "EmitterPosition": 2}
"""The variables that place the source, each with the axis that runs over the measurements."""
_DEGREES = {"degree": 1.0, "deg": 1.0, "radian": 180 / np.pi, "rad": 180 / np.pi}


def read_sofa(path: Path, choice: Choice) -> StoredArray:
    """Read one source's array. Each emitter of each array in the file counts as a source."""
    with reading(path), h5py.File(path) as file:
        if "Data.IR" not in file:
            raise InputError(f"'{path}' holds no impulse responses: it has no Data.IR.")
        measurements, receivers, emitters, length = _sizes(path, file)
        poses = _source_poses(file, measurements)
        # Several receivers are an array in each measurement. A single receiver was moved from
        # place to place, so its measurements of one source are an array.
        arrays = poses if receivers == 1 else np.arange(len(poses))
        sources = (int(arrays.max()) + 1) * emitters
        kind = "sources" if arrays.max() == poses.max() else "measurements of its array"
        source = choice.source_index(path, sources, kind)
        array, emitter = divmod(source, emitters)
        rows = np.flatnonzero(arrays == array)
        numbers = choice.channel_indices(path, len(rows) * receivers)
        check_size(path, len(numbers) * length)
        places = [(rows[number // receivers], number % receivers) for number in numbers]
        samples = _responses(file, places, emitter)
        samples[np.abs(samples) > _UNWRITTEN] = np.nan
        positions = _microphone_positions(path, file, rows, receivers)
        rate = sampling_rate(path, file)
        delays = _delays(path, file)[rows, :, emitter].ravel()[numbers]
        length += int(np.ceil(delays.max()))
        check_size(path, len(numbers) * length)
    return StoredArray(
        path,
        _delayed(samples, delays, length),
        rate,
        positions=None if positions is None else positions[numbers],
        chosen=numbers,
        file_channels=len(rows) * receivers,
        source=source,
        file_sources=sources,
    )


def read_microphones(path: Path) -> np.ndarray:
    """Return the microphones' positions as (channel, 3) in m, without reading the responses.

    All sources must have the same microphones.
    """
    with reading(path), h5py.File(path) as file:
        # A file of transfer functions has Data.Real in place of Data.IR.
        measurements, receivers = file["Data.IR" if "Data.IR" in file else "Data.Real"].shape[:2]
        poses = _source_poses(file, measurements)
        first, *others = (
            _microphone_positions(path, file, np.flatnonzero(poses == pose), receivers)
            for pose in range(poses.max() + 1)
        )
    if first is None:
        raise InputError(f"'{path}' gives all of its microphones one and the same position.")
    if any(other is None or not np.array_equal(first, other) for other in others):
        raise InputError(
            f"The microphones of '{path}' differ from source to source. "
            "Save the positions that you want as CSV."
        )
    return first


def _has_time_last(file: h5py.File) -> bool:
    """Tell whether time is the last axis of Data.IR.

    The data type FIRE stores it as M × R × E × N, and FIR-E as M × R × N × E. The two names are
    easily confused, so the number of emitters decides where it can.
    """
    axes, emitters = file["Data.IR"].shape[2:], len(file.get("EmitterPosition", []))
    if len(axes) == 1:
        return True
    if axes.count(emitters) == 1:
        return bool(axes[0] == emitters)
    return _text_attribute(file, "DataType").upper() == "FIRE"


def _sizes(path: Path, file: h5py.File) -> tuple[int, int, int, int]:
    """Return the numbers of measurements, receivers, emitters and samples."""
    measurements, receivers, *rest = file["Data.IR"].shape
    if not file["Data.IR"].size:
        raise InputError(f"'{path}' holds no samples.")
    emitters, length = [1, *rest][-2:] if _has_time_last(file) else rest[::-1]
    check_size(path, measurements * receivers * emitters)  # Each response has a delay in memory.
    return measurements, receivers, emitters, length


def _responses(file: h5py.File, places: list[tuple[int, int]], emitter: int) -> np.ndarray:
    """Read only the responses at the `places`, as (channel, time).

    Each place is a measurement and a receiver. All places share one of the two.
    """
    stored = file["Data.IR"]
    if stored.ndim == 3:
        rest: tuple[int | slice, ...] = (slice(None),)
    else:
        rest = (emitter, slice(None)) if _has_time_last(file) else (slice(None), emitter)
    # All are read in one request, since a compressed file is unpacked again for each request.
    # HDF5 takes only rising indices.
    rows, row_of = np.unique([row for row, _ in places], return_inverse=True)
    columns, column_of = np.unique([column for _, column in places], return_inverse=True)
    if len(rows) == 1:
        return stored[rows[0], _as_slice(columns), *rest][column_of].astype(float)
    return stored[_as_slice(rows), columns[0], *rest][row_of].astype(float)


def _as_slice(indices: np.ndarray) -> np.ndarray | slice:
    """Return rising indices as a slice if they have no gap, since HDF5 reads that much faster."""
    has_gap = indices[-1] - indices[0] >= len(indices)
    return indices if has_gap else slice(indices[0], indices[-1] + 1)


def sampling_rate(path: Path, file: h5py.File) -> float:
    """Return the file's sampling rate in Hz."""
    rates = np.unique(file["Data.SamplingRate"][()])
    if len(rates) != 1:
        raise InputError(f"'{path}' has more than one sampling rate.")
    unit = _text_attribute(file["Data.SamplingRate"], "Units").lower()
    if unit not in _HERTZ:
        raise InputError(f"The sampling rate of '{path}' is in '{unit}', and must be in hertz.")
    return float(rates[0]) * _HERTZ[unit]


def _delays(path: Path, file: h5py.File) -> np.ndarray:
    """Return the delays as (measurement, receiver, emitter) in samples.

    If any is negative, all are shifted so that the least is 0.
    """
    delays = np.asarray(file["Data.Delay"][()] if "Data.Delay" in file else 0.0, float)
    if not np.isfinite(delays).all():
        raise InputError(f"The Data.Delay of '{path}' holds NaN or infinite values.")
    sizes = _sizes(path, file)[:3]
    if delays.size == np.prod(sizes):
        delays = delays.reshape(sizes)
    return np.broadcast_to(np.atleast_3d(delays - min(delays.min(), 0)), sizes)


def _delayed(samples: np.ndarray, delays: np.ndarray, length: int) -> np.ndarray:
    """Delay each channel, and return `length` samples of it.

    The `delays` are in samples, and may be negative or fractional.
    """
    if not delays.any():
        return samples
    size = fft.next_fast_len(2 * max(length, samples.shape[1]))
    delayed = np.empty((len(samples), length))
    for row, (channel, delay) in enumerate(zip(samples, delays, strict=True)):
        if delay == round(delay):
            delayed[row] = np.roll(np.pad(channel, (0, size - len(channel))), round(delay))[:length]
        else:
            turn = np.exp(-2j * np.pi * fft.rfftfreq(size) * delay)
            delayed[row] = fft.irfft(fft.rfft(channel, size) * turn, size)[:length]
    return delayed


def _source_poses(file: h5py.File, measurements: int) -> np.ndarray:
    """Return the number of the source's pose, its place and direction, in each measurement.

    The poses are numbered from 0 in the order in which they first occur.
    """
    columns = [np.zeros((measurements, 1))]
    for name, axis in _SOURCE_VARIABLES.items():
        values = file[name][()] if name in file else np.zeros(0)
        if values.ndim > max(axis, 1) and np.ptp(values, axis=axis).max() > _STILL:
            columns.append(np.moveaxis(values, axis, 0).reshape(measurements, -1))
    poses: dict[tuple[float, ...], int] = {}
    rows = np.round(np.hstack(columns) / _STILL).tolist()
    return np.array([poses.setdefault(tuple(row), len(poses)) for row in rows])


def _microphone_positions(
    path: Path, file: h5py.File, measurements: np.ndarray, receivers: int
) -> np.ndarray | None:
    """Return the place in the room of each receiver in the `measurements`, as (channel, 3) in m.

    The result is None if all are at one place, as they are by the convention's default.
    """
    listeners = _vectors(path, file, "ListenerPosition").reshape(-1, 1, 3)
    offsets = _vectors(path, file, "ReceiverPosition")
    offsets = offsets.reshape(len(offsets), -1, 3).swapaxes(0, 1)
    # This is (measurement, receiver, 3), where either count may be 1 for all.
    points = listeners + (offsets @ _listener_axes(path, file) if offsets.any() else offsets)
    points = points[measurements] if len(points) > 1 else points
    points = np.broadcast_to(points, (len(measurements), receivers, 3)).reshape(-1, 3).copy()
    return None if np.ptp(points, axis=0).max() <= _STILL else points


def source_offsets(path: Path, file: h5py.File) -> np.ndarray:
    """Return the source's position in the listener's frame, as (measurement, 3) in m.

    There may be one row for all measurements.
    """
    offsets = _vectors(path, file, "SourcePosition") - _vectors(path, file, "ListenerPosition")
    return (_listener_axes(path, file) @ offsets[..., None])[..., 0]


def _listener_axes(path: Path, file: h5py.File) -> np.ndarray:
    """Return the listener's unit vectors ahead, left and up, as (measurement, axis, 3)."""
    view = _vectors(path, file, "ListenerView", [1, 0, 0])
    left = np.cross(_vectors(path, file, "ListenerUp", [0, 0, 1], "ListenerView"), view)
    axes = np.stack(np.broadcast_arrays(view, left, np.cross(view, left)), axis=1)
    lengths = np.linalg.norm(axes, axis=2, keepdims=True)
    if not lengths.all():
        raise InputError(
            f"The ListenerView and ListenerUp of '{path}' are zero or parallel, "
            "so its receivers have no place in the room."
        )
    return axes / lengths


def _vectors(
    path: Path,
    file: h5py.File,
    name: str,
    default: Sequence[int] = (0, 0, 0),
    described_by: str = "",
) -> np.ndarray:
    """Return the variable `name` as Cartesian vectors in m, or `default` if the file lacks it.

    The shape is (row, 3) or (row, measurement, 3). A variable with no Type of its own takes the
    Type and the Units of the variable `described_by`.
    """
    if name not in file:
        return np.array([default], float)
    values = np.moveaxis(np.atleast_2d(np.asarray(file[name][()], float)), 1, -1)
    described = file[name] if "Type" in file[name].attrs else file.get(described_by or name)
    kind, units = (
        "" if described is None else _text_attribute(described, key).lower()
        for key in ("Type", "Units")
    )
    if "harmonic" in kind and name == "ReceiverPosition":
        raise InputError(f"The channels of '{path}' are spherical harmonics, not microphones.")
    words = re.findall(r"[^\s,]+", units) or ["metre"]
    if spherical := "spherical" in kind:
        words = ["degree", "degree", *words][-3:]
        sizes = [*(_DEGREES.get(word.rstrip("s")) for word in words[:2]), metres_per(words[2])]
    else:
        sizes = [metres_per(word) for word in words]
    if None in sizes or len(sizes) not in (1, 3):
        raise InputError(
            f"The {name} of '{path}' is in '{units}', which is no unit of "
            f"{kind or 'cartesian'} coordinates that rirbench knows. Save it in metres."
        )
    values = values * np.array(sizes, float)
    if not spherical:
        return values
    azimuth, elevation = np.radians(values[..., 0]), np.radians(values[..., 1])
    flat = np.cos(elevation)
    directions = [flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)]
    return (values[..., 2:] * np.stack(directions, axis=-1)).round(12)


def _text_attribute(item: h5py.HLObject, name: str) -> str:
    """Return an attribute as text, or "" if it is missing or holds no text."""
    value = item.attrs.get(name, "")
    if isinstance(value, np.ndarray) and value.size:
        value = value.flat[0]
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return value.strip() if isinstance(value, str) else ""


def rewrite_sofa(path: Path, samples: np.ndarray, original: StoredArray) -> None:
    """Write a copy of the original file, in which only the changed channels are replaced."""
    changed = (samples != original.samples).any(axis=1)
    content = io.BytesIO(original.path.read_bytes())  # HDF5 does not recover from a full disk.
    with h5py.File(content, "r+") as file:
        stored = file["Data.IR"]
        rirs = stored[()].reshape(len(samples), -1)
        delays = _delays(original.path, file).ravel()[changed]
        rirs[changed] = _delayed(samples[changed], -delays, rirs.shape[1])
        stored[...] = rirs.reshape(stored.shape)
    path.write_bytes(content.getbuffer())


def write_sofa(
    path: Path, samples: np.ndarray, positions: np.ndarray, original: StoredArray
) -> None:
    """Write a new GeneralFIR file, with the title, licence and credits of any SOFA original.

    `path` must end in ".sofa" in lower case, since sofar replaces any other suffix.
    """
    import sofar

    sofa = sofar.Sofa("GeneralFIR")
    sofa.Data_IR, sofa.Data_SamplingRate = samples[None], original.rate
    sofa.Data_Delay = np.zeros((1, len(samples)))
    sofa.ReceiverPosition = positions
    sofa.GLOBAL_Comment = "SourcePosition is the convention's default, not a measured value."
    if original.path.suffix.lower() == ".sofa":
        with h5py.File(original.path) as file:
            for name in _CREDITS:
                if hasattr(sofa, f"GLOBAL_{name}") and (text := _text_attribute(file, name)):
                    setattr(sofa, f"GLOBAL_{name}", text)
    try:
        sofar.write_sofa(str(path), sofa)
    except RuntimeError as error:  # netCDF does not pass the system's error on.
        raise OSError(f"the disk may be full ({error})") from error
