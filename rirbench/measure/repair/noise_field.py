"""One diffuse field of white noise, which is the same wherever and whenever it is asked for."""

import numpy as np
from scipy import fft

_SEED = 0


class NoiseField:
    """Noise made of one plane wave at each frequency of a long FFT.

    Each wave has a random direction and phase. Any stretch of the noise mixes many waves, so it is
    Gaussian and has a diffuse field's coherence. `directions` (frequency, 3) are those that the
    waves come from. The whole field may be moved to an `origin` (3,), and turned about z by an
    `azimuth` in radians.
    """

    def __init__(
        self,
        fs: float,
        samples: int,
        speed_of_sound: float,
        origin: np.ndarray | float = 0.0,
        azimuth: float = 0.0,
    ) -> None:
        self._samples, self._size = samples, fft.next_fast_len(samples, real=True)
        frequencies, rng = fft.rfftfreq(self._size, 1 / fs), np.random.default_rng(_SEED)
        drawn = rng.standard_normal((len(frequencies), 3))
        drawn /= np.linalg.norm(drawn, axis=1, keepdims=True)
        horizontal = (drawn[:, 0] + 1j * drawn[:, 1]) * np.exp(1j * azimuth)
        self.directions = np.c_[horizontal.real, horizontal.imag, drawn[:, 2]]
        self._origin = origin
        self._phases = rng.uniform(0, 2 * np.pi, len(frequencies))
        self._wave_vectors = 2 * np.pi / speed_of_sound * frequencies[:, None] * self.directions

    def at(self, point: np.ndarray, gains: np.ndarray | float = 1.0) -> np.ndarray:
        """Return the pressure (time,) at a point (3,) in m. It has unit power.

        With `gains` (channel, frequency) on the waves, return what directional microphones hear.
        """
        phases = (self._phases + self._wave_vectors @ (point - self._origin)).astype(np.float32)
        spectrum = (np.cos(phases) + 1j * np.sin(phases)) * gains
        noise = fft.irfft(spectrum, self._size)[..., : self._samples]
        return noise * np.float32(np.sqrt(self._size))
