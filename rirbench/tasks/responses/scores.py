"""The scores of estimated responses. `docs/interp.md` defines each."""

import numpy as np

from ... import acoustics
from ...metrics import _energy, cosine_distance, decibels, nmse


def _decay_errors(estimate: np.ndarray, truth: np.ndarray, fs: float) -> dict[str, float]:
    """Both decays start at the truth's onset. A truth cut off too early gives no figure."""
    starts = list(map(acoustics.onset, truth))
    power = np.mean(truth[:, min(starts) :] ** 2, axis=0)
    last_tenth, late = power[-(len(power) // 10) :].sum(), power[round(0.05 * fs) :].sum()
    pairs = [(e[start:], t[start:]) for e, t, start in zip(estimate, truth, starts, strict=True)]
    errors = {}
    # An exponential decay meets these bounds when it falls 20 dB in all, and 10 dB after 50 ms.
    if late and last_tenth < 0.006 * power.sum():
        times = np.array([[acoustics.early_decay_time(rir, fs) for rir in pair] for pair in pairs])
        errors["edt_error"] = 1000 * np.mean(np.abs(np.diff(times)))
    if last_tenth < 0.03 * late:
        clarities = np.array([[acoustics.clarity(rir, fs) for rir in pair] for pair in pairs])
        errors["c50_error"] = np.mean(np.abs(np.diff(clarities)))
    return errors


def response_scores(guess: np.ndarray, truth: np.ndarray, fs: float) -> dict[str, float]:
    scores = {"nmse_missing": nmse(guess, truth)}
    scores["nmse_pooled"] = float(decibels(_energy(guess - truth).sum() / _energy(truth).sum()))
    scores["cosine_distance"] = cosine_distance(guess, truth)
    norms = np.sqrt(_energy(guess) * _energy(truth))
    scores["one_minus_cos"] = float(
        np.mean(1 - np.sum(guess * truth, axis=1) / np.where(norms > 0, norms, 1))
    )
    scores["level_error"] = float(np.mean(np.abs(decibels(_energy(guess) / _energy(truth)))))
    errors = acoustics.octave_energies(guess - truth, fs)
    for centre, energy in acoustics.octave_energies(truth, fs).items():
        if energy.all():
            scores[f"nmse_{centre}hz"] = float(decibels(np.mean(errors[centre] / energy)))
    return scores | _decay_errors(guess, truth, fs)
