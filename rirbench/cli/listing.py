import click

from . import common


@click.command("list")
@click.argument("kind", type=click.Choice(["methods", "suites", "tasks"]), required=False)
@common.plugins
def list_command(kind: str | None, plugins: tuple[str, ...]) -> None:
    """List the methods, suites and tasks."""
    from tabulate import tabulate

    from ..core.registry import Registry

    registry = Registry(plugins)
    tables: dict[str, tuple[list[str], list[tuple[str, ...]]]] = {
        "methods": (
            ["Method", "Task", "Summary"],
            [(m.name, m.task, m.summary or m.citation) for m in registry.methods.values()],
        ),
        "suites": (
            ["Suite", "Task", "Conditions", "Title"],
            [(s.name, s.task, ", ".join(s.conditions), s.title) for s in registry.suites.values()],
        ),
        "tasks": (
            ["Task", "Default suite", "Title"],
            [(t.name, t.default_suite, t.title) for t in registry.tasks.values()],
        ),
    }
    shown = [tables[kind]] if kind else tables.values()
    click.echo(
        "\n\n".join(
            tabulate(sorted(rows, key=lambda row: row[1::-1]), head) for head, rows in shown
        )
    )
