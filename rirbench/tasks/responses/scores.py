"""The scores of estimated responses. `docs/interp.md` defines each."""

import numpy as np

from ...acoustics.bands import octaves_of
from ...acoustics.decay import onsets_of
from ...metrics import rooms, waveforms


def response_scores(guess: np.ndarray, truth: np.ndarray, fs: float) -> dict[str, float]:
    """Both are (channel, time), and hold only the channels that count."""
    guess, truth = waveforms.audible(guess, truth)
    scores = {
        "nmse_missing": waveforms.nmse(guess, truth),
        "nmse_pooled": waveforms.nmse_pooled(guess, truth),
        "cosine_distance": waveforms.cosine_distance(guess, truth),
        "one_minus_cos": waveforms.one_minus_cos(guess, truth),
        "level_error": rooms.level_error(guess, truth),
        **rooms.broadband_errors(guess, truth, fs),
    }
    for centre, error in waveforms.nmse_by_octave(guess, truth, fs).items():
        scores[f"nmse_{centre}hz"] = error
    onsets = onsets_of(truth)
    for centre in octaves_of(truth.shape[1], fs):
        for name, error in rooms.octave_errors(guess, truth, fs, centre, onsets).items():
            if np.isfinite(error):
                scores[f"{name}_{centre}hz"] = error
    return scores
