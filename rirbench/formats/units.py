"""Units of length, time and angle, as people and file formats spell them.

Each spelling is a regular expression in lower case. A table of sizes maps those to metres, seconds
or degrees.
"""

import re
from functools import lru_cache
from math import pi

DEGREE, RADIAN, MILLISECOND = "°|deg|degrees?", "rad|radians?", "ms|milliseconds?"

SECONDS = {"s|secs?|seconds?": 1.0, MILLISECOND: 0.001}
DEGREES = {DEGREE: 1.0, RADIAN: 180 / pi}
_METRES = {
    r"m|met(er|re)s?": 1.0,
    r"dm|decimet(er|re)s?": 0.1,
    r"cm|centimet(er|re)s?": 0.01,
    r"mm|millimet(er|re)s?": 0.001,
    r"in|inch(es)?": 0.0254,
    r"ft|foot|feet": 0.3048,
}

OTHER_THAN_METRES = (
    r"[cdkmuµμ]m|([cz]ent[ií]|mill?[ií]|d[eé]c[ií])m[eè]t\w*|inch(es)?|zoll|ft|feet|yd|yards?|px|pixels?"
    r"|[(\[]in[)\]]|(?<![^\n])in(?![^\n])|units?\W+in(?! \w)"
)
"""The units of length other than metres that a remark may name, also those that are not converted.
The word "in" counts only in brackets, alone in its cell, or after "unit".
"""


def size_of(unit: str, sizes: dict[str, float]) -> float | None:
    """Return the size of `unit` in a table of `sizes`, or None if it is not in the table."""
    return next((size for names, size in sizes.items() if re.fullmatch(names, unit.lower())), None)


@lru_cache(maxsize=1024)
def metres_per(unit: str) -> float | None:
    """Return the size of a unit in m, or None if it is no known unit of length."""
    return size_of(unit.strip(), _METRES)
