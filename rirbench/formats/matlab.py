"""MAT files of any version, as flat dictionaries of arrays."""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .stored_array import MOST_VALUES, check_size

_NUMERIC = ("double", "single", "int", "uint", "logical")


def read_mat(path: Path) -> dict[str, np.ndarray]:
    """Each array without its axes of length 1, and with the type that it has in MATLAB."""
    from scipy.io import matlab

    try:
        if matlab.matfile_version(path, appendmat=False)[0] == 2:
            return _read_hdf5(path)
        # A struct's header does not give the size of its fields, but the file's size bounds it.
        sizes = [math.prod(shape) for _, shape, _ in matlab.whosmat(path, appendmat=False)]
        if path.stat().st_size > 9 * MOST_VALUES:
            sizes.append(path.stat().st_size // 8)
        check_size(path, sum(sizes))
        return _read_classic(path)
    except matlab.MatReadError as error:
        raise ValueError(error) from error


def _read_classic(path: Path) -> dict[str, np.ndarray]:
    from scipy.io import loadmat

    def load(*, as_in_matlab: bool) -> dict[str, np.ndarray]:
        with path.open("rb") as file:
            content = loadmat(file, mat_dtype=as_in_matlab)
        return _flat({name: value for name, value in content.items() if name[:2] != "__"})

    # MATLAB stores whole doubles as small integers. `mat_dtype` restores them, so that they are
    # not taken for audio samples, but it drops imaginary parts, which a second pass brings back.
    with warnings.catch_warnings(record=True, action="always") as caught:
        arrays = load(as_in_matlab=True)
        if any(warning.category is np.exceptions.ComplexWarning for warning in caught or []):
            stored = load(as_in_matlab=False)
            arrays |= {name: value for name, value in stored.items() if value.dtype.kind == "c"}
    return arrays


def _read_hdf5(path: Path) -> dict[str, np.ndarray]:
    import h5py

    def content(item: Any) -> Any:
        if isinstance(item, h5py.Group):
            if "MATLAB_sparse" in item.attrs:
                return None
            return {name: content(item[name]) for name in item if name[0] != "#"}
        if "MATLAB_empty" in item.attrs:
            return np.empty(0)
        if h5py.check_ref_dtype(item.dtype):
            return np.frompyfunc(lambda cell: content(item.file[cell]), 1, 1)(item[()].T)
        kind = np.bytes_(item.attrs.get("MATLAB_class", "double")).decode()
        if not kind.startswith(_NUMERIC):
            return None
        values = np.asarray(item[()]).T
        if values.dtype.names:
            return values["real"] + 1j * values["imag"]
        return values.astype(bool) if kind == "logical" else values

    with h5py.File(path) as file:
        sizes: list[int] = []
        file.visititems(lambda _, item: sizes.append(getattr(item, "size", 0) or 0))
        check_size(path, sum(sizes))
        return _flat(content(file))


def _flat(variables: dict[str, Any]) -> dict[str, np.ndarray]:
    return dict(pair for name, value in variables.items() for pair in _arrays(name, value))


def _arrays(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Vectors of one length, in a cell or in one field of a struct array, are a matrix's rows."""
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _arrays(f"{name}.{field}", inner)
    elif type(value) is not np.ndarray:  # Sparse matrices, functions and objects.
        return
    elif value.dtype.names:
        yield from _arrays(name, {field: value[field] for field in value.dtype.names})
    elif value.dtype != object:
        yield name, value.squeeze()
    elif value.size == 1:
        yield from _arrays(name, value.item())
    else:
        cells = list(value.ravel("F"))
        if all(map(_is_vector, cells)) and len({cell.size for cell in cells}) == 1:
            rows = np.array([cell.ravel() for cell in value.flat])
            yield name, rows.reshape(*value.shape, cells[0].size).squeeze()
        else:
            for number, cell in enumerate(cells, start=1):
                yield from _arrays(f"{name}{{{number}}}", cell)


def _is_vector(cell: Any) -> bool:
    return type(cell) is np.ndarray and cell.dtype.kind in "fiucb" and cell.squeeze().ndim <= 1
