"""Patches of simulated sound fields to train on. Lengths are in samples, so no rate is assumed."""

import numpy as np
from scipy import fft
from scipy.interpolate import make_interp_spline

from rirbench.scenes import SPEED_OF_SOUND, Room, furnished_room, line, random_room, training_rng

from .network import ALL_STEPS, CHANNELS

SAMPLES = 192
USUAL_STEPS = (0.4, 1.5)

KINDS = {"furnished": 0.55, "ideal": 0.2, "made up": 0.25}
"""The fraction of the patches of each kind. Made-up fields cover what the simulated rooms lack."""

_COLOURED = {"furnished": 0.4, "ideal": 0.4, "made up": 0.9}

_SIZE, _LEAD = 320, 64
"""A field is made longer than its patch, so that waves enter and leave it."""

_FREQUENCIES = fft.rfftfreq(_SIZE).astype(np.float32)
_DIFFUSE_WAVES = 48


def examples(seed: int, shard: int, count: int) -> dict[str, np.ndarray]:
    """Return `fields` (count, channel, time) of unit RMS, and their spacings `steps` in samples."""
    rng = training_rng("unet", seed, shard)
    steps = [
        _log_uniform(rng, *(USUAL_STEPS if rng.random() < 0.85 else ALL_STEPS))
        for _ in range(count)
    ]
    fields = [_patch(rng, step * rng.uniform(0.985, 1.015)) for step in steps]
    return {"fields": np.array(fields, np.float16), "steps": np.array(steps, np.float32)}


def _patch(rng: np.random.Generator, step: float) -> np.ndarray:
    kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
    if kind == "ideal" and step > 2:
        kind = "furnished"
    spectra = _made_up(rng, step) if kind == "made up" else _room(rng, step, kind == "furnished")
    if is_coloured := rng.random() < _COLOURED[kind]:
        spectra = spectra * _colour(rng)
    if is_coloured or kind == "furnished":
        spectra = spectra * _mismatch(rng)
    field = fft.irfft(spectra)[:, _LEAD : _LEAD + SAMPLES]
    field /= field.std()
    if rng.random() < 0.3:
        field += 10 ** (-rng.triangular(0, 35, 45) / 20) * rng.standard_normal(field.shape)
    return field / field.std()


def _room(rng: np.random.Generator, step: float, is_furnished: bool) -> np.ndarray:
    """Draw the spectra (channel, frequency) of a shoebox's direct sound or some of its echoes."""
    fs = max(rng.uniform(7000, 14_000), step * SPEED_OF_SOUND / 0.05)
    # Of two rooms, take the one with the nearer source, as most measurements have a near one.
    rooms = [random_room(rng, line(CHANNELS, step * SPEED_OF_SOUND / fs)) for _ in range(2)]
    room = min(rooms, key=lambda room: room.distances.mean())
    later = rng.uniform(-60, -5) if rng.random() < 0.45 else 600 * rng.random() ** 2
    samples = round(room.distances.min() * fs / SPEED_OF_SOUND + later) + _SIZE - _LEAD
    rirs = _furnished(rng, room, fs, samples) if is_furnished else room.responses(fs, samples)
    return fft.rfft(np.pad(rirs, [(0, 0), (_SIZE, 0)])[:, -_SIZE:])


def _furnished(rng: np.random.Generator, room: Room, fs: float, samples: int) -> np.ndarray:
    """Simulate the room with furniture. A fifth of the loudspeakers are omnidirectional."""
    centre = room.microphones.mean(axis=0)
    return furnished_room(
        room.size,
        room.t60,
        room.source,
        room.microphones,
        fs=fs,
        samples=samples,
        rng=rng,
        facing=np.clip(centre + rng.normal(0, 0.3, 3), 0, room.size),
        ideal_source=rng.random() < 0.2,
    )


