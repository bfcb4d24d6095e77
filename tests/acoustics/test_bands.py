"""The octave filters, against pyfar's copy of the limits in IEC 61260-1."""

import numpy as np
import pyfar
import pytest

from rirbench.acoustics import OCTAVES, octave_filtered


@pytest.mark.parametrize("fs", [4000, 8000, 11_025, 16_000, 22_050, 32_000, 44_100, 48_000, 96_000])
def test_every_octave_meets_class_1(fs):
    for centre in (centre for centre in OCTAVES if centre < fs / 2):
        exact = 1000 * 10 ** (0.3 * np.log2(centre / 1000))
        lower, upper, frequencies = pyfar.constants.fractional_octave_filter_tolerance(exact, 1, 1)
        response = octave_filtered(np.eye(1, 60 * fs // centre)[0], fs, centre)[0]
        turns = np.exp(-2j * np.pi * np.outer(frequencies, np.arange(len(response))) / fs)
        gains = 20 * np.log10(np.abs(turns @ response))
        assert ((lower <= gains) & (gains <= upper))[frequencies < fs / 2].all(), centre
