"""A static web site that works offline."""

from pathlib import Path

import jinja2

from ..formats.atomic import write_text
from ..running.progress import progress_bar
from . import wording
from .charts import method_styles, suite_charts
from .folder import check_replaceable, write_report
from .gallery import draw_cases
from .pictures import save_figure
from .rendering import Request

SIGNATURE = '<meta name="generator" content="rirbench">'
ASSETS = "rirbench-assets"

_TEMPLATES = Path(__file__).with_name("templates")


def write_site(request: Request, folder: Path) -> Path:
    scoreboards, metrics, by = request.scoreboards, request.metrics, request.by
    for page in ["index", *(f"suite-{scoreboard.layout.name}" for scoreboard in scoreboards)]:
        check_replaceable(folder / f"{page}.html", SIGNATURE)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(wording=wording, assets=ASSETS, scoreboards=scoreboards)
    for name in ("site.css", "site.js"):
        write_text(folder / ASSETS / name, (_TEMPLATES / name).read_text(encoding="utf-8"))
    styles, suites = method_styles(scoreboards), []
    with progress_bar("Drawing") as progress:
        for scoreboard in scoreboards:
            boards, charts = (
                scoreboard.boards(metrics, by),
                list(suite_charts(scoreboard, metrics, by, styles)),
            )
            for chart in charts:
                save_figure(chart.figure, folder / ASSETS / f"{chart.name}.svg")
            text = templates.get_template("suite.html").render(
                scoreboard=scoreboard,
                boards=boards,
                others=[] if metrics else scoreboard.other_boards(by),
                charts=charts,
                pictures=draw_cases(scoreboard, request.pictured(scoreboard), folder / ASSETS),
            )
            write_report(folder / f"suite-{scoreboard.layout.name}.html", text, SIGNATURE)
            suites.append({"task": scoreboard.task, "scoreboard": scoreboard, "board": boards[0]})
            progress(len(suites) / len(scoreboards))
    write_report(
        folder / "index.html", templates.get_template("index.html").render(suites=suites), SIGNATURE
    )
    return folder / "index.html"
