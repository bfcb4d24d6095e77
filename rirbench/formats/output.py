"""Writing an array in any of the formats, whole or not at all."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from . import audio, folders, matrices, meshrir
from .arrays import check_suffix, is_meshrir
from .atomic import replacing
from .loaded import Loaded
from .overwriting import array_files, protect_inputs


@dataclass(frozen=True)
class Output:
    """A path with no suffix is a folder: in MeshRIR's layout after one, or else of mono WAV files.

    It has a `spacing` (m) if it is an even line, and `positions` (channel, 3) in m if any were
    stated. `exact` holds the channels (channel, time) that must come out bit for bit.
    """

    path: Path
    original: Loaded
    channels: int
    spacing: float | None
    exact: np.ndarray
    positions: np.ndarray | None = None

    @property
    def suffix(self) -> str:
        return check_suffix(self.path) if self.path.suffix and not self.path.is_dir() else ""

    def check(self) -> None:
        """Refuse, before any long work, what could not be written."""
        protect_inputs([self.original.path], [self.path])
        folder = next(parent for parent in self.path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write into '{folder}'.")
        if self.suffix in audio.CONTAINERS or not (self.suffix or is_meshrir(self.original.path)):
            self._subtype()
        if not self.suffix and self.path.exists():
            if not self.path.is_dir():
                raise InputError(
                    f"'{self.path}' is a file, but a name with no suffix stands for a folder."
                )
            for stray in sorted({f.name for f in array_files(self.path)} - set(self._names())):
                raise InputError(
                    f"'{self.path}' holds {stray}, which would be taken for a channel."
                )

    def write(self, samples: np.ndarray) -> None:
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

            if self._keeps_sofa():
                sofa.rewrite_sofa(draft, samples, self.original)
            else:
                sofa.write_sofa(draft, samples, self._points(), self.original)
        else:
            geometry = {"spacing": self.spacing, "positions": self.positions}
            stated = {name: value for name, value in geometry.items() if value is not None}
            matrices.write_matrix(draft, samples, self.original, stated)

    def _write_folder(self, samples: np.ndarray) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # Within the folder, if there is one: it may be on another disk than its parent.
        beside = self.path if self.path.exists() else self.path.parent
        with tempfile.TemporaryDirectory(prefix=".", dir=beside) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            if is_meshrir(self.original.path):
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
        """(channel, 3). A line stays where the original has it, or else lies along x."""
        if self.positions is not None:
            return np.asarray(self.positions, float)
        assert self.spacing, "An output has a spacing or positions."
        own = self.original.positions
        if own is not None:
            length = np.linalg.norm(own[-1] - own[0])
            if np.isclose(length, self.spacing * (self.channels - 1), rtol=0.02):
                same = len(own) == self.channels
                return own if same else np.linspace(own[0], own[-1], self.channels)
        return np.outer(np.arange(self.channels) * self.spacing, [1, 0, 0])

    def _keeps_sofa(self) -> bool:
        """Whether the original is a SOFA file whose metadata fits the output's microphones."""
        original, own = self.original, self.original.positions
        if original.path.suffix.lower() != ".sofa" or self.channels != len(original.samples):
            return False
        return self.positions is None or (own is not None and np.allclose(self.positions, own))

    def _subtype(self) -> str:
        return audio.lossless_subtype(self.suffix, self.channels, self.original.rate, self.exact)

    def _names(self) -> list[str]:
        source = self.original.path
        if is_meshrir(source):
            return meshrir.file_names(self.channels)
        # Files may be named by their place, so new points get names of their own.
        measured = self.positions is None or len(self.exact) > 0
        if source.is_dir() and measured and self.channels == len(self.original.samples):
            return [f"{file.stem}.wav" for file in folders.channel_files(source)]
        width = len(str(self.channels))
        return [f"mic{number:0{width}d}.wav" for number in range(1, self.channels + 1)]
