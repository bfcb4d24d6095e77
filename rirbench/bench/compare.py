"""`compare`: the paired difference between two methods on each suite."""

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import pandas as pd

from ..core import command_line
from ..core.command_line import PATH, list_option
from ..core.labels import Names, split_names
from ..core.registry import Plugins, registry_with
from ..core.selection import TEST, Split, Where, split_name
from ..core.task import CORE
from ..errors import InputError, unknown
from . import flags
from .ranking.board import Scoreboard
from .ranking.overall import overalls
from .reports.series import expanded, shown_metrics
from .results.choosing import asks_for_core, labels_like, respelled
from .results.records import RECHECK_MARKS
from .results.store import Store
from .stored import open_results, scoreboard_of

log = logging.getLogger(__name__)

COLUMNS = ["suite", "metric", "difference", "low", "high", "p"]


def compare(
    folder: str | Path,
    first: str,
    second: str,
    *,
    suite: Names = (),
    split: Split = TEST,
    metrics: Names = (),
    where: Where = None,
    with_published: bool = False,
    names: Mapping[str, str] | None = None,
    plugins: Plugins = (),
    counts: bool = False,
) -> pd.DataFrame:
    """Test whether two methods differ, on the cases that both have.

    Args:
        folder: The folder of a run, or a published one.
        first: A method's label, or its new name from `names`.
        second: The same, of the other.
        suite: Only these suites, as a list or with commas between them.
        split: "test", or "validation" or any whole number, which have other rooms and masks.
        metrics: By default those that rank.
        where: Only these cases, as in "room=Balder,mask=0,1" or {"room": "Balder", "mask": [0, 1]}.
        with_published: Whether to add the results that ship with rirbench, on the same cases.
        names: New names for methods, suites, metrics, conditions or columns, as in {"li":
            "Linear"}. Methods of one name are merged as repeats.
        plugins: The paths of plugin files to load.
        counts: Whether to add the numbers of `cases` and `units`, and the name of the `test`.

    Returns:
        A DataFrame with a row for each `suite` and `metric`. It has the first method's figure minus
        the second's as `difference`, the ends `low` and `high` of its 95% interval, and the
        two-sided `p`.

    Examples:
        >>> _ = rirbench.run("interp", "li", out="results")
        >>> row = rirbench.compare("results", "li", "kernel", with_published=True).iloc[0]
        >>> bool(row.low > 0)
        True
    """
    registry, store = registry_with(plugins), Store.open(folder, split_name(split))
    found = open_results(registry, store, suite, (), where, with_published, keep_chance=True)
    names = respelled(names or {}, found)
    scoreboards = [scoreboard_of(registry, results, names) for results in found]
    pair = [_label(method, scoreboards, names) for method in (first, second)]
    if pair[0] == pair[1]:
        raise InputError(f"'{first}' and '{second}' are one row. Give two methods.")
    scoreboards = [each for each in scoreboards if set(pair) <= each.methods.keys()]
    known = [name for each in scoreboards for name in _metric_names(each)]
    for name in split_names(metrics) if scoreboards else ():
        if name not in known:
            raise unknown("metric", name, known)
    rows = [row for each in scoreboards for row in _rows(each, split_names(metrics), *pair)]
    for overall in overalls(scoreboards) if asks_for_core(found, suite) else ():
        for name in filter(
            overall.has, expanded(overall.task, split_names(metrics)) or [overall.core.metric]
        ):
            if mean := overall.difference(name, *pair):
                rows.append(
                    {"suite": f"{CORE} of {overall.task.name}", "metric": name, **asdict(mean)}
                )
    if not rows:
        raise InputError(f"{first} and {second} have no figure on the same cases.")
    return pd.DataFrame(rows) if counts else pd.DataFrame(rows)[COLUMNS]


def _metric_names(scoreboard: Scoreboard) -> list[str]:
    return [*shown_metrics(scoreboard.task), *(metric.name for metric in scoreboard.task.metrics)]


def _label(method: str, scoreboards: list[Scoreboard], names: Mapping[str, str]) -> str:
    labels = list(dict.fromkeys(label for each in scoreboards for label in each.methods))
    same = [label for label in labels if names.get(label) == method] or labels_like(method, labels)
    if not same:
        raise unknown("method among the results,", method, labels)
    if same[1:]:
        raise InputError(f"'{method}' stands for several rows: {', '.join(same)}. Give one.")
    return same[0]


def _rows(scoreboard: Scoreboard, metrics: list[str], first: str, second: str) -> list[dict]:
    suite, rows = scoreboard.layout.name, []
    for label in (first, second):
        if mark := scoreboard.methods[label].recheck:
            log.warning("%s: %s is `%s`: %s.", suite, label, mark, RECHECK_MARKS[mark])
    asked = [name for name in metrics if name in _metric_names(scoreboard)]
    for name in expanded(scoreboard.task, asked) if metrics else scoreboard.ranking_metrics:
        if found := scoreboard.difference(name, first, second):
            rows.append({"suite": suite, "metric": name, **asdict(found)})
            if found.cases < (total := len(scoreboard.results.suite.case_keys)):
                log.warning(
                    "%s: %s is compared on %d of %d cases.", suite, name, found.cases, total
                )
    return rows


@click.command(
    "compare",
)
@click.argument("folder", type=PATH)
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@list_option("--suite", metavar="NAME,...", help="Only these suites.")
@flags.split
@list_option("--metrics", metavar="NAME,...", help="These metrics, not the ones that rank.")
@flags.where
@flags.with_published
@flags.names
@command_line.as_json
@command_line.plugins
def compare_command(*, as_json: bool, **options: Any) -> None:
    """Give method A minus method B on each suite, with its 95% interval and its p-value."""
    from tabulate import tabulate

    from .compare import compare as differences

    table = differences(**options, counts=True)
    table = table.astype(object).where(table.notna(), None)
    if as_json:
        click.echo(json.dumps(table.to_dict("records"), indent=2))
        return
    formats = ["", "", "+z.4g", "+z.4g", "+z.4g", ".2g"]
    click.echo(f"{options['first']} minus {options['second']}, with its 95% interval:\n")
    click.echo(tabulate(table.to_numpy(), list(table), floatfmt=formats, missingval="–"))
