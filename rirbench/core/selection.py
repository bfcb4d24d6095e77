"""Choosing cases by their split and conditions, as `--split`, `--where` and `--sample` do."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import InputError, unknown
from .suite import Level, SuiteLayout

TEST, VALIDATION = "test", "validation"

Split = str | int
"""`test`, `validation` or a whole number.

Each split gives the same suite other rooms and masks. Only `test` is published.
"""

Where = str | Mapping[str, Any] | None
"""Text such as "room=Balder,mask=0,1", or a mapping from a condition to one value or several."""

_MOST_SPLIT_DIGITS = 40

_GOLDEN_SHARE = (5**0.5 - 1) / 2
"""Steps of this share of a circle leave the most even gaps, however many are taken."""


def split_name(split: Split) -> str:
    """Return the spelling of a split that folders and case keys use."""
    text = str(split).strip().lower()
    if text.isdecimal() and len(text) <= _MOST_SPLIT_DIGITS:
        return str(int(text))
    if text not in (TEST, VALIDATION):
        raise InputError(
            f"Unknown split '{split}'. Give test, validation, or a whole number of up to "
            f"{_MOST_SPLIT_DIGITS} digits."
        )
    return text


def parse_where(where: Where) -> dict[str, list[str]]:
    """Return the wanted values of each condition, as text."""
    if not isinstance(where, str):
        return {name: _texts(values) for name, values in (where or {}).items()}
    wanted: dict[str, list[str]] = {}
    values = None
    for part in filter(None, map(str.strip, where.split(","))):
        name, equals, value = part.partition("=")
        if equals:
            values = wanted.setdefault(name.strip(), [])
        if values is None:
            raise InputError(f"Cannot read '{where}'. Write it as condition=level,condition=level.")
        values.append(value.strip() if equals else part)
    return wanted


def _texts(values: Any) -> list[str]:
    is_several = isinstance(values, Iterable) and not isinstance(values, str)
    return list(map(str, values)) if is_several else [str(values)]


def _spells(text: str, value: Level) -> bool:
    if isinstance(value, str | bool):
        return text == str(value) or (isinstance(value, bool) and text == str(value).lower())
    try:
        return float(text) == value
    except ValueError:
        return False


def matching(conditions: Sequence[Mapping[str, Level]], where: Where) -> list[bool]:
    """Return whether each case, given by its conditions, is wanted.

    A condition or a value that no case has is an error.
    """
    allowed = {}
    for name, texts in parse_where(where).items():
        values = list(dict.fromkeys(case[name] for case in conditions if name in case))
        if not values:
            raise unknown("condition", name, (key for case in conditions for key in case))
        for text in texts:
            if not any(_spells(text, value) for value in values):
                raise unknown(f"level of {name},", text, map(str, values))
        allowed[name] = {value for value in values if any(_spells(t, value) for t in texts)}
    return [all(case.get(name) in allowed[name] for name in allowed) for case in conditions]


def spread(conditions: Sequence[Mapping[str, Level]], layout: SuiteLayout) -> Iterator[int]:
    """Yield the indices of all cases, in an order of which any first part is an even sample.

    Each step takes a case whose unit, column and values have been taken least. Among such cases it
    takes the one that lies nearest to a point that wanders evenly through the list.
    """
    factors = [layout.unit, layout.columns, *([name] for name in conditions[0])]
    levels = []
    for names in {frozenset(names) for names in factors if names}:
        seen: dict[object, int] = {}
        values = (tuple(case.get(name) for name in names) for case in conditions)
        levels.append([seen.setdefault(value, len(seen)) for value in values])
    codes, count = np.array(levels), len(conditions)
    taken, places = np.zeros(count), (np.arange(count) + 0.5) / count
    for step in range(count):
        # A distance is under 1, so it decides only between cases that were taken equally often.
        yield (index := int(np.argmin(taken + np.abs(places - (0.5 + step * _GOLDEN_SHARE) % 1))))
        taken += (codes == codes[:, [index]]).sum(axis=0)
        taken[index] = np.inf
