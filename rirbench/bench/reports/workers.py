"""Making the slow parts of a report, such as pages and figures, in several processes."""

import logging
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

from ...core.processes import Child, available_cores
from ...core.progress_bars import progress_bar
from .request import Request

_SUITES_FOR_A_PROCESS = 4
"""A further process is worth its start for this many suites."""

Made = TypeVar("Made")
Parts = Mapping[str, Callable[[], Made]]
"""A function that makes each part of a report, by the part's name. The slowest come first."""


def make_parts(
    request: Request, parts: Parts[Made], parts_of: Callable[[Request], Parts[Made]]
) -> dict[str, Made]:
    """Make each of the `parts`, with the help of other processes if there are many suites.

    The helpers get the same parts from `parts_of`, and take them from the start, while this
    process takes them from the end.
    """
    processes = min(available_cores(), len(request.scoreboards) // _SUITES_FOR_A_PROCESS)
    waiting, made = deque(parts), {}

    def work(take: Callable[[], str], make: Callable[[str], Made]) -> None:
        try:
            while name := _next(take):
                made[name] = make(name)
                progress(len(made) / len(parts))
        finally:
            waiting.clear()  # After an error, the other processes take no further part.

    with progress_bar("Drawing") as progress, ExitStack() as stack:
        pool, helpers = stack.enter_context(ThreadPoolExecutor(max(processes, 1))), []
        for _ in range(processes - 1 if request.again else 0):
            stack.callback((child := Child()).stop)
            make = partial(child.call, _make_in_child, request.again, parts_of)
            helpers.append(pool.submit(work, waiting.popleft, make))
        work(waiting.pop, lambda name: parts[name]())
        for helper in helpers:
            helper.result()
    return {name: made[name] for name in parts}


def _next(take: Callable[[], str]) -> str:
    """Return the name of a part that is still waiting, or "" if there is none."""
    try:
        return take()
    except IndexError:
        return ""


_childs_parts: dict[str, Callable[[], Any]] = {}
"""The parts of the one report for which this process was started as a helper."""


def _make_in_child(
    make_request: Callable[[], Request], parts_of: Callable[[Request], Parts[Made]], name: str
) -> Made:
    if not _childs_parts:
        logging.disable()  # The parent has said all that there is to say of the results.
        _childs_parts.update(parts_of(make_request()))
        logging.disable(logging.NOTSET)
    return _childs_parts[name]()
