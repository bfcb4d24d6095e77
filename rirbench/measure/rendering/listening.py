"""The site's sounds: speech in one furnished room, as it truly is and as two methods rebuild it."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.signal import oaconvolve

from ...errors import InputError
from ...metrics.waveforms import nmse_pooled
from ...scenes.arrays import ball
from ...scenes.signals import FS, training_speech
from ...scenes.simulators.furnished import furnished_room
from .render import binaural

CENTRE, SOURCE = np.array([2.5, 2.2, 1.5]), (3.9, 3.7, 1.6)
MICROPHONES, LISTENER = ball(32, 0.25, CENTRE), CENTRE + np.array([0.06, -0.04, 0.03])
METHODS, SPEECH_S = ("adaptive-kernel", "kernel"), 6

SCENE = (
    "A loudspeaker stands 2 m away, 49° to the left, in a furnished room of 6 × 5 × 3 m with a "
    "reverberation time of 0.4 s. Each method is given 32 microphones in a ball of 25 cm radius, "
    "and you listen between them. What a method cannot know is filled with diffuse noise of the "
    "right level. All three have the same gain. The ears are KEMAR's (Gardner and Martin, 1995), "
    "and the speech is from LibriSpeech (Panayotov et al., 2015; CC BY 4.0)."
)

log = logging.getLogger(__name__)


def room_at(points: np.ndarray) -> np.ndarray:
    """Return the true responses (point, time) at the `points` (point, 3)."""
    return furnished_room((6, 5, 3), 0.4, SOURCE, points, fs=FS, samples=6400, facing=CENTRE)


def ear_responses() -> Iterator[tuple[str, np.ndarray]]:
    """Yield a name and the binaural responses (ear, time): the truth's, and then each method's."""
    at_listener = partial(
        binaural, room_at(MICROPHONES), FS, positions=MICROPHONES, listener=LISTENER
    )
    yield "The truth", at_listener(method=lambda x: room_at(x.targets), match_energy=False)
    for method in METHODS:
        yield method, at_listener(method=method)


def clips() -> list[tuple[str, str, np.ndarray, int]]:
    """Return each clip's name, caption, sound (ear, time) and sampling rate.

    The list is empty, with a warning, if the speech or the HRTF cannot be downloaded.
    """
    try:
        speech = training_speech(np.random.default_rng(0), SPEECH_S)
        responses = dict(ear_responses())
    except InputError as error:
        log.warning("The site has no sounds to listen to. %s", error)
        return []
    true = next(iter(responses.values()))
    sounds = {name: oaconvolve(speech[None], ears, axes=1) for name, ears in responses.items()}
    gain, found = 0.9 / max(np.abs(sound).max() for sound in sounds.values()), []
    for name, ears in responses.items():
        nmse = nmse_pooled(ears, true)
        caption = SCENE if ears is true else f"The error of its ears' responses is {nmse:.1f} dB."
        found.append((name, caption, gain * sounds[name], FS))
    return found
