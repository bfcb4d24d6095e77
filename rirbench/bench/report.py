"""`report`, which turns stored results into tables, data, a paper's parts or a web site."""

from __future__ import annotations

import logging
import re
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..core import command_line
from ..core.command_line import PATH, list_option
from ..core.labels import Names, split_names, without_seed
from ..core.registry import Plugins, Registry
from ..core.selection import TEST, Split, Where
from ..core.task import CORE, core_suites
from ..errors import InputError, unknown
from . import flags
from .choice import Choice, respelled
from .described import default_options, method_of, option_meanings
from .results.records import MethodKey
from .results.store import Store

if TYPE_CHECKING:
    from .ranking.board import Scoreboard
    from .reports.request import MakeClips, Option, Request
    from .reports.style import Style

log = logging.getLogger(__name__)

FORMATS = ("md", "csv", "json", "latex", "html")
LARGE_ABOVE_SUITES = 12
"""A site of more suites than this draws one case of each suite, not two."""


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
        folder: The folder of a run, or a folder of published results.
        format: "md", "csv", "json", "latex" or "html".
        output: A file, or for "latex" and "html" a folder. By default "html" goes to `site`, and
            the others are returned as text.
        suite: The suites to take, as a list or with commas between them. The default is all.
        split: "test", "validation" or a whole number. Each has its own rooms and masks.
        methods: The methods to take, as a list or with commas between them. The default is all.
        metrics: The metrics to make tables of. The default is those that rank.
        where: The cases to take, as in "room=Balder,mask=0,1" or {"mask": [0, 1]}.
        by: The conditions that form the columns.
        pictures: The cases to draw, in the form of `where`, or "none".
        with_published: Whether to add the results that ship with rirbench, on the same cases.
        names: New names for methods, suites, metrics, conditions or columns, as in {"li":
            "Linear"}. Methods of one name are merged as repeats.
        order: The methods to put first. The others follow in the order of their results.
        combine: What to set side by side in one table: "metrics", "suites" or both.
        overall: Whether to show only the column over all cases.
        intervals: Whether to show the 95% intervals.
        width: The width of LaTeX tables: "auto", "column" or "page".
        font_size: The size of all type in LaTeX: 8, 9 or 10 pt.
        repository: The address at which the site tells its readers to get rirbench.
        plugins: The paths of plugin files to load.

    Returns:
        The report's text or, if it was written, the path to open.

    Examples:
        >>> _ = rirbench.run("interp", "li", out="results")
        >>> "booktabs" in rirbench.report("results", format="latex", with_published=True)
        True
    """
    from .reports import rendering
    from .reports.style import Style

    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if repository and not re.fullmatch(r"https?://[\w.~:/%+-]+", repository):
        raise InputError(f"The repository '{repository}' is no plain address that starts https://.")
    style = Style(
        names or {}, split_names(order), split_names(combine), overall, intervals, width, font_size
    )
    if style.combine and format not in ("md", "latex"):
        raise InputError(f"Only md and latex combine tables, and {format} does not.")
    suite, metrics, by = map(split_names, (suite, metrics, by))
    choice = Choice(suite, split, where, plugins, methods=methods, with_published=with_published)
    request = _request(
        folder, choice, style, format, pictures, metrics=metrics, by=by, repository=repository
    )
    for table in request.tables if metrics else ():
        for note in table.how_to_fill:
            log.warning("%s", note)
    if request.is_of_core:
        _warn_of_partial_core(request.scoreboards)
        if format == "csv" and not request.core_tables:
            raise InputError("There is no overall table. Name the suites to get their cases.")
    if output is None and format != "html":
        return rendering.text_of(request, format)
    return rendering.write(request, format, Path(output or "site"))


def _request(
    folder: str | Path, choice: Choice, style: Style, format: str, pictures: Where, **given: Any
) -> Request:
    """Gather all that a report shows. `given` are fields of the `Request` that need no work."""
    from .drawn_cases import NO_PICTURES, cases_to_draw
    from .reports.request import Request
    from .stored import scoreboard_of

    again = partial(_request, folder, choice, style, format, pictures, **given)
    registry, store = choice.registry, choice.store(folder)
    found = choice.results(store, keep_chance=format != "csv" or CORE in choice.suite_names)
    order = list(respelled(dict.fromkeys(style.order, ""), found))
    style = replace(style, names=respelled(style.names, found), order=order)
    scoreboards = [scoreboard_of(registry, results, style.names) for results in found]
    scoreboards.sort(key=lambda scoreboard: list(registry.tasks).index(scoreboard.task.name))
    is_site, is_a_part = format == "html", choice.suite_names or choice.methods or choice.where
    is_large = len(scoreboards) > LARGE_ABOVE_SUITES
    return Request(
        scoreboards=scoreboards,
        cases_to_draw=partial(cases_to_draw, registry, store, pictures, first_only=is_large),
        style=style,
        where=choice.where,
        left_out=_left_out(store, scoreboards) if is_a_part else [],
        roster=_roster(registry, store),
        chance=[task.chance for task in registry.tasks.values()],
        options=_options(registry, scoreboards) if is_site else {},
        clips=_clips(scoreboards) if is_site and pictures != NO_PICTURES else {},
        again=again,
        is_of_core=choice.asks_for_core(found),
        **given,
    )


def _warn_of_partial_core(scoreboards: Sequence[Scoreboard]) -> None:
    whole = [each.layout.name for each in scoreboards if each.is_whole]
    for task in {each.task.name: each.task for each in scoreboards}.values():
        if lacking := [name for name in core_suites([task]) if name not in whole]:
            names = ", ".join(lacking)
            log.warning("%s has no overall figure, which needs all of %s.", task.name, names)


def _clips(scoreboards: Sequence[Scoreboard]) -> dict[str, MakeClips]:
    """Find the function that makes each task's sound clips, where a shown suite has any."""
    return {
        scoreboard.task.name: entry.load()
        for scoreboard in scoreboards
        for entry in entry_points(group="rirbench.clips", name=scoreboard.layout.name)
    }


