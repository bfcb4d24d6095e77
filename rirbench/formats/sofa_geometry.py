"""Where a SOFA file's microphones are in the room.

Receivers are given in the frame of the listener, whose x is along its view, and z towards its up.
"""

import re
from pathlib import Path

import h5py
import numpy as np

from ..errors import InputError
from .units import metres_per

_STILL = 1e-6
"""A change of a coordinate that counts as no movement."""
_SOURCE = {"SourcePosition": 0, "SourceView": 0, "SourceUp": 0, "EmitterPosition": 2}
"""What places the source, and the axis over which each has the measurements."""
_DEGREES = {"degree": 1.0, "deg": 1.0, "radian": 180 / np.pi, "rad": 180 / np.pi}


def source_poses(file: h5py.File, measurements: int) -> np.ndarray:
    """Which place and direction the source has in each measurement, numbered as they come."""
    columns = [np.zeros((measurements, 1))]
    for name, axis in _SOURCE.items():
        values = file[name][()] if name in file else np.zeros(0)
        if values.ndim > max(axis, 1) and np.ptp(values, axis=axis).max() > _STILL:
            columns.append(np.moveaxis(values, axis, 0).reshape(measurements, -1))
    poses: dict[tuple[float, ...], int] = {}
    rows = np.round(np.hstack(columns) / _STILL).tolist()
    return np.array([poses.setdefault(tuple(row), len(poses)) for row in rows])


def microphones(
    path: Path, file: h5py.File, measurements: np.ndarray, receivers: int
) -> np.ndarray | None:
    """(channel, 3) in m, of every receiver in the `measurements`, which are indices.

    None if the file leaves several at one place, as it does by default.
    """
    points = _receivers(path, file)
    points = points[measurements] if len(points) > 1 else points
    points = np.broadcast_to(points, (len(measurements), receivers, 3)).reshape(-1, 3).copy()
    return None if np.ptp(points, axis=0).max() <= _STILL else points


def text_attribute(item: h5py.HLObject, name: str) -> str:
    value = item.attrs.get(name, "")
    if isinstance(value, np.ndarray) and value.size:
        value = value.flat[0]
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return value.strip() if isinstance(value, str) else ""


def _receivers(path: Path, file: h5py.File) -> np.ndarray:
    """(measurement, receiver, 3) in the room. Either count may be 1 for all."""
    listeners = _vectors(path, file, "ListenerPosition", [0, 0, 0]).reshape(-1, 1, 3)
    offsets = _vectors(path, file, "ReceiverPosition", [0, 0, 0])
    offsets = offsets.reshape(len(offsets), -1, 3).swapaxes(0, 1)
    if not offsets.any():
        return listeners + offsets
    return listeners + offsets @ _listener_axes(path, file)


def source_offsets(path: Path, file: h5py.File) -> np.ndarray:
    """(measurement, 3) in m, in the listener's frame. The count may be 1 for all."""
    source, listener = (
        _vectors(path, file, name, [0, 0, 0]) for name in ("SourcePosition", "ListenerPosition")
    )
    return (_listener_axes(path, file) @ (source - listener)[..., None])[..., 0]


def _listener_axes(path: Path, file: h5py.File) -> np.ndarray:
    """(measurement, axis, 3): ahead, left and up."""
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
    path: Path, file: h5py.File, name: str, default: list[int], described_by: str = ""
) -> np.ndarray:
    """Cartesian and in m, with the coordinates last: (row, 3) or (row, measurement, 3)."""
    if name not in file:
        return np.array([default], float)
    values = np.moveaxis(np.atleast_2d(np.asarray(file[name][()], float)), 1, -1)
    described = file[name] if "Type" in file[name].attrs else file.get(described_by or name)
    kind, units = (
        "" if described is None else text_attribute(described, key).lower()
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
