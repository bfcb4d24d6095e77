"""The user's choice of a source and of channels in a file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

from ..errors import InputError

_MOST_LISTED = 100_000
"""The most channels that a typed list may name."""


@dataclass(frozen=True)
class Choice:
    """The source and the channels to read. None stands for the only source, or for all channels.

    Both count from `first`, and so do the error messages.
    """

    source: int | None = None
    channels: Sequence[int] | None = None
    first: int = 0

    def source_index(self, path: Path, count: int, kind: str = "sources") -> int:
        """Return the index of the chosen source, from 0, among the `count` that the file holds.

        `kind` is what an error message calls the sources.
        """
        if self.source is None and count == 1:
            return 0
        if self.source is not None and _is_among(self.source, count, self.first):
            return self.source - self.first
        if count == 1:
            raise InputError(f"'{path}' holds one source, so there is no source {self.source!r}.")
        option = "--source" if self.first else "source= (or --source, which counts from 1)"
        wrong = "" if self.source is None else f", not {self.source!r}"
        raise InputError(
            f"'{path}' holds {count:,} {kind}. "
            f"Choose one with {option}, from {self.first} to {self.first + count - 1}{wrong}."
        )

    def channel_indices(self, path: Path, count: int) -> list[int]:
        """Return the indices of the chosen channels, from 0, among the file's `count`."""
        if self.channels is None:
            return list(range(count))
        if not len(self.channels):
            raise InputError("No channel is chosen.")
        for number in self.channels:
            if not _is_among(number, count, self.first):
                raise InputError(
                    f"'{path}' has no channel {number}: they are the whole numbers "
                    f"from {self.first} to {self.first + count - 1}."
                )
        number, times = Counter(self.channels).most_common(1)[0]
        if times > 1:
            raise InputError(f"Channel {number} is chosen more than once.")
        return [int(number) - self.first for number in self.channels]


def _is_among(number: object, count: int, first: int) -> bool:
    if isinstance(number, bool) or not isinstance(number, Integral):
        return False
    return first <= int(number) < first + count


def channel_numbers(option: str, text: str) -> list[int]:
    """Return the numbers in a typed list such as "3,7-9". An error message names the `option`."""
    numbers: list[int] = []
    for part in re.split(r"[,; ]+", re.sub(r"\s*[-–:]\s*", "-", text.strip(" ,"))):
        match = re.fullmatch(r"(\d{1,5})(?:-(\d{1,5}))?", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InputError(f"Cannot read '{part}' in {option}. Write channels as in 3,7-9.")
        numbers += range(int(match[1]), int(match[2] or match[1]) + 1)
        if len(numbers) > _MOST_LISTED:
            raise InputError(f"{option} lists more channels than the limit, {_MOST_LISTED:,}.")
    return numbers
