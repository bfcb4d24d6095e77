"""Sounds, rooms and unusual responses for `sweep_trials.py` and the tests.

A sound is a function of a sampling rate and a generator. An unusual response, or an edit, is a
function of responses (channel, time), a rate and a generator. Some use only the responses' shape.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numpy.random import Generator
from scipy import signal

from rirbench.formats import downloads
from rirbench.formats.arrays import read_array
from rirbench.scenes import furnished_room
from rirbench.scenes.signals import FS as SPEECH_RATE
from rirbench.scenes.signals import speech_clip, utterances

SETS = ("kth", "estick", "r3vival", "reverb")


def room_files(*sets: str) -> list[str]:
    names = sorted(download.name for download in downloads.downloads().values())
    return [
        name for name in names if name.split("/")[0] in sets and name.endswith((".wav", "RIR.mat"))
    ]


@cache
def measured(name: str) -> tuple[np.ndarray, float]:
    loaded = read_array(downloads.fetch(f"rirbench:{name}"))
    # eStick's files were truncated to 16 bits, which left them half a step low.
    return loaded.samples + (2.0**-16 if name.startswith("estick") else 0), loaded.rate


def decaying_noise(
    t60: float, seconds: float, fs: float, rng: Generator, channels: int = 1
) -> np.ndarray:
    times = np.arange(round(seconds * fs)) / fs
    return rng.standard_normal((channels, len(times))) * 10 ** (-3 * times / t60)


def with_noise(signals: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    """Add white noise whose standard deviation is `level`."""
    return signals + level * rng.standard_normal(signals.shape)


def played(sound: np.ndarray, rirs: np.ndarray) -> np.ndarray:
    return signal.fftconvolve(rirs, sound[None], axes=1)


def band_limited(signals: np.ndarray, low: float, high: float, fs: float) -> np.ndarray:
    return signal.sosfilt(signal.butter(4, [low, high], "band", fs=fs, output="sos"), signals)


def sweep(seconds: float, fs: float, law: str = "log", low: float = 30.0) -> np.ndarray:
    """Return a sweep from `low` Hz to 0.45 of the sampling rate, with short fades."""
    times = np.arange(round(seconds * fs)) / fs
    chirp = signal.chirp(times, low, seconds, 0.45 * fs, law, phi=-90)
    return chirp * signal.windows.tukey(len(times), 0.02)


def maximum_length_sequence(seconds: float, fs: float) -> np.ndarray:
    return 2.0 * signal.max_len_seq(round(np.log2(seconds * fs)))[0] - 1


def _between(rng: Generator, low: float, high: float) -> float:
    """Draw a number that is uniform on a logarithmic scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _any_sweep(law: str, shortest: float, longest: float, fs: float, rng: Generator) -> np.ndarray:
    return sweep(_between(rng, shortest, longest), fs, law)


def _noise(shortest: float, longest: float, fs: float, rng: Generator) -> np.ndarray:
    """Return white or pink noise that lasts between those two times, in s."""
    spectrum = np.fft.rfft(rng.standard_normal(round(_between(rng, shortest, longest) * fs)))
    frequencies = np.linspace(0, fs / 2, len(spectrum))
    return np.fft.irfft(spectrum / np.maximum(frequencies, 30) ** rng.choice([0, 0.5]))


def _bursts(fs: float, rng: Generator) -> np.ndarray:
    burst = np.pad(_noise(0.03, 0.3, fs, rng), (0, round(rng.uniform(0.2, 1) * fs)))
    return np.tile(burst, rng.integers(3, 6))


def speech(split: str, fs: float, rng: Generator, seconds: float | None = None) -> np.ndarray:
    clip = speech_clip(str(rng.choice(utterances(split))), rng, seconds)
    return signal.resample(clip, round(len(clip) * fs / SPEECH_RATE))


def word(split: str, fs: float, rng: Generator) -> np.ndarray:
    """Return 0.3 to 0.6 s of speech, around the loudest sound of a clip."""
    clip, half = speech(split, fs, rng, 1.5), round(rng.uniform(0.15, 0.3) * fs)
    part = np.pad(clip, half)[np.abs(clip).argmax() :][: 2 * half]
    return part * signal.windows.tukey(len(part), 0.1)


