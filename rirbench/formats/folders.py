"""Folders of audio: a mono file for each microphone, or a multichannel file for each source.

The names of mono files give the order of the microphones. A missing, stray or misplaced file would
move other microphones, and the result would still look fine. So the names must count evenly, and no
other number in them may contradict that order.
"""

import itertools
import logging
import re
import string
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np

from ..errors import InputError, abridged
from .audio import CONTAINERS, open_audio, read_audio, read_frames
from .choice import Choice
from .stored_array import StoredArray, check_size

_DECIMALS = re.compile(r"([-−]?)(\d+(?:[.,p]\d+)?)")
"""The sign and the digits of a number in a name. The decimal mark may be "p", as in 0p85."""
_INTEGERS = re.compile(r"([-−]?)(\d+)")
_RENAME = "Number the files 1, 2, 3 and so on, in the order of the microphones."

Numbers = tuple[Decimal, ...]

log = logging.getLogger(__name__)


def audio_files(folder: Path) -> list[Path]:
    """Return the folder's audio files, except hidden ones, in no particular order."""
    return [f for f in folder.iterdir() if f.suffix.lower() in CONTAINERS and f.name[0] != "."]


def read_folder(folder: Path, choice: Choice) -> StoredArray:
    """Read a folder as one array if its files are mono, and otherwise read the chosen source."""
    widths = {}
    for path in sorted(audio_files(folder), key=_natural_key):
        with open_audio(path) as file:
            widths[path] = file.channels
    if not widths:
        raise InputError(
            f"The folder '{folder}' holds no audio files, and no files ir_<n>.npy or ir_<n>.mat."
        )
    narrowest, widest = min(widths, key=widths.__getitem__), max(widths, key=widths.__getitem__)
    if widths[widest] == 1:
        return _read_microphones(folder, _microphone_order(list(widths)), choice)
    if widths[narrowest] < widths[widest]:
        raise InputError(
            f"'{widest}' has {widths[widest]} channels, and {narrowest.name} has "
            f"{widths[narrowest]}. A folder's files must be mono, one for each microphone, or all "
            "have the same channels, one file for each source."
        )
    return _read_source(folder, list(widths), choice)


def _natural_key(path: Path) -> list[str | int]:
    """Return a key that sorts names as a file manager does, with take2 before take10."""
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if part.isdecimal() else part for part in parts]


def _read_source(folder: Path, files: list[Path], choice: Choice) -> StoredArray:
    """Read the chosen one of the `files`, each of which holds one source."""
    names = abridged([file.name for file in files], 3)
    index = choice.source_index(folder, len(files), f"sources, one in each file ({names})")
    log.info(f"Source {index + choice.first} of '{folder}' is {files[index].name}.")
    loaded = read_audio(files[index], replace(choice, source=None))
    return replace(loaded, path=folder, source=index, file_sources=len(files))


def _read_microphones(folder: Path, files: list[Path], choice: Choice) -> StoredArray:
    """Read the chosen ones of the `files`, each of which holds one channel."""
    choice.source_index(folder, 1)
    numbers = choice.channel_indices(folder, len(files))
    chosen = [files[number] for number in numbers]
    with open_audio(chosen[0]) as file:
        fs, frames = file.samplerate, file.frames
    check_size(folder, frames * len(chosen))
    samples = np.empty((len(chosen), frames))
    for channel, path in zip(samples, chosen, strict=True):
        with open_audio(path) as file:
            if (file.samplerate, file.frames) != (fs, frames):
                raise InputError(
                    f"'{path.name}' has {file.samplerate} Hz and {file.frames} samples, but "
                    f"'{chosen[0].name}' has {fs} Hz and {frames}. They must match."
                )
            channel[:] = read_frames(file, frames)[0]
    names = [path.stem for path in chosen]
    return StoredArray(
        folder, samples, float(fs), chosen=numbers, file_channels=len(files), names=names
    )


def _microphone_order(files: list[Path]) -> list[Path]:
    """Sort the files by the numbers or letters in their names, and refuse a doubtful order."""
    files = sorted(files, key=lambda file: file.name.casefold())
    if not any(_INTEGERS.search(file.stem) for file in files):
        return _by_letter(files)
    try:
        return _by_number(files, _DECIMALS)
    except InputError as as_decimals:
        try:  # The point in 1.9, 1.10 and 2.1 separates two counters.
            return _by_number(files, _INTEGERS)
        except InputError:
            raise as_decimals from None


