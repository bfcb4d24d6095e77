"""The suite that `run --data` stands for."""

from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..core.cases import expand
from ..core.method import resolve
from ..core.options import convert, keyword_parameters
from ..core.suite import Suite, suite_name_for, validated
from ..core.task import Task
from ..errors import InputError, unknown
from .results.store import Store
from .stored import displaced_origin


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def suite_for_data(
    task: Task, path: Path, options: Mapping[str, Any], store: Store | None, split: str
) -> Suite:
    """Text among the options is converted by the annotations of the task's `data_suite`."""
    if task.data_suite is None:
        raise InputError(f"The task {task.name} takes no --data. Write a suite as TOML instead.")
    parameters = keyword_parameters([task.data_suite], positional=True)
    values = {}
    for name, value in options.items():
        if name not in list(parameters)[1:]:
            hint = unknown("option", flag(name), map(flag, list(parameters)[1:]))
            raise InputError(f"{flag(name)} does not apply to the task {task.name}. {hint}")
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        try:
            values[name] = convert(text, *parameters[name])
        except ValidationError as error:
            raise InputError(f"{flag(name)} {text}: {error.errors()[0]['msg']}.") from error
    path = path.resolve()
    head = {"task": task.name, "title": path.name, "origin": path}
    definition = head | resolve(task.data_suite)(path, **values)
    # The prefix keeps a file called kth.wav from taking the place of a standard suite.
    plain = suite_name_for(f"data {path.name}")
    names = (plain if number == 1 else f"{plain}-{number}" for number in count(1))
    suites = (validated(Suite, {"name": name} | definition, str(path)) for name in names)
    return next(
        suite
        for suite in suites
        if not (store and store.suite_entry(suite.name))
        or not displaced_origin(store, suite, expand(task, suite, split))
    )
