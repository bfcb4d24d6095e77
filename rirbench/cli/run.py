import logging
import sys
from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from . import common

log = logging.getLogger(__name__)


@click.command()
@click.option("--task", help="The task, whose quick suite is the default.")
@common.list_option(
    "--methods", required=True, metavar="NAME,...", help="As in 'li,kernel[ridge=0.1]'."
)
@click.option("--suite", metavar="NAME|FILE.toml", help="The suite, which implies its task.")
@common.where
@common.limit
@common.plugins
@common.out
@common.workers
@common.with_published
@click.option(
    "--slurm", metavar="KEY=VALUE,...", help="Run on Slurm, as in partition=cpu,time=4:00:00."
)
@click.option(
    "--data", type=common.PATH, help="Your own array (interp), or table of recordings (ssl)."
)
@click.option("--spacing", type=float, help="With --data: metres between microphones.")
@common.list_option("--keep", metavar="N,...", help="With --data: how many channels to keep.")
@click.option("--heights", metavar="H1,H2", help="With --data: the microphones' heights in m.")
@click.option("--speed-of-sound", type=float, help="With --data: in m/s.")
@common.reading
def run(
    *,
    task: str | None,
    methods: str,
    suite: str | None,
    where: str,
    limit: int | None,
    plugins: tuple[Path, ...],
    out: Path,
    with_published: bool,
    slurm: str | None,
    data: Path | None,
    **options: Any,
) -> None:
    """Run methods on a suite, and rank them."""
    from ..core.options import split_outside_brackets
    from ..core.registry import Registry
    from ..reports.folder import check_folder
    from ..results.store import Store
    from ..running.own_data import suite_for_data
    from ..running.plan import make_plan
    from ..running.runner import Execution, execute
    from ..running.slurm import parse_options
    from .outcome import show_outcome

    workers = {name: options.pop(name) for name in ("jobs", "threads", "timeout", "device")}
    how = Execution(**workers, slurm=None if slurm is None else parse_options(slurm))
    about_data = {name: value for name, value in options.items() if value not in (None, "")}
    registry = Registry(plugins)
    if data is None:
        for name in about_data:
            raise InputError(f"--{name.replace('_', '-')} applies only with --data.")
        chosen_task, chosen_suite = registry.task_and_suite(task, suite)
    elif task is None or suite is not None:
        raise InputError("--data goes with --task, and takes the place of --suite.")
    else:
        chosen_task = registry.task(task)
        chosen_suite = suite_for_data(chosen_task, data, about_data)
    if not (labels := split_outside_brackets(methods)):
        raise InputError("--methods names no method. `rirbench list methods` shows them.")
    variants = [
        registry.variant(label, chosen_task.name) for label in [*labels, chosen_task.chance]
    ]
    store = Store(out.absolute())
    check_folder(store, chosen_suite.name)
    plan = make_plan(registry, chosen_suite, variants, where, limit)
    results = execute(registry, plan, store, how)
    is_good = bool(results.records) and show_outcome(registry, store, results, with_published)
    if undone := len(plan.jobs) - len(results.records):
        log.warning(
            "%d results are lacking, as their jobs ended early. The same command does the rest.",
            undone,
        )
    sys.exit(0 if is_good and not undone else 1)
