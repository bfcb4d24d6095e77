"""The speech that sources emit, and the noise that disturbs a recording. Time is the last axis."""

from functools import cache, lru_cache

import numpy as np

from ..formats import downloads
from ..hashing import seed_from
from .surface import FS, SPEED_OF_SOUND

_SILENCE_SHARE = 0.03
"""A frame of 20 ms is silent if it has no more than this share of the utterance's mean power."""

_LEAST_CLIP_SHARE = 0.5
"""A clip has at least this share of its utterance's mean power, so that it is no pause."""


@cache
def utterances(split: str) -> list[str]:
    """Return an `InputFile` for each reader of the split `train`, `validation` or `test`."""
    rows = downloads.shipped_table("speakers.csv")
    return [f"{downloads.PREFIX}librispeech/{row['file']}" for row in rows if row["split"] == split]


@lru_cache(maxsize=64)
def _utterance(reference: str) -> np.ndarray:
    """Read an utterance, without the silence before and after it."""
    import soundfile

    speech, _ = soundfile.read(downloads.fetch(reference))
    frame = FS // 50
    power = np.mean(speech[: len(speech) // frame * frame].reshape(-1, frame) ** 2, axis=1)
    active = np.flatnonzero(power > _SILENCE_SHARE * power.mean())
    return speech[active[0] * frame : (active[-1] + 1) * frame]


def speech_clip(
    reference: str, rng: np.random.Generator, seconds: float | None = None
) -> np.ndarray:
    """Draw a clip (time,) of an utterance, at the rate `FS`. By default it lasts 1 to 6 s."""
    speech = _utterance(reference)
    length = min(round((seconds or rng.uniform(1, 6)) * FS), len(speech))
    while True:
        start = rng.integers(len(speech) - length + 1)
        clip = speech[start : start + length]
        if clip @ clip / length >= _LEAST_CLIP_SHARE * (speech @ speech) / len(speech):
            return clip


def record(source: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """Convolve a sound with impulse responses.

    Args:
        source: The sound, (time,).
        responses: The responses (microphone, time), at the same rate.

    Returns:
        The recording (microphone, time), which is as long as the sound.
    """
    from scipy import fft

    size = fft.next_fast_len(len(source) + responses.shape[1], real=True)
    return fft.irfft(fft.rfft(source, size) * fft.rfft(responses, size), size)[:, : len(source)]


def mix(signals: np.ndarray, disturbance: np.ndarray, ratio: float) -> np.ndarray:
    """Add a disturbance at a given level. A silent one adds nothing.

    Args:
        signals: The clean signals, (microphone, time).
        disturbance: The sound to add, in the same shape.
        ratio: The signals' mean power over the disturbance's, in dB.

    Returns:
        The sum, in the same shape.
    """
    if not disturbance.any():
        return signals
    return signals + disturbance * np.sqrt(
        np.mean(signals**2) / np.mean(disturbance**2) / 10 ** (ratio / 10)
    )


def make_diffuse(
    independent: np.ndarray, spacing: float, speed_of_sound: float = SPEED_OF_SOUND
) -> np.ndarray:
    """Give two independent signals the coherence sin(kd)/(kd) of a diffuse field.

    Args:
        independent: The signals (2, time), at the rate `FS`.
        spacing: The distance between the two microphones, in m.
        speed_of_sound: The speed of sound, in m/s.

    Returns:
        The mixed signals, (2, time).
    """
    from scipy import fft

    size = fft.next_fast_len(independent.shape[1], real=True)
    spectra = fft.rfft(independent, size)
    angle = np.arcsin(np.sinc(2 * fft.rfftfreq(size, 1 / FS) * spacing / speed_of_sound)) / 2
    mixed = np.cos(angle) * spectra + np.sin(angle) * spectra[::-1]
    return fft.irfft(mixed, size)[:, : independent.shape[1]]


def band_pass(signals: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    """Filter signals at the rate `FS` by a Butterworth band-pass of order 8. `band` is in Hz."""
    from scipy.signal import butter, sosfilt

    return sosfilt(butter(8, band, "bandpass", fs=FS, output="sos"), signals)


def pink_noise(samples: int, corner: float, rng: np.random.Generator) -> np.ndarray:
    """Draw noise that is flat up to `corner` Hz, and falls by 3 dB an octave above it."""
    from scipy import fft

    size = fft.next_fast_len(samples, real=True)
    slope = np.maximum(fft.rfftfreq(size, 1 / FS) / corner, 1) ** -0.5
    return fft.irfft(fft.rfft(rng.standard_normal(size)) * slope, size)[:samples]


def training_rng(*purpose: object) -> np.random.Generator:
    """Return a random generator that no suite uses.

    Args:
        *purpose: Any words and numbers. The same ones give the same stream.

    Returns:
        A NumPy generator.
    """
    return np.random.default_rng(seed_from("ssl training", *purpose))


def fetch_training_speech() -> None:
    """Download all that `training_speech` may need, before several processes each try to."""
    for reference in utterances("train"):
        downloads.fetch(reference)


def training_speech(rng: np.random.Generator, seconds: float | None = None) -> np.ndarray:
    """Draw a clip by one of the 40 `train` readers. It is downloaded on first use.

    Args:
        rng: The NumPy generator to draw from.
        seconds: The clip's length in s, if the utterance is that long. By default it is 1 to 6 s.

    Returns:
        The clip (time,), at the rate `FS`.
    """
    return speech_clip(str(rng.choice(utterances("train"))), rng, seconds)
