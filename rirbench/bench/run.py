"""`run`: methods on suites.

How `run` and `score` end.
"""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import click

from ..core import command_line
from ..core.cases import CaseSpec, fetch_inputs
from ..core.command_line import PATH, list_option
from ..core.labels import name_of, split_names, without_options, without_seed
from ..core.method import Method
from ..core.options import Variant
from ..core.registry import Plugins, Registry, registry_with
from ..core.selection import TEST, Split, Where, matching, split_name
from ..core.solving import MethodLike, as_variants
from ..core.suite import Suite
from ..core.task import CORE, Task, core_suites
from ..errors import InputError, unknown
from . import flags, stored
from .described import described
from .failures import log_failures
from .flags import show
from .own_data import flag, suite_for_data
from .ranking.board import Scoreboard
from .ranking.overall import overalls
from .reports import markdown, tabular
from .reports.result_tables import core_table
from .results.records import NOT_REPEATABLE, MethodKey, Results
from .results.store import Store
from .running import DEFAULT_TIMEOUT
from .running.execution import execute
from .running.plan import Plan, make_plan
from .running.runner import Execution

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

SuiteLike = str | Path | Suite


@dataclass(frozen=True)
class Outcome:
    """One suite's results, with the chance row and any published ones.

    `asked` are the methods that the caller named. `lacking` counts the results that are absent.
    `folder` holds its tables.
    """

    task: Task
    results: Results
    asked: set[MethodKey]
    lacking: int = 0
    folder: Path | None = None

    @cached_property
    def scoreboard(self) -> Scoreboard:
        return Scoreboard(self.task, self.results)

    @property
    def is_success(self) -> bool:
        own = [record for record in self.results.records if record.method_key in self.asked]
        marks = {
            entry.recheck for entry in self.results.methods.values() if entry.key in self.asked
        }
        return not (self.lacking or NOT_REPEATABLE in marks or any(r.failed for r in own))