def _note(fs: float, rng: Generator, ring: float | None = None) -> np.ndarray:
    """Return the note of a plucked string, whose higher partials die sooner."""
    pitch, times = _between(rng, 80, 700), np.arange(round(1.5 * fs)) / fs
    orders = np.arange(1, min(0.45 * fs // pitch, 20) + 1)[:, None]
    t60 = (ring or rng.uniform(0.7, 4)) / np.sqrt(orders)
    strengths = np.sin(np.pi * orders * rng.uniform(0.1, 0.3)) / orders
    partials = strengths * np.sin(2 * np.pi * pitch * orders * times) * 10 ** (-3 * times / t60)
    return partials.sum(axis=0)


def _drum(fs: float, rng: Generator) -> np.ndarray:
    low = _between(rng, 50, 0.2 * fs)
    hit = band_limited(decaying_noise(rng.uniform(0.05, 0.3), 0.4, fs, rng)[0], low, 2.2 * low, fs)
    return hit / np.abs(hit).max()


def _tune(voice: Callable[[float, Generator], np.ndarray], fs: float, rng: Generator) -> np.ndarray:
    """Return 8 to 16 beats of three sounds of that `voice`, with accents of 8 dB."""
    sounds, beat = [voice(fs, rng) for _ in range(3)], round(rng.uniform(0.15, 0.6) * fs)
    beats = int(rng.integers(8, 17))
    tune = np.zeros(beats * beat + len(sounds[0]))
    for start in np.arange(beats) * beat:
        sound = sounds[rng.integers(3)]
        tune[start : start + len(sound)] += rng.uniform(0.4, 1) * sound
    return tune


SOUNDS: dict[str, Callable[[float, Generator], np.ndarray]] = {
    "exponential sweep, 1 to 10 s": partial(_any_sweep, "log", 1, 10),
    "exponential sweep, 0.2 to 1 s": partial(_any_sweep, "log", 0.2, 1),
    "linear sweep, 1 to 10 s": partial(_any_sweep, "linear", 1, 10),
    "linear sweep, 0.2 to 1 s": partial(_any_sweep, "linear", 0.2, 1),
    "noise, 1 to 5 s": partial(_noise, 1, 5),
    "one burst of noise, 0.3 to 1 s": partial(_noise, 0.3, 1),
    "bursts of noise": _bursts,
    "MLS": lambda fs, rng: np.tile(maximum_length_sequence(1, fs), rng.integers(1, 4)),
    "one plucked note": _note,
    "plucked tune": partial(_tune, _note),
    "held notes": partial(_tune, partial(_note, ring=20)),
    "drums": partial(_tune, _drum),
}


def recording(sound: np.ndarray, rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    """Play the sound in the room, often between silences, with noise 30 to 70 dB under its peak."""
    before, after = (round(rng.choice([0, 0.3, 3]) * fs) for _ in range(2))
    heard = np.pad(played(sound, rirs), [(0, 0), (before, after)])
    return with_noise(heard, np.abs(heard).max() * 10 ** -rng.uniform(1.5, 3.5), rng)


def _peaks(rirs: np.ndarray) -> np.ndarray:
    return np.abs(rirs).max(axis=1, keepdims=True)


def _first(rirs: np.ndarray) -> int:
    """Return roughly the sample at which the direct sound arrives."""
    return int(np.argmax(np.abs(rirs / _peaks(rirs)).max(axis=0) > 0.3))


def _gated(
    shortest: float, longest: float, rirs: np.ndarray, fs: float, rng: Generator
) -> np.ndarray:
    kept = rirs[:, : _first(rirs) + round(_between(rng, shortest, longest) * fs)]
    return np.pad(kept, [(0, 0), (0, rng.integers(2) * (rirs.shape[1] - kept.shape[1]))])


def _one_octave(rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    centre = rng.choice([63, 125, 250, 500, 1000, 2000])
    return band_limited(rirs, centre / np.sqrt(2), centre * np.sqrt(2), fs)


def _noisy(rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    longer = np.pad(rirs / _peaks(rirs), [(0, 0), (0, round(rng.uniform(0, 2) * fs))])
    return with_noise(longer, 10 ** -rng.uniform(1, 1.5), rng)


def _humming(rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    turns = 2 * np.pi * 50 * np.arange(rirs.shape[1]) / fs
    hum = sum(np.sin(order * turns) / order for order in range(1, 12, 2))
    return rirs / _peaks(rirs) + 10 ** -rng.uniform(1, 2) * hum


def _late(rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    """Add seconds of latency, and in half of the cases a click at time 0."""
    late = np.pad(rirs / _peaks(rirs), [(0, 0), (round(rng.uniform(0.5, 5) * fs), 0)])
    late[:, 0] = rng.choice([0, 0.8])
    return with_noise(late, 1e-3, rng)


def _with_harmonics(rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    """Add the harmonics that an inverse filter leaves, from up to 15% of distortion."""
    tone = sweep(rng.uniform(1, 5), fs)
    inverse = tone[::-1] * (0.45 * fs / 30) ** -np.linspace(0, 1, len(tone))
    return played(inverse, played(tone + rng.uniform(0.05, 0.3) * (tone**2 + tone**3), rirs))


def _blocked(rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    rise = (np.arange(rirs.shape[1]) - _first(rirs)) / (rng.uniform(0.005, 0.06) * fs)
    return rirs * np.clip(rise, 0.2, 1) ** 2


def _fluttering(rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    """Repeat the direct sound every 8 to 120 ms, as between walls that lose 0.3 to 2 dB."""
    period, direct = round(_between(rng, 0.008, 0.12) * fs), _gated(0.002, 0.003, rirs, fs, rng)
    train = np.zeros(rirs.shape[1])
    train[period::period] = rng.uniform(0.8, 0.96) ** np.arange(1, len(train[::period]))
    return rirs + rng.uniform(0.3, 1) * played(train, direct)[:, : rirs.shape[1]]


def _long_hall(rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    hall = decaying_noise(8, _between(rng, 0.1, 3), fs, rng, len(rirs))
    hall[:, 0] = rng.choice([0, 5, 30])
    return np.pad(band_limited(hall, 50, _between(rng, 2000, 0.45 * fs), fs), [(0, 0), (200, 0)])


def _with_bad_channels(rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    spoilt, peak = rirs.copy(), np.abs(rirs).max()
    hum = peak * np.sin(2 * np.pi * 50 * np.arange(rirs.shape[1]) / fs)
    bad = [0, np.nan, hum, peak * rng.standard_normal(rirs.shape[1])]
    for row, content in zip(rng.permutation(len(rirs))[: len(rirs) - 1], bad, strict=False):
        spoilt[row] = content
    return spoilt


RESPONSES: dict[str, Callable[[np.ndarray, float, Generator], np.ndarray]] = {
    "as measured": lambda rirs, fs, rng: rirs,
    "gated": partial(_gated, 0.01, 0.4),
    "anechoic or very short": partial(_gated, 0.0005, 0.005),
    "one octave": _one_octave,
    "subwoofer": lambda rirs, fs, rng: band_limited(rirs, 25, rng.uniform(80, 150), fs),
    "20 to 30 dB of peak to noise": _noisy,
    "hum in every channel": _humming,
    "clipped": lambda rirs, fs, rng: np.clip(rirs / _peaks(rirs) * rng.uniform(2, 20), -1, 1),
    "seconds of latency": _late,
    "peak at time 0, wrapped around": lambda rirs, fs, rng: np.roll(rirs, -_first(rirs) - 2, 1),
    "harmonics": _with_harmonics,
    "blocked direct sound": _blocked,
    "flutter echoes": _fluttering,
    "T60 of 8 s, cut short": _long_hall,
    "decaying noise": lambda rirs, fs, rng: decaying_noise(
        _between(rng, 0.1, 4), rng.uniform(0.3, 3), fs, rng, len(rirs)
    ),
    "dead, humming and hissing channels": _with_bad_channels,
}


EXCITATIONS: dict[str, Callable[[float, Generator], np.ndarray]] = {
    "exponential sweep, 5 s": lambda fs, rng: sweep(5, fs),
    "exponential sweep, 2 s, four times": lambda fs, rng: np.tile(
        np.pad(sweep(2, fs), (0, round(fs))), 4
    ),
    "linear sweep, 5 s": lambda fs, rng: sweep(5, fs, "linear"),
    "MLS, three times": lambda fs, rng: np.tile(maximum_length_sequence(2, fs), 3),
    "noise, 5 s": lambda fs, rng: rng.standard_normal(round(5 * fs)) / 4,
    "music": lambda fs, rng: np.r_[_tune(_note, fs, rng), _tune(_drum, fs, rng)],
}


def measurement(
    sound: np.ndarray, rirs: np.ndarray, latency: int, rng: Generator, harmonic: float = 0.05
) -> np.ndarray:
    """Record the sound `latency` samples late, with that second harmonic and noise 60 dB down.

    The harmonic is made at twice the rate, since in air none folds back from the Nyquist frequency.
    """
    squared = signal.resample(signal.resample(sound, 2 * len(sound)) ** 2, len(sound))
    heard = played(sound + 2 * harmonic * squared, rirs)
    return with_noise(np.pad(heard, [(0, 0), (latency, 0)]), 1e-3 * heard.std(), rng)


def error_within(
    band: tuple[float, float], found: np.ndarray, true: np.ndarray, fs: float
) -> float:
    """Return the worst channel's error over its energy in dB, within a `band` in Hz."""
    size = 2 * max(found.shape[1], true.shape[1])
    frequencies = np.fft.rfftfreq(size, 1 / fs)
    used = (frequencies >= band[0]) & (frequencies <= band[1])
    first, second = (np.fft.rfft(rirs, size)[:, used] for rirs in (found, true))
    errors, energies = (np.sum(np.abs(x) ** 2, axis=1) for x in (first - second, second))
    return float(10 * np.log10(np.max(errors / energies)))


def furnished(t60: float, fs: float, rng: Generator) -> np.ndarray:
    """Return the response (1, time) of a furnished room whose size suits that T60 in s."""
    size = rng.uniform([6, 5, 3], [9, 7, 4]) * max(t60, 0.4) ** 0.8 * 1.6
    source, microphone = rng.uniform([0.15, 0.2, 0.3], [0.35, 0.8, 0.45], (2, 3))
    microphone[0] = 1 - microphone[0]
    samples = round((1.4 * t60 + 0.2) * fs)
    return furnished_room(
        size, t60, size * source, [size * microphone], fs=fs, samples=samples, rng=rng
    )


def _with_copy(rirs: np.ndarray, fs: float, seconds: float, decibels: float) -> np.ndarray:
    """Add a copy that comes so much later, and is so much louder."""
    delay = round(seconds * fs)
    copy = 10 ** (decibels / 20) * np.pad(rirs, [(0, 0), (delay, 0)])
    return np.pad(rirs, [(0, 0), (0, delay)]) + copy


ROOMS: dict[str, Callable[[np.ndarray, float, Generator], np.ndarray]] = {
    "clean": lambda rirs, fs, rng: rirs,
    "small loudspeaker": lambda rirs, fs, rng: band_limited(
        rirs, _between(rng, 60, 300), _between(rng, 0.15, 0.4) * fs, fs
    ),
    "late echo": lambda rirs, fs, rng: _with_copy(
        rirs, fs, _between(rng, 0.1, 2.5), rng.uniform(-25, -3)
    ),
    "second loudspeaker": lambda rirs, fs, rng: _with_copy(
        rirs, fs, _between(rng, 0.02, 0.6), rng.uniform(-3, 15)
    ),
}
"""What may be part of a true response, and so must be kept with no warning."""


def _spliced(sign: int, signals: np.ndarray, at: int, fs: float, rng: Generator) -> np.ndarray:
    """Lose (`sign` 1) or repeat (−1) a buffer of 1.3 to 85 ms at that sample."""
    buffer = round(2 ** rng.integers(6, 13) * fs / 48_000)
    return np.concatenate([signals[..., :at], signals[..., max(at + sign * buffer, 0) :]], axis=-1)


def _stopped(sound: np.ndarray, at: int, fs: float, rng: Generator) -> np.ndarray:
    """Stop at that sample, at once or with a fade of 20 ms."""
    return sound * np.clip((at - np.arange(len(sound))) / rng.choice([1, 0.02 * fs]), 0, 1)


def _twice(sound: np.ndarray, at: int, fs: float, rng: Generator) -> np.ndarray:
    gain = 10 ** (rng.uniform(-24, 24) / 20)
    return np.r_[sound, np.zeros(round(rng.uniform(0, 3) * fs)), gain * sound] / max(gain, 1)


Mishap = Callable[[np.ndarray, int, float, Generator], np.ndarray]

IN_PLAYER: dict[str, Mishap] = {
    "player loses a buffer": partial(_spliced, 1),
    "player repeats a buffer": partial(_spliced, -1),
    "playback stops": _stopped,
    "unequal repeats": _twice,
}
IN_RECORDER: dict[str, Mishap] = {
    "offset": lambda heard, at, fs, rng: heard + rng.uniform(-2, 2) * np.abs(heard).max(),
    "recorder loses a buffer": partial(_spliced, 1),
    "recorder repeats a buffer": partial(_spliced, -1),
}
"""What may befall the sound that is played, or its recording, at a sample within the sweep."""

TAKES = [*ROOMS, *IN_RECORDER, *IN_PLAYER]


def take(
    kind: str, rirs: np.ndarray, fs: float, rng: Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the true responses, a sweep of 3 to 10 s, and its recording, for one of `TAKES`.

    The second harmonic is up to 5%, and the noise lies 35 to 70 dB under the recording.
    """
    true = ROOMS.get(kind, ROOMS["clean"])(rirs, fs, rng)
    sweeping = sweep(_between(rng, 3, 10), fs, low=rng.choice([20, 30, 50]))
    at, latency = round(rng.uniform(0.03, 0.97) * len(sweeping)), round(rng.uniform(0, 0.4) * fs)
    squared = signal.resample_poly(signal.resample_poly(sweeping, 2, 1) ** 2, 1, 2)
    sound = sweeping + rng.choice([0, 0.02, 0.1]) * squared
    if kind in IN_PLAYER:
        sound = IN_PLAYER[kind](sound, at, fs, rng)
    heard = np.pad(played(sound, true), [(0, 0), (latency, round(rng.uniform(0.5, 3) * fs))])
    level = np.sqrt(np.sum(heard**2) / len(heard) / len(sweeping))
    heard = with_noise(heard, level * 10 ** (-rng.uniform(35, 70) / 20), rng)
    if kind in IN_RECORDER:
        heard = IN_RECORDER[kind](heard, latency + at, fs, rng)
    return true, sweeping, heard


def _padded(rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    return np.pad(rirs, [(0, 0), (0, round(rng.uniform(0.3, 3) * fs))])


def _high_passed(rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    return signal.sosfilt(signal.butter(2, 20, "high", fs=fs, output="sos"), _padded(rirs, fs, rng))


def _resampled(rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    """Pad, and delay by part of a sample, which rings through the padding as resampling does."""
    padded = _padded(rirs, fs, rng)
    return signal.resample(padded, 3 * padded.shape[1], axis=1)[:, 1::3]


def _faded(rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    """Fade out the last 10 to 50%, by a cosine or a line."""
    fade = np.clip(np.linspace(1, 0, rirs.shape[1]) / rng.uniform(0.1, 0.5), 0, 1)
    return rirs * (fade if rng.integers(2) else np.sin(np.pi / 2 * fade) ** 2)


def _noise_gated(rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    """Lower the level by 40 dB from where it has first fallen by 30 to 60 dB."""
    level = np.sqrt(np.convolve(rirs[0] ** 2, np.ones(200) / 200, "same"))
    is_shut = np.maximum.accumulate(level < level.max() * 10 ** -rng.uniform(1.5, 3))
    return rirs * np.where(is_shut, 0.01, 1)


def _wrapped_harmonic(rirs: np.ndarray, fs: float, rng: Generator) -> np.ndarray:
    """Append a harmonic, as a circular deconvolution leaves it."""
    return np.c_[rirs, 0.05 * rirs[:, : round(rng.uniform(0.1, 0.5) * fs)]]


EDITS: dict[str, Callable[[np.ndarray, float, Generator], np.ndarray]] = {
    "none": lambda rirs, fs, rng: rirs,
    "padded": _padded,
    "padded and filtered": _high_passed,
    "padded and resampled": _resampled,
    "padded and dithered": lambda rirs, fs, rng: with_noise(_padded(rirs, fs, rng), 3e-5, rng),
    "faded out": _faded,
    "faded, padded and filtered": lambda x, fs, rng: _high_passed(_faded(x, fs, rng), fs, rng),
    "through a noise gate": _noise_gated,
    "a harmonic at the end": _wrapped_harmonic,
}
