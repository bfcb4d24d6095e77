"""How long work says how far it is."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Takes the share of the work that is done, from 0 to 1."""


def no_progress(share: float) -> None:
    """The `Progress` for when nobody is watching."""


def stage(progress: Progress, start: float, stop: float) -> Progress:
    """The progress of a part of the work."""
    return lambda share: progress(start + (stop - start) * share)
