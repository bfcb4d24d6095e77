"""Writing the site's pages, images and sounds, and removing those of an earlier report."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from matplotlib import rc_context

from ....errors import abridged
from ....formats.atomic import replacing, write_text
from ....formats.audio import write_audio
from ....formats.pictures import save_figure, type_of_size
from ....hashing import digest
from ...ranking.board import Row, Scoreboard
from .. import leaderboards, wording
from ..charts import suite_charts
from ..folder import check_replaceable, is_report, write_report
from ..latex.bibliography import OWN_KEY, OWN_WORK
from ..line_styles import INK, ON_DARK, line_styles_of
from ..request import Request
from ..result_tables import other_tables
from ..side_by_side import case_figure, main_scores
from ..tabular import result_table_csv
from ..workers import Parts, make_parts
from .summaries import MethodPage, TaskSummary, method_pages, own_cards, page_key, task_summaries

SIGNATURE = '<meta name="generator" content="rirbench">'
ASSETS = "rirbench-assets"

MANUAL = "manual/index.html"
"""The pages link to this file, if the folder has it."""

_SLOWEST_RERUN_S = 20
"""A method is expected to add at most this time to a picture, since slower ones seldom rerun."""
_INCHES, _POINTS, _DPI = 4.4, 9.5, 170
"""The width of every image, its font size, and the resolution of a picture of a case."""
_INKED = ["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"]
_CLEAR = ["figure.facecolor", "axes.facecolor"]
_TEMPLATES = Path(__file__).with_name("templates")
_ADDRESS = r"""(?i:https?)://(?:[^\s<>"“”`()]|\([^\s<>"“”`()]*\))+(?<![.,;:!?'’\]])"""
"""A web address in prose, without the punctuation or the bracket that follows it."""


@dataclass(frozen=True)
class Image:
    """An image on a page, with its `size` in inches.

    `file` is empty if there is no image, and `caption` then says why.
    """

    caption: str
    file: str = ""
    size: tuple[float, float] = (1, 1)
    dark_file: str = ""


@dataclass(frozen=True)
class Gallery:
    """A suite's pictures of cases. `cases` has, by each case's name, an image for each row."""

    rows: list[Row]
    cases: dict[str, list[Image]]

    @property
    def first_pair(self) -> list[int]:
        """The indices of the two rows that show first: the user's own or the best, and the next.

        Rows that have a picture are preferred.
        """
        images = next(iter(self.cases.values()))
        order = sorted(range(len(images)), key=lambda index: not images[index].file)
        first = next((i for i in order if self.rows[i].is_own and images[i].file), order[0])
        return [first, *(index for index in order if index != first)][:2]


