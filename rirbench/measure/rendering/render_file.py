"""`rirbench render`: responses or a sound at a listener, from a file to a file."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.signal import oaconvolve

from ...core.progress_bars import progress_bar
from ...errors import InputError
from ...formats import audio
from ...formats.arrays import read_array
from ...formats.output import Output, protect_inputs
from ...formats.paths import Waypoints, read_path
from ...formats.stored_array import MOST_VALUES
from ...formats.streams import COMPRESSED, read_compressed
from ..inspection.inspect import ArrayFile
from ..inspection.measurement import Channels, Measurement
from ..reading import at_rate
from .accuracy import Accuracy
from .ears import at_the_ears
from .harmonics import turned
from .render import check_yaw, filters_of, one_listener, renderer_of
from .walking import Walk

PEAK_DB = -1.0
"""Under full scale, which leaves room for the peaks between samples."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Written:
    """What was written: so many `seconds`, with that `gain` in dB, at the `places` (place, 3)."""

    accuracy: Accuracy
    places: np.ndarray
    seconds: float
    gain: float


def render_file(
    source: ArrayFile,
    target: Path,
    *,
    listener: Sequence[float] | None,
    yaw: float | None,
    order: int,
    binaural: bool,
    hrtf: Path | None,
    sound: Path | None,
    path: Path | None,
    missing: Channels | None,
    method: str,
    match_energy: bool,
    device: str,
    plugins: Sequence[Path],
) -> Written:
    """All files are read and checked before the method runs."""
    protect_inputs([source.path, source.positions, hrtf, sound, path, *plugins], [target])
    check_yaw(yaw or 0.0)
    waypoints = read_path(path, yaw) if path else None
    loaded, measurement = source.read(missing, in_place=True)
    channels = 2 if binaural else (order + 1) ** 2
    output = Output(target, replace(loaded, full_scale=1.0) if sound else loaded, channels)
    output.check()
    filters = filters_of(hrtf, measurement.fs) if binaural else None
    dry = _dry_sound(sound, measurement, (order + 1) ** 2 if path else channels) if sound else None
    walk = _walk_of(waypoints, dry, measurement) if waypoints and dry is not None else None
    places = walk.places if walk else one_listener(listener, measurement)
    renderer = renderer_of(
        measurement, places, order, method, device, plugins, match_energy=match_energy, full=True
    )
    with progress_bar("Rendering") as progress:
        if walk:
            heard = turned(walk.heard(renderer.responses(progress), (order + 1) ** 2), walk.yaws)
        else:
            (heard,) = (turned(rirs, yaw or 0.0) for rirs in renderer.responses(progress))
    if filters is not None:
        heard = at_the_ears(heard, filters)
    if dry is not None and not walk:
        heard = np.array([oaconvolve(dry, rir) for rir in heard])
    peak = float(np.abs(heard).max())
    would_clip = peak >= 1 and (output.suffix in audio.CONTAINERS or not output.suffix)
    gain = round(PEAK_DB - 20 * np.log10(peak), 1) if (sound and peak) or would_clip else 0.0
    heard *= 10 ** (gain / 20)
    output.write(heard)
    return Written(renderer.accuracy, places, heard.shape[1] / measurement.fs, gain)


def _dry_sound(path: Path, measurement: Measurement, channels: int) -> np.ndarray:
    """(time,) at the measurement's rate, if so many `channels` of it are within the size limit."""
    is_compressed = path.suffix.lower() in COMPRESSED and path.is_file()
    loaded = read_compressed(path) if is_compressed else read_array(path)
    if not np.isfinite(loaded.samples).all():
        raise InputError(f"'{path}' holds NaN or infinite values.")
    mono = replace(loaded, samples=loaded.samples.mean(axis=0, keepdims=True))
    if len(loaded.samples) > 1:
        log.info("The sound's %d channels were mixed to one.", len(loaded.samples))
    if not mono.samples.any():
        cause = "has channels that cancel each other" if loaded.samples.any() else "is silent"
        raise InputError(f"'{path}' {cause}.")
    fs = measurement.fs
    seconds = mono.samples.shape[1] / (mono.fs or fs)
    if seconds > (most := (MOST_VALUES / channels - measurement.rirs.shape[1]) / fs):
        raise InputError(
            f"'{path}' lasts {seconds:.0f} s. The limit for {channels} channels at {fs:g} Hz is "
            f"{most:.0f} s."
        )
    return at_rate(mono, fs, "sound", 2 * MOST_VALUES)[0, : int(np.ceil(seconds * fs - 1e-6))]


def _walk_of(waypoints: Waypoints, dry: np.ndarray, measurement: Measurement) -> Walk:
    seconds, (start, stop) = len(dry) / measurement.fs, waypoints.times[[0, -1]]
    if len(waypoints.times) > 1 and start >= seconds:
        raise InputError(
            f"The path begins at {start:g} s, when the sound of {seconds:.3g} s is over. Its times "
            "are in seconds from the start of the sound."
        )
    tail = measurement.rirs.shape[1] - 1
    if stop > seconds + tail / measurement.fs:
        log.warning("The sound ends at %.3g s, before the path does at %g s.", seconds, stop)
    return Walk(waypoints, np.pad(dry, (0, tail)), measurement.fs, measurement.speed_of_sound)
