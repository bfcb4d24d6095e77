from pathlib import Path

import click

from ..errors import InputError
from . import common


@click.command()
@click.argument("folder", metavar="DIR", type=common.PATH)
@click.option("--suite", required=True, metavar="NAME|FILE.toml")
@click.option(
    "--format", "kind", type=click.Choice(["mat", "npz"]), default="mat", show_default=True
)
@common.where
@common.limit
@common.plugins
@common.force
def export(
    *,
    folder: Path,
    suite: str,
    kind: str,
    where: str,
    limit: int | None,
    plugins: tuple[Path, ...],
    force: bool,
) -> None:
    """Write a suite's problems as files, for a method in another language."""
    from ..core.registry import Registry
    from ..running import exchange, plan
    from ..running.progress import progress_bar

    if not force and folder.exists() and any(folder.iterdir()):
        raise InputError(
            f"'{folder}' is not empty. Choose another folder, or write into it with --force."
        )
    task, chosen_suite = Registry(plugins).task_and_suite(None, suite)
    cases = plan.expand(task, chosen_suite)
    stems, chosen = exchange.file_stems(cases), plan.choose(cases, where, limit)
    plan.fetch_inputs(chosen)
    with progress_bar("Exporting") as progress:
        exchange.export(
            task, {stems[case.key]: case for case in chosen}, folder, f".{kind}", progress
        )
    click.echo(
        f"Wrote {len(chosen)} problems to '{folder}'. Its README.txt says where the estimates go."
    )
