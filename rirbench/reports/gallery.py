"""Pictures of single cases for the web site."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..core.method import resolve
from ..hashing import digest
from ..ranking.board import Scoreboard
from .pictured import PicturedCase
from .pictures import new_figure, save_figure


@dataclass(frozen=True)
class Picture:
    case: str
    method: str
    file: str
    caption: str


def draw_cases(
    scoreboard: Scoreboard, cases: Iterable[PicturedCase], folder: Path
) -> list[Picture]:
    task, pictures = scoreboard.task, []
    for case in cases:
        assert task.draw
        for answer in case.answers:
            record = answer.record
            resolve(task.draw)(figure := new_figure(), case.problem, case.truth, answer.estimate)
            file = f"{record.suite}-{case.key[:8]}-{digest(record.method)[:8]}.png"
            save_figure(figure, folder / file)
            shown = [
                m for m in task.metrics if m.name in task.tolerances and m.name in record.scores
            ]
            scores = "; ".join(
                f"{m.heading}: {record.scores[m.name]:.{m.decimals}f}" for m in shown
            )
            origin = " Run again for this picture." * answer.is_rerun
            pictures.append(Picture(case.name, record.method, file, f"{scores}.{origin}"))
    return pictures
