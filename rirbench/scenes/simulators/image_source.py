"""The image method of Allen and Berkley (1979), as rir-generator computes it, for many points."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.quantities import SPEED_OF_SOUND, check_rate, check_speed
from ...errors import InputError
from . import check_length, checked_room, sabine_absorption

MOST_IMAGES = 10_000_000

HALF_PULSE = 0.004
"""Half the length of an arrival's pulse, in s. The pulse is a sinc under a Hann window."""

_FINE = 16
"""Arrivals are laid on a grid this much finer than the samples, which costs an error of −60 dB."""


def image_method(
    size: ArrayLike,
    t60: float,
    source: ArrayLike,
    microphones: ArrayLike,
    *,
    fs: float,
    samples: int,
    speed_of_sound: float = SPEED_OF_SOUND,
    high_pass: float = 100.0,
) -> np.ndarray:
    """Simulate a shoebox with ideal walls, as rir-generator does.

    A shorter response is the start of a longer one.

    Args:
        size: The room's sides (3,), in m.
        t60: The nominal reverberation time in s, which sets Sabine's absorption.
        source: Its position (3,), in m from the room's corner.
        microphones: Their positions (microphone, 3), in m, in the same frame.
        fs: The sampling rate, in Hz.
        samples: The length of each response, in samples.
        speed_of_sound: The speed of sound, in m/s.
        high_pass: The corner of a high-pass filter, in Hz. The images are all positive, so without
            it they pile up at the lowest frequencies, which any method interpolates with ease.

    Returns:
        The responses (microphone, time), from the moment of emission. The direct sound is 1 / (4π ×
        distance).
    """
    from scipy import fft

    sides, source, microphones = checked_room(size, source, microphones)
    check_length(check_rate(fs), samples, len(microphones))
    check_speed(speed_of_sound)
    half = round(HALF_PULSE * fs)
    steps_per_metre = _FINE * fs / speed_of_sound
    last = _FINE * (samples + half)
    centre = microphones.mean(axis=0)
    offsets = microphones - centre
    radius = last / steps_per_metre + np.linalg.norm(offsets, axis=1).max()
    images, cells = images_within(radius, centre, sides.tolist(), source)
    reflection = np.sqrt(1 - sabine_absorption(sides.tolist(), t60, speed_of_sound))
    strengths = reflection ** np.abs(cells).sum(axis=0) * steps_per_metre / (4 * np.pi)
    images, offsets = images * steps_per_metre, offsets * steps_per_metre
    squares = np.sum(images**2, axis=0)
    length = fft.next_fast_len(samples + 2 * half + 1, real=True)
    pulse = pulse_spectrum(half, length, _FINE)
    rirs = np.empty((len(microphones), samples))
    for rir, offset in zip(rirs, offsets, strict=True):
        delays = np.sqrt(squares + (offset @ offset - 2 * offset @ images))
        fine = _lay_out(np.minimum(delays, last), strengths / delays, last)
        # The pulse has died away well below fs, so twice the rate holds all of it.
        spectrum = fft.rfft(fine, _FINE * length)[: length + 1] * pulse
        rir[:] = fft.irfft(spectrum)[: 2 * samples : 2]
    return high_passed(rirs, high_pass / fs)


def images_within(
    radius: float,
    centre: np.ndarray,
    size: Sequence[float],
    source: np.ndarray,
    most: int = MOST_IMAGES,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the image sources within `radius` m of `centre`, and the cell that holds each.

    Both arrays are (3, image), and the positions are relative to `centre`. A cell is a mirrored
    room. Along each axis, cell 0 is the real room, and cell -2 lies two reflections below it.
    """
    # One image lies in each room's volume, and a sphere's volume is 4.19 r³.
    if (count := 4.19 * radius**3 / np.prod(size)) > most:
        raise InputError(
            f"So long a response in this room needs {count:,.0f} image sources; "
            f"the limit is {most:,}. Simulate fewer samples."
        )
    places, rooms = [], []
    for side, start, middle in zip(size, source, centre, strict=True):
        cells = np.arange(-int(radius / side) - 1, int(radius / side) + 2)
        places.append(cells * side + np.where(cells % 2, side - start, start) - middle)
        rooms.append(cells)
    x, y, z = np.ix_(*places)
    near = np.nonzero(x**2 + y**2 + z**2 <= radius**2)
    return (
        np.array([place[index] for place, index in zip(places, near, strict=True)]),
        np.array([cells[index] for cells, index in zip(rooms, near, strict=True)]),
    )


def _lay_out(delays: np.ndarray, gains: np.ndarray, last: int) -> np.ndarray:
    """Share each arrival between its two nearest steps. Those at step `last` are dropped."""
    steps = delays.astype(int)
    later = np.bincount(steps, gains * (delays - steps), last + 1)
    fine = np.bincount(steps, gains, last + 1) - later
    fine[1:] += later[:-1]
    return fine[:last]


def pulse_spectrum(half: int, length: int, fine: int, bandwidth: float = 1.0) -> np.ndarray:
    """Return the spectrum of a sinc under a Hann window of ± `half` samples.

    It has `length` + 1 values from 0 Hz to fs. It also undoes the loss of treble that comes from
    linear interpolation on a grid `fine` times finer than the samples. `bandwidth` is a share of
    the Nyquist frequency.
    """
    times = np.fft.fftfreq(2 * length, 1 / length)
    window = np.cos(np.pi * np.clip(times / (2 * half), -0.5, 0.5)) ** 2
    dulling = np.sinc(np.arange(length + 1) / (fine * length)) ** 2
    return np.fft.rfft(bandwidth * np.sinc(bandwidth * times) * window).real / dulling


def high_passed(rirs: np.ndarray, cycles_per_sample: float) -> np.ndarray:
    """Apply the high-pass filter of Allen and Berkley, whose corner is in cycles per sample."""
    from scipy.signal import lfilter

    angle = 2 * np.pi * cycles_per_sample
    radius = np.exp(-angle)
    return lfilter([1, -1 - radius, radius], [1, -2 * radius * np.cos(angle), radius**2], rirs)
