"""`list` and `data`: what is on offer, as tables with their headings first."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from .. import data
from ..core.labels import SHIPPED_MARK
from ..core.registry import Plugins, registry_with
from ..errors import unknown

Table = list[Sequence[object]]


def offers(plugins: Plugins = ()) -> dict[str, Table]:
    registry = registry_with(plugins)
    methods = []
    for variant in registry.offered:
        method = variant.method
        is_hidden = variant.shipped and registry.find(method.name, method.task, shipped=False)
        name = method.name + SHIPPED_MARK * bool(is_hidden)
        methods.append((name, method.task, method.summary or method.citation))
    suites = [(s.name, s.task, ", ".join(s.conditions), s.title) for s in registry.suites.values()]
    tasks = [(task.name, task.default_suite, task.title) for task in registry.tasks.values()]
    return {
        "methods": [("Method", "Task", "Summary"), *sorted(methods, key=lambda row: row[1::-1])],
        "suites": [
            ("Suite", "Task", "Conditions", "Title"),
            *sorted(suites, key=lambda row: row[1::-1]),
        ],
        "tasks": [("Task", "Default suite", "Title"), *sorted(tasks)],
    }


def _data_set(name: str) -> str:
    return name.partition("/")[0]


def data_sets() -> tuple[Table, Path]:
    """Each data set with how many of its files are here, and their folder."""
    table: Table = [("Data set", "Files here", "MB", "Licence")]
    for name, group in groupby(data.downloads().values(), lambda file: _data_set(file.name)):
        files = list(group)
        here = sum((data.data_folder() / file.name).is_file() for file in files)
        size = sum(file.size for file in files) / 1e6
        table.append((name, f"{here}/{len(files)}", size, files[0].licence))
    return table, data.data_folder()


def fetch_data(names: Sequence[str] = ()) -> tuple[int, Path]:
    """Download and check those data sets, by default all. Returns how many files, and where."""
    known = list(map(_data_set, data.downloads()))
    for name in set(names) - set(known):
        raise unknown("data set", name, known)
    wanted = [file for file in data.downloads() if not names or _data_set(file) in names]
    for file in wanted:
        data.fetch(data.PREFIX + file)
    return len(wanted), data.data_folder()
