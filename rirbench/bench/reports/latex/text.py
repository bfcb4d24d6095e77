"""Plain text as LaTeX, and how wide it prints."""

import re
import unicodedata
from functools import cache

from matplotlib import get_data_path
from matplotlib.ft2font import FT2Font
from pylatexenc.latexencode import unicode_to_latex

_OWN = {
    "|": r"{\textbar}",
    '"': "{''}",
    "`": "{`}",
    "'": "{'}",
    # After the \\ that ends a row, these two would be read as its options.
    "[": "{[}",
    "*": "{*}",
    "]": "{]}",
    "−": "$-$",
    "±": r"$\pm$",
    "↓": r"$\downarrow$",
    "↑": r"$\uparrow$",
    "†": r"$\dagger$",
}
_PRINTABLE = re.compile(
    r"[ -~¡-ª¬-·¹º¼-ÏÑ-Ýß-ïñ-ýÿ-ăĆ-ďĒ-ėĚ-ĥĨ-ĭİ-ňŌ-ťŨ-űŴ-žΑ-ΡΣ-Ωα-ω–—‘’“”…≤≥≈→€]"
)
"""What pdfLaTeX sets with no further package."""


def _character(character: str) -> str:
    if character in _OWN:
        return _OWN[character]
    return unicode_to_latex(character, replacement_latex_protection="braces-all")


def printable(text: object) -> str:
    """One line, in which a character that pdfLaTeX lacks loses its accent, or is named."""

    def stand_in(character: str) -> str:
        if character in _OWN or _PRINTABLE.match(character):
            return character
        base = unicodedata.normalize("NFKD", character)[0]
        return base if _PRINTABLE.match(base) else f"<U+{ord(character):04X}>"

    return "".join(map(stand_in, unicodedata.normalize("NFC", " ".join(str(text).split()))))


def escape(text: object) -> str:
    """Text that stays text."""
    return re.sub("-(?=-)", "-{}", "".join(map(_character, printable(text))))


def prose(text: object) -> str:
    """The same, where a word too long for a line may break."""
    words = (
        re.findall(r"[^-,=/]{1,12}[-,=/]?|.", w) if len(w) > 24 else [w]
        for w in printable(text).split()
    )
    text = " ".join(r"\allowbreak{}".join(map(escape, parts)) for parts in words)
    return text.replace(" = ", "~=~").replace(_OWN["†"] + " ", _OWN["†"] + "~")


@cache
def _font() -> FT2Font:
    """STIX has the widths of Times, in which IEEE's papers are set."""
    font = FT2Font(f"{get_data_path()}/fonts/ttf/STIXGeneral.ttf")
    font.set_size(100, 72)
    return font


@cache
def _advance(character: str) -> float:
    if character in "−±<>":  # From the wider font of formulae.
        return 0.83
    return _font().load_char(ord(character)).linearHoriAdvance / 65536 / 100


def width(text: str) -> float:
    """In ems."""
    return sum(_advance(character) for character in printable(text))
