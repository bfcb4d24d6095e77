"""Finding the responses, their sampling rate and their geometry among a file's variables."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..errors import InputError, abridged, unknown
from .choice import Choice
from .stored_array import MOST_CHANNELS, StoredArray, check_size, even_step
from .variables import map_npy, read_variables, write_npy, write_variables

_RATE_NAMES = {"fs", "sr", "rate", "samplerate", "samplingrate", "samplingfrequency", "fsample"}
_SHORTEST = 32
"""The fewest samples of a response. A shorter axis is not suspected of being time, and a matrix
with no axis this long is chosen only if there is no longer one.
"""
_CLEAR_RATIO = 8
"""An axis that could hold channels is taken for time only if it is this many times the other."""
_PEAKIER = 1.2
"""The shorter axis may be time if its `_peakedness` is over this many times the longer one's."""
_PROBED_SAMPLES = 4_000_000
"""About this many samples are examined to tell time from channels."""


def read_matrix(
    path: Path, variable: str | None, time_axis: str | None, choice: Choice
) -> StoredArray:
    """Read an array from a MAT, NPZ or NPY file. See `read_array` for the arguments."""
    choice.source_index(path, 1)
    # An NPY file is mapped, so that some channels of one that is too large can be read.
    is_mapped = path.suffix.lower() == ".npy" and choice.channels is not None
    variables = map_npy(path) if is_mapped else read_variables(path)
    variable = _choose_variable(path, variables, variable)
    matrix = variables[variable].squeeze()
    if matrix.ndim == 1 and len(matrix) >= _SHORTEST:
        matrix, time_axis = matrix[:, None], "rows"
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiu":
        raise InputError(
            f"'{variable}' in '{path}' must be a real matrix of channels and samples, "
            f"but is {matrix.dtype} of shape {matrix.shape}."
        )
    stated = variables.get(f"{''.join(variable.rpartition('.')[:2])}positions", np.empty(0))
    time_axis = time_axis or _find_time_axis(path, matrix, stated)
    stored, scale = matrix.T if time_axis == "rows" else matrix, full_scale(matrix)
    numbers = choice.channel_indices(path, len(stored))
    check_size(path, len(numbers) * stored.shape[1])
    samples = stored if choice.channels is None else stored[numbers]
    fitting = [points for points in (stated, stated.T) if points.shape == (len(stored), 3)]
    positions = fitting[0].real.astype(float)[numbers] if fitting else None
    spacing, step = _agreed_number(variables, {"spacing"}), even_step(numbers)
    if spacing and not step and positions is None:
        positions = np.outer(numbers, [spacing, 0, 0])
    return StoredArray(
        path,
        np.divide(np.asarray(samples), scale, dtype=float, order="C"),
        fs=_agreed_number(variables, _RATE_NAMES),
        spacing=spacing * step if spacing and step else None,
        positions=positions,
        variable=variable,
        time_axis=time_axis,
        full_scale=scale,
        chosen=numbers,
        file_channels=len(stored),
    )


def full_scale(matrix: np.ndarray) -> float:
    """Return the value that stands for full scale in this matrix.

    Signed integers of up to 32 bits count as in audio files, so that a WAV file and its samples in
    an NPY file agree.
    """
    is_pcm = matrix.dtype.kind == "i" and matrix.itemsize <= 4
    return 2.0 ** (8 * matrix.itemsize - 1) if is_pcm else 1.0


