"""Units."""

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
"""A pattern for the units in a remark, those too that are not converted. "in" must stand apart."""


def size_of(unit: str, sizes: dict[str, float]) -> float | None:
    return next((size for names, size in sizes.items() if re.fullmatch(names, unit.lower())), None)


@lru_cache(maxsize=1024)
def metres_per(unit: str) -> float | None:
    return size_of(unit.strip(), _METRES)
