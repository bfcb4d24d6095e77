"""Pictures of single cases for the web site."""

import logging
from collections.abc import Iterable
from .pictured import PicturedCase
from dataclasses import dataclass
from pathlib import Path

from ..core.method import resolve
from ..core.registry import Registry
from ..core.selection import Where, matching
from ..core.suite import Suite
from ..errors import InputError
from ..ranking.board import Scoreboard
from ..results.records import Record
from ..results.store import Store, method_stem
from ..running.bench import Bench
from ..running.plan import Case, Job, expand
from ..hashing import digest
from .pictures import new_figure, save_figure

@dataclass(frozen=True)
class Picture:
    case: str
    method: str
    file: str
    caption: str


def draw_cases(scoreboard: Scoreboard, cases: Iterable[PicturedCase], folder: Path) -> list[Picture]:
    task, pictures = scoreboard.task, []
    for case in cases:
        assert task.draw
        for answer in case.answers:
            record = answer.record
            resolve(task.draw)(figure := new_figure(), case.problem, case.truth, answer.estimate)
            file = f"{record.suite}-{case.key[:8]}-{digest(record.method)[:8]}.png"
            save_figure(figure, folder / file)
            shown = [m for m in task.metrics if m.name in task.tolerances and m.name in record.scores]
            scores = "; ".join(f"{m.heading}: {record.scores[m.name]:.{m.decimals}f}" for m in shown)
            origin = " Run again for this picture." * answer.is_rerun
            pictures.append(Picture(case.name, record.method, file, f"{scores}.{origin}"))
    return pictures