def _choose_variable(path: Path, variables: Mapping[str, np.ndarray], variable: str | None) -> str:
    """Return the name of the responses: `variable` if given, or else the only likely matrix."""
    matrices = {name: x.squeeze() for name, x in variables.items() if x.squeeze().ndim >= 2}
    if variable is not None and variable in variables:
        return variable
    cells = {name: x.shape for name, x in variables.items() if name.startswith(f"{variable}{{")}
    if variable and (not cells or cells.keys() & matrices):
        raise unknown("variable", variable, matrices)
    if variable:
        raise InputError(
            f"The cells of '{variable}' in '{path}' must be vectors of one length, but are "
            f"{abridged(list(dict.fromkeys(map(str, cells.values()))), 5)}."
        )
    signals = {
        name: x.shape
        for name, x in matrices.items()
        if max(x.shape) >= _SHORTEST and x.dtype.kind != "b"
    }
    likely = [name for name in signals if not _is_geometry(name, signals)] or list(matrices)
    # With no matrix, a long vector is one channel, such as a sweep.
    likely = likely or [name for name, x in variables.items() if x.size >= _SHORTEST]
    if len(likely) > 1:
        likely = [name for name in likely if name != "positions"]
    if len(likely) != 1:
        found = abridged([f"{name} {variables[name].shape}" for name in likely or variables], 20)
        advice = " Choose with --variable." if likely else ""
        raise InputError(
            f"'{path}' holds {len(likely) or 'no'} matrices, where one of channels and samples "
            f"is needed. Found: {found or 'nothing'}.{advice}"
        )
    return likely[0]


def _is_geometry(name: str, shapes: Mapping[str, tuple[int, ...]]) -> bool:
    """Tell whether the matrix `name` has three coordinates for each channel of one of `shapes`."""
    return any(sorted(shapes[name]) == [3, min(shape)] for shape in shapes.values())


def _find_time_axis(path: Path, matrix: np.ndarray, positions: np.ndarray) -> str:
    """Return the axis of time, "rows" or "columns", and refuse a matrix that leaves a doubt.

    The number of `positions` decides where it can. Otherwise time is the longer axis.
    """
    shape = matrix.shape
    if positions.shape[1:] == (3,) and shape.count(len(positions)) == 1:
        return "rows" if shape[1] == len(positions) else "columns"
    wide = matrix.T if shape[0] > shape[1] else matrix
    shorter, longer = wide.shape
    is_squarish = shorter == longer or (longer <= MOST_CHANNELS and longer < _CLEAR_RATIO * shorter)
    # A dense grid may have more points than samples. Its sound then decays along the shorter axis.
    if is_squarish or (shorter >= _SHORTEST and _peakedness(wide.T) > _PEAKIER * _peakedness(wide)):
        raise InputError(
            f"In '{path}', either axis of {shape} could be time. "
            "Say which with --time-axis rows (time × channel) or --time-axis columns."
        )
    return "rows" if shape[0] > shape[1] else "columns"


def _peakedness(matrix: np.ndarray) -> float:
    """Return the share of the energy that lies in the strongest tenth of the nonzero columns.

    For impulse responses it is near 1 if the columns are time, and near 0.1 if they are channels.
    """
    some_rows = np.nan_to_num(
        matrix[:: 1 + matrix.size // _PROBED_SAMPLES].astype(float), posinf=0, neginf=0
    )
    energy = np.sort(np.square(some_rows).sum(axis=0))
    energy = energy[energy > 0]
    return float(energy[len(energy) * 9 // 10 :].sum() / energy.sum()) if len(energy) else 0.0


def _agreed_number(variables: Mapping[str, np.ndarray], names: set[str]) -> float | None:
    """Return the one positive number that all variables with these `names` hold, or else None."""
    values = {
        float(value)
        for name, array in variables.items()
        if name.rpartition(".")[2].lower().replace("_", "") in names and array.size <= MOST_CHANNELS
        for value in array.real.flat
    }
    return values.pop() if len(values) == 1 and 0 < min(values) < np.inf else None


def write_matrix(
    path: Path,
    samples: np.ndarray,
    original: StoredArray,
    geometry: Mapping[str, float | np.ndarray],
) -> None:
    """Write (channel, time) `samples` with the original's variable name, axes and units.

    `geometry` holds `spacing` and `positions`, where they are known. An NPY file gets neither.
    """
    matrix = (samples.T if original.time_axis == "rows" else samples) * original.full_scale
    if path.suffix.lower() == ".npy":
        write_npy(path, matrix)
        return
    name = (original.variable or "").rpartition(".")[2]
    if not name.isidentifier() or name[0] == "_" or name in ("fs", "spacing", "positions"):
        name = "rirs"
    write_variables(path, {"fs": original.rate, **geometry, name: matrix})
