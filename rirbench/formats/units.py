"""Units of length, as people and file formats spell them."""

import re

_METRES = {
    r"m|met(er|re)s?": 1.0,
    r"dm|decimet(er|re)s?": 0.1,
    r"cm|centimet(er|re)s?": 0.01,
    r"mm|millimet(er|re)s?": 0.001,
    r"in|inch(es)?": 0.0254,
    r"ft|foot|feet": 0.3048,
}


def metres_per(unit: str) -> float | None:
    """None if it is no unit of length."""
    word = unit.strip().lower()
    return next((size for names, size in _METRES.items() if re.fullmatch(names, word)), None)
