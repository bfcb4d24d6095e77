"""Writing a command's output array in any format, whole or not at all, and never over an input."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..errors import InputError
from . import audio, folders, matrices, meshrir
from .arrays import check_suffix, is_meshrir
from .atomic import replacing
from .stored_array import StoredArray

_SAME_LENGTH_SHARE = 0.02
"""A line whose length is within this share of the original's is taken for the same line."""


@dataclass(frozen=True)
class Output:
    """An array that is to be written. Call `check` before the work, and `write` after it.

    With neither `spacing` nor `positions` it has no geometry, and cannot be SOFA.

    Attributes:
        path: The file to write. A path with no suffix is a folder, in MeshRIR's layout if the
            original has that and the output has a geometry, and otherwise of mono WAV files.
        original: The input, which gives the sampling rate, and a matrix's name, axes and units.
        channels: The number of channels to write.
        spacing: The distance between neighbours in m, if the microphones are an even line.
        exact: The samples that must be written bit for bit, as (channel, time).
        positions: The microphones' positions as (channel, 3) in m, if any were stated.
    """

    path: Path
    original: StoredArray
    channels: int
    spacing: float | None = None
    exact: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    positions: np.ndarray | None = None

    @property
    def suffix(self) -> str:
        """The suffix in lower case, or "" for a folder."""
        return check_suffix(self.path) if self.path.suffix and not self.path.is_dir() else ""

    @property
    def _has_geometry(self) -> bool:
        return self.spacing is not None or self.positions is not None

    @property
    def _is_meshrir(self) -> bool:
        return not self.suffix and self._has_geometry and is_meshrir(self.original.path)

    def check(self) -> None:
        """Refuse an output that could not be written, before any long work is done."""
        protect_inputs([self.original.path], [self.path])
        folder = next(parent for parent in self.path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write into '{folder}'.")
        if self.suffix == ".sofa" and not self._has_geometry:
            raise InputError(
                f"A SOFA file needs the microphones' positions, and '{self.path}' would have none. "
                "Write WAV, NPZ or MAT instead."
            )
        if self.suffix in audio.CONTAINERS or not (self.suffix or self._is_meshrir):
            self._subtype()
        if not self.suffix and self.path.exists():
            if not self.path.is_dir():
                raise InputError(
                    f"'{self.path}' is a file, but a name with no suffix stands for a folder."
                )
            if strays := {file.name for file in _array_files(self.path)} - set(self._names()):
                raise InputError(
                    f"'{self.path}' holds {min(strays)}, which would be taken for a channel."
                )

    def write(self, samples: np.ndarray) -> None:
        """Write (channel, time) `samples`."""
        try:
            if self.suffix:
                with replacing(self.path) as draft:
                    self._write_file(draft, samples)
            else:
                self._write_folder(samples)
        except OSError as error:
            cause = error.strerror or error
            raise InputError(f"Could not write '{self.path}': {cause}.") from error

    def _write_file(self, draft: Path, samples: np.ndarray) -> None:
        if self.suffix in audio.CONTAINERS:
            audio.write_audio(draft, samples, self.original.rate, self._subtype())
        elif self.suffix == ".sofa":
            from . import sofa

            if self._keeps_sofa(samples):
                sofa.rewrite_sofa(draft, samples, self.original)
            else:
                sofa.write_sofa(draft, samples, self._points(), self.original)
        else:
            geometry = {"spacing": self.spacing, "positions": self.positions}
            stated = {name: value for name, value in geometry.items() if value is not None}
            matrices.write_matrix(draft, samples, self.original, stated)

    def _write_folder(self, samples: np.ndarray) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # The draft goes inside an existing folder, which may be on another disk than its parent.
        beside = self.path if self.path.exists() else self.path.parent
        with tempfile.TemporaryDirectory(prefix=".", dir=beside) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            if self._is_meshrir:
                meshrir.write_meshrir(draft, samples, self._points(), self.original)
            else:
                subtype = self._subtype()
                for name, channel in zip(self._names(), samples, strict=True):
                    audio.write_audio(draft / name, channel[None], self.original.rate, subtype)
            if self.path.exists():
                for file in draft.iterdir():
                    file.replace(self.path / file.name)
            else:
                draft.rename(self.path)

    def _points(self) -> np.ndarray:
        """Return the microphones' positions as (channel, 3) in m.

        A line with no stated positions stays where the original has it, or else lies along x.
        """
        if self.positions is not None:
            return np.asarray(self.positions, float)
        assert self.spacing, "Only an output that has a geometry needs its points."
        own = self.original.positions
        if own is not None:
            length = np.linalg.norm(own[-1] - own[0])
            if np.isclose(length, self.spacing * (self.channels - 1), rtol=_SAME_LENGTH_SHARE):
                same = len(own) == self.channels
                return own if same else np.linspace(own[0], own[-1], self.channels)
        return np.outer(np.arange(self.channels) * self.spacing, [1, 0, 0])

    def _keeps_sofa(self, samples: np.ndarray) -> bool:
        """Tell whether the original is a whole SOFA file whose metadata still fits the output."""
        original, own = self.original, self.original.positions
        is_sofa = original.path.suffix.lower() == ".sofa" and original.is_whole
        if not is_sofa or samples.shape != original.samples.shape:
            return False
        return self.positions is None or (own is not None and np.allclose(self.positions, own))

    def _subtype(self) -> str:
        in_each_file = self.channels if self.suffix else 1
        return audio.lossless_subtype(self.suffix, in_each_file, self.original.rate, self.exact)

    def _names(self) -> list[str]:
        """Return the names of the files of an output folder."""
        if self._is_meshrir:
            return meshrir.file_names(self.channels)
        # The original's files may be named after their places, so new points get new names. So do
        # chosen channels, whose old names could have gaps, or give another order.
        names = self.original.names if self.original.is_whole else None
        is_measured = len(self.exact) > 0 or (self.spacing is not None and self.positions is None)
        if names and is_measured and self.channels == len(names):
            return [f"{name}.wav" for name in names]
        stem, width = "mic" if self._has_geometry else "channel", len(str(self.channels))
        return [f"{stem}{number:0{width}d}.wav" for number in range(1, self.channels + 1)]


def protect_inputs(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    """Refuse an output that is an input under any name, or a file of an input's folder."""
    read = {_identity(file): path for path in inputs if path for file in _existing(path)}
    for output in filter(None, outputs):
        for file in _existing(output):
            if (source := read.get(_identity(file))) is not None:
                part = f"{file.name}, a part of " if source.is_dir() and file.is_file() else ""
                raise InputError(
                    f"The output '{output}' would replace {part}the input '{source}'. "
                    "Give it another name."
                )


def _array_files(folder: Path) -> list[Path]:
    """Return the files that hold a folder's array. Pictures and notes are not among them."""
    return [*folders.audio_files(folder), *meshrir.array_files(folder)]


def _existing(path: Path) -> list[Path]:
    """Return `path` if it exists, and for a folder also the files that hold its array."""
    paths = [path, *_array_files(path)] if path.is_dir() else [path]
    return list(filter(Path.exists, paths))


def _identity(path: Path) -> tuple[int, int]:
    """Return a key that is the same for every name of one file, such as a link or another case."""
    status = path.stat()
    return status.st_dev, status.st_ino
