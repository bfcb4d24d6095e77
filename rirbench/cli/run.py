from typing import Any

import click

from ..errors import InputError, unknown
from . import common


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
    cls=_WithDataOptions,
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
)
@click.option("--task", help="The task, whose quick suite is the default.")
@common.list_option(
    "--methods",
    required=True,
    metavar="NAME,...",
    help="As in 'li,kernel[ridge=0.1]', or a grid: 'kernel[ridge=0.01|0.1]'.",
)
@common.list_option(
    "--suite",
    metavar="NAME|FILE.toml,...",
    help="Suites, which imply their task. core is the set that a paper should report.",
)
@common.split
@common.where
@common.limit
@common.plugins
@common.out
@common.workers
@common.with_published
@click.option("--fresh", is_flag=True, help="Solve every case again, whatever is stored.")
@click.option(
    "--slurm", metavar="KEY=VALUE,...", help="Run on Slurm, as in partition=cpu,time=4:00:00."
)
@click.option("--data", type=common.PATH, help="Your own measurements, in place of a suite.")
@click.pass_context
def run(context: click.Context, /, *, slurm: str | None, **options: Any) -> None:
    """Run methods on suites, and rank them."""
    data_options = _data_options(context, has_data=options["data"] is not None)

    from ..api.run import run_suites
    from ..running.runner import Execution
    from ..running.slurm import parse_options
    from .outcome import show_and_exit

    workers = {name: options.pop(name) for name in (*common.WORKERS, "fresh")}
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