class Site:
    """A site whose `pages` map each file's name to a function that returns its HTML.

    Making a page also writes its images, sounds and downloads into the `folder`.
    """

    def __init__(self, request: Request, folder: Path) -> None:
        self._request, self.folder, self._assets = request, folder, folder / ASSETS
        self._line_styles = line_styles_of(request)
        methods, tasks = method_pages(request), task_summaries(request)
        some = [each.layout.name for each in request.scoreboards if not each.is_whole]
        by_cost = sorted(request.scoreboards, key=_seconds_to_draw, reverse=True)
        self.pages: dict[str, Callable[[], str]] = {
            **{f"suite-{x.layout.name}.html": partial(self._suite_page, x) for x in by_cost},
            **{f"task-{x.task.name}.html": partial(self._task_page, x) for x in tasks},
            **{x.file: partial(self._method_page, x) for x in methods.values()},
            "index.html": partial(self._render, "index.html", partial=some, own=own_cards(tasks)),
        }
        self._common = dict(
            wording=wording,
            leaderboards=leaderboards,
            assets=ASSETS,
            request=request,
            style=request.style,
            tasks=tasks,
            methods=methods,
            page_key=page_key,
            abridged=abridged,
            own_bibtex=OWN_WORK.text(OWN_KEY),
            table_csv=result_table_csv,
            stored_csv=self._stored_csv,
            manual=MANUAL if (folder / MANUAL).is_file() else "",
        )

    def _render(self, template: str, **values: Any) -> str:
        """Fill in a template, and remove the indentation before its tags."""
        page = _templates().get_template(template).render(self._common | values)
        return re.sub(r"\n +(?=<)", "\n", page)

    def _in_manual(self, page: str, section: str) -> str:
        """Return the address of the first section of a manual's page whose ID matches, or ""."""
        file = (self.folder / MANUAL).with_name(f"{page}.html")
        text = file.read_text("utf-8", "replace") if file.is_file() else ""
        found = re.search(f'<section id="({section})"', text)
        return f"{file.relative_to(self.folder).as_posix()}#{found[1]}" if found else ""

    def _task_page(self, summary: TaskSummary) -> str:
        name = summary.task.name
        more = self._in_manual(name, f"the-task-{re.escape(name)}")
        return self._render("task.html", summary=summary, players=self._players(name), more=more)

    def _method_page(self, page: MethodPage) -> str:
        """Return a method's page. The manual has a section on it, or on two, or only a line."""
        name, is_shipped = page_key(page.results[0].row)
        section = rf"(?:[\w-]+-and-)?{re.escape(name)}(?:-and-[\w-]+)?"
        more = self._in_manual("methods", section) or self._in_manual("methods", "methods")
        return self._render("method.html", page=page, more=more if is_shipped else "")

    def _suite_page(self, scoreboard: Scoreboard) -> str:
        request = self._request
        return self._render(
            "suite.html",
            scoreboard=scoreboard,
            tables=request.tables_of(scoreboard),
            others=[] if request.metrics else other_tables(scoreboard, request.by, request.style),
            charts=list(self._charts(scoreboard)),
            gallery=self._gallery(scoreboard),
        )

    def _charts(self, scoreboard: Scoreboard) -> Iterator[Image]:
        """Write each of the suite's charts for a light and for a dark page."""
        colours = dict.fromkeys(_INKED, INK) | dict.fromkeys(_CLEAR, "none")
        with rc_context(type_of_size(_POINTS) | colours):  # type: ignore[arg-type]
            for chart in suite_charts(self._request, scoreboard, self._line_styles, _INCHES):
                light, dark = (self._assets / f"{chart.name}.{end}" for end in ("svg", "dark.svg"))
                size = save_figure(chart.figure, light)
                svg = light.read_text(encoding="utf-8")
                write_text(dark, re.sub("#[0-9a-f]{6}", lambda c: ON_DARK.get(c[0], c[0]), svg))
                yield Image(chart.caption, light.name, size, dark.name)

    def _gallery(self, scoreboard: Scoreboard) -> Gallery:
        """Write a picture of each method's estimate for each case that is drawn."""
        request, task, cases = self._request, scoreboard.task, {}
        rows = [row for row in request.tables_of(scoreboard)[0].board.rows if not row.is_chance]
        for case in request.cases_to_draw(scoreboard, rows):
            images = {label: Image(why) for label, why in case.absent.items()}
            for answer in case.answers:
                label = answer.row.method.label
                file = f"{scoreboard.layout.name}-{case.key[:8]}-{digest(label)[:8]}.png"
                with rc_context(type_of_size(_POINTS)):  # type: ignore[arg-type]
                    figure, shown = case_figure(task, case, answer.estimate, _INCHES)
                    size = save_figure(figure, self._assets / file, dpi=_DPI, crop=True)
                scores = wording.sentence("; ".join(main_scores(task, answer.record.scores)))
                again = "It was run again for this picture." if answer.is_rerun else ""
                images[label] = Image(" ".join(filter(None, [scores, shown, again])), file, size)
            cases[case.name] = [images[row.method.label] for row in rows]
        return Gallery(rows, cases)

    def _players(self, task: str) -> dict[str, dict[str, str]]:
        """Write the task's sound clips. Return the name and caption of each, by its file's name."""
        make_clips, players = self._request.clips.get(task), {}
        for number, (name, caption, sound, fs) in enumerate(make_clips() if make_clips else []):
            file = f"{task}-listen-{number}.wav"
            with replacing(self._assets / file) as draft:
                write_audio(draft, sound, fs, "PCM_16")
            players[file] = {"name": name, "caption": caption}
        return players

    def _stored_csv(self, text: str, subject: str) -> str:
        """Write a table's download, and return its name. A hash keeps like subjects apart."""
        words = "-".join(re.findall("[a-z0-9]+", subject.lower()))[:80]
        write_text(self._assets / (name := f"{words}-{digest(text)[:6]}.csv"), text)
        return name


def write_site(request: Request, folder: Path) -> Path:
    """Write the site, on several cores if it has many suites. Return its front page."""
    pages = _pages(request, folder)
    for name in pages:
        check_replaceable(folder / name, SIGNATURE)
    made = make_parts(request, pages, partial(_pages, folder=folder))
    for name in ("site.css", "site.js"):
        write_text(folder / ASSETS / name, (_TEMPLATES / name).read_text(encoding="utf-8"))
    _replace_pages(folder, made)
    return folder / "index.html"


def _pages(request: Request, folder: Path) -> Parts[str]:
    return Site(request, folder).pages


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(breakable=_breakable, prose=_prose)
    return templates


def _seconds_to_draw(scoreboard: Scoreboard) -> float:
    return sum(min(row.seconds or 0, _SLOWEST_RERUN_S) for row in scoreboard.rows)


def _prose(text: str) -> Markup:
    """Return the text as HTML, with code between backticks, and its web addresses as links."""
    forms = map(Markup, cycle(["{}", "<code>{}</code>", '<a href="{0}">{0}</a>']))
    parts = re.split(f"`([^`]+)`|({_ADDRESS})", text)
    return Markup().join(form.format(x) for x, form in zip(parts, forms, strict=False) if x)


def _breakable(label: str) -> Markup:
    """Return a method's label as HTML that may break into lines between its options."""
    return Markup("<wbr>").join(re.split(r"(?<=,)(?=\S)|(?<=\S)(?=\[)", label))


def _assets_in(pages: Iterable[str]) -> set[str]:
    """Return the paths of the images, sounds and downloads to which the pages refer."""
    pattern = rf'(?:src|srcset|href)="({ASSETS}/[a-z0-9.-]+\.(?:png|svg|wav|csv))"'
    return {name for page in pages for name in re.findall(pattern, page)}


def _replace_pages(folder: Path, pages: dict[str, str]) -> None:
    """Write the pages, and remove an earlier report's other pages and the files that they used."""
    files = [file for kind in ("task", "suite", "method") for file in folder.glob(f"{kind}-*.html")]
    earlier = [file for file in [*files, folder / "index.html"] if is_report(file, SIGNATURE)]
    assets = _assets_in(file.read_text("utf-8", "replace") for file in earlier)
    for name, page in pages.items():
        write_report(folder / name, page, SIGNATURE)
    for name in {*assets, *(file.name for file in earlier)} - {*_assets_in(pages.values()), *pages}:
        (folder / name).unlink(missing_ok=True)