def run(
    task: str | None,
    methods: MethodLike | Sequence[MethodLike],
    suite: SuiteLike | Sequence[SuiteLike] | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    split: Split = TEST,
    where: Where = None,
    limit: int | None = None,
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
        methods: One or a list. Each is a label such as "kernel[ridge=0.1]", a `Method`, or a plain
            function.
        suite: One or a list. Each is a name, a TOML file or a `Suite`. By default the task's quick
            one.
        options: For every method, as in {"power": 2}. A list of values is a grid, with a row for
            each.
        split: "test", or "validation" or any whole number, which have other rooms and masks.
        where: Only these cases, as in "room=Balder,mask=0,1" or {"room": "Balder", "mask": [0, 1]}.
        limit: Only the first so many cases of a suite.
        plugins: The paths of plugin files to load.
        out: A folder to store results in and reuse them from. By default nothing is stored.
        jobs: The number of worker processes. By default the work is done in this one.
        threads: Of each worker.
        timeout: The seconds that a worker may take for one case.
        device: "auto", "cpu" or "cuda".
        with_published: Whether to add the results that ship with rirbench, on the same cases.
        fresh: Whether to solve stored cases again.
        recheck: Whether to solve a case or two of your own methods again in a fresh process, to see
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
    if timeout is not None and not jobs:
        raise InputError("A time-out needs worker processes. Give jobs= as well.")
    if min(jobs or 1, threads, 1 if limit is None else limit) < 1:
        raise InputError("jobs, threads and limit must be 1 or more.")
    how = Execution(
        jobs=jobs or 0,
        threads=threads,
        timeout=timeout or DEFAULT_TIMEOUT,
        device=device,
        show_progress=progress,
        fresh=fresh,
        recheck=recheck,
    )
    outcomes = run_suites(
        task,
        methods,
        suite,
        how,
        options=options or {},
        split=split,
        where=where,
        limit=limit,
        plugins=plugins,
        out=out,
        with_published=with_published,
        data=data,
        data_options=data_options or {},
    )
    tables = []
    for outcome in outcomes:
        results, task_chance = outcome.results, outcome.results.chance_label(outcome.task.chance)
        shown = [
            record
            for record in results.records
            if with_published or record.method != task_chance or record.method_key in outcome.asked
        ]
        tables.append(results.only(shown))
    return tabular.frame(tables).infer_objects()


def run_suites(
    task: str | None,
    methods: MethodLike | Sequence[MethodLike],
    suite: SuiteLike | Sequence[SuiteLike] | None,
    how: Execution,
    *,
    split: Split,
    where: Where,
    limit: int | None,
    plugins: Plugins,
    out: str | Path | None,
    with_published: bool,
    data: str | Path | None,
    data_options: Mapping[str, Any],
    options: Mapping[str, Any] = MappingProxyType({}),
) -> Iterator[Outcome]:
    """Yield each suite's outcome as it ends. A wrong call fails before any work."""
    registry, split = registry_with(plugins), split_name(split)
    store = None if out is None else Store.open(Path(out).absolute(), split)
    if with_published:
        stored.check_comparable_to_published(split)
    if data is None:
        if data_options:
            raise InputError(f"{flag(min(data_options))} applies only with --data.")
        suites = _named_suites(registry, task, suite, _listed(methods))
    elif task is None or suite:
        raise InputError("--data goes with --task, and takes the place of --suite.")
    else:
        suites = [suite_for_data(registry.task(task), Path(data), data_options, store, split)]
    variants = _variants_by_task(
        registry, _listed(methods), options, [suite.task for suite in suites], split
    )
    plans = []
    for definition, cases, chosen in _chosen_cases(registry, suites, split, where, limit):
        own_task = registry.task(definition.task)
        # A stored table needs its chance row, and published rows are checked against it.
        chance = [registry.chance(own_task)] if store or with_published else []
        plan = make_plan(own_task, definition, cases, [*variants[own_task.name], *chance], chosen)
        if store:
            stored.check_writable(registry, store, definition, cases)
            plan = in_store(plan, store, definition, chance[0])
        plans.append(plan)
    for plan in plans:
        keys = {key for key, _ in plan.wanted}
        fetch_inputs([case for case in plan.cases if case.key in keys])
    for plan in plans:
        asked = {(variant.label, variant.shipped) for variant in variants[plan.task.name]}
        results = execute(registry, plan, store, how)
        lacking = len(plan.wanted) - len(results.records)
        keys = {key for key, method in plan.wanted if method in asked}
        results = results.only(record for record in results.records if record.case_key in keys)
        yield conclude(registry, store, Outcome(plan.task, results, asked, lacking), with_published)


def in_store(plan: Plan, store: Store, suite: Suite, chance: Variant) -> Plan:
    """The plan with its origin, and with a chance row for every case that had one."""
    key = chance.label, chance.shipped
    stems = [entry.stem for entry in store.entries(suite.name) if entry.key == key]
    had = {
        (case.key, key)
        for stem in stems
        for case in plan.cases
        if store.record_file(suite.name, stem, case.key).exists()
    }
    entry = plan.suite.model_copy(update={"origin": stored.origin_in(store, suite)})
    return replace(plan, suite=entry, wanted=plan.wanted | had)


def conclude(
    registry: Registry, store: Store | None, outcome: Outcome, with_published: bool
) -> Outcome:
    """Rebuild the folder's tables, add the published rows, and say what went wrong."""
    own = outcome.results
    shown = stored.add_published(registry, own) if with_published else own
    whole = (
        stored.rebuild_tables(registry, store, own.layout.name, with_published) if store else shown
    )
    if with_published and len(shown.methods) == len(own.methods):
        log.warning("No other method has published results on these cases.")
    log_failures(own.records)
    stored.log_excluded(whole)
    if outcome.lacking:
        log.warning(
            "%d results are lacking, as their jobs ended early or their code changed meanwhile. "
            "The same command does the rest.",
            outcome.lacking,
        )
    return replace(
        outcome, results=described(registry, shown), folder=store.folder if store else None
    )


def _named_suites(
    registry: Registry,
    task: str | None,
    suite: SuiteLike | Sequence[SuiteLike] | None,
    methods: Sequence[MethodLike],
) -> list[Suite]:
    names: Sequence[SuiteLike | None]
    if isinstance(suite, str):
        names = [suite] if Path(suite).is_file() else split_names(suite)
    else:
        names = suite if isinstance(suite, Sequence) else [suite]
    if CORE in names and CORE not in registry.suites:
        core = _core_suites(registry, task, methods)
        names = [each for name in names for each in (core if name == CORE else [name])]
    suites: dict[str, Suite] = {}
    for name in names or [None]:
        found = registry.task_and_suite(task, name)[1]
        if suites.setdefault(found.name, found) != found:
            raise InputError(f"Two suites have the name {found.name}. Give one another.")
    return list(suites.values())


def _listed(methods: MethodLike | Sequence[MethodLike]) -> Sequence[MethodLike]:
    listed: Sequence[MethodLike]
    if isinstance(methods, str):
        listed = list(dict.fromkeys(split_names(methods)))
    else:
        listed = methods if isinstance(methods, Sequence) else [methods]
    if not listed:
        raise InputError("--methods names no method. `rirbench list methods` shows them.")
    return listed


def _core_suites(registry: Registry, task: str | None, methods: Sequence[MethodLike]) -> list[str]:
    """Of that task, or else of each that one of the methods was written for."""
    tasks = {method.task for method in methods if isinstance(method, Method)}
    for label in (method for method in methods if isinstance(method, str)):
        first = registry.variant(without_options(label), task)
        same = [x for x in registry.offered if (x.label, x.shipped) == (first.label, first.shipped)]
        tasks |= {variant.method.task for variant in same}
    chosen = (
        [registry.task(task)] if task else [x for x in registry.tasks.values() if x.name in tasks]
    )
    if not (names := core_suites(chosen)):
        raise InputError("core needs a task that has core suites, such as interp, field or ssl.")
    return names


def _variants_by_task(
    registry: Registry,
    methods: Sequence[MethodLike],
    options: Mapping[str, Any],
    tasks: Sequence[str],
    split: str,
) -> dict[str, list[Variant]]:
    """With suites of several tasks, each method runs on those that it is for."""

    def is_for(method: MethodLike, task: str) -> bool:
        if isinstance(method, str):
            return registry.find(name_of(method).strip(), task) is not None
        return not isinstance(method, Method) or registry.adapted(Variant(method), task) is not None

    variants: dict[str, list[Variant]] = {task: [] for task in tasks}
    for method in methods:
        for task in [task for task in variants if is_for(method, task)] or tasks[:1]:
            variants[task] += (grid := as_variants(registry, task, method, options))
        if split == TEST and len({without_seed(variant.label) for variant in grid}) > 1:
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
            if (
                first.setdefault((variant.label, variant.shipped), variant.method)
                is not variant.method
            ):
                raise InputError(
                    f"Give methods with different names, not {variant.label} twice. "
                    "Method(name, task=, solve=) gives a function any name."
                )
    return variants


def _chosen_cases(
    registry: Registry, suites: Sequence[Suite], split: str, where: Where, limit: int | None
) -> list[tuple[Suite, list[CaseSpec], list[CaseSpec]]]:
    """Each suite that has chosen cases, with all of its cases and those."""
    every = [registry.cases(suite, split) for suite in suites]
    wanted = iter(matching([case.conditions for cases in every for case in cases], where))
    chosen = [[case for case in cases if next(wanted)][:limit] for cases in every]
    if not any(chosen):
        raise InputError("No case meets all of those conditions.")
    for suite, some in zip(suites, chosen, strict=True):
        if not some:
            log.warning("%s is left out: no case of it meets all of those conditions.", suite.name)
    return [triple for triple in zip(suites, every, chosen, strict=True) if triple[2]]


def show_and_exit(outcomes: Iterable[Outcome]) -> None:
    """Print each suite's tables as it ends, and last the overall ones of any whole core.

    The status is 1 if a result failed or is lacking.
    """
    successes: list[bool] = []
    scoreboards = []
    for outcome in outcomes:
        if outcome.results.records:
            show(("\n" if successes else "") + markdown.suite_page(outcome.scoreboard))
            scoreboards.append(outcome.scoreboard)
            page = os.path.relpath(f"{outcome.folder}/{outcome.results.layout.name}.md")
            log.info("Every metric is in '%s', and every case in results.csv beside it.", page)
        successes.append(outcome.is_success)
    if core := [core_table(overall) for overall in overalls(scoreboards)]:
        show(f"\n# Overall\n\n{markdown.core_tables(core)}\n")
    sys.exit(0 if all(successes) else 1)


class _WithDataOptions(click.Command):
    """Each task declares its own options for --data, so they are known only once it is loaded."""

    def format_epilog(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        from ..core.registry import installed

        for task in installed().tasks.values():
            rows = [
                (f"--{k.replace('_', '-')} VALUE", text) for k, text in task.data_options.items()
            ]
            if rows:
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
    help="As in 'li,kernel[ridge=0.1]', or a grid: 'kernel[ridge=0.01|0.1]'.",
)
@list_option(
    "--suite",
    metavar="NAME|FILE.toml,...",
    help="Suites, which imply their task. core is the set that a paper should report.",
)
@flags.split
@flags.where
@flags.limit
@command_line.plugins
@flags.out
@flags.workers
@flags.with_published
@click.option("--fresh", is_flag=True, help="Solve every case again, whatever is stored.")
@click.option(
    "--slurm", metavar="KEY=VALUE,...", help="Run on Slurm, as in partition=cpu,time=4:00:00."
)
@click.option("--data", type=PATH, help="Your own measurements, in place of a suite.")
@click.pass_context
def run_command(context: click.Context, /, *, slurm: str | None, **options: Any) -> None:
    """Run methods on suites, and rank them."""
    data_options = _data_options(context, has_data=options["data"] is not None)

    from .running.runner import Execution
    from .running.slurm import parse_options

    workers = {name: options.pop(name) for name in (*flags.WORKERS, "fresh")}
    how = Execution(**workers, slurm=None if slurm is None else parse_options(slurm))
    show_and_exit(run_suites(how=how, data_options=data_options, **options))


def _data_options(context: click.Context, has_data: bool) -> dict[str, str]:
    """The words that are none of the command's own. An option given twice holds both values."""
    options: dict[str, str] = {}
    words = iter(context.args)
    for word in words:
        flag, equals, value = word.partition("=")
        if not flag.startswith("--"):
            raise InputError(f"Cannot read '{word}'. A list takes commas, and no spaces.")
        if not has_data:
            own = [name for parameter in context.command.params for name in parameter.opts]
            raise InputError(f"{unknown('option', flag, own)} A task's own apply only with --data.")
        if not equals and not (value := next(words, "")):
            raise InputError(f"{flag} needs a value.")
        name = flag[2:].replace("-", "_")
        options[name] = f"{options[name]},{value}" if name in options else value
    return options
