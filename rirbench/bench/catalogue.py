"""`list` and `data`, which show the methods, suites, tasks and data sets that are on offer."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import click
from tabulate import tabulate

from ..core import command_line
from ..core.labels import SHIPPED_MARK
from ..core.registry import Plugins, registry_with
from ..core.suite import read_suite
from ..core.task import core_suites
from ..errors import unknown
from ..formats import downloads


@click.command("list")
@click.argument("kind", type=click.Choice(["methods", "suites", "tasks"]), required=False)
@command_line.plugins
def list_command(kind: str | None, plugins: Plugins) -> None:
    """List the methods, suites and tasks."""
    registry = registry_with(plugins)
    methods = []
    for variant in registry.offered:
        method = variant.method
        is_hidden = variant.shipped and registry.find(method.name, method.task, shipped=False)
        name = method.name + (SHIPPED_MARK if is_hidden else "")
        methods.append((name, method.task, method.summary or method.citation))
    core = core_suites(registry.tasks.values())
    suites = [
        (s.name, s.task, "yes" if s.name in core else "", ", ".join(s.conditions), s.title)
        for s in registry.suites.values()
    ]
    tasks = [(task.name, task.default_suite, task.title) for task in registry.tasks.values()]
    tables = {
        "methods": _by_task(methods, ["Method", "Task", "Summary"]),
        "suites": _by_task(suites, ["Suite", "Task", "Core", "Conditions", "Title"]),
        "tasks": tabulate(sorted(tasks), ["Task", "Default suite", "Title"]),
    }
    click.echo(tables[kind] if kind else "\n\n".join(tables.values()))


def _by_task(rows: Sequence[Sequence[str]], headings: list[str]) -> str:
    """Return a table of rows that begin with a name and a task, sorted by task and then name."""
    return tabulate(sorted(rows, key=lambda row: (row[1], row[0])), headings)


@click.group("data")
def data_command() -> None:
    """List or download the measured rooms, the speech and the HRTF."""


@data_command.command("list")
def list_data() -> None:
    """Show each data set, and how many of its files are here."""
    folder, rows = downloads.data_folder(), []
    for name, group in groupby(downloads.downloads().values(), lambda file: file.data_set):
        files = list(group)
        here = sum((folder / file.name).is_file() for file in files)
        megabytes = sum(file.size for file in files) / 1e6
        when = "on request" if files[0].on_request else "on first use"
        rows.append((name, f"{here}/{len(files)}", megabytes, files[0].licence, when))
    headings = ["Data set", "Files here", "MB", "Licence", "Downloaded"]
    click.echo(f"{tabulate(rows, headings, floatfmt='.1f')}\n\nFolder: {folder}")


@data_command.command()
@click.argument("names", nargs=-1)
def fetch(names: tuple[str, ...]) -> None:
    """Download the named data sets, or those of a suite's file, and check every file's hash.

    By default it takes every data set but those that are on request only, such as meshrir.
    """
    standard = downloads.downloads().values()
    wanted = [] if names else [file for file in standard if not file.on_request]
    for name in dict.fromkeys(names):
        if Path(name).suffix.lower() == ".toml":
            wanted += downloads.downloads_of(read_suite(Path(name)).downloads).values()
        elif files := [file for file in standard if file.data_set == name]:
            wanted += files
        else:
            raise unknown("data set", name, [file.data_set for file in standard])
    for file in wanted:
        downloads.fetch_file(file, is_requested=True)
    click.echo(
        f"{len(wanted)} files are in '{downloads.data_folder()}', and their hashes are right."
    )
