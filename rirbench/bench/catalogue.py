"""`list` and `data`: what is on offer, as tables with their headings first."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import click

from ..core import command_line
from ..core.labels import SHIPPED_MARK
from ..core.registry import Plugins, registry_with
from ..core.suite import read_suite
from ..core.task import core_suites
from ..errors import unknown
from ..formats import downloads
from ..formats.downloads import downloads_of

Table = list[Sequence[object]]


def offers(plugins: Plugins = ()) -> dict[str, Table]:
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
    return {
        "methods": [("Method", "Task", "Summary"), *sorted(methods, key=lambda row: row[1::-1])],
        "suites": [
            ("Suite", "Task", "Core", "Conditions", "Title"),
            *sorted(suites, key=lambda row: row[1::-1]),
        ],
        "tasks": [("Task", "Default suite", "Title"), *sorted(tasks)],
    }


def data_sets() -> tuple[Table, Path]:
    """Each data set with how many of its files are here, and their folder."""
    table: Table = [("Data set", "Files here", "MB", "Licence", "Downloaded")]
    for name, group in groupby(downloads.downloads().values(), lambda file: file.data_set):
        files = list(group)
        here = sum((downloads.data_folder() / file.name).is_file() for file in files)
        size = sum(file.size for file in files) / 1e6
        when = "on request" if files[0].on_request else "on first use"
        table.append((name, f"{here}/{len(files)}", size, files[0].licence, when))
    return table, downloads.data_folder()


def fetch_data(names: Sequence[str] = ()) -> tuple[int, Path]:
    """Download and check those data sets, or those of suites' files. Returns how many, and where.

    By default it takes every standard one that is not on request only.
    """
    standard = downloads.downloads().values()
    wanted = [] if names else [file for file in standard if not file.on_request]
    for name in dict.fromkeys(names):
        if Path(name).suffix.lower() == ".toml":
            wanted += downloads_of(read_suite(Path(name)).downloads).values()
        elif files := [file for file in standard if file.data_set == name]:
            wanted += files
        else:
            raise unknown("data set", name, [file.data_set for file in standard])
    for file in wanted:
        downloads.fetch_file(file, is_requested=True)
    return len(wanted), downloads.data_folder()


@click.group("data")
def data_command() -> None:
    """The measured rooms, the speech and the HRTF."""


@data_command.command("list")
def list_data() -> None:
    """Show each data set, and how many of its files are here."""
    from tabulate import tabulate

    table, folder = data_sets()
    click.echo(f"{tabulate(table, 'firstrow', floatfmt='.1f')}\n\nFolder: {folder}")


@data_command.command()
@click.argument("names", nargs=-1)
def fetch(names: tuple[str, ...]) -> None:
    """Download those data sets, or those of a suite's file, and check every file's hash.

    By default it takes all but those that are on request only, such as meshrir.
    """

    count, folder = fetch_data(names)
    click.echo(f"{count} files are in '{folder}', and their hashes are right.")


@click.command("list")
@click.argument("kind", type=click.Choice(["methods", "suites", "tasks"]), required=False)
@command_line.plugins
def list_command(kind: str | None, plugins: tuple[str, ...]) -> None:
    """List the methods, suites and tasks."""
    from tabulate import tabulate

    tables = offers(plugins)
    shown = [tables[kind]] if kind else tables.values()
    click.echo("\n\n".join(tabulate(table, "firstrow") for table in shown))
