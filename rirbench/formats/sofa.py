"""SOFA files (AES69) that hold one array, spread over the measurements or the receivers."""

import io
import tempfile
from pathlib import Path

import h5py
import numpy as np
from scipy import fft

from ..errors import InputError
from .loaded import Loaded, check_size
from .sofa_geometry import microphones, text_attribute
from .variables import reading

_HERTZ = {"": 1, "hertz": 1, "hz": 1, "kilohertz": 1000, "khz": 1000}
_CREDITS = ("Title", "AuthorContact", "Organization", "License", "References", "DatabaseName")


def read_sofa(path: Path) -> Loaded:
    with reading(path), h5py.File(path) as file:
        if "Data.IR" not in file:
            raise InputError(f"'{path}' holds no impulse responses: it has no Data.IR.")
        stored = file["Data.IR"]
        channels, length = _count_channels(path, file), stored.shape[2]
        check_size(path, stored.size, channels)
        positions, rate = microphones(path, file), _rate(path, file)
        samples = stored[()].reshape(channels, length).astype(float)
        samples[np.abs(samples) > 1e36] = np.nan  # netCDF's mark for a value never written.
        delays = _delays(file, channels)
        if not np.isfinite(delays).all():
            raise InputError(f"The Data.Delay of '{path}' holds NaN or infinite values.")
        length += int(np.ceil(delays.max()))
        check_size(path, channels * length)
    return Loaded(path, _delayed(samples, delays, length), rate, positions=positions)


def read_microphones(path: Path) -> np.ndarray:
    """(channel, 3) in m, without reading the responses."""
    with reading(path), h5py.File(path) as file:
        positions = microphones(path, file)
    if positions is None:
        raise InputError(f"'{path}' gives all of its microphones one and the same position.")
    return positions


def _count_channels(path: Path, file: h5py.File) -> int:
    measurements, receivers, _, *emitters = file["Data.IR"].shape
    if min(measurements, receivers) > 1 or any(count > 1 for count in emitters):
        raise InputError(
            f"'{path}' has {measurements} measurements, {receivers} receivers and "
            f"{max(emitters, default=1)} emitters. "
            "Save one array and one source in a file of their own."
        )
    return measurements * receivers


def _rate(path: Path, file: h5py.File) -> float:
    rates = np.unique(file["Data.SamplingRate"][()])
    if len(rates) != 1:
        raise InputError(f"'{path}' has more than one sampling rate.")
    unit = text_attribute(file["Data.SamplingRate"], "Units").lower()
    if unit not in _HERTZ:
        raise InputError(f"The sampling rate of '{path}' is in '{unit}', and must be in hertz.")
    return float(rates[0]) * _HERTZ[unit]


def _delays(file: h5py.File, channels: int) -> np.ndarray:
    """Each channel's Data.Delay in samples. If one is negative, all move so that none is."""
    delays = np.ravel(file["Data.Delay"][()]) if "Data.Delay" in file else np.zeros(1)
    return np.broadcast_to(delays - min(delays.min(), 0), channels)


def _delayed(samples: np.ndarray, delays: np.ndarray, length: int) -> np.ndarray:
    """`length` samples of each channel, later by its delay, which may be negative or fractional."""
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


def rewrite_sofa(path: Path, samples: np.ndarray, original: Loaded) -> None:
    """A copy of the original file, in which only the channels that differ are written."""
    changed = (samples != original.samples).any(axis=1)
    content = io.BytesIO(original.path.read_bytes())  # HDF5 does not recover from a full disk.
    with h5py.File(content, "r+") as file:
        stored = file["Data.IR"]
        rirs = stored[()].reshape(len(samples), stored.shape[2])
        delays = _delays(file, len(samples))[changed]
        rirs[changed] = _delayed(samples[changed], -delays, rirs.shape[1])
        stored[...] = rirs.reshape(stored.shape)
    path.write_bytes(content.getbuffer())


def write_sofa(path: Path, samples: np.ndarray, positions: np.ndarray, original: Loaded) -> None:
    """A new GeneralFIR file, with the title, licence and credits of an original SOFA file."""
    import sofar

    sofa = sofar.Sofa("GeneralFIR")
    sofa.Data_IR, sofa.Data_SamplingRate = samples[None], original.rate
    sofa.Data_Delay = np.zeros((1, len(samples)))
    sofa.ReceiverPosition = positions
    sofa.GLOBAL_Comment = "SourcePosition is the convention's default, not a measured value."
    if original.path.suffix.lower() == ".sofa":
        with h5py.File(original.path) as file:
            for name in _CREDITS:
                if hasattr(sofa, f"GLOBAL_{name}") and (text := text_attribute(file, name)):
                    setattr(sofa, f"GLOBAL_{name}", text)
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        draft = Path(scratch, "draft.sofa")  # sofar insists on a lower-case suffix.
        try:
            sofar.write_sofa(str(draft), sofa)
        except RuntimeError as error:  # netCDF does not pass the system's error on.
            raise OSError(f"the disk may be full ({error})") from error
        draft.replace(path)
