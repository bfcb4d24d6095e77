import click

from . import common


@click.command("list")
@click.argument("kind", type=click.Choice(["methods", "suites", "tasks"]), required=False)
@common.plugins
def list_command(kind: str | None, plugins: tuple[str, ...]) -> None:
    """List the methods, suites and tasks."""
    from tabulate import tabulate

    from ..api.catalogue import offers

    tables = offers(plugins)
    shown = [tables[kind]] if kind else tables.values()
    click.echo("\n\n".join(tabulate(table, "firstrow") for table in shown))
