"""The order of a folder's microphones, from the names of their files.

A missing, stray or misplaced file would move other microphones, and the result would look fine.
So the names must count evenly, and whatever else they number must not contradict that.
"""

import itertools
import re
import string
from collections import Counter
from decimal import Decimal
from pathlib import Path

from ..errors import InputError

_DECIMALS = re.compile(r"([-−]?)(\d+(?:[.,p]\d+)?)")
_INTEGERS = re.compile(r"([-−]?)(\d+)")
_RENAME = "Number the files 1, 2, 3 and so on, in the order of the microphones."

Numbers = tuple[Decimal, ...]


def in_order(files: list[Path]) -> list[Path]:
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
    """A pair, such as left and right, or names that differ in one running letter."""
    stems = [file.stem.casefold() for file in files]
    varying = ["".join(place) for place in itertools.zip_longest(*stems, fillvalue=" ")]
    varying = [letters for letters in varying if len(set(letters)) > 1]
    runs = len(varying) == 1 and varying[0] in string.ascii_lowercase
    if not runs and (len(stems) > 2 or len(set(stems)) < len(stems)):
        raise InputError(f"The names in '{files[0].parent}' do not give an order. {_RENAME}")
    return files


def _by_number(files: list[Path], pattern: re.Pattern[str]) -> list[Path]:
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
    counts = Counter(traits.values())
    if len(counts) > 1:
        odd = min(traits, key=lambda file: counts[traits[file]])
        raise InputError(f"'{odd}' is not named like the other files. Move it out, or rename it.")


def _check_counting(files: list[Path], rows: list[Numbers]) -> None:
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
        # Groups of one size, as in card1-ch1 to card4-ch8. The last may be short.
        grid = itertools.product(*map(_even_levels, columns))
        places = zip(zip(*columns, strict=True), grid, strict=False)
        fits = [row == place for row, place in places]
        _check_no_jump(files, [*(fits[1:] if fits[0] else []), False][: len(files) - 1])


def _steps(values: list[Decimal]) -> list[Decimal]:
    return [after - before for before, after in itertools.pairwise(values)]


def _even_levels(column: Numbers) -> list[Decimal]:
    """The values that a counter with no gap would take, as far as there are files."""
    levels = sorted(set(column))
    step = min(_steps(levels))
    counted = (levels[0] + index * step for index in range(len(column)))
    return [level for level in counted if level <= levels[-1]]


def _check_no_jump(files: list[Path], follows: list[bool]) -> None:
    if not all(follows):
        before, after = files[follows.index(False) :][:2]
        raise InputError(
            f"The numbering in '{before.parent}' jumps from {before.name} to {after.name}. "
            "Add a silent file for each microphone that has none, or number the files 1, 2, 3 "
            "and so on."
        )
