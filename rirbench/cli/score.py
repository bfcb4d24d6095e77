import sys
from pathlib import Path

import click

from ..errors import InputError
from . import common


@click.command()
@click.argument("folder", metavar="DIR", type=common.PATH)
@click.option("--suite", required=True, metavar="NAME|FILE.toml")
@click.option("--name", required=True, help="The method's name in tables.")
@click.option("--citation", default="")
@click.option("--trained-on", default="")
@common.out
@common.with_published
@common.plugins
def score(
    *,
    folder: Path,
    suite: str,
    name: str,
    citation: str,
    trained_on: str,
    out: Path,
    with_published: bool,
    plugins: tuple[Path, ...],
) -> None:
    """Score the estimates for exported problems, and rank them as self-reported."""
    from ..core.method import check_name
    from ..core.registry import Registry
    from ..reports.folder import check_folder
    from ..results.store import Store
    from ..running import exchange
    from ..running.plan import expand, make_plan
    from ..running.progress import progress_bar
    from ..running.runner import Execution, execute
    from .outcome import show_outcome

    check_name("method", name)
    registry, store = Registry(plugins), Store(out.absolute())
    if name in registry.methods:
        raise InputError(f"A plugin has the name '{name}'. Choose another, such as {name}-outside.")
    task, chosen_suite = registry.task_and_suite(None, suite)
    check_folder(store, chosen_suite.name)
    every_case = expand(task, chosen_suite)
    stems = exchange.file_stems(every_case)
    exported = {file.stem for file in (folder / exchange.PROBLEMS).glob("case-*")}
    if exported - set(stems.values()):
        raise InputError(
            f"The problems in '{folder}' were not exported from the suite "
            f"{chosen_suite.name} as it is now."
        )
    cases = {
        stems[case.key]: case for case in every_case if stems[case.key] in exported or not exported
    }
    answers = exchange.Answers(task, folder, list(cases))
    keys = {case.key for case in cases.values()}
    plan = make_plan(registry, chosen_suite, [registry.variant(task.chance)], keys=keys)
    execute(registry, plan, store, Execution(jobs=0))
    entry = exchange.self_reported(name, citation, trained_on)
    with progress_bar("Scoring") as progress:
        records = exchange.score_answers(answers, cases, entry, store, progress)
    store.declare(plan.suite, [entry])
    stored = store.results(chosen_suite.name)
    show_outcome(
        registry,
        store,
        stored.only([r for r in stored.records if r.case_key in keys]),
        with_published,
    )
    sys.exit(int(any(record.failed for record in records)))
