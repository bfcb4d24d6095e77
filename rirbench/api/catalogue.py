"""`list` and `data`: what is on offer, as tables with their headings first."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from .. import data
from ..core.labels import SHIPPED_MARK
from ..core.registry import Plugins, registry_with
from ..core.suite import read_suite
from ..core.task import core_suites
from ..data.declared import downloads_of
from ..errors import unknown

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
    for name, group in groupby(data.downloads().values(), lambda file: file.data_set):
        files = list(group)
        here = sum((data.data_folder() / file.name).is_file() for file in files)
        size = sum(file.size for file in files) / 1e6
        when = "on request" if files[0].on_request else "on first use"
        table.append((name, f"{here}/{len(files)}", size, files[0].licence, when))
    return table, data.data_folder()


def fetch_data(names: Sequence[str] = ()) -> tuple[int, Path]:
    """Download and check those data sets, or those of suites' files. Returns how many, and where.

    By default it takes every standard one that is not on request only.
    """
    standard = data.downloads().values()
    wanted = [] if names else [file for file in standard if not file.on_request]
    for name in dict.fromkeys(names):
        if Path(name).suffix.lower() == ".toml":
            wanted += downloads_of(read_suite(Path(name)).downloads).values()
        elif files := [file for file in standard if file.data_set == name]:
            wanted += files
        else:
            raise unknown("data set", name, [file.data_set for file in standard])
    for file in wanted:
        data.fetch_file(file, is_requested=True)
    return len(wanted), data.data_folder()
