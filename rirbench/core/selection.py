"""Choosing cases by their split and their conditions, as `--split` and `--where` do."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..errors import InputError, unknown
from .suite import Level

TEST, VALIDATION = "test", "validation"

Split = str | int
"""`test`, `validation` or a whole number.

Each split gives the same suite other rooms and masks. Only `test` is published.
"""

Where = str | Mapping[str, Any] | None
"""Text such as "room=Balder,mask=0,1", or a mapping from a condition to one value or several."""

_MOST_SPLIT_DIGITS = 40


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
