"""The site's images: charts for a light and a dark page, pictures of cases, and its sounds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from matplotlib import rc_context

from ....formats.atomic import replacing, write_text
from ....formats.audio import write_audio
from ....formats.pictures import save_figure, type_of_size
from ....hashing import digest
from ...ranking.board import Row, Scoreboard
from .. import wording
from ..charts import suite_charts
from ..line_styles import INK, ON_DARK, LineStyles
from ..request import Request
from ..side_by_side import case_figure, main_scores

_INCHES, _POINTS, _DPI = 4.4, 9.5, 170
_INKED = ["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"]
_CLEAR = ["figure.facecolor", "axes.facecolor"]


@dataclass(frozen=True)
class Image:
    """`file` is empty where there is none, and `caption` then says why."""

    caption: str
    file: str = ""
    size: tuple[float, float] = (1, 1)
    dark_file: str = ""


@dataclass(frozen=True)
class Gallery:
    """`cases` has, by each one's name, an image for each of the `rows`."""

    rows: list[Row]
    cases: dict[str, list[Image]]

    @property
    def first_pair(self) -> list[int]:
        """Of the rows that have a picture: the user's own or the best, and the best other."""
        images = next(iter(self.cases.values()))
        order = sorted(range(len(images)), key=lambda index: not images[index].file)
        first = next((i for i in order if self.rows[i].is_own and images[i].file), order[0])
        return [first, *(index for index in order if index != first)][:2]


def draw_charts(
    request: Request, scoreboard: Scoreboard, line_styles: LineStyles, folder: Path
) -> Iterator[Image]:
    colours = dict.fromkeys(_INKED, INK) | dict.fromkeys(_CLEAR, "none")
    with rc_context(type_of_size(_POINTS) | colours):  # type: ignore[arg-type]
        for chart in suite_charts(request, scoreboard, line_styles, _INCHES):
            light, dark = folder / f"{chart.name}.svg", folder / f"{chart.name}.dark.svg"
            size = save_figure(chart.figure, light)
            drawing = light.read_text(encoding="utf-8")
            write_text(dark, re.sub("#[0-9a-f]{6}", lambda c: ON_DARK.get(c[0], c[0]), drawing))
            yield Image(chart.caption, light.name, size, dark.name)


def draw_gallery(request: Request, scoreboard: Scoreboard, folder: Path) -> Gallery:
    rows = [row for row in request.tables_of(scoreboard)[0].board.rows if not row.is_chance]
    task, cases = scoreboard.task, {}
    for case in request.cases_to_draw(scoreboard, rows):
        images = {label: Image(why) for label, why in case.absent.items()}
        for answer in case.answers:
            label = answer.row.method.label
            file = f"{scoreboard.layout.name}-{case.key[:8]}-{digest(label)[:8]}.png"
            with rc_context(type_of_size(_POINTS)):  # type: ignore[arg-type]
                figure, shown = case_figure(task, case, answer.estimate, _INCHES)
                size = save_figure(figure, folder / file, dpi=_DPI, crop=True)
            scores = wording.sentence("; ".join(main_scores(task, answer.record.scores)))
            again = "It was run again for this picture." if answer.is_rerun else ""
            images[label] = Image(" ".join(filter(None, [scores, shown, again])), file, size)
        cases[case.name] = [images[row.method.label] for row in rows]
    return Gallery(rows, cases)


def write_clips(request: Request, task: str, folder: Path) -> dict[str, dict[str, str]]:
    """Write the task's sound clips. Return the name and caption of each, by its file's name."""
    clips, players = request.clips[task]() if task in request.clips else [], {}
    for number, (name, caption, sound, fs) in enumerate(clips):
        file = f"{task}-listen-{number}.wav"
        with replacing(folder / file) as draft:
            write_audio(draft, sound, fs, "PCM_16")
        players[file] = {"name": name, "caption": caption}
    return players
