"""The training recordings: the sounds played into a room, and the noise and faults added."""

import numpy as np
from scipy import fft
from scipy.signal import resample_poly

from rirbench import scenes
from rirbench.scenes import FS, training_speech

from .rooms import pick

_KNOTS = np.array([0, 150, 400, 1000, 2000, 3000, 4500, 6200, 8000])


def coloured(samples: np.ndarray, decibels: np.ndarray, knots: np.ndarray = _KNOTS) -> np.ndarray:
    size = fft.next_fast_len(samples.shape[-1], real=True)
    gain = 10 ** (np.interp(fft.rfftfreq(size, 1 / FS), knots, decibels).astype(np.float32) / 20)
    return fft.irfft(fft.rfft(samples, size) * gain, size)[..., : samples.shape[-1]]


def _sloping(noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    slope = -rng.uniform(0, 4) * np.arange(len(_KNOTS))
    return coloured(noise, slope + rng.normal(0, 2, len(_KNOTS)))


def _band(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    low = np.exp(rng.uniform(np.log(150), np.log(5500)))
    high = low + np.exp(rng.uniform(np.log(200), np.log(3500)))
    skirt = np.exp(rng.uniform(np.log(80), np.log(1500)))
    knots = np.array([low - skirt, low, high, high + skirt])
    return coloured(samples, np.array([-80, 0, 0, -80]), knots)


def _harmonics(count: int, pitch: float, rng: np.random.Generator) -> np.ndarray:
    """Draw a steady tone with one harmonic or many, and sometimes only the odd ones."""
    top = pitch if rng.random() < 0.2 else rng.uniform(max(pitch, 500), 7900)
    orders = np.arange(1, max(top // pitch, 1) + 1, rng.integers(1, 3)).astype(int)
    spectrum = np.zeros(4097, complex)
    turns = rng.random(len(orders)) * rng.integers(2)
    spectrum[orders] = orders ** -rng.uniform(0, 1.5) * np.exp(2j * np.pi * turns)
    period = fft.irfft(spectrum)
    return np.interp(np.arange(count) * (pitch / FS * 8192) % 8192, np.arange(8192), period)


def _hum(count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw mains hum (2, time), which reaches both channels with no delay."""
    gains = np.array([[1], [1 if rng.random() < 0.5 else rng.uniform(0.3, 1)]])
    return (gains * _harmonics(count, rng.choice([50, 60, 100, 120]), rng)).astype(np.float32)


def _speech(rng: np.random.Generator, seconds: float) -> np.ndarray:
    """Draw speech. Half of the draws are played a little faster or slower, to make more voices."""
    speech = training_speech(rng, seconds).astype(np.float32)
    if rng.random() < 0.5:
        return speech
    size = fft.next_fast_len(len(speech), real=True)
    stretched = fft.next_fast_len(round(size * rng.uniform(0.84, 1.06)), real=True)
    return fft.irfft(fft.rfft(speech, size), stretched)[: len(speech) * stretched // size]


def _emitted(rng: np.random.Generator) -> tuple[np.ndarray, bool]:
    """Draw the source's signal, and return it with whether it is steady."""
    seconds = rng.choice([rng.uniform(0.1, 1), 1, rng.triangular(1, 1, 6.5)], p=[0.05, 0.3, 0.65])
    if (kind := rng.random()) < 0.82:
        speech = _speech(rng, seconds)
        if seconds == 1 and rng.random() < 0.25:  # The talker fills only part of this window.
            speech[: rng.integers(FS * 2 // 3)] = 0
        return speech, False
    count = int(min(seconds, 2) * FS)
    if kind < 0.835:
        pitch = np.exp(rng.uniform(np.log(80), np.log(3000)))
        return _harmonics(count, pitch, rng).astype(np.float32), True
    noise = rng.standard_normal(count, np.float32)
    if kind < 0.87:
        swell = np.sin(np.arange(count, dtype=np.float32) * (rng.uniform(2, 20) / FS))
        return noise * swell ** (2 * int(rng.integers(1, 12))), False
    return (noise if kind < 0.96 else _sloping(noise, rng)), True


def _noise(count: int, spacing: float, rng: np.random.Generator) -> np.ndarray:
    noise = rng.standard_normal((2, count), np.float32)
    if rng.random() < 0.25:
        noise = scenes.make_diffuse(noise, spacing)
    elif rng.random() < 0.15:  # Where the gains differ, so do the noise floors.
        noise[rng.integers(2)] *= rng.uniform(0.25, 1)
    return _sloping(noise, rng) if rng.random() < 0.2 else noise


def _stored(heard: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the recording, occasionally after a low-pass filter or a lower sampling rate."""
    if (kind := rng.random()) < 0.04:
        cutoff = rng.uniform(3300, 7000)
        knots = np.array([cutoff, cutoff + 500])
        return coloured(heard, np.array([0, -rng.uniform(50, 100)]), knots)
    if kind < 0.065:
        window = ("kaiser", rng.uniform(5, 9))
        return resample_poly(resample_poly(heard, 1, 2, axis=1), 2, 1, axis=1, window=window)
    return heard


def recording(
    responses: np.ndarray, spacing: float, rng: np.random.Generator
) -> tuple[np.ndarray, list[float]]:
    """Return a recording (2, time) from `responses` (source, 2, time), and talkers' levels in dB.

    The first source is the loudest. Each other one is a talker, a fan, or silent.
    """
    emitted, is_steady = _emitted(rng)
    if rng.random() < 0.5:
        padded = np.pad(responses, [(0, 0), (0, 0), (64, 0)])
        responses = np.array([coloured(x, rng.normal(0, 3, len(_KNOTS))) for x in padded])
    heard, levels = scenes.record(emitted, responses[0]), [0.0]
    heard = heard[:, 2000:] if len(emitted) >= FS * 0.8 and rng.random() < 0.4 else heard
    count, rivals = heard.shape[1], np.zeros_like(heard)
    for other in responses[1:]:
        if (kind := rng.random()) < 0.6:
            levels.append(-rng.uniform(*pick(rng, (0.5, (0, 4)), (0.5, (4, 16)))))
            talk = scenes.record(np.resize(_speech(rng, max(count / FS, 1)), count), other)
            rivals += scenes.mix(heard, talk, -levels[-1]) - heard
        elif kind < 0.85:
            fan = scenes.record(rng.standard_normal(count + 2000, np.float32), _sloping(other, rng))
            rivals += scenes.mix(heard, fan[:, 2000:], rng.uniform(-2, 18) + 10 * is_steady) - heard
    heard, is_crowded = heard + rivals, rivals.any()
    if rng.random() < 0.3:
        heard = scenes.mismatch(heard, rng.uniform(0, 3), rng.uniform(0, 15), rng)
    if is_narrow := rng.random() < (0.2 if is_steady else 0.06):
        heard = _band(heard, rng)
    if rng.random() < 0.03:
        heard = scenes.mix(heard, _hum(count, rng), rng.uniform(0, 25))
    if rng.random() < (0.9 if is_narrow else 0.5 if is_crowded else 0.78):
        snr = rng.uniform(10, 55) if is_narrow or is_crowded else rng.triangular(-5, 1, 35)
        heard = scenes.mix(heard, _noise(count, spacing, rng), snr)
    return _stored(heard, rng), levels


def recording_of_nothing(
    responses: np.ndarray, tail: np.ndarray, spacing: float, rng: np.random.Generator
) -> np.ndarray:
    """Return a recording (2, time) of noise, hum, reverberation or one channel twice.

    None of these has a direction.
    """
    emitted, _ = _emitted(rng)
    noise = _noise(len(emitted), spacing, rng)
    if (kind := rng.random()) < 0.35:
        return _stored(noise, rng)
    if kind < 0.65:
        return scenes.mix(_hum(len(emitted), rng), noise, rng.uniform(-5, 55))
    if kind < 0.8:
        heard = scenes.record(emitted, tail.astype(np.float32))
        return scenes.mix(heard, noise, rng.uniform(0, 40))
    heard = scenes.record(emitted, responses.astype(np.float32))[[0, 0]]
    heard[1] *= 1 if rng.random() < 0.6 else rng.uniform(0.3, 1)
    return scenes.mix(heard, noise, rng.uniform(40, 90))
