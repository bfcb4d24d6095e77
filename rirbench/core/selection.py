"""Choosing cases by their conditions, as `--where` does.

Splits: other rooms and masks for the same suite. Only `test` is published.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..errors import InputError, unknown
from .suite import Level

Where = str | Mapping[str, Any] | None
"""Text such as "room=Balder,mask=0,1", or a mapping from a condition to a level or to several."""


def parse_where(where: Where) -> dict[str, list[str]]:
    if not isinstance(where, str):
        return {
            name: list(
                map(
                    str,
                    [levels]
                    if isinstance(levels, Level) or not isinstance(levels, Iterable)
                    else levels,
                )
            )
            for name, levels in (where or {}).items()
        }
    wanted: dict[str, list[str]] = {}
    levels = None
    for part in filter(None, map(str.strip, where.split(","))):
        name, equals, level = part.partition("=")
        if equals:
            levels = wanted.setdefault(name.strip(), [])
        if levels is None:
            raise InputError(f"Cannot read '{where}'. Write it as condition=level,condition=level.")
        levels.append(level.strip() if equals else part)
    return wanted


def _is_level(text: str, level: Level) -> bool:
    if isinstance(level, str | bool):
        return text == str(level) or (isinstance(level, bool) and text == str(level).lower())
    try:
        return float(text) == level
    except ValueError:
        return False


def matching(conditions: Sequence[Mapping[str, Level]], where: Where) -> list[bool]:
    """Which cases are wanted. A condition or a level that no case has is an error."""
    allowed = {}
    for name, texts in parse_where(where).items():
        levels = list(dict.fromkeys(case[name] for case in conditions if name in case))
        if not levels:
            raise unknown("condition", name, (key for case in conditions for key in case))
        for text in texts:
            if not any(_is_level(text, level) for level in levels):
                raise unknown(f"level of {name},", text, map(str, levels))
        allowed[name] = {level for level in levels if any(_is_level(t, level) for t in texts)}
    return [all(case.get(name) in allowed[name] for name in allowed) for case in conditions]


TEST, VALIDATION = "test", "validation"

Split = str | int
"""`test`, `validation`, or a number."""


def split_name(split: Split) -> str:
    text = str(split).strip().lower()
    if text.isdecimal() and len(text) <= 40:
        return str(int(text))
    if text not in (TEST, VALIDATION):
        raise InputError(
            f"Unknown split '{split}'. Give test, validation, or a whole number of up to 40 digits."
        )
    return text
