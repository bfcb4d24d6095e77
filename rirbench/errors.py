"""The exceptions that carry a message for the user."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Raised for a wrong call or bad input. The command line prints its message and exits 2."""


class Unsupported(Exception):
    """Raised by a method to skip a case that it was not made for. The message says why."""


class InvalidEstimate(Exception):
    """Raised by a task for an estimate that cannot be scored."""


_MOST_CHOICES = 30
"""The most valid names that an error message lists."""

_LEAST_SIMILARITY = 0.5
"""The similarity, from 0 to 1, that a valid name needs to be suggested for a wrong one."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """Return the error for a name that is not `valid`. It suggests the most similar one that is."""
    names = list(dict.fromkeys(valid))
    by_lower_case = {choice.lower(): choice for choice in names}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=_LEAST_SIMILARITY)
    hint = f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""
    listed = abridged(names, _MOST_CHOICES)
    choices = f"Choose from: {listed}." if names else "There are none to choose from."
    return InputError(f"Unknown {kind} '{name}'.{hint} {choices}")


def abridged(names: list[str], most: int, separator: str = ", ") -> str:
    """Join at most `most` of the names, and say how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return separator.join(names[:most]) + more
