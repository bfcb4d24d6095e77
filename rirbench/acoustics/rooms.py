"""pyroomacoustics, with its process-wide settings and its latency taken care of."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


@contextmanager
def simulator(speed_of_sound: float, *, high_pass: bool) -> Iterator[Any]:
    """Yield the library, and leave its constants as they were found."""
    import pyroomacoustics as pra

    # Its ray tracer's output varies with the number of threads.
    wanted = {"c": speed_of_sound, "rir_hpf_enable": high_pass, "num_threads": 1}
    wanted["frac_delay_length"] = 81
    before = {name: pra.constants.get(name) for name in wanted}
    for name, value in wanted.items():
        pra.constants.set(name, value)
    try:
        yield pra
    finally:
        for name, value in before.items():
            pra.constants.set(name, value)


def impulse_responses(room: Any, samples: int | None = None) -> np.ndarray:
    """(microphone, time) of the room's first source, with time 0 at the emission."""
    room.compute_rir()
    latency = 40  # Half of the fractional-delay filter.
    responses = [channel[0][latency:][:samples] for channel in room.rir]
    length = samples or max(map(len, responses))
    return np.array(
        [np.pad(response, (0, length - len(response))) for response in responses], float
    )
