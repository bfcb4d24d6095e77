"""Finding the responses, their rate and their geometry among a file's variables."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..errors import InputError, abridged, unknown
from .loaded import MOST_CHANNELS, Loaded, check_size
from .variables import read_variables, write_npy, write_variables

_RATE_NAMES = {"fs", "sr", "rate", "samplerate", "samplingrate", "samplingfrequency", "fsample"}
_SHORTEST = 32
"""A matrix with no axis this long is no rival to one that has."""


def read_matrix(path: Path, variable: str | None, time_axis: str | None) -> Loaded:
    variables = read_variables(path)
    variable = _choose(path, variables, variable)
    matrix = variables[variable].squeeze()
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiu":
        raise InputError(
            f"'{variable}' in '{path}' must be a real matrix of channels and samples, "
            f"but is {matrix.dtype} of shape {matrix.shape}."
        )
    positions = variables.get(f"{''.join(variable.rpartition('.')[:2])}positions", np.empty(0))
    time_axis = time_axis or _find_time_axis(path, matrix.shape, positions)
    scale = full_scale(matrix)
    samples = np.divide(matrix.T if time_axis == "rows" else matrix, scale, dtype=float, order="C")
    check_size(path, samples.size, len(samples))
    fitting = [points for points in (positions, positions.T) if points.shape == (len(samples), 3)]
    return Loaded(
        path,
        samples,
        fs=_agreed(variables, _RATE_NAMES),
        spacing=_agreed(variables, {"spacing"}),
        positions=fitting[0].real.astype(float) if fitting else None,
        variable=variable,
        time_axis=time_axis,
        full_scale=scale,
    )


def full_scale(matrix: np.ndarray) -> float:
    """Integers count as in audio files, so that a WAV file and its samples in an NPY agree."""
    is_pcm = matrix.dtype.kind == "i" and matrix.itemsize <= 4
    return 2.0 ** (8 * matrix.itemsize - 1) if is_pcm else 1.0


def _choose(path: Path, variables: Mapping[str, np.ndarray], variable: str | None) -> str:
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
    """Whether it has three coordinates for each channel of another matrix."""
    return any(sorted(shapes[name]) == [3, min(shape)] for shape in shapes.values())


def _find_time_axis(path: Path, shape: tuple[int, ...], positions: np.ndarray) -> str:
    if positions.shape[1:] == (3,) and shape.count(len(positions)) == 1:
        return "rows" if shape[1] == len(positions) else "columns"
    if max(shape) <= MOST_CHANNELS and max(shape) < 8 * min(shape):
        raise InputError(
            f"In '{path}', either axis of {shape} could be time. "
            "Say which with --time-axis rows (time × channel) or --time-axis columns."
        )
    return "rows" if shape[0] > shape[1] else "columns"


def _agreed(variables: Mapping[str, np.ndarray], names: set[str]) -> float | None:
    """The one positive number that the variables with any of these names hold, if they agree."""
    values = {
        float(value)
        for name, array in variables.items()
        if name.rpartition(".")[2].lower().replace("_", "") in names and array.size <= MOST_CHANNELS
        for value in array.real.flat
    }
    return values.pop() if len(values) == 1 and 0 < min(values) < np.inf else None


def write_matrix(
    path: Path, samples: np.ndarray, original: Loaded, geometry: Mapping[str, float | np.ndarray]
) -> None:
    """With the original's variable name, axes and units. `geometry` has what is known of it."""
    matrix = (samples.T if original.time_axis == "rows" else samples) * original.full_scale
    if path.suffix.lower() == ".npy":
        write_npy(path, matrix)
        return
    name = (original.variable or "").rpartition(".")[2]
    if not name.isidentifier() or name[0] == "_" or name in ("fs", "spacing", "positions"):
        name = "rirs"
    write_variables(path, {"fs": original.rate, **geometry, name: matrix})
