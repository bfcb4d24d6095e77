"""The suite that `run --data` stands for."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.method import resolve
from ..core.suite import Suite, suite_name_for, validated
from ..core.task import Task
from ..errors import InputError


def suite_for_data(task: Task, path: Path, options: Mapping[str, Any]) -> Suite:
    if task.data_suite is None:
        raise InputError(f"The task {task.name} takes no --data. Write a suite as TOML instead.")
    describe = resolve(task.data_suite)
    for name in options.keys() - inspect.signature(describe).parameters.keys():
        raise InputError(f"--{name.replace('_', '-')} does not apply to the task {task.name}.")
    path = path.resolve()
    # The prefix keeps a file called kth.wav from taking the place of a standard suite.
    head = {"name": suite_name_for(f"data {path.name}"), "task": task.name, "title": path.name}
    return validated(Suite, head | describe(path, **options), str(path))
