"""The generator of training examples: several recordings in each of many rooms."""

import numpy as np

from rirbench.scenes import FS, SPEED_OF_SOUND, bearing_of, microphones_in_frame, training_rng

from . import rooms
from .features import features_of
from .scope import ECHO, NO_ECHO, NO_SOURCE
from .sounds import recording, recording_of_nothing

ROOMS = {
    rooms.on_a_floor: 0.48,
    rooms.at_a_table: 0.16,
    rooms.furnished: 0.31,
    rooms.in_the_open: 0.05,
}
SOURCES_IN_A_ROOM = (0.66, 0.28, 0.06)
"""The probabilities that a room has one, two and three sources."""

RECORDINGS_IN_A_ROOM = 5
NO_SOURCE_SHARE = 0.03

LOUDER_BY_DB = 2.5
"""A talker who is this many dB louder is e times as likely to be taken as the true source."""


def examples(seed: int, shard: int, count: int) -> dict[str, np.ndarray]:
    """Return the examples from `count` rooms, as arrays with a row for each recording.

    A recording has `features`, a `geometry` and a `kind`. Its `places` (3, 3) locate three sources,
    and `shares` (3,) gives the probability that each is the answer.
    """
    rng, made = training_rng("echo-search", seed, shard), []
    for _ in range(count):
        draw = list(ROOMS)[rng.choice(len(ROOMS), p=list(ROOMS.values()))]
        room = draw(rng, 1 + rng.choice(3, p=SOURCES_IN_A_ROOM))
        pair, spacing = room.pair, float(np.linalg.norm(room.pair[1] - room.pair[0]))
        across = 2 * microphones_in_frame(spacing, pair[:, 2])[1, 0]
        geometry = [across, *pair[:, 2], FS / SPEED_OF_SOUND]
        places = np.array([_place_of(source, pair) for source in room.sources])
        for _ in range(RECORDINGS_IN_A_ROOM):
            order = rng.permutation(len(places)) if room.has_echo else np.arange(len(places))
            tails = room.tails[order] * rng.choice([-1, 1]) * 10 ** rng.uniform(-0.2, 0.2)
            responses = (room.early[order] + tails).astype(np.float32)
            if rng.random() < NO_SOURCE_SHARE:
                heard = recording_of_nothing(responses[0], tails[0], spacing, rng)
                kind, levels = NO_SOURCE, [0.0]
            else:
                heard, levels = recording(responses, spacing, rng)
                kind = ECHO if room.has_echo else NO_ECHO
            shares = np.pad(np.exp(np.divide(levels, LOUDER_BY_DB)), (0, 3 - len(levels)))
            made.append(
                {
                    "features": np.float16(features_of(heard, FS)),
                    "geometry": np.array(geometry, np.float32),
                    "places": np.float32(np.resize(places[order], (3, 3))),
                    "shares": np.float32(shares / shares.sum()),
                    "kind": kind,
                }
            )
    return {name: np.array([example[name] for example in made]) for name in made[0]}


def _place_of(source: np.ndarray, pair: np.ndarray) -> list[float | None]:
    """Return the source's azimuth and elevation in degrees, and the log of its range in m."""
    truth = bearing_of(pair, source, SPEED_OF_SOUND)
    distance = np.linalg.norm(source - pair.mean(axis=0) * [1, 1, 0])
    return [truth.azimuth, truth.elevation, np.log(distance)]
