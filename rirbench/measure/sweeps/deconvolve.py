"""`rirbench.deconvolve`, of arrays and of files."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.quantities import check_rate
from ...acoustics.signals import as_responses
from ...errors import InputError
from ...formats.stored_array import check_size
from ..reading import at_rate
from .deconvolution import SHORTEST_RESPONSE_S, deconvolved
from .deconvolution import Deconvolved as Deconvolved

LONGEST_RESPONSE_S = 100.0
"""It catches a time typed in ms."""

SHORTEST_SWEEP_S = 0.01
MOST_SAMPLES = 30_000_000
"""Of one channel and the sweep together, which are transformed whole."""

SILENT_BELOW_ENERGY_SHARE = 1e-6
ALIKE_FROM_CORRELATION = 0.9999
"""Of the channels of a sweep's file, which dither may tell apart."""

log = logging.getLogger(__name__)


def deconvolve(
    recording: ArrayLike, sweep: ArrayLike, fs: float, seconds: float = 2.0, *, full: bool = False
) -> Any:
    """Turn a recording of a sweep into impulse responses.

    Time 0 is the recording's, so the latency and the delays between the channels stay. A channel
    that is dead, lacks the sweep or clipped badly comes back as zeros, with a warning.

    Args:
        recording: (channel, time).
        sweep: What was played (time,), with all its repeats: a sweep, a maximum length sequence,
            noise or music.
        fs: The sampling rate of both, in Hz.
        seconds: How long the responses go on after the first onset, if the recording does.
        full: Whether to return the latency, the band and each channel's peak to noise too.

    Returns:
        The responses (channel, time), or with `full` a `Deconvolved`.

    Raises:
        InputError: If no channel holds the sweep, or the recording ends during it.

    Examples:
        >>> from scipy.signal import chirp
        >>> sweep = chirp(np.arange(16_000) / 8000, 20, 2, 3900, "logarithmic")
        >>> recording = np.pad(sweep, (80, 8000))[None]
        >>> int(rirbench.deconvolve(recording, sweep, 8000, seconds=0.5).argmax())
        80
    """
    if not SHORTEST_RESPONSE_S <= seconds <= LONGEST_RESPONSE_S:
        raise InputError(
            f"A length of {seconds:g} is out of range: it is in seconds, "
            f"{SHORTEST_RESPONSE_S:g} to {LONGEST_RESPONSE_S:g}."
        )
    heard, fs = _signals("recording", recording), check_rate(fs)
    sweeps = _signals("sweep", sweep)
    check_size("The recording", heard.size)
    check_size("A channel, with the sweep,", heard.shape[1] + sweeps.shape[1], most=MOST_SAMPLES)
    if sweeps.shape[1] < SHORTEST_SWEEP_S * fs:
        raise InputError(f"The sweep has only {sweeps.shape[1]} samples.")
    result = deconvolved(heard, _one_sweep(sweeps), fs, seconds)
    if full:
        return result
    for warning in result.warnings():
        log.warning(warning)
    return result.rirs


def _signals(name: str, signals: ArrayLike) -> np.ndarray:
    try:
        return as_responses(signals)
    except InputError as error:
        raise InputError(f"The {name} cannot be used. {error}") from error


def _one_sweep(channels: np.ndarray) -> np.ndarray:
    """The loudest channel, if each of the others is silent or the same."""
    if not np.isfinite(channels).all():
        raise InputError("The sweep holds NaN or infinite values.")
    if not np.ptp(channels, axis=1).any():
        raise InputError("The sweep is silent.")
    scaled = channels / np.abs(channels).max()
    energies = np.sum(scaled**2, axis=1)
    loudest = energies.argmax()
    sounding = energies > SILENT_BELOW_ENERGY_SHARE * energies[loudest]
    products = np.abs(scaled[sounding] @ scaled[loudest])
    if (products < ALIKE_FROM_CORRELATION * np.sqrt(energies[sounding] * energies[loudest])).any():
        raise InputError(
            f"The sweep has {sounding.sum()} channels that differ. Give only the one that was "
            "played. Or are the recording and the sweep swapped?"
        )
    return channels[loudest]


def deconvolve_file(
    source: Path, target: Path, sweep: Path, seconds: float, reading: dict[str, Any]
) -> tuple[Deconvolved, list[int]]:
    """Write the responses, and return them with their channels' numbers in `source`, from 1.

    `reading` holds the recording's options of `read_array`.
    """
    from ...formats.arrays import read_array
    from ...formats.output import Output, protect_inputs

    protect_inputs([source, sweep], [target])
    loaded = read_array(source, **reading)
    rate = check_rate(loaded.rate)
    # Responses are ratios, so the recording's units do not apply to them.
    original = replace(loaded, full_scale=1.0)
    output = Output(
        target, original, len(loaded.samples), loaded.spacing, positions=loaded.positions
    )
    output.check()
    result = deconvolve(
        loaded.samples,
        at_rate(read_array(sweep), rate, "sweep", MOST_SAMPLES),
        rate,
        seconds,
        full=True,
    )
    output.write(result.rirs)
    return result, [number + 1 for number in loaded.numbers]