def _left_out(store: Store, scoreboards: Sequence[Scoreboard]) -> list[str]:
    """Return the stored suites that are not shown, and the stored methods that no suite shows."""
    suites = [scoreboard.layout.name for scoreboard in scoreboards]
    shown = {entry.key for s in scoreboards for entry in s.results.methods.values()}
    methods = [e.label for suite in suites for e in store.entries(suite) if e.key not in shown]
    return [name for name in store.suites() if name not in suites] + sorted(set(methods))


def _roster(registry: Registry, store: Store) -> dict[MethodKey, set[str]]:
    """Return the shipped methods and then the folder's others, chosen or not, with their tasks."""
    shipped = [
        ((variant.label, True), task)
        for task in registry.tasks
        for variant in registry.offered
        if variant.shipped and registry.adapted(variant, task)
    ]
    stored = [
        ((without_seed(entry.key[0]), entry.shipped), suite.layout.task)
        for suite in filter(None, map(store.suite_entry, store.suites()))
        for entry in store.entries(suite.layout.name)
    ]
    roster = defaultdict(set)
    for key, task in [*shipped, *sorted(stored)]:
        roster[key].add(task)
    return dict(roster)


def _options(
    registry: Registry, scoreboards: Sequence[Scoreboard]
) -> dict[tuple[str, MethodKey], dict[str, Option]]:
    """Return each method's options, from its code if it is loaded, and otherwise as published."""
    from .reports.request import Option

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


@click.command("report")
@click.argument("folder", type=PATH, default="results")
@click.option("--format", type=click.Choice(FORMATS), default="md", show_default=True)
@click.option(
    "--output", type=PATH, help="A file, or a folder for latex and html.  [default: stdout or site]"
)
@flags.suites
@flags.split
@flags.methods
@flags.metrics
@flags.where
@list_option("--by", metavar="CONDITION,...", help="The conditions that form the columns.")
@list_option(
    "--pictures",
    metavar="COND=VALUE,...",
    help="The cases to draw, or none.  [default: the first, and for html the last too]",
)
@flags.with_published
@flags.names
@list_option("--order", metavar="NAME,...", help="Put these methods first, in this order.")
@list_option("--combine", metavar="metrics,suites", help="Set these side by side, in md and latex.")
@click.option("--overall", is_flag=True, help="Show only the column over all cases.")
@click.option("--intervals/--no-intervals", default=True, help="Show the 95% intervals.")
@click.option(
    "--width",
    type=click.Choice(["auto", "column", "page"]),
    default="auto",
    show_default=True,
    help="The width of LaTeX tables. auto takes a column if a table fits in one piece.",
)
@click.option(
    "--font-size",
    type=click.IntRange(8, 10),
    default=8,
    show_default=True,
    help="The size of all type in LaTeX, in pt.",
)
@click.option("--repository", metavar="URL", default="", help="The site's link to rirbench.")
@command_line.plugins
def report_command(**options: Any) -> None:
    """Show stored or published results as tables, data, a paper's parts or a web site."""
    if isinstance(made := report(**options), Path):
        log.info("Wrote '%s'.", made)
    else:
        flags.show(made, is_markdown=options["format"] == "md")
