"""Plain text as LaTeX source, and the floats that hold it."""

import re
import unicodedata
from collections.abc import Sequence

from pylatexenc.latexencode import unicode_to_latex

_SPELLINGS = {
    "|": r"{\textbar}",
    '"': "{''}",
    "`": "{`}",
    "'": "{'}",
    # After a command such as \\, these would be read as its options.
    "[": "{[}",
    "*": "{*}",
    "]": "{]}",
    "−": "$-$",
    "±": r"$\pm$",
    "↓": r"$\downarrow$",
    "↑": r"$\uparrow$",
    "†": r"$\dagger$",
}
"""The characters that we spell ourselves. pylatexenc spells all others."""
_PRINTABLE = re.compile(
    r"[ -~¡-ª¬-·¹º¼-ÏÑ-Ýß-ïñ-ýÿ-ăĆ-ďĒ-ėĚ-ĥĨ-ĭİ-ňŌ-ťŨ-űŴ-žΑ-ΡΣ-Ωα-ω–—‘’“”…≤≥≈→€]"
)
"""The characters that pdfLaTeX sets with no further package."""
_LONGEST_IN_PROSE, _LONGEST_IN_CELL = 24, 15
"""The most characters that stay unbroken in a caption or a note, and in a table's cell."""
_FLOATS_AT_ONCE = 24
"""The floats between two page breaks. LaTeX holds only so many that it has not yet placed."""


def _character(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    return unicode_to_latex(character, replacement_latex_protection="braces-all")


def printable(text: str) -> str:
    """Return the text on one line. A character that pdfLaTeX lacks loses its accent or is named."""

    def stand_in(character: str) -> str:
        if character in _SPELLINGS or _PRINTABLE.match(character):
            return character
        base = unicodedata.normalize("NFKD", character)[0]
        return base if _PRINTABLE.match(base) else f"<U+{ord(character):04X}>"

    return "".join(map(stand_in, unicodedata.normalize("NFC", " ".join(text.split()))))


def escape(text: str) -> str:
    """Return LaTeX that prints the text as it is, with no character read as markup."""
    return re.sub("-(?=-)", "-{}", "".join(map(_character, printable(text))))


def _breakable(word: str, longest: int) -> str:
    """Escape a word. If it has over `longest` characters, let it break into pieces of about 12."""
    pieces = re.findall(r"[^-,=/]{1,12}[-,=/]?|.", word) if len(word) > longest else [word]
    return r"\allowbreak{}".join(map(escape, pieces))


def prose(text: str) -> str:
    """Escape a caption or a note, and let a word break where it may be too long for a line."""
    code = " ".join(_breakable(word, _LONGEST_IN_PROSE) for word in printable(text).split())
    dagger = _SPELLINGS["†"]
    return code.replace(" = ", "~=~").replace(f"{dagger} ", f"{dagger}~")


def cell(text: str) -> str:
    """Escape a name or a heading. TeX wraps it at spaces, at hyphens and within long words."""
    words = [re.findall(r"[^-]*-+|[^-]+", word) for word in printable(text).split()]
    return " ".join("".join(_breakable(part, _LONGEST_IN_CELL) for part in x) for x in words)


def label(kind: str, *names: str) -> str:
    r"""Return a command such as `\label{tab:kth:nmse}`, with hyphens for other punctuation."""
    key = ":".join([kind, *(re.sub("[^A-Za-z0-9+]", "-", name) for name in names)])
    return rf"\label{{{key}}}"


def floating(environment: str, size: int, lines: Sequence[str], notes: Sequence[str]) -> str:
    """Return a float of one column that holds these lines of LaTeX, in type of `size` pt.

    The notes are plain text. They stand at its foot, so that its caption stays short.
    """
    return "\n".join(
        [
            rf"\begin{{{environment}}}[!htbp]",
            # IEEEtran sets captions in \footnotesize, and in small capitals that are smaller still.
            rf"\def\footnotesize{{\fontsize{{{size}}}{{{size + 1.5}}}\selectfont}}"
            r"\footnotesize\let\scshape\relax",
            r"\centering",
            *lines,
            *([rf"\par\smallskip\raggedright {prose(' '.join(notes))}\par"] if notes else []),
            rf"\end{{{environment}}}",
        ]
    )


def joined(floats: Sequence[str]) -> str:
    """Return the floats one after another, with a page break before LaTeX would hold too many."""
    return "".join(
        f"\n{code}\n" + ("\\clearpage\n" if number % _FLOATS_AT_ONCE == 0 else "")
        for number, code in enumerate(floats, start=1)
    )
