"""Which channels are kept. A mask is a bool for each channel."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError

_ATTEMPTS = 20_000


def mask_of(channels: int, kept: Sequence[int] | np.ndarray) -> np.ndarray:
    mask = np.zeros(channels, bool)
    mask[np.asarray(kept, int)] = True
    return mask


def runs_of(mask: np.ndarray) -> list[np.ndarray]:
    """The indices of each run of consecutive True channels."""
    numbers = np.flatnonzero(mask)
    return [run for run in np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1) if len(run)]


def longest_gap(mask: np.ndarray) -> int:
    """The most missing channels in a row, ends included."""
    return int(np.diff(np.flatnonzero(np.r_[True, mask, True])).max() - 1)


def random_mask(
    channels: int, kept: int, rng: np.random.Generator, max_gap: int | None = None
) -> np.ndarray:
    for _ in range(_ATTEMPTS):
        mask = mask_of(channels, rng.choice(channels, kept, replace=False))
        if max_gap is None or longest_gap(mask) <= max_gap:
            return mask
    raise InputError(
        f"Found no way to keep {kept} of {channels} channels with at most {max_gap} missing in a "
        'row. Raise max_gap, or use pattern = "blocks".'
    )


def block_mask(
    channels: int, kept: int, rng: np.random.Generator, block: int | None = None
) -> np.ndarray:
    """One random channel in each block. By default the blocks span the whole array."""
    span = channels if block is None else block * kept
    if span > channels:
        raise InputError(f"{kept} blocks of {block} need more than {channels} channels.")
    edges = np.arange(kept + 1) * span // kept
    return mask_of(channels, rng.integers(edges[:-1], edges[1:]))
