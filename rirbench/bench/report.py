"""`report`: stored results as tables, data, a paper's parts or a web site."""

import logging
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import click

from ..core import command_line
from ..core.command_line import PATH, list_option
from ..core.labels import Names, split_names, without_seed
from ..core.registry import Plugins, Registry, registry_with
from ..core.selection import TEST, Split, Where, split_name
from ..core.task import CORE
from ..errors import InputError, unknown
from . import flags
from .described import default_options, method_of, option_meanings
from .drawn_cases import NO_PICTURES, cases_to_draw
from .ranking.board import Scoreboard
from .reports import rendering
from .reports.request import MakeClips, Option, Request
from .reports.style import Style
from .results import choosing
from .results.records import MethodKey
from .results.store import Store
from .stored import open_results, scoreboard_of, warn_of_partial_core

log = logging.getLogger(__name__)

FORMATS = ("md", "csv", "json", "latex", "html")
LARGE_ABOVE_SUITES = 12
"""A larger site draws one case of each suite, not two."""


def report(
    folder: str | Path = "results",
    *,
    format: str = "md",
    output: str | Path | None = None,
    suite: Names = (),
    split: Split = TEST,
    methods: Names = (),
    metrics: Names = (),
    where: Where = None,
    by: Names = (),
    pictures: Where = None,
    with_published: bool = False,
    names: Mapping[str, str] | None = None,
    order: Names = (),
    combine: Names = (),
    overall: bool = False,
    intervals: bool = True,
    width: str = "auto",
    font_size: int = 8,
    repository: str = "",
    plugins: Plugins = (),
) -> str | Path:
    """Turn stored results into tables, data, a paper's parts or a web site.

    Args:
        folder: The folder of a run, or a published one.
        format: "md", "csv", "json", "latex" or "html".
        output: A file, or for "latex" and "html" a folder. By default "html" goes to `site`, and
            the others are returned as text.
        suite: Only these suites, as a list or with commas between them.
        split: "test", or "validation" or any whole number, which have other rooms and masks.
        methods: Only these methods, as a list or with commas between them.
        metrics: The tables to make. By default those of the metrics that rank.
        where: Only these cases, as in "room=Balder,mask=0,1" or {"room": "Balder", "mask": [0, 1]}.
        by: The conditions that form the columns.
        pictures: The cases to draw, in the form of `where`, or "none".
        with_published: Whether to add the results that ship with rirbench, on the same cases.
        names: New names for methods, suites, metrics, conditions or columns, as in {"li":
            "Linear"}. Methods of one name are merged as repeats.
        order: These methods first. The others follow by their figures.
        combine: "metrics", "suites" or both: these side by side in one table.
        overall: Whether to show only the column over all cases.
        intervals: Whether to show the 95% intervals.
        width: Of LaTeX tables: "auto", "column" or "page".
        font_size: Of all type in LaTeX: 8, 9 or 10 pt.
        repository: The address at which the site tells its readers to get rirbench.
        plugins: The paths of plugin files to load.

    Returns:
        The report's text or, if it was written, the path to open.

    Examples:
        >>> _ = rirbench.run("interp", "li", out="results")
        >>> "booktabs" in rirbench.report("results", format="latex", with_published=True)
        True
    """
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if repository and not re.fullmatch(r"https?://[\w.~:/%+-]+", repository):
        raise InputError(f"The repository '{repository}' is no plain address that starts https://.")
    style = Style(
        names or {}, split_names(order), split_names(combine), overall, intervals, width, font_size
    )
    if style.combine and format not in ("md", "latex"):
        raise InputError(f"Only md and latex combine tables, and {format} does not.")
    lists = {"suite": suite, "methods": methods, "metrics": metrics, "by": by}
    choice = _Choice(
        Path(folder),
        split,
        where=where,
        pictures=pictures,
        with_published=with_published,
        style=style,
        format=format,
        repository=repository,
        plugins=plugins,
        **{name: split_names(values) for name, values in lists.items()},
    )
    request = choice.request()
    if request.is_of_core:
        warn_of_partial_core(request.scoreboards)
        if format == "csv" and not request.core_tables:
            raise InputError("There is no overall table. Name the suites to get their cases.")
    if output is None and format != "html":
        return rendering.text_of(request, format)
    return rendering.write(request, format, Path(output or "site"))