def _by_letter(files: list[Path]) -> list[Path]:
    """Accept sorted names with no numbers if they are a pair, or differ in one running letter."""
    stems = [file.stem.casefold() for file in files]
    varying = ["".join(place) for place in itertools.zip_longest(*stems, fillvalue=" ")]
    varying = [letters for letters in varying if len(set(letters)) > 1]
    runs = len(varying) == 1 and varying[0] in string.ascii_lowercase
    if not runs and (len(stems) > 2 or len(set(stems)) < len(stems)):
        raise InputError(f"The names in '{files[0].parent}' do not give an order. {_RENAME}")
    return files


def _by_number(files: list[Path], pattern: re.Pattern[str]) -> list[Path]:
    """Sort the files by the numbers that `pattern` finds in their names, and check that order."""
    found = {file: pattern.findall(file.stem) for file in files}
    _check_alike({file: len(numbers) for file, numbers in found.items()})
    # A dash that every name has in one place is a hyphen. Otherwise it is a minus.
    hyphens = [all(sign for sign, _ in column) for column in zip(*found.values(), strict=True)]
    numbers = {
        file: tuple(
            Decimal(re.sub("[,p]", ".", digits)) * (-1 if sign and not hyphen else 1)
            for (sign, digits), hyphen in zip(parts, hyphens, strict=True)
        )
        for file, parts in found.items()
    }
    files = sorted(files, key=numbers.__getitem__)
    prefixes = {file: re.split(r"[\W_]*\d", file.stem.casefold())[0] for file in files}
    words = list(prefixes.values())
    if words != sorted(words) or (len(files) > 3 and words.count(words[1]) == len(files) - 1):
        _check_alike(prefixes)
    _check_counting(files, [numbers[file] for file in files])
    return files


def _check_alike(traits: dict[Path, int] | dict[Path, str]) -> None:
    """Refuse the file with the rarest trait, unless all files have the same one."""
    counts = Counter(traits.values())
    if len(counts) > 1:
        odd = min(traits, key=lambda file: counts[traits[file]])
        raise InputError(f"'{odd}' is not named like the other files. Move it out, or rename it.")


def _check_counting(files: list[Path], rows: list[Numbers]) -> None:
    """Refuse sorted files whose numbers repeat, jump, or give two orders.

    `rows` has the numbers in the name of each file.
    """
    folder = files[0].parent
    for index in range(1, len(rows)):
        if rows[index] == rows[index - 1]:
            raise InputError(
                f"{files[index - 1].name} and {files[index].name} in '{folder}' have one number. "
                f"Move one out, or rename them. {_RENAME}"
            )
    columns = [column for column in zip(*rows, strict=True) if len(set(column)) > 1]
    counted = not columns
    # Numbers that step at random, such as times of day, count nothing, and so are passed over.
    for column in columns:
        steps = _steps(sorted(column))
        step = min(steps)
        if not step or 2 * steps.count(step) < len(steps) or any(each % step for each in steps):
            continue
        if list(column) not in (sorted(column), sorted(column, reverse=True)):
            raise InputError(f"The numbers in the names in '{folder}' give two orders. {_RENAME}")
        _check_no_jump(files, [abs(each) == step for each in _steps(list(column))])
        counted |= column[0] < column[-1]
    if not counted:
        # The files must form groups of one size, as card1-ch1 to card4-ch8 do. The last group may
        # be short.
        grid = itertools.product(*map(_counter_values, columns))
        places = zip(zip(*columns, strict=True), grid, strict=False)
        fits = [row == place for row, place in places]
        _check_no_jump(files, [*(fits[1:] if fits[0] else []), False][: len(files) - 1])


def _steps(values: list[Decimal]) -> list[Decimal]:
    return [after - before for before, after in itertools.pairwise(values)]


def _counter_values(column: Numbers) -> list[Decimal]:
    """Return the values that this counter would take with no gap, at most one for each file."""
    values = sorted(set(column))
    step = min(_steps(values))
    counted = (values[0] + index * step for index in range(len(column)))
    return [value for value in counted if value <= values[-1]]


def _check_no_jump(files: list[Path], follows: list[bool]) -> None:
    """Refuse the first gap. `follows` says whether each later file follows the one before it."""
    if not all(follows):
        before, after = files[follows.index(False) :][:2]
        raise InputError(
            f"The numbering in '{before.parent}' jumps from {before.name} to {after.name}. "
            "Add a silent file for each microphone that has none, or number the files 1, 2, 3 "
            "and so on."
        )
