"""`rirbench.run` and `rirbench.training_cases`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.options import split_outside_brackets
from ..core.registry import Registry, installed
from ..core.selection import Where
from ..core.suite import Suite
from ..errors import InputError
from ..reports import tabular
from ..reports.failures import log_failures
from ..reports.folder import check_folder, rebuild_tables
from ..reports.folder import with_published as add_published
from ..results.fingerprint import refuse_outdated_modules, solver_imports
from ..results.store import Store
from ..running import DEFAULT_TIMEOUT
from ..running.plan import make_plan
from ..running.runner import Execution, execute
from .direct import MethodLike, as_variant

if TYPE_CHECKING:
    import pandas as pd


def run(
    task: str | None,
    methods: MethodLike | Sequence[MethodLike],
    suite: str | Path | Suite | None = None,
    *,
    where: Where = None,
    limit: int | None = None,
    plugins: Sequence[str | Path] = (),
    out: str | Path | None = None,
    jobs: int | None = None,
    threads: int = 1,
    timeout: float | None = None,
    device: str = "auto",
    with_published: bool = False,
    progress: bool = True,
) -> pd.DataFrame:
    """Run methods on a suite, by default the task's quick one. One row a case and method.

    A method is a name with options, a `Method` or a plain function. The work is done in this
    process unless `jobs` gives a number of workers, and is stored only if `out` names a folder.
    """
    if timeout is not None and not jobs:
        raise InputError("A time-out needs worker processes. Give jobs= as well.")
    if min(jobs or 1, threads, 1 if limit is None else limit) < 1:
        raise InputError("jobs, threads and limit must be 1 or more.")
    registry = Registry([plugins] if isinstance(plugins, str | Path) else plugins)
    chosen_task, chosen_suite = registry.task_and_suite(task, suite)
    if isinstance(methods, str):
        methods = split_outside_brackets(methods)
    listed = methods if isinstance(methods, Sequence) else [methods]
    variants = [as_variant(registry, chosen_task.name, method) for method in listed]
    if len({variant.label for variant in variants}) < len(variants) or not variants:
        raise InputError(
            f"Give one or more methods with different names, not {[v.label for v in variants]}. "
            "Method(name, task=, solve=) gives a function any name."
        )
    store = None if out is None else Store(Path(out).absolute())
    if store:
        check_folder(store, chosen_suite.name)
    # A stored table needs its chance row.
    variants_run = [registry.variant(chosen_task.chance), *variants] if store else variants
    for variant in variants if not jobs else ():
        if registry.offers(variant.method):
            imports = solver_imports(variant, registry.declaring_modules[variant.method.name])
            refuse_outdated_modules(imports, registry.files)
    how = Execution(
        jobs=jobs or 0,
        threads=threads,
        timeout=timeout or DEFAULT_TIMEOUT,
        device=device,
        show_progress=progress,
    )
    results = execute(
        registry, make_plan(registry, chosen_suite, variants_run, where, limit), store, how
    )
    if store:
        rebuild_tables(registry, store, chosen_suite.name, published=with_published)
    labels = {variant.label for variant in variants}
    results = results.only([record for record in results.records if record.method in labels])
    log_failures(results.records)
    return tabular.frame([add_published(results) if with_published else results]).infer_objects()


def training_cases(task: str, seed: int = 0, **options: Any) -> Iterator[tuple[Any, Any]]:
    """Yield (problem, truth) without end, from random rooms that no suite uses."""
    source = installed().task(task).training_cases
    if source is None:
        raise InputError(f"The task {task} offers no training cases.")
    return source(seed, **options)
