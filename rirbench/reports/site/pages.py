"""Writing the site's pages, and removing those of an earlier report."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ...errors import abridged
from ...formats.atomic import write_text
from ...running.progress import progress_bar
from .. import leaderboards, wording
from ..folder import check_replaceable, is_report, write_report
from ..line_styles import line_styles_of
from ..request import Request
from ..result_tables import other_tables
from .gallery import draw_charts, draw_gallery, write_clips
from .summaries import method_pages, page_key, task_summaries

SIGNATURE = '<meta name="generator" content="rirbench">'
ASSETS = "rirbench-assets"

_TEMPLATES = Path(__file__).with_name("templates")


def write_site(request: Request, folder: Path) -> Path:
    methods, tasks = method_pages(request), task_summaries(request)
    suites = {f"suite-{s.layout.name}.html": s for s in request.scoreboards}
    task_files = {f"task-{summary.task.name}.html": summary for summary in tasks}
    for name in ["index.html", *task_files, *suites, *(page.file for page in methods.values())]:
        check_replaceable(folder / name, SIGNATURE)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["breakable"] = _breakable
    templates.globals.update(
        wording=wording,
        leaderboards=leaderboards,
        assets=ASSETS,
        request=request,
        style=request.style,
        tasks=tasks,
        methods=methods,
        page_key=page_key,
        abridged=abridged,
    )

    def render(template: str, **values: Any) -> str:
        return re.sub(r"\n +(?=<)", "\n", templates.get_template(template).render(**values))

    partial = [s.layout.name for s in request.scoreboards if not s.is_whole]
    pages = {"index.html": render("index.html", partial=partial)}
    pages |= {page.file: render("method.html", page=page) for page in methods.values()}
    for name, summary in task_files.items():
        players = write_clips(request, summary.task.name, folder / ASSETS)
        pages[name] = render("task.html", summary=summary, players=players)
    line_styles = line_styles_of(request)
    with progress_bar("Drawing") as progress:
        for number, (name, scoreboard) in enumerate(suites.items(), 1):
            pages[name] = render(
                "suite.html",
                scoreboard=scoreboard,
                tables=request.tables_of(scoreboard),
                others=[]
                if request.metrics
                else other_tables(scoreboard, request.by, request.style),
                charts=list(draw_charts(request, scoreboard, line_styles, folder / ASSETS)),
                gallery=draw_gallery(request, scoreboard, folder / ASSETS),
            )
            progress(number / len(suites))
    for name in ("site.css", "site.js"):
        write_text(folder / ASSETS / name, (_TEMPLATES / name).read_text(encoding="utf-8"))
    _replace_pages(folder, pages)
    return folder / "index.html"


def _breakable(label: str) -> Markup:
    """A line may break between a label's options."""
    return Markup("<wbr>").join(re.split(r"(?<=,)(?=\S)|(?<=\S)(?=\[)", label))


def _images_in(pages: Iterable[str]) -> set[str]:
    pattern = rf'(?:src|srcset)="({ASSETS}/[a-z0-9.-]+\.(?:png|svg|wav))"'
    return {name for page in pages for name in re.findall(pattern, page)}


def _replace_pages(folder: Path, pages: dict[str, str]) -> None:
    """Only a report's own pages go, and the images that they showed."""
    files = [file for kind in ("task", "suite", "method") for file in folder.glob(f"{kind}-*.html")]
    earlier = [file for file in files if is_report(file, SIGNATURE)]
    images = _images_in(file.read_text("utf-8", "replace") for file in earlier)
    for name, page in pages.items():
        write_report(folder / name, page, SIGNATURE)
    for name in {*images, *(file.name for file in earlier)} - {*_images_in(pages.values()), *pages}:
        (folder / name).unlink(missing_ok=True)
