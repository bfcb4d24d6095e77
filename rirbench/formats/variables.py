"""Files of named arrays: MAT (v5 and v7.3), NPZ and NPY. Nothing is unpickled."""

import io
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .stored_array import check_size

SUFFIXES = (".mat", ".npz", ".npy")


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
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        kind = path.suffix[1:].upper()
        cause = str(error)
        if "pickle" in cause.lower() or "Python objects" in cause:
            cause = "it holds no plain array, and rirbench never unpickles"
        raise InputError(f"'{path}' is truncated, or is not a {kind} file: {cause}") from error


def read_variables(path: Path) -> dict[str, np.ndarray]:
    """Every numeric variable, named as MATLAB would reach it: `h`, `out.image` or `takes{2}`."""
    from .matlab import read_mat

    reader = {".mat": read_mat, ".npz": _read_npz, ".npy": _read_npy}[path.suffix.lower()]
    with reading(path):
        return {name: value for name, value in reader(path).items() if value.dtype.kind in "fiucb"}


def map_npy(path: Path) -> dict[str, np.ndarray]:
    """As `read_variables`, but of any size: the samples stay on the disk until they are used."""
    with reading(path):
        return {"rirs": np.lib.format.open_memmap(path, "r")}


def _read_npy(path: Path) -> dict[str, np.ndarray]:
    mapped = map_npy(path)["rirs"]
    check_size(path, mapped.size)
    return {"rirs": np.array(mapped)}


def _read_npz(path: Path) -> dict[str, np.ndarray]:
    """The plain arrays. A dict or other object that was saved beside them is passed over."""
    sizes = {}
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                wide = np.lib.format.read_magic(member) > (1, 0)
                header = (
                    np.lib.format.read_array_header_2_0
                    if wide
                    else np.lib.format.read_array_header_1_0
                )
                shape, _, dtype = header(member)
            if not dtype.hasobject:
                sizes[name.removesuffix(".npy")] = math.prod(shape)
        if archive.namelist() and not sizes:
            raise ValueError("Python objects")
    check_size(path, sum(sizes.values()))
    with np.load(path) as stored:
        return {name: stored[name] for name in sizes}


def write_variables(path: Path, variables: Mapping[str, Any]) -> None:
    """MAT v5 or NPZ, by the suffix."""
    if path.suffix.lower() == ".mat":
        from scipy.io import savemat

        with path.open("wb") as file:
            savemat(file, variables, oned_as="column")
    else:
        write_npz(path, variables)


def write_npz(path: Path, variables: Mapping[str, Any]) -> None:
    """As `np.savez`, but it never pickles, and takes any name, such as `file`."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in variables.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(value), allow_pickle=False)


def write_npy(path: Path, array: np.ndarray) -> None:
    # Straight into a file, NumPy does not report a full disk that only the last block meets.
    content = io.BytesIO()
    np.save(content, array)
    path.write_bytes(content.getbuffer())