def _made_up(rng: np.random.Generator, step: float) -> np.ndarray:
    """Draw the spectra of a few or many spherical waves, usually with a diffuse field added."""
    along = (step * (np.arange(CHANNELS) - CHANNELS / 2))[:, None]
    count = round(_log_uniform(rng, 2, 60))
    ranges = CHANNELS * step * _log_uniform(rng, 0.3, 20) * np.exp(rng.normal(0, 0.5, count))
    cosines = rng.uniform(-1, 1, count)
    distances = np.sqrt(ranges**2 + along**2 - 2 * ranges * along * cosines)
    times = _LEAD + np.r_[rng.uniform(20, 120), rng.uniform(-20, SAMPLES + 20, count - 1)]
    gains = np.exp(rng.normal(0, rng.uniform(0.3, 1.2), count)) * ranges / (distances + 5 * step)
    # Walls are finite and rough: an echo fades along the array, and is a filtered copy.
    roughness = rng.random() if rng.random() < 0.75 else 0.0
    gains *= np.exp(0.5 * roughness * _smooth(rng, 4, CHANNELS, count))
    filters = np.exp(roughness * (0.4 * _smooth(rng, 6, len(_FREQUENCIES), count)))
    filters = filters * np.exp(1.5j * roughness * _smooth(rng, 8, len(_FREQUENCIES), count))
    waves = _sum_of_waves(times + distances - ranges, gains, filters)
    if rng.random() < 0.25:
        return waves
    cosines = (np.arange(_DIFFUSE_WAVES) + rng.random(_DIFFUSE_WAVES)) * 2 / _DIFFUSE_WAVES - 1
    gains = np.exp(rng.uniform(0, 1) * _smooth(rng, 7, _DIFFUSE_WAVES, 1).T)
    decay = np.exp(np.linspace(0, -rng.uniform(0, 2), _SIZE))[:, None]
    noises = fft.rfft(decay * rng.standard_normal((_SIZE, _DIFFUSE_WAVES)), axis=0)
    diffuse = _sum_of_waves(along * cosines, gains, noises)
    return waves / waves.std() + 10 ** (rng.uniform(-25, 8) / 20) * diffuse / diffuse.std()


def _sum_of_waves(delays: np.ndarray, gains: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """Return the summed spectra (channel, frequency) of waves.

    `delays` and `gains` have shape (channel, wave), and `spectra` has shape (frequency, wave).
    """
    phases = -2 * np.pi * _FREQUENCIES[:, None, None] * delays.astype(np.float32)
    real, imaginary = (part(phases) * gains.astype(np.float32) for part in (np.cos, np.sin))
    signals = spectra.astype(np.complex64)[..., None].view(np.float32)
    return ((real @ signals).view(np.complex64) + 1j * (imaginary @ signals).view(np.complex64))[
        ..., 0
    ].T


def _colour(rng: np.random.Generator) -> np.ndarray:
    """Draw a minimum-phase loudspeaker and converter, with a tilt, resonances and band limits."""
    frequencies = _FREQUENCIES + 0.004
    level = rng.uniform(-0.8, 0.3) * np.log(frequencies)
    level = level + rng.uniform(0, 0.6) * _smooth(rng, 12, len(frequencies), 1)[:, 0]
    level -= np.log1p((rng.uniform(0.003, 0.03) / frequencies) ** 4) / 2
    level -= np.log1p((frequencies / rng.uniform(0.15, 0.6)) ** rng.uniform(4, 24)) / 2
    cepstrum = fft.irfft(level)
    return np.exp(fft.rfft(np.r_[0, 2 * cepstrum[1 : _SIZE // 2]], _SIZE))


def _mismatch(rng: np.random.Generator) -> np.ndarray:
    """Draw the responses (channel, frequency) of microphones that differ in gain and position."""
    gain, delay = rng.standard_normal((2, CHANNELS, 1)) * rng.random((2, 1, 1)) ** 2
    return np.exp(0.12 * gain - 2j * np.pi * _FREQUENCIES * 0.12 * delay)


def _smooth(rng: np.random.Generator, knots: int, length: int, count: int) -> np.ndarray:
    """Draw smooth random curves (length, count) with a standard deviation of about 1."""
    curves = make_interp_spline(np.linspace(0, 1, knots), rng.standard_normal((knots, count)))
    return curves(np.linspace(0, 1, length))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
