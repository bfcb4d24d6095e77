"""`rirbench.parameters`: a table of the room parameters of each channel and octave."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...acoustics.bands import OCTAVES
from ...acoustics.extent import Trimmed
from ...acoustics.parameters import NAMES, Band
from ...acoustics.quantities import check_rate
from ...acoustics.signals import as_responses
from ...formats.stored_array import check_size
from ..responses import check_responses

BROADBAND = 0
"""The value of the column `octave` in the broadband rows."""

VALUES_AT_ONCE = 1 << 20
"""The number of samples, over all channels, that are filtered at once. More would only cost memory.
"""


def parameters(rirs: ArrayLike, fs: float) -> pd.DataFrame:
    """Compute the room parameters of ISO 3382-1.

    Args:
        rirs: The impulse responses, (channel, time).
        fs: The sampling rate, in Hz.

    Returns:
        A DataFrame with a row for each `channel`, from 0, and each `octave`, by its centre in Hz.
        The broadband rows have the octave 0. `edt`, `t20` and `t30` are in s, `c50`, `c80` and
        `drr` are in dB, and `d50` is a share. A value that the decay cannot support is NaN, and
        `reason` says why. It also names any sound that was passed over or cut off.

    Raises:
        InputError: If the signals are not impulse responses.

    Examples:
        >>> noise = np.random.default_rng(0).standard_normal((1, 16_000))
        >>> rirs = noise * 10 ** (-3 * np.arange(16_000) / 16_000 / 0.5)
        >>> table = rirbench.parameters(rirs, 16_000)
        >>> table[table.octave == 0].t30.round(1).item()
        0.5
    """
    array, fs = as_responses(rirs), check_rate(fs)
    check_size("The array", array.size)
    check_responses(array, fs)
    count = max(VALUES_AT_ONCE // array.shape[1], 1)
    octaves, parts = [BROADBAND, *(centre for centre in OCTAVES if centre < fs / 2)], []
    for first in range(0, len(array), count):
        responses = Trimmed.of(array[first : first + count], fs)
        parts += [_rows(responses, first, octave) for octave in octaves]
    return pd.concat(parts).sort_values(["channel", "octave"], ignore_index=True)


def _rows(responses: Trimmed, first: int, octave: int) -> pd.DataFrame:
    """Return one octave's rows, for channels whose numbers begin at `first`."""
    band = Band(responses, octave or None)
    figures = band.figures()
    reasons = zip(*(figure.reasons for figure in figures.values()), strict=True)
    return pd.DataFrame(
        {
            "channel": first + np.arange(len(responses.rirs)),
            "octave": octave,
            **{name: figure.supported for name, figure in figures.items()},
            "reason": [
                "; ".join(filter(None, [_in_words(each), *notes]))
                for each, notes in zip(reasons, band.notes(), strict=True)
            ],
        }
    )


def _in_words(reasons: Sequence[str]) -> str:
    """Join one row's reasons. Each follows the names of its parameters, unless all share it."""
    names: dict[str, list[str]] = {}
    for name, reason in zip(NAMES, reasons, strict=True):
        names.setdefault(str(reason), []).append(name)
    if len(names) == 1:
        return str(reasons[0])
    return "; ".join(f"{', '.join(each)}: {reason}" for reason, each in names.items() if reason)
