"""Writing a repaired array in any of the formats, whole or not at all."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from . import audio, variables
from .arrays import check_suffix
from .atomic import replacing
from .loaded import Loaded


@dataclass(frozen=True)
class Output:
    """A path with no suffix is a folder of mono WAV files.

    `exact` holds the channels (channel, time) that must come out bit for bit.
    """

    path: Path
    original: Loaded
    channels: int
    spacing: float
    exact: np.ndarray

    @property
    def suffix(self) -> str:
        return check_suffix(self.path) if self.path.suffix and not self.path.is_dir() else ""

    @property
    def keeps_sofa(self) -> bool:
        return self.suffix == self.original.path.suffix.lower() == ".sofa"

    def check(self) -> None:
        """Refuse, before any long work, what could not be written."""
        if self.path.exists() and self.path.samefile(self.original.path):
            raise InputError(
                "The output would replace the measurement itself. Give it another name."
            )
        folder = next(parent for parent in self.path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write into '{folder}'.")
        if self.suffix in ("", *audio.CONTAINERS):
            self._subtype()
        if self.keeps_sofa and self.channels != len(self.original.samples):
            raise InputError(
                "A SOFA file's metadata does not fit more microphones. "
                "Write WAV, MAT or NPZ instead."
            )
        if not self.suffix and self.path.exists():
            if not self.path.is_dir():
                raise InputError(
                    f"'{self.path}' is a file, but a name with no suffix stands for a folder."
                )
            for stray in {
                f.name for f in self.path.iterdir() if f.suffix.lower() in audio.CONTAINERS
            } - set(self._names()):
                raise InputError(
                    f"'{self.path}' holds {stray}, which would be taken for a channel."
                )

    def write(self, samples: np.ndarray) -> None:
        original, suffix = self.original, self.suffix
        if not suffix:
            self._write_folder(samples)
            return
        with replacing(self.path) as draft:
            if suffix in audio.CONTAINERS:
                audio.write_audio(draft, samples, original.rate, self._subtype())
            elif suffix == ".sofa":
                from . import sofa

                if self.keeps_sofa:
                    sofa.rewrite_sofa(draft, samples, original)
                else:
                    sofa.write_sofa(draft, samples, original.rate, self.spacing)
            else:
                variables.write_matrix(draft, samples, original, self.spacing)

    def _subtype(self) -> str:
        return audio.lossless_subtype(self.suffix, self.channels, self.original.rate, self.exact)

    def _names(self) -> list[str]:
        if self.original.path.is_dir() and self.channels == len(self.original.samples):
            return [f"{file.stem}.wav" for file in audio.channel_files(self.original.path)]
        return [
            f"mic{number:0{len(str(self.channels))}d}.wav" for number in range(1, self.channels + 1)
        ]

    def _write_folder(self, samples: np.ndarray) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=self.path.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            subtype = self._subtype()
            for name, channel in zip(self._names(), samples, strict=True):
                audio.write_audio(draft / name, channel[None], self.original.rate, subtype)
            if self.path.exists():
                for file in draft.iterdir():
                    file.replace(self.path / file.name)
            else:
                draft.rename(self.path)
