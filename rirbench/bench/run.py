"""`run`, which runs methods on suites and ranks them. `score` ends in the same way."""

from __future__ import annotations

import logging
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..core import command_line
from ..core.cases import fetch_inputs
from ..core.command_line import PATH, list_option
from ..core.labels import name_of, without_seed
from ..core.method import Method
from ..core.options import Variant
from ..core.registry import Plugins, installed
from ..core.selection import TEST, Split, Where
from ..core.solving import MethodLike, as_variants
from ..core.task import Task
from ..errors import InputError, abridged, unknown
from . import flags
from .choice import Choice, SuiteLike, check_comparable_to_published, flag, listed, log_excluded
from .described import described
from .rescoring import log_metric_errors
from .results.records import NOT_REPEATABLE, MethodKey, Record, Results
from .results.store import Store
from .running import DEFAULT_TIMEOUT, Execution
from .running.execution import execute
from .running.plan import make_plan
from .running.slurm import parse_options
from .running.workers import Spare

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_MOST_FAILURE_MESSAGES = 20
_MOST_CASES_IN_A_MESSAGE = 4


@dataclass(frozen=True)
class Outcome:
    """The end of a run on one suite.

    Attributes:
        results: The new results, with the chance row and any published rows.
        whole: All of the suite's stored results, with any published rows.
        asked: The methods that the caller named.
        is_success: Whether those methods are repeatable, and no result failed or is lacking.
        folder: The folder that holds the tables, if the results were stored.
    """

    task: Task
    results: Results
    whole: Results
    asked: set[MethodKey]
    is_success: bool
    folder: Path | None


