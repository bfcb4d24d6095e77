"""`export` and `score`: methods in other languages."""

from pathlib import Path
from typing import Any

import click

from ..core import command_line
from ..core.cases import choose, expand, fetch_inputs
from ..core.command_line import PATH
from ..core.method import check_name
from ..core.progress_bars import progress_bar
from ..core.registry import Plugins, registry_with
from ..core.selection import TEST, Split, Where, split_name
from ..errors import InputError
from . import flags
from .results.store import Store
from .run import Outcome, conclude, in_store
from .running import exchange
from .running.execution import execute
from .running.plan import make_plan
from .running.runner import Execution
from .stored import check_writable


def export(
    folder: Path,
    suite: str,
    *,
    split: Split = TEST,
    format: str = "mat",
    where: Where = None,
    limit: int | None = None,
    force: bool = False,
    plugins: Plugins = (),
) -> int:
    """Write the suite's problems as files, and return how many."""
    if not force and folder.exists() and any(folder.iterdir()):
        raise InputError(
            f"'{folder}' is not empty. Choose another folder, or write into it with --force."
        )
    registry = registry_with(plugins)
    task, definition = registry.task_and_suite(None, suite)
    cases = registry.cases(definition, split_name(split))
    stems, chosen = exchange.file_stems(cases), choose(cases, where, limit)
    fetch_inputs(chosen)
    with progress_bar("Exporting") as progress:
        exchange.export(task, {stems[c.key]: c for c in chosen}, folder, f".{format}", progress)
    return len(chosen)


def score_exported(
    folder: Path,
    suite: str,
    *,
    name: str,
    split: Split = TEST,
    citation: str = "",
    trained_on: str = "",
    out: Path,
    with_published: bool = False,
    plugins: Plugins = (),
) -> Outcome:
    """Score the estimates in an exported folder, and store them as self-reported."""
    check_name("method", name)
    registry, store = registry_with(plugins), Store.open(out.absolute(), split_name(split))
    task, definition = registry.task_and_suite(None, suite)
    if registry.find(name, task.name, shipped=False):
        raise InputError(f"A plugin has the name '{name}'. Choose another, such as {name}-outside.")
    every_case = expand(task, definition, split_name(split))
    check_writable(registry, store, definition, every_case)
    stems = exchange.file_stems(every_case)
    exported = {file.stem for file in (folder / exchange.PROBLEMS).glob("case-*")}
    if exported - set(stems.values()):
        raise InputError(
            f"The problems in '{folder}' were not exported from the suite "
            f"{definition.name} as it is now, in the split {split}."
        )
    cases = {stems[c.key]: c for c in every_case if stems[c.key] in exported or not exported}
    answers = exchange.Answers(task, folder, list(cases))
    fetch_inputs(list(cases.values()))
    chance = registry.chance(task)
    plan = make_plan(task, definition, every_case, [chance], list(cases.values()))
    plan = in_store(plan, store, definition, chance)
    execute(registry, plan, store, Execution(jobs=0))
    (entry,) = store.placed(definition.name, [exchange.self_reported(name, citation, trained_on)])
    with progress_bar("Scoring") as progress:
        exchange.score_answers(answers, cases, entry, plan, store, progress)
    store.declare(plan.suite, [entry])
    stored, keys = store.results(definition.name), {case.key for case in cases.values()}
    results = stored.only(record for record in stored.records if record.case_key in keys)
    return conclude(registry, store, Outcome(task, results, {entry.key}), with_published)


@click.command(
    "export",
)
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--suite", required=True, metavar="NAME|FILE.toml")
@click.option("--format", type=click.Choice(["mat", "npz"]), default="mat", show_default=True)
@flags.split
@flags.where
@flags.limit
@command_line.plugins
@command_line.force
def export_command(*, folder: Path, **options: Any) -> None:
    """Write a suite's problems as files, for a method in another language."""
    from . import exchange

    count = exchange.export(folder, **options)
    click.echo(f"Wrote {count} problems to '{folder}'. Its README.txt says where the estimates go.")


@click.command(
    "score",
)
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--suite", required=True, metavar="NAME|FILE.toml")
@click.option("--name", required=True, help="The method's name in tables.")
@click.option("--citation", default="")
@click.option("--trained-on", default="")
@flags.split
@flags.out
@flags.with_published
@command_line.plugins
def score_command(**options: Any) -> None:
    """Score the estimates for exported problems, and rank them as self-reported."""
    from .run import show_and_exit

    show_and_exit([score_exported(**options)])
