"""The hooks that a plugin may implement."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from .method import Method
    from .suite import Suite
    from .task import Metric, Task

hookspec = pluggy.HookspecMarker("rirbench")
hookimpl = pluggy.HookimplMarker("rirbench")


@hookspec
def rirbench_methods() -> list[Method]:
    """Return the methods that this plugin adds."""
    raise NotImplementedError


@hookspec
def rirbench_suites() -> list[Suite | Path]:
    """Return the suites that this plugin adds, as objects or as paths of TOML files."""
    raise NotImplementedError


@hookspec
def rirbench_tasks() -> list[Task]:
    """Return the tasks that this plugin adds."""
    raise NotImplementedError


@hookspec
def rirbench_metrics() -> list[Metric]:
    """Return the metrics that this plugin adds to other plugins' tasks. Each names its `task`."""
    raise NotImplementedError