@dataclass(frozen=True)
class _Choice:
    """The arguments of `report` that say what it shows. Worker processes are sent these."""

    folder: Path
    split: Split
    suite: list[str]
    methods: list[str]
    metrics: list[str]
    by: list[str]
    where: Where
    pictures: Where
    with_published: bool
    style: Style
    format: str
    repository: str
    plugins: Plugins

    def request(self) -> Request:
        registry = registry_with(self.plugins)
        store = Store.open(self.folder, split_name(self.split))
        found = open_results(
            registry,
            store,
            self.suite,
            self.methods,
            self.where,
            self.with_published,
            keep_chance=self.format != "csv" or CORE in self.suite,
        )
        style = self.style
        order = list(choosing.respelled(dict.fromkeys(style.order, ""), found))
        style = replace(style, names=choosing.respelled(style.names, found), order=order)
        scoreboards = [scoreboard_of(registry, results, style.names) for results in found]
        scoreboards.sort(key=lambda scoreboard: list(registry.tasks).index(scoreboard.task.name))
        is_site, is_a_part = self.format == "html", self.suite or self.methods or self.where
        is_large = len(scoreboards) > LARGE_ABOVE_SUITES
        return Request(
            scoreboards=scoreboards,
            cases_to_draw=partial(
                cases_to_draw, registry, store, self.pictures, first_only=is_large
            ),
            metrics=self.metrics,
            by=self.by,
            style=style,
            where=self.where,
            left_out=_left_out(store, scoreboards) if is_a_part else [],
            roster=_roster(registry, store),
            chance=[task.chance for task in registry.tasks.values()],
            options=_options(registry, scoreboards) if is_site else {},
            clips=_clips(scoreboards) if is_site and self.pictures != NO_PICTURES else {},
            again=self.request,
            repository=self.repository,
            is_of_core=choosing.asks_for_core(found, self.suite),
        )


def _clips(scoreboards: Sequence[Scoreboard]) -> dict[str, MakeClips]:
    """Find the function that makes each task's sound clips, where a shown suite has any."""
    return {
        scoreboard.task.name: entry.load()
        for scoreboard in scoreboards
        for entry in entry_points(group="rirbench.clips", name=scoreboard.layout.name)
    }


def _left_out(store: Store, scoreboards: Sequence[Scoreboard]) -> list[str]:
    """The stored suites that are not shown, and the stored methods that no suite shows."""
    suites = [scoreboard.layout.name for scoreboard in scoreboards]
    shown = {entry.key for s in scoreboards for entry in s.results.methods.values()}
    methods = [e.label for suite in suites for e in store.entries(suite) if e.key not in shown]
    return [name for name in store.suites() if name not in suites] + sorted(set(methods))


def _roster(registry: Registry, store: Store) -> list[MethodKey]:
    """The shipped methods task by task, and then the folder's others, whatever was chosen."""
    shipped = [
        (variant.label, True)
        for task in registry.tasks
        for variant in registry.offered
        if variant.shipped and registry.adapted(variant, task)
    ]
    entries = [entry for suite in store.suites() for entry in store.entries(suite)]
    stored = sorted((without_seed(entry.key[0]), entry.shipped) for entry in entries)
    return list(dict.fromkeys([*shipped, *stored]))


def _options(
    registry: Registry, scoreboards: Sequence[Scoreboard]
) -> dict[tuple[str, MethodKey], dict[str, Option]]:
    entries = {(s.task.name, e.key): e for s in scoreboards for e in s.methods.values()}
    options: dict[tuple[str, MethodKey], dict[str, Option]] = {}
    for (task, key), entry in entries.items():
        if entry.options:
            options[task, key] = {name: Option(text) for name, text in entry.options.items()}
        if method := method_of(registry, task, entry):
            try:
                with redirect_stdout(sys.stderr):
                    defaults = default_options(method)
                    meanings = option_meanings(registry, method, entry.shipped)
                options[task, key] = {
                    name: Option(text, meanings.get(name, "")) for name, text in defaults.items()
                }
            except (Exception, SystemExit) as error:
                log.warning("%s failed to import, so its options are not shown: %r", key[0], error)
    return options


@click.command(
    "report",
)
@click.argument("folder", type=PATH, default="results")
@click.option(
    "--format",
    type=click.Choice(["md", "csv", "json", "latex", "html"]),
    default="md",
    show_default=True,
)
@click.option(
    "--output",
    type=PATH,
    help="A file; a folder for latex and html.  [default: stdout, or site]",
)
@list_option("--suite", metavar="NAME,...", help="Only these suites.")
@flags.split
@list_option("--methods", metavar="NAME,...", help="Only these methods.")
@list_option("--metrics", metavar="NAME,...", help="These metrics, not the ones that rank.")
@flags.where
@list_option("--by", metavar="CONDITION,...", help="The conditions that form the columns.")
@list_option(
    "--pictures",
    metavar="COND=LEVEL,...",
    help="The cases to draw, or none.  [default: the first, and for html the last too]",
)
@flags.with_published
@flags.names
@list_option("--order", metavar="NAME,...", help="These methods first, in this order.")
@list_option(
    "--combine", metavar="metrics,suites", help="For md and latex: these side by side in one table."
)
@click.option("--overall", is_flag=True, help="Only the column over all cases.")
@click.option("--intervals/--no-intervals", default=True, help="The 95% intervals in the tables.")
@click.option(
    "--width",
    type=click.Choice(["auto", "column", "page"]),
    default="auto",
    show_default=True,
    help="For latex: of the tables. auto takes a column where a table fits in one piece.",
)
@click.option(
    "--font-size",
    type=click.IntRange(8, 10),
    default=8,
    show_default=True,
    help="For latex: of all type, in pt.",
)
@click.option("--repository", metavar="URL", default="", help="For html: where to get rirbench.")
@command_line.plugins
def report_command(**options: Any) -> None:
    """Show stored or published results as tables, data, a paper's parts or a web site."""
    from .report import report as make

    if isinstance(made := make(**options), Path):
        log.info("Wrote '%s'.", made)
    else:
        flags.show(made, is_markdown=options["format"] == "md")
