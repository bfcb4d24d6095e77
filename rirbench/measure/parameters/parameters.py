"""`rirbench.parameters`, of arrays and of files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...acoustics.bands import OCTAVES
from ...acoustics.parameters import NAMES, Band, Trimmed
from ...acoustics.quantities import check_rate
from ...acoustics.signals import as_responses
from ...errors import InputError
from ...formats.stored_array import check_size
from ..responses import check_responses

BROADBAND = 0
"""What the column `octave` holds for the whole band."""

VALUES_AT_ONCE = 1 << 20
"""Samples of all channels. The filters' copies of more would only cost memory."""


def parameters(rirs: ArrayLike, fs: float) -> pd.DataFrame:
    """Compute the room parameters of ISO 3382-1.

    Args:
        rirs: Impulse responses, (channel, time).
        fs: The sampling rate, in Hz.

    Returns:
        A DataFrame with a row for each `channel`, from 0, and each `octave`, by its centre in Hz.
        Octave 0 is the whole band. `edt`, `t20` and `t30` are in s, `c50`, `c80` and `drr` in dB,
        and `d50` is a share. A figure that the decay cannot support is NaN, and `reason` says why.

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
    parts = [
        _rows(Trimmed.of(array[first : first + count], fs), first)
        for first in range(0, len(array), count)
    ]
    return pd.concat(parts).sort_values(["channel", "octave"], ignore_index=True)


def _rows(responses: Trimmed, first: int) -> pd.DataFrame:
    channels, columns = first + np.arange(len(responses.rirs)), []
    for octave in (BROADBAND, *(centre for centre in OCTAVES if centre < responses.fs / 2)):
        figures = Band(responses, octave or None).figures()
        reasons = zip(*(figure.reasons for figure in figures.values()), strict=True)
        columns.append(
            {
                "channel": channels,
                "octave": np.full(len(channels), octave),
                **{name: figure.supported for name, figure in figures.items()},
                "reason": list(map(_in_words, reasons)),
            }
        )
    return pd.DataFrame({name: np.concatenate([x[name] for x in columns]) for name in columns[0]})


def _in_words(reasons: Sequence[str]) -> str:
    """Each reason after the names of its figures, or by itself if it is every figure's."""
    names: dict[str, list[str]] = {}
    for name, reason in zip(NAMES, reasons, strict=True):
        names.setdefault(str(reason), []).append(name)
    if len(names) == 1:
        return str(reasons[0])
    return "; ".join(f"{', '.join(each)}: {reason}" for reason, each in names.items() if reason)


def parameters_of_file(path: Path, reading: dict[str, Any]) -> pd.DataFrame:
    """As `parameters`, with the `file`, and its channels counted from 1.

    `reading` holds the options of `read_array`.
    """
    from ...formats.arrays import read_array

    loaded = read_array(path, **reading)
    rate = loaded.rate
    try:
        table = parameters(loaded.samples, rate)
    except InputError as error:
        raise InputError(f"'{path}': {error}") from error
    table["channel"] = np.array(loaded.numbers)[table.channel] + 1
    table.insert(0, "file", str(path))
    return table


def draw_parameters(table: pd.DataFrame, picture: Path) -> None:
    from ...formats.pictures import save_figure
    from .plot import parameter_figure

    save_figure(parameter_figure(table[table.octave != BROADBAND]), picture)
