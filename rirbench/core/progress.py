"""How long work says how far it is."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Takes the share of the work that is done, from 0 to 1."""


def no_progress(share: float) -> None:
    """The `Progress` for when nobody is watching.

    Args:
        share: Of the work that is done, from 0 to 1.
    """


def stage(progress: Progress, start: float, stop: float) -> Progress:
    """The `Progress` of a part of the work.

    Args:
        progress: That of the whole work.
        start: The share of the whole that is done when the part begins.
        stop: The same when it ends.
    """
    return lambda share: progress(start + (stop - start) * share)