def run(
    task: str | None,
    methods: MethodLike | Sequence[MethodLike],
    suite: SuiteLike | Sequence[SuiteLike] | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    split: Split = TEST,
    where: Where = None,
    limit: int | None = None,
    sample: int | None = None,
    plugins: Plugins = (),
    out: str | Path | None = None,
    jobs: int | None = None,
    threads: int = 1,
    timeout: float | None = None,
    device: str = "auto",
    with_published: bool = False,
    fresh: bool = False,
    recheck: bool = True,
    progress: bool = True,
    data: str | Path | None = None,
    data_options: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Run methods on suites, and score them.

    A plain function is run again every time, since no hash sees the globals that it reads.

    Args:
        task: "interp", "field" or "ssl". It may be None if a suite is given.
        methods: A method or a list of them. Each is a label such as "kernel[ridge=0.1]", a
            `Method`, or a plain function.
        suite: A suite or a list of them. Each is a name, a TOML file or a `Suite`. The default is
            the task's quick suite.
        options: The options of every method, as in {"power": 2}. A list of values is a grid, with
            a row for each value.
        split: "test", "validation" or a whole number. Each has its own rooms and masks.
        where: The cases to take, as in "room=Balder,mask=0,1" or {"mask": [0, 1]}.
        limit: The largest number of cases to take from the start of each suite.
        sample: The number of cases to take of each suite, spread evenly over its units and
            conditions. They are the same each time.
        plugins: The paths of plugin files to load.
        out: A folder to store results in and reuse them from. By default nothing is stored.
        jobs: The number of worker processes. By default the work is done in this one.
        threads: The number of threads of each worker.
        timeout: The seconds that a worker may take for one case.
        device: "auto", "cpu" or "cuda".
        with_published: Whether to add the results that ship with rirbench, on the same cases.
        fresh: Whether to solve stored cases again.
        recheck: Whether to solve a few cases of your own methods again in a fresh process, to see
            that they repeat. It takes a second or two.
        progress: Whether to show a progress bar.
        data: A measurement of your own, or a table of recordings, to use as the suite.
        data_options: The options of `data`, as in {"spacing": 0.03, "keep": [8, 12]}. `source` and
            `channels` count from 1 here.

    Returns:
        A DataFrame with a row for each case and method. Its columns are `suite`, `case`, `method`,
        `status`, `seconds`, each condition, each score, `reason` and `cpu_seconds`.

    Examples:
        >>> results = rirbench.run("interp", ["li", "kernel"], limit=2, recheck=False)
        >>> results.groupby("method").nmse.mean().idxmin()
        'kernel'
    """
    from .reports import tabular

    if timeout is not None and not jobs:
        raise InputError("A time-out needs worker processes. Give jobs= as well.")
    if min(jobs or 1, threads) < 1:
        raise InputError("jobs and threads must be 1 or more.")
    how = Execution(
        jobs=jobs or 0,
        threads=threads,
        timeout=timeout or DEFAULT_TIMEOUT,
        device=device,
        show_progress=progress,
        fresh=fresh,
        recheck=recheck,
    )
    choice = Choice(
        suite, split, where, plugins, limit=limit, sample=sample, with_published=with_published
    )
    tables = []
    for outcome in _run(task, methods, choice, how, out, data, data_options or {}, options or {}):
        results, chance = outcome.results, outcome.results.chance_label(outcome.task.chance)
        if not with_published:
            own = (
                r for r in results.records if r.method != chance or r.method_key in outcome.asked
            )
            results = results.only(own)
        tables.append(results)
    return tabular.frame(tables)


def _run(
    task: str | None,
    methods: MethodLike | Sequence[MethodLike],
    choice: Choice,
    how: Execution,
    out: str | Path | None,
    data: str | Path | None,
    data_options: Mapping[str, Any],
    options: Mapping[str, Any],
    spare: Spare | None = None,
) -> list[Outcome]:
    """Return each suite's outcome. A wrong call fails before any work."""
    from .stored import plan_in_store, rebuild_case_table

    registry, store = choice.registry, None if out is None else choice.store(Path(out).absolute())
    if choice.with_published:
        check_comparable_to_published(choice.split)
    if not (methods := listed(methods)):
        raise InputError("--methods names no method. `rirbench list methods` shows them.")
    if data is None:
        if data_options:
            raise InputError(f"{flag(min(data_options))} applies only with --data.")
        suites = choice.suites(task, methods)
    elif task is None or choice.suite:
        raise InputError("--data goes with --task, and takes the place of --suite.")
    else:
        suites = [choice.suite_for_data(registry.task(task), Path(data), data_options, store)]
    variants = _variants_by_task(choice, methods, options, [suite.task for suite in suites])
    plans = []
    for suite, cases, chosen in choice.cases(*suites):
        own_task = registry.task(suite.task)
        # A stored table needs its chance row, and published rows are checked against it.
        chance = [registry.chance(own_task)] if store or choice.with_published else []
        plan = make_plan(own_task, suite, cases, [*variants[suite.task], *chance], chosen)
        plans.append(plan_in_store(registry, store, suite, plan) if store else plan)
    for plan in plans:
        keys = {key for key, _ in plan.wanted}
        fetch_inputs([case for case in plan.cases if case.key in keys])
    with tempfile.TemporaryDirectory() as scratch:
        # Added metrics score stored estimates, in workers of their own.
        temporary = Store(Path(scratch)) if any(plan.recipe.added for plan in plans) else None
        executed = execute(registry, plans, store or temporary, how, spare)
    outcomes = []
    for plan, results in zip(plans, executed, strict=True):
        asked = {(variant.label, variant.shipped) for variant in variants[plan.task.name]}
        lacking = len(plan.wanted) - len(results.records)
        keys = {key for key, method in plan.wanted if method in asked}
        results = results.only(record for record in results.records if record.case_key in keys)
        outcomes.append(conclude(choice, store, results, asked, lacking))
    if store:
        rebuild_case_table(store, [outcome.whole for outcome in outcomes])
    return outcomes


def _variants_by_task(
    choice: Choice, methods: Sequence[MethodLike], options: Mapping[str, Any], tasks: Sequence[str]
) -> dict[str, list[Variant]]:
    """Return each task's variants. Among several tasks, a method runs on those that it is for."""
    registry = choice.registry

    def is_for(method: MethodLike, task: str) -> bool:
        if isinstance(method, str):
            return registry.find(name_of(method).strip(), task) is not None
        return not isinstance(method, Method) or registry.adapted(Variant(method), task) is not None

    variants: dict[str, list[Variant]] = {task: [] for task in tasks}
    for method in methods:
        for task in [task for task in variants if is_for(method, task)] or tasks[:1]:
            variants[task] += (grid := as_variants(registry, task, method, options))
        if choice.split == TEST and len({without_seed(variant.label) for variant in grid}) > 1:
            log.warning(
                "%s has a grid of options on the test. Tuning belongs on --split validation: "
                "a value that is chosen here flatters its figures.",
                grid[0].method.name,
            )
    for task, found in variants.items():
        if not found:
            raise InputError(f"None of those methods is for the task {task}.")
        first: dict[MethodKey, Method] = {}
        for variant in found:
            key = variant.label, variant.shipped
            if first.setdefault(key, variant.method) is not variant.method:
                raise InputError(
                    f"Give methods with different names, not {variant.label} twice. "
                    "Method(name, task=, solve=) gives a function any name."
                )
    return variants


def conclude(
    choice: Choice, store: Store | None, own: Results, asked: set[MethodKey], lacking: int = 0
) -> Outcome:
    """Rebuild the suite's page, add the published rows, and say what went wrong.

    `lacking` is the number of results that were wanted, and are absent from `own`.
    """
    from .stored import rebuild_page

    shown = choice.beside_published(own)
    whole = rebuild_page(choice, store, own.layout.name) if store else shown
    if choice.with_published and len(shown.methods) == len(own.methods):
        log.warning("No other method has published results on these cases.")
    _log_failures(own.records)
    log_metric_errors(own.records)
    log_excluded(whole)
    if lacking:
        log.warning(
            "%d results are lacking, as their jobs ended early or their code changed meanwhile. "
            "The same command does the rest.",
            lacking,
        )
    has_failed = any(record.failed for record in own.records if record.method_key in asked)
    marks = {entry.recheck for entry in own.methods.values() if entry.key in asked}
    is_success = not (lacking or has_failed or NOT_REPEATABLE in marks)
    task, results = choice.registry.task(own.layout.task), described(choice.registry, shown)
    return Outcome(task, results, whole, asked, is_success, store.folder if store else None)


def _log_failures(records: Sequence[Record]) -> None:
    """Log one message for each method and reason, for skipped cases too."""
    cases = defaultdict(list)
    for record in records:
        if record.status != "ok":
            cases[record.method, record.status, record.reason].append(record.case)
    for (method, status, reason), names in list(cases.items())[:_MOST_FAILURE_MESSAGES]:
        some = abridged(names, _MOST_CASES_IN_A_MESSAGE, "; ")
        log.warning("%s: %s on %s\n  %s", method, status, some, reason)
    if (more := len(cases) - _MOST_FAILURE_MESSAGES) > 0:
        log.warning("The column `reason` of the results has %d more.", more)


def show_and_exit(outcomes: Iterable[Outcome]) -> None:
    """Print each suite's tables, and then the overall table of each whole core.

    The exit status is 1 unless every outcome is a success.
    """
    from .ranking.board import Scoreboard
    from .ranking.overall import overalls
    from .reports import markdown
    from .reports.result_tables import core_table

    successes: list[bool] = []
    scoreboards = []
    for outcome in outcomes:
        if outcome.results.records:
            scoreboards.append(Scoreboard(outcome.task, outcome.results))
            flags.show(("\n" if successes else "") + markdown.suite_page(scoreboards[-1]))
            page = os.path.relpath(f"{outcome.folder}/{outcome.results.layout.name}.md")
            log.info("Every metric is in '%s', and every case in results.csv beside it.", page)
        successes.append(outcome.is_success)
    if core := [core_table(overall) for overall in overalls(scoreboards)]:
        flags.show(f"\n# Overall\n\n{markdown.core_tables(core)}\n")
    sys.exit(0 if all(successes) else 1)


class _WithDataOptions(click.Command):
    """A command whose help ends with the options that each installed task declares for --data."""

    def format_epilog(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        for task in installed().tasks.values():
            if rows := [(f"{flag(name)} VALUE", text) for name, text in task.data_options.items()]:
                with formatter.section(f"With --data, for {task.name}"):
                    formatter.write_dl(rows)


@click.command(
    "run",
    cls=_WithDataOptions,
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
)
@click.option("--task", help="The task, whose quick suite is the default.")
@list_option(
    "--methods",
    required=True,
    metavar="NAME,...",
    help="The methods, as in 'li,kernel[ridge=0.1]', or a grid such as 'kernel[ridge=0.01|0.1]'.",
)
@list_option(
    "--suite",
    metavar="NAME|FILE.toml,...",
    help="The suites, which imply their task. core is the set that a paper should report.",
)
@flags.split
@flags.where
@flags.limit
@flags.sample
@command_line.plugins
@flags.out
@flags.workers
@flags.with_published
@click.option("--fresh", is_flag=True, help="Solve every case again, whatever is stored.")
@click.option(
    "--slurm", metavar="KEY=VALUE,...", help="Run on Slurm, as in partition=cpu,time=4:00:00."
)
@click.option("--data", type=PATH, help="Use your own measurements in place of a suite.")
@click.pass_context
def run_command(
    context: click.Context, /, methods: str, slurm: str | None, data: Path | None, **options: Any
) -> None:
    """Run methods on suites, and rank them."""
    data_options = _data_options(context, has_data=data is not None)
    task, out, choice = options.pop("task"), options.pop("out"), Choice.taken_from(options)
    how = Execution(**options, slurm=None if slurm is None else parse_options(slurm))
    with ExitStack() as stack:
        spare, files = None, context.params["plugins"]
        if len(files) == 1 and how.recheck and slurm is None:
            stack.callback((spare := Spare(files[0], how.threads)).stop)
        outcomes = _run(task, methods, choice, how, out, data, data_options, {}, spare)
    show_and_exit(outcomes)


def _data_options(context: click.Context, has_data: bool) -> dict[str, str]:
    """Read the words that click did not know as options of --data. A repeated one holds a list."""
    options: dict[str, str] = {}
    words = iter(context.args)
    for word in words:
        given, equals, value = word.partition("=")
        if not given.startswith("--"):
            raise InputError(f"Cannot read '{word}'. A list takes commas, and no spaces.")
        if not has_data:
            own = [name for parameter in context.command.params for name in parameter.opts]
            raise InputError(
                f"{unknown('option', given, own)} A task's own apply only with --data."
            )
        if not equals and not (value := next(words, "")):
            raise InputError(f"{given} needs a value.")
        name = given[2:].replace("-", "_")
        options[name] = f"{options[name]},{value}" if name in options else value
    return options
