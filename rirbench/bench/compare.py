"""`compare`, which tests the paired difference between two methods on each suite."""

from __future__ import annotations

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..core import command_line
from ..core.command_line import PATH
from ..core.labels import Names, split_names
from ..core.options import labels_like
from ..core.registry import Plugins
from ..core.selection import TEST, Split, Where
from ..core.task import CORE
from ..errors import InputError, unknown
from . import flags
from .choice import Choice, respelled
from .results.records import RECHECK_MARKS

if TYPE_CHECKING:
    import pandas as pd

    from .ranking.board import Scoreboard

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
        folder: The folder of a run, or a folder of published results.
        first: The label of one method, or its new name from `names`.
        second: The label or the new name of the other method.
        suite: The suites to take, as a list or with commas between them. The default is all.
        split: "test", "validation" or a whole number. Each has its own rooms and masks.
        metrics: The metrics to compare. The default is those that rank.
        where: The cases to take, as in "room=Balder,mask=0,1" or {"mask": [0, 1]}.
        with_published: Whether to add the results that ship with rirbench, on the same cases.
        names: New names for methods, suites, metrics, conditions or columns, as in {"li":
            "Linear"}. Methods of one name are merged as repeats.
        plugins: The paths of plugin files to load.
        counts: Whether to add the numbers of `cases` and `units`, and the name of the `test`.

    Returns:
        A DataFrame with a row for each `suite` and `metric`. It has the first method's value minus
        the second's as `difference`, the ends `low` and `high` of its 95% interval, and the
        two-sided `p`.

    Examples:
        >>> _ = rirbench.run("interp", "li", out="results")
        >>> row = rirbench.compare("results", "li", "kernel", with_published=True).iloc[0]
        >>> bool(row.low > 0)
        True
    """
    import pandas as pd

    from .ranking.overall import overalls
    from .reports.series import expanded, metric_names
    from .stored import scoreboard_of

    choice = Choice(suite, split, where, plugins, with_published=with_published)
    found = choice.results(choice.store(folder), keep_chance=True)
    names, metrics = respelled(names or {}, found), split_names(metrics)
    scoreboards = [scoreboard_of(choice.registry, results, names) for results in found]
    pair = [_label(method, scoreboards, names) for method in (first, second)]
    if pair[0] == pair[1]:
        raise InputError(f"'{first}' and '{second}' are one row. Give two methods.")
    scoreboards = [each for each in scoreboards if set(pair) <= each.methods.keys()]
    known = [name for each in scoreboards for name in metric_names(each.task)]
    for name in metrics if scoreboards else ():
        if name not in known:
            raise unknown("metric", name, known)
    rows = []
    for each in scoreboards:
        offered = [name for name in metrics if name in metric_names(each.task)]
        rows += _rows(each, expanded(each.task, offered) if metrics else each.ranking_metrics, pair)
    for overall in overalls(scoreboards) if choice.asks_for_core(found) else ():
        title = f"{CORE} of {overall.task.name}"
        for name in expanded(overall.task, metrics) or [overall.core.metric]:
            if overall.has(name) and (mean := overall.difference(name, *pair)):
                rows.append({"suite": title, "metric": name, **asdict(mean)})
    if not rows:
        raise InputError(f"{first} and {second} have no figure on the same cases.")
    return pd.DataFrame(rows) if counts else pd.DataFrame(rows)[COLUMNS]


def _label(method: str, scoreboards: list[Scoreboard], names: Mapping[str, str]) -> str:
    """Return the label of the one row that a label or a new name stands for."""
    labels = list(dict.fromkeys(label for each in scoreboards for label in each.methods))
    same = [label for label in labels if names.get(label) == method] or labels_like(method, labels)
    if not same:
        raise unknown("method among the results,", method, labels)
    if same[1:]:
        raise InputError(f"'{method}' stands for several rows: {', '.join(same)}. Give one.")
    return same[0]


def _rows(scoreboard: Scoreboard, metrics: list[str], pair: list[str]) -> list[dict]:
    """Return one suite's differences, and warn of a recheck's mark or of cases left out."""
    suite, rows = scoreboard.layout.name, []
    for label in pair:
        if mark := scoreboard.methods[label].recheck:
            log.warning("%s: %s is `%s`: %s.", suite, label, mark, RECHECK_MARKS[mark])
    for name in metrics:
        if scoreboard.task.metric(name).task and (note := scoreboard.board(name).how_to_fill):
            log.warning("%s", note)
        if found := scoreboard.difference(name, *pair):
            rows.append({"suite": suite, "metric": name, **asdict(found)})
            if found.cases < (total := len(scoreboard.results.suite.case_keys)):
                log.warning(
                    "%s: %s is compared on %d of %d cases.", suite, name, found.cases, total
                )
    return rows


@click.command("compare")
@click.argument("folder", type=PATH)
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@flags.suites
@flags.split
@flags.metrics
@flags.where
@flags.with_published
@flags.names
@command_line.as_json
@command_line.plugins
def compare_command(*, as_json: bool, **options: Any) -> None:
    """Give method A minus method B on each suite, with its 95% interval and its p-value."""
    from tabulate import tabulate

    table = compare(**options, counts=True)
    table = table.astype(object).where(table.notna(), None)
    if as_json:
        click.echo(json.dumps(table.to_dict("records"), indent=2))
        return
    formats = ["", "", "+z.4g", "+z.4g", "+z.4g", ".2g"]
    click.echo(f"{options['first']} minus {options['second']}, with its 95% interval:\n")
    click.echo(tabulate(table.to_numpy(), list(table), floatfmt=formats, missingval="–"))
