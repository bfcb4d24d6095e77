"""Training recordings: what is played into a room, and what spoils it on the way to a file."""

import numpy as np
from scipy import fft
from scipy.signal import resample_poly

from rirbench import scenes
from rirbench.scenes import FS, training_speech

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
    """A steady tone, with one harmonic or many, and perhaps only the odd ones."""
    top = pitch if rng.random() < 0.2 else rng.uniform(max(pitch, 500), 7900)
    orders = np.arange(1, max(top // pitch, 1) + 1, rng.integers(1, 3)).astype(int)
    spectrum = np.zeros(4097, complex)
    turns = rng.random(len(orders)) * rng.integers(2)
    spectrum[orders] = orders ** -rng.uniform(0, 1.5) * np.exp(2j * np.pi * turns)
    period = fft.irfft(spectrum)
    return np.interp(np.arange(count) * (pitch / FS * 8192) % 8192, np.arange(8192), period)


def _hum(count: int, rng: np.random.Generator) -> np.ndarray:
    """(2, time): the mains, which reach both channels at once."""
    gains = np.array([[1], [1 if rng.random() < 0.5 else rng.uniform(0.3, 1)]])
    return (gains * _harmonics(count, rng.choice([50, 60, 100, 120]), rng)).astype(np.float32)


def _emitted(rng: np.random.Generator) -> tuple[np.ndarray, bool]:
    """The source's sound, and whether it is steady."""
    seconds = rng.choice([rng.uniform(0.1, 1), 1, rng.uniform(1, 6)], p=[0.07, 0.38, 0.55])
    if (kind := rng.random()) < 0.8:
        speech = training_speech(rng, seconds).astype(np.float32)
        if seconds == 1 and rng.random() < 0.3:  # A window that the talker fills only in part.
            speech[: rng.integers(FS * 3 // 4)] = 0
        return speech, False
    count = int(min(seconds, 2) * FS)
    if kind < 0.825:
        pitch = np.exp(rng.uniform(np.log(80), np.log(3000)))
        return _harmonics(count, pitch, rng).astype(np.float32), True
    noise = rng.standard_normal(count, np.float32)
    if kind < 0.865:
        swell = np.sin(np.arange(count, dtype=np.float32) * (rng.uniform(2, 20) / FS))
        return noise * swell ** (2 * int(rng.integers(1, 12))), False
    return (noise if kind < 0.96 else _sloping(noise, rng)), True


def _noise(count: int, spacing: float, rng: np.random.Generator) -> np.ndarray:
    noise = rng.standard_normal((2, count), np.float32)
    if rng.random() < 0.25:
        noise = scenes.make_diffuse(noise, spacing)
    return _sloping(noise, rng) if rng.random() < 0.2 else noise


def _stored(heard: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Now and then, after a low-pass filter or a lower sampling rate."""
    if (kind := rng.random()) < 0.04:
        cutoff = rng.uniform(3300, 7000)
        knots = np.array([cutoff, cutoff + 500])
        return coloured(heard, np.array([0, -rng.uniform(50, 100)]), knots)
    if kind < 0.065:
        window = ("kaiser", rng.uniform(5, 9))
        return resample_poly(resample_poly(heard, 1, 2, axis=1), 2, 1, axis=1, window=window)
    return heard


def recording(
    responses: np.ndarray, rival: np.ndarray | None, spacing: float, rng: np.random.Generator
) -> np.ndarray:
    """(2, time). `rival` is the response to a second talker, or to a fan."""
    emitted, is_steady = _emitted(rng)
    if rng.random() < 0.6:
        responses = coloured(np.pad(responses, [(0, 0), (64, 0)]), rng.normal(0, 3, len(_KNOTS)))
    if rng.random() < 0.3:
        responses = scenes.mismatch(responses, rng.uniform(0, 3), rng.uniform(0, 15), rng)
    heard = scenes.record(emitted, responses.astype(np.float32))
    heard = heard[:, 2000:] if len(emitted) >= FS and rng.random() < 0.4 else heard
    count = heard.shape[1]
    if rival is not None and (kind := rng.random()) < 0.85:
        if kind < 0.45:
            talk = np.resize(training_speech(rng, max(count / FS, 1)), count).astype(np.float32)
            heard = scenes.mix(heard, scenes.record(talk, rival), rng.uniform(5, 18))
        else:
            fan = scenes.record(rng.standard_normal(count + 2000, np.float32), _sloping(rival, rng))
            heard = scenes.mix(heard, fan[:, 2000:], rng.uniform(-2, 20) + 10 * is_steady)
    if is_narrow := rng.random() < (0.3 if is_steady else 0.07):
        heard = _band(heard, rng)
    if rng.random() < 0.03:
        heard = scenes.mix(heard, _hum(count, rng), rng.uniform(0, 25))
    if rng.random() < (0.9 if is_narrow else 0.75 if rival is None else 0.5):
        snr = rng.uniform(10, 55) if is_narrow or rival is not None else rng.triangular(-6, 0, 35)
        heard = scenes.mix(heard, _noise(count, spacing, rng), snr)
    return _stored(heard, rng)


def recording_of_nothing(
    responses: np.ndarray, tail: np.ndarray, spacing: float, rng: np.random.Generator
) -> np.ndarray:
    """(2, time) with no direction in it: noise, hum, reverberation, or one channel twice."""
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
