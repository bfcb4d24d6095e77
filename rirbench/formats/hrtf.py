"""Reading head-related transfer functions (HRTFs) from SOFA files.

A file may store them as impulse responses, as spectra, or as recursive filters.
"""

from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import ArrayLike
from scipy import fft
from scipy.signal import sosfilt

from ..errors import InputError
from .sofa import sampling_rate, source_offsets
from .stored_array import check_size
from .variables import reading

_RECURSIVE_SAMPLES = 2048
"""The number of samples that are kept of a recursive filter's impulse response."""
_SAME_DISTANCE_SHARE = 0.9
"""A source beyond this share of the farthest one's distance counts as equally far."""
_SECTION = 6
"""The number of coefficients of a second-order section: b0, b1, b2, a0, a1 and a2."""


@dataclass(frozen=True)
class Hrtf:
    """The impulse responses of a head for sound from many directions.

    Attributes:
        path: The file that they were read from.
        hrirs: The responses as (direction, ear, time), with the left ear first.
        delays: The delay to add to each response, as (direction, ear) in samples.
        fs: The sampling rate in Hz.
        directions: The unit vectors towards the sources, as (direction, 3), with x ahead, y left.
    """

    path: Path
    hrirs: np.ndarray
    delays: np.ndarray
    fs: float
    directions: np.ndarray


def read_hrtf(path: Path, conjugate: bool = False) -> Hrtf:
    """Read an HRTF. If the file has sources at several distances, only the farthest are kept.

    With `conjugate`, any spectra are taken with the opposite sign of phase, which is Mesh2HRTF's.
    """
    if not path.is_file():
        raise InputError(f"There is no file '{path}'.")
    if not h5py.is_hdf5(path):
        raise InputError(f"'{path}' is no SOFA file. An HRTF must be one.")
    with reading(path), h5py.File(path) as file:
        hrirs, fs = _responses(path, file, conjugate)
        delays = _for_each(path, "Data.Delay", file.get("Data.Delay", 0.0), (len(hrirs), 2))
        offsets = _for_each(path, "SourcePosition", source_offsets(path, file), (len(hrirs), 3))
    if not all(np.isfinite(values).all() for values in (hrirs, delays, offsets)):
        raise InputError(f"'{path}' holds NaN or infinite values.")
    distances = np.linalg.norm(offsets, axis=1)
    if not distances.any() or not hrirs.any(axis=(0, 2)).all():
        lacking = "sound for both ears" if distances.any() else "places for its sources"
        raise InputError(f"'{path}' has no {lacking}.")
    kept = (distances > _SAME_DISTANCE_SHARE * distances.max()) & hrirs.any(axis=(1, 2))
    return Hrtf(path, hrirs[kept], delays[kept], fs, offsets[kept] / distances[kept, None])


def _for_each(path: Path, name: str, stored: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    """Return the variable `name` with a row for each direction, though one may be stored for all.

    Some conventions add an axis for the emitters, of which an HRTF has only one.
    """
    values = np.asarray(stored, float)
    if values.size not in (1, shape[1], shape[0] * shape[1]):
        raise InputError(
            f"'{path}' has {shape[0]} pairs of responses, but its {name} has the shape "
            f"{values.shape}."
        )
    return np.broadcast_to(values.reshape(values.shape[:2]), shape)


def _responses(path: Path, file: h5py.File, conjugate: bool) -> tuple[np.ndarray, float]:
    """Return the impulse responses as (direction, ear, time), and their sampling rate in Hz."""
    name = next((name for name in ("Data.IR", "Data.Real", "Data.SOS") if name in file), "Data.IR")
    shape = file[name].shape
    if len(shape) < 3 or shape[1] != 2 or np.prod(shape[2:]) != max(shape[2:]):
        raise InputError(
            f"'{path}' is no HRTF with a response of two ears for each direction: its {name} has "
            f"the shape {shape}."
        )
    check_size(path, shape[0] * 2 * max(*shape[2:], _RECURSIVE_SAMPLES * (name == "Data.SOS")))
    data = file[name][()].reshape(shape[0], 2, -1).astype(float)
    if name == "Data.IR":
        return data, sampling_rate(path, file)
    if name == "Data.SOS":
        pulse, filters = np.eye(1, _RECURSIVE_SAMPLES)[0], data.reshape(shape[0] * 2, -1, _SECTION)
        hrirs = [sosfilt(sections / sections[:, 3:4], pulse) for sections in filters]
        return np.reshape(hrirs, (shape[0], 2, -1)), sampling_rate(path, file)
    frequencies = file["N"][()].ravel()
    bins = frequencies / (frequencies[1] - frequencies[0])
    first = round(bins[0])
    if first not in (0, 1) or not np.allclose(bins, first + np.arange(len(bins)), atol=0.01):
        raise InputError(f"The frequencies of '{path}' are not evenly spaced from 0 Hz.")
    spectra = data + (-1j if conjugate else 1j) * file["Data.Imag"][()].reshape(data.shape)
    hrirs = fft.irfft(np.concatenate([np.abs(spectra[..., :first]), spectra], axis=-1))
    # Without its time of flight, a response begins before 0, which is the end of the transform.
    middle = hrirs.shape[-1] // 4 - np.sum(hrirs**2, axis=(0, 1)).argmax()
    return np.roll(hrirs, middle, axis=-1), 2 * float(frequencies[-1])
