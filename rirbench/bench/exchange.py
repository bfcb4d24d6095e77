"""`export` and `score`, which exchange files with a method in another language."""

from pathlib import Path
from typing import Any

import click

from ..core import command_line
from ..core.cases import expand, fetch_inputs
from ..core.command_line import PATH
from ..core.method import check_name
from ..core.progress_bars import progress_bar
from ..errors import InputError
from . import flags
from .choice import Choice
from .run import conclude, show_and_exit
from .running import exchange
from .running.execution import execute
from .running.plan import make_plan
from .running.runner import Execution


@click.command("export")
@click.argument("folder", metavar="DIR", type=PATH)
@flags.one_suite
@click.option("--format", type=click.Choice(["mat", "npz"]), default="mat", show_default=True)
@flags.split
@flags.where
@flags.limit
@command_line.plugins
@command_line.force
def export_command(folder: Path, format: str, force: bool, **options: Any) -> None:
    """Write a suite's problems as files, for a method in another language."""
    if not force and folder.exists() and any(folder.iterdir()):
        raise InputError(
            f"'{folder}' is not empty. Choose another folder, or write into it with --force."
        )
    choice = Choice(**options)
    task, suite = choice.task_and_suite()
    ((_, cases, chosen),) = choice.cases(suite)
    stems = exchange.file_stems(cases)
    fetch_inputs(chosen)
    with progress_bar("Exporting") as progress:
        exchange.export(task, {stems[c.key]: c for c in chosen}, folder, f".{format}", progress)
    click.echo(
        f"Wrote {len(chosen)} problems to '{folder}'. Its README.txt says where the estimates go."
    )


@click.command("score")
@click.argument("folder", metavar="DIR", type=PATH)
@flags.one_suite
@click.option("--name", required=True, help="The method's name in tables.")
@click.option("--citation", default="", help="The method's source, for tables.")
@click.option("--trained-on", default="", help="The data that the method learned from.")
@flags.split
@flags.out
@flags.with_published
@command_line.plugins
def score_command(
    folder: Path, name: str, citation: str, trained_on: str, out: Path, **options: Any
) -> None:
    """Score the estimates for exported problems, and rank them as self-reported."""
    from .stored import plan_in_store

    check_name("method", name)
    choice = Choice(**options)
    registry, store = choice.registry, choice.store(out.absolute())
    task, suite = choice.task_and_suite()
    if registry.find(name, task.name, shipped=False):
        raise InputError(f"A plugin has the name '{name}'. Choose another, such as {name}-outside.")
    every_case = expand(task, suite, choice.split)
    stems = exchange.file_stems(every_case)
    exported = {file.stem for file in (folder / exchange.PROBLEMS).glob("case-*")}
    cases = {stems[c.key]: c for c in every_case if stems[c.key] in exported or not exported}
    plan = make_plan(task, suite, every_case, [registry.chance(task)], list(cases.values()))
    plan = plan_in_store(registry, store, suite, plan)
    if exported - cases.keys():
        raise InputError(
            f"The problems in '{folder}' were not exported from the suite "
            f"{suite.name} as it is now, in the split {choice.split}."
        )
    answers = exchange.Answers(task, folder, list(cases))
    fetch_inputs(list(cases.values()))
    execute(registry, plan, store, Execution(jobs=0))
    (entry,) = store.placed(suite.name, [exchange.self_reported(name, citation, trained_on)])
    with progress_bar("Scoring") as progress:
        exchange.score_answers(answers, cases, entry, plan, store, progress)
    store.declare(plan.suite, [entry])
    stored, keys = store.results(suite.name), {case.key for case in cases.values()}
    results = stored.only(record for record in stored.records if record.case_key in keys)
    show_and_exit([conclude(choice, store, results, {entry.key})])
