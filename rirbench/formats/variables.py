"""Reading and writing named arrays in MAT (v5 and v7.3), NPZ and NPY files, without pickle."""

import io
import math
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from ..errors import InputError
from .stored_array import MOST_VALUES, check_size

SUFFIXES = (".mat", ".npz", ".npy")

_NUMERIC_CLASSES = ("double", "single", "int", "uint", "logical")
"""The prefixes of the names of MATLAB's classes that hold numbers."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the many ways in which a library fails on a wrong file into one message."""
    try:
        yield
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        EOFError,
        LookupError,
        TypeError,
        RuntimeError,
        SyntaxError,
        tokenize.TokenError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        kind = path.suffix[1:].upper()
        cause = str(error)
        if "pickle" in cause.lower() or "Python objects" in cause:
            cause = "it holds no plain array, and rirbench never unpickles"
        raise InputError(f"'{path}' is truncated, or is not a {kind} file: {cause}") from error


def read_variables(path: Path) -> dict[str, np.ndarray]:
    """Return every numeric variable, named as in MATLAB: `h`, `out.image` or `takes{2}`.

    The one array of an NPY file is named "rirs".
    """
    reader = {".mat": _read_mat, ".npz": _read_npz, ".npy": _read_npy}[path.suffix.lower()]
    with reading(path):
        return {name: value for name, value in reader(path).items() if value.dtype.kind in "fiucb"}


def map_npy(path: Path) -> dict[str, np.ndarray]:
    """Map an NPY file of any size as the variable "rirs". It stays on the disk until it is used."""
    with reading(path):
        return {"rirs": npy.open_memmap(path, "r")}


def _read_npy(path: Path) -> dict[str, np.ndarray]:
    mapped = map_npy(path)["rirs"]
    check_size(path, mapped.size)
    return {"rirs": np.array(mapped)}


def _read_npz(path: Path) -> dict[str, np.ndarray]:
    """Return the plain arrays, and skip a dict or any other object that was saved beside them."""
    sizes = {}
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                is_version_1 = npy.read_magic(member) <= (1, 0)
                header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
                shape, _, dtype = header(member)
            if not dtype.hasobject:
                sizes[name.removesuffix(".npy")] = math.prod(shape)
        if archive.namelist() and not sizes:
            raise ValueError("Python objects")
    check_size(path, sum(sizes.values()))
    with np.load(path) as stored:
        return {name: stored[name] for name in sizes}


def _read_mat(path: Path) -> dict[str, np.ndarray]:
    """Return each array with the type that it has in MATLAB, and without its axes of length 1."""
    from scipy.io import matlab

    try:
        if matlab.matfile_version(path, appendmat=False)[0] == 2:
            return _read_hdf5_mat(path)
        # A struct's header does not give the size of its fields, but the file's size bounds it.
        # A value takes 8 bytes, and the ninth allows for the headers.
        sizes = [math.prod(shape) for _, shape, _ in matlab.whosmat(path, appendmat=False)]
        if path.stat().st_size > 9 * MOST_VALUES:
            sizes.append(path.stat().st_size // 8)
        check_size(path, sum(sizes))
        return _read_classic_mat(path)
    except matlab.MatReadError as error:
        raise ValueError(error) from error


def _read_classic_mat(path: Path) -> dict[str, np.ndarray]:
    """Read a MAT file of a version before 7.3."""
    from scipy.io import loadmat

    def load(*, as_in_matlab: bool) -> dict[str, np.ndarray]:
        with path.open("rb") as file:
            content = loadmat(file, mat_dtype=as_in_matlab)
        return _flattened({name: value for name, value in content.items() if name[:2] != "__"})

    # MATLAB stores whole doubles as small integers. `mat_dtype` restores them, so that they are
    # not taken for audio samples, but it drops imaginary parts, which a second pass brings back.
    with warnings.catch_warnings(record=True, action="always") as caught:
        arrays = load(as_in_matlab=True)
        if any(warning.category is np.exceptions.ComplexWarning for warning in caught or []):
            stored = load(as_in_matlab=False)
            arrays |= {name: value for name, value in stored.items() if value.dtype.kind == "c"}
    return arrays


def _read_hdf5_mat(path: Path) -> dict[str, np.ndarray]:
    """Read a MAT file of version 7.3, which is HDF5 with the axes reversed."""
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
        if not kind.startswith(_NUMERIC_CLASSES):
            return None
        values = np.asarray(item[()]).T
        if values.dtype.names:
            return values["real"] + 1j * values["imag"]
        return values.astype(bool) if kind == "logical" else values

    with h5py.File(path) as file:
        sizes: list[int] = []
        file.visititems(lambda _, item: sizes.append(getattr(item, "size", 0) or 0))
        check_size(path, sum(sizes))
        return _flattened(content(file))


def _flattened(variables: dict[str, Any]) -> dict[str, np.ndarray]:
    return dict(pair for name, value in variables.items() for pair in _named_arrays(name, value))


def _named_arrays(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each array within a variable, with the name that reaches it in MATLAB.

    Vectors of one length, in a cell or in one field of a struct array, become a matrix's rows.
    """
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _named_arrays(f"{name}.{field}", inner)
    elif type(value) is not np.ndarray:  # Sparse matrices, functions and objects are skipped.
        return
    elif value.dtype.names:
        yield from _named_arrays(name, {field: value[field] for field in value.dtype.names})
    elif value.dtype != object:
        yield name, value.squeeze()
    elif value.size == 1:
        yield from _named_arrays(name, value.item())
    else:
        cells = list(value.ravel("F"))
        if all(map(_is_vector, cells)) and len({cell.size for cell in cells}) == 1:
            rows = np.array([cell.ravel() for cell in value.flat])
            yield name, rows.reshape(*value.shape, cells[0].size).squeeze()
        else:
            for number, cell in enumerate(cells, start=1):
                yield from _named_arrays(f"{name}{{{number}}}", cell)


def _is_vector(cell: Any) -> bool:
    return type(cell) is np.ndarray and cell.dtype.kind in "fiucb" and cell.squeeze().ndim <= 1


def write_variables(path: Path, variables: Mapping[str, Any]) -> None:
    """Write a MAT v5 or an NPZ file, according to the suffix."""
    if path.suffix.lower() == ".mat":
        from scipy.io import savemat

        with path.open("wb") as file:
            savemat(file, variables, oned_as="column")
    else:
        write_npz(path, variables)


def write_npz(path: Path, variables: Mapping[str, Any]) -> None:
    """Write an NPZ file. Unlike `np.savez`, this never pickles, and takes any name, even `file`."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in variables.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(value), allow_pickle=False)


def write_npy(path: Path, array: np.ndarray) -> None:
    # The file is built in memory, because NumPy misses a full disk that only the last block meets.
    content = io.BytesIO()
    np.save(content, array)
    path.write_bytes(content.getbuffer())
