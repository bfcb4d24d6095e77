"""What tables and figures share: the page's measures, and the float around them."""

import re
from collections.abc import Sequence

from ....core.selection import TEST
from ...ranking.board import Scoreboard
from .. import wording
from ..request import Request
from . import text

POINTS_PER_MM = 72.27 / 25.4
COLUMN_MM, PAGE_MM = 86, 178
"""ICASSP's. IEEEtran's are 3 mm wider."""


def label(kind: str, *names: str) -> str:
    return ":".join([kind, *(re.sub("[^A-Za-z0-9+]", "-", name) for name in names)])


def begin(environment: str, size: int) -> list[str]:
    """IEEEtran sets captions in \\footnotesize, and in small capitals that are smaller still."""
    return [
        rf"\begin{{{environment}}}[{'!tp' if environment.endswith('*') else '!htbp'}]",
        rf"\def\footnotesize{{\fontsize{{{size}}}{{{size + 1.5}}}\selectfont}}"
        r"\footnotesize\let\scshape\relax",
        r"\centering",
    ]


def notes(words: str) -> list[str]:
    """They stand at the foot of a float, so that its caption stays short."""
    return [rf"\par\smallskip\raggedright {text.prose(words)}\par"] if words else []


def suite_notes(request: Request, scoreboards: Sequence[Scoreboard]) -> list[str]:
    """Which of their cases and results are not shown."""
    said = [request.choice]
    for scoreboard in scoreboards:
        name = request.style.name(scoreboard.layout.name)
        if not scoreboard.is_whole:
            said.append(f"Of {name}, this shows {wording.case_count(scoreboard)}.")
        if (split := scoreboard.results.suite.split) != TEST:
            said.append(f"Of {name}, this is the split {split}, in other rooms than the test.")
        said += scoreboard.results.excluded
    return list(dict.fromkeys(filter(None, said)))


def joined(floats: Sequence[str]) -> str:
    """LaTeX holds only so many floats that it has not yet placed."""
    return "".join(
        f"\n{code}\n" + ("\\clearpage\n" if number % 24 == 0 else "")
        for number, code in enumerate(floats, start=1)
    )
