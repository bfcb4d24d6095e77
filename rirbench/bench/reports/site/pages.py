"""Writing the site's pages, and removing those of an earlier report."""

import logging
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ....core.processes import available_cores, in_children
from ....core.progress_bars import progress_bar
from ....errors import abridged
from ....formats.atomic import write_text
from ....hashing import digest
from ...ranking.board import Scoreboard
from .. import leaderboards, wording
from ..folder import check_replaceable, is_report, write_report
from ..latex.bibliography import OWN_KEY, OWN_WORK
from ..line_styles import line_styles_of
from ..request import Request
from ..result_tables import other_tables
from ..tabular import result_table_csv
from .gallery import draw_charts, draw_gallery, write_clips
from .summaries import TaskSummary, method_pages, page_key, task_summaries

SIGNATURE = '<meta name="generator" content="rirbench">'
ASSETS = "rirbench-assets"

MANUAL = "manual/index.html"
"""If the folder has it, the pages link to it."""

_SUITES_FOR_A_WORKER, _SLOWEST_RERUN_S = 4, 20
_TEMPLATES = Path(__file__).with_name("templates")


class Site:
    """The pages of a report. Making one also writes its images and downloads into the `folder`."""

    def __init__(self, request: Request, folder: Path) -> None:
        self._request, self.folder, self._assets = request, folder, folder / ASSETS
        methods, tasks = method_pages(request), task_summaries(request)
        some = [each.layout.name for each in request.scoreboards if not each.is_whole]
        # The slowest come first, so that no worker is left with one at the end.
        by_cost = sorted(request.scoreboards, key=_seconds_to_draw, reverse=True)
        self.pages: dict[str, Callable[[], str]] = {
            **{f"suite-{x.layout.name}.html": partial(self._suite_page, x) for x in by_cost},
            **{f"task-{x.task.name}.html": partial(self._task_page, x) for x in tasks},
            **{x.file: partial(self._render, "method.html", page=x) for x in methods.values()},
            "index.html": partial(self._render, "index.html", partial=some),
        }
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_TEMPLATES),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters.update(breakable=_breakable, with_code=_with_code)
        self._templates.globals.update(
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
        return re.sub(r"\n +(?=<)", "\n", self._templates.get_template(template).render(**values))

    def _task_page(self, summary: TaskSummary) -> str:
        players = write_clips(self._request, summary.task.name, self._assets)
        return self._render("task.html", summary=summary, players=players)

    def _suite_page(self, scoreboard: Scoreboard) -> str:
        request, line_styles = self._request, line_styles_of(self._request)
        return self._render(
            "suite.html",
            scoreboard=scoreboard,
            tables=request.tables_of(scoreboard),
            others=[] if request.metrics else other_tables(scoreboard, request.by, request.style),
            charts=list(draw_charts(request, scoreboard, line_styles, self._assets)),
            gallery=draw_gallery(request, scoreboard, self._assets),
        )

    def _stored_csv(self, text: str, subject: str) -> str:
        """The file's name. Its hash keeps alike subjects apart."""
        words = "-".join(re.findall("[a-z0-9]+", subject.lower()))[:80]
        write_text(self._assets / (name := f"{words}-{digest(text)[:6]}.csv"), text)
        return name


def write_site(request: Request, folder: Path) -> Path:
    site = Site(request, folder)
    for name in site.pages:
        check_replaceable(folder / name, SIGNATURE)
    jobs = min(available_cores(), len(request.scoreboards) // _SUITES_FOR_A_WORKER)
    with progress_bar("Drawing") as progress:
        if jobs > 1 and request.again:
            calls = [(request.again, folder, name) for name in site.pages]
            made = in_children(_page, calls, jobs, progress)
        else:
            made = []
            for make in site.pages.values():
                made.append(make())
                progress(len(made) / len(site.pages))
    for name in ("site.css", "site.js"):
        write_text(folder / ASSETS / name, (_TEMPLATES / name).read_text(encoding="utf-8"))
    _replace_pages(folder, dict(zip(site.pages, made, strict=True)))
    return folder / "index.html"


_sites: dict[Path, Site] = {}
"""A worker's own, by its folder."""


def _page(make_request: Callable[[], Request], folder: Path, name: str) -> str:
    if folder not in _sites:
        logging.disable()  # The parent has said all that there is to say of the results.
        _sites[folder] = Site(make_request(), folder)
        logging.disable(logging.NOTSET)
    return _sites[folder].pages[name]()


def _seconds_to_draw(scoreboard: Scoreboard) -> float:
    return sum(min(row.seconds or 0, _SLOWEST_RERUN_S) for row in scoreboard.rows)


def _with_code(text: str) -> Markup:
    """What stands between two backticks is code."""
    parts = re.split("`([^`]+)`", text)
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(x) if number % 2 else x for number, x in enumerate(parts))


def _breakable(label: str) -> Markup:
    """A line may break between a label's options."""
    return Markup("<wbr>").join(re.split(r"(?<=,)(?=\S)|(?<=\S)(?=\[)", label))


def _assets_in(pages: Iterable[str]) -> set[str]:
    pattern = rf'(?:src|srcset|href)="({ASSETS}/[a-z0-9.-]+\.(?:png|svg|wav|csv))"'
    return {name for page in pages for name in re.findall(pattern, page)}


def _replace_pages(folder: Path, pages: dict[str, str]) -> None:
    """Only a report's own pages go, and the files that they used."""
    files = [file for kind in ("task", "suite", "method") for file in folder.glob(f"{kind}-*.html")]
    earlier = [file for file in [*files, folder / "index.html"] if is_report(file, SIGNATURE)]
    assets = _assets_in(file.read_text("utf-8", "replace") for file in earlier)
    for name, page in pages.items():
        write_report(folder / name, page, SIGNATURE)
    for name in {*assets, *(file.name for file in earlier)} - {*_assets_in(pages.values()), *pages}:
        (folder / name).unlink(missing_ok=True)
