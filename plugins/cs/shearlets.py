"""Cone-adapted, band-limited Meyer shearlets (Häuser and Steidl, arXiv:1202.1773).

The windows' squares add up to 1 at every frequency and wavenumber, so the frame is tight. Each
element's coefficients are computed on its own band alone, and for positive frequencies alone,
which makes them complex and far fewer.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

SCALES = 4


def _rise(x: np.ndarray) -> np.ndarray:
    """Rise smoothly from 0 to 1 as x goes from 0 to 1, with rise(x)² + rise(1 − x)² = 1."""
    x = np.clip(x, 0, 1)
    return np.sin(np.pi / 2 * (x * x) ** 2 * (35 + x * (-84 + x * (70 - 20 * x))))


@dataclass(frozen=True)
class Element:
    """A window, and the box of the spectrum outside which it is 0."""

    box: tuple[slice, slice]
    window: np.ndarray

    @property
    def size(self) -> tuple[int, int]:
        rows, columns = self.window.shape
        return fft.next_fast_len(rows), fft.next_fast_len(columns)

    @property
    def norm(self) -> float:
        """The coefficients' standard deviation for a white spectrum of standard deviation 1."""
        return float(np.linalg.norm(self.window) / np.sqrt(np.prod(self.size)))

    def analyse(self, spectrum: np.ndarray) -> np.ndarray:
        return fft.ifft2(
            spectrum[self.box] * self.window, self.size, norm="ortho", overwrite_x=True
        )

    def synthesise(self, coefficients: np.ndarray, spectrum: np.ndarray) -> None:
        """Add the coefficients' part to the spectrum."""
        rows, columns = self.window.shape
        spectrum[self.box] += fft.fft2(coefficients, norm="ortho")[:rows, :columns] * self.window


def to_spectrum(image: np.ndarray) -> np.ndarray:
    """Transform (channel, time) to (wavenumber, frequency), with wavenumber 0 in the middle."""
    return fft.fftshift(fft.rfft2(image, norm="ortho"), axes=0)


def to_image(spectrum: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return fft.irfft2(fft.ifftshift(spectrum, axes=0), shape, norm="ortho")


def shearlets(shape: tuple[int, int], slowest: float = np.inf) -> Iterator[Element]:
    """Yield the low-pass and 4 + 8 + 16 + 32 directional elements for an image (channel, time).

    `slowest` is the longest delay of a wave from one channel to the next, in samples. Elements
    that lie wholly beyond it are left out.
    """
    wavenumber = 2 * fft.fftshift(fft.fftfreq(shape[0])).astype(np.float32)[:, None]
    frequency = 2 * fft.rfftfreq(shape[1]).astype(np.float32)
    radius = np.maximum(np.abs(wavenumber), frequency)
    # The angle joins the slope in one cone to its inverse in the other, and has period 4.
    with np.errstate(divide="ignore", invalid="ignore"):
        in_cone = np.abs(wavenumber) <= frequency
        angle = np.nan_to_num(np.where(in_cone, wavenumber / frequency, 2 - frequency / wavenumber))
    propagates = np.abs(wavenumber) <= (frequency + 1e-9) * slowest
    edges = [4.0 ** (scale - SCALES) for scale in range(SCALES)]
    yield from _cropped(_rise(2 - radius / edges[0]), propagates)
    for scale, edge in enumerate(edges):
        # This scale is 0 above 8 times its edge frequency, which spares most of the work.
        columns = slice(np.searchsorted(frequency, 8 * edge) + 1)
        ring = _rise(radius[:, columns] / edge - 1) * _rise(2 - radius[:, columns] / (4 * edge))
        count = 4 * 2**scale
        place = angle[:, columns] * 2**scale % count
        for shear in range(count):
            distance = np.abs(place - shear)
            distance = np.minimum(distance, count - distance)
            window, is_near = np.zeros_like(ring), distance < 1
            window[is_near] = ring[is_near] * _rise(1 - distance[is_near])
            yield from _cropped(window, propagates[:, columns])


def _cropped(window: np.ndarray, propagates: np.ndarray) -> Iterator[Element]:
    if window[propagates].any():
        rows, columns = (np.flatnonzero(window.any(axis=axis)) for axis in (1, 0))
        box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
        yield Element(box, window[box].copy())
