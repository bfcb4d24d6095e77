"""Any sequence serves as a point, or as points, in the public functions of `scenes`."""

import numpy as np
import pytest

from rirbench import InputError, scenes

SIZE, SOURCE, PAIR = (6, 5, 3), (3, 4, 1), ((2, 2, 1), (2.1, 2, 1))
SAMPLING = {"fs": 8000, "samples": 200, "speed_of_sound": 343}


def rng():
    return np.random.default_rng(0)


def table(as_given):
    return scenes.Table(
        size=as_given(SIZE),
        height=0.75,
        edges=as_given(((1, 1), (3, 3))),
        microphones=as_given(PAIR),
        source=as_given(SOURCE),
        facing=as_given((0, -1, 0)),
        t60=0.3,
    )


def scene(as_given):
    points = {"size": SIZE, "microphones": PAIR, "source": SOURCE, "absorption": (0.9,) * 6}
    return scenes.Scene(**{name: as_given(x) for name, x in points.items()}, scattering=0.5)


def simulated_by(simulator):
    return lambda a: simulator(a(SIZE), 0.3, a(SOURCE), a(PAIR), **SAMPLING)


CALLS = {
    "image_method": simulated_by(scenes.image_method),
    "simulate": simulated_by(scenes.simulate),
    "furnished_room": simulated_by(scenes.furnished_room),
    "Room": lambda a: scenes.Room(
        size=a(SIZE), t60=0.3, source=a(SOURCE), microphones=a(PAIR)
    ).responses(8000, 200),
    "random_room": lambda a: scenes.random_room(rng(), a(PAIR)).microphones,
    "line": lambda a: scenes.line(3, 0.1, a(SOURCE), along=a((0, 1, 0))),
    "grid": lambda a: scenes.grid(a((2, 3)), 0.1, a(SOURCE)),
    "delays": lambda a: scenes.delays(a(PAIR), a((SOURCE, SIZE)), 343),
    "bearing_of": lambda a: scenes.bearing_of(a(PAIR), a(SOURCE), 343).azimuth,
    "aoa_of": lambda a: scenes.aoa_of(a((0, 1e-4)), 0.1, 343),
    "draw_scene": lambda a: scenes.draw_scene(rng(), scenes.Ranges(), a(SIZE)).source,
    "draw_source": lambda a: scenes.draw_source(rng(), a(SIZE), a(PAIR)),
    "response_parts": lambda a: scenes.response_parts(scene(a), rng()),
    "draw_table": lambda a: scenes.draw_table(rng(), a(PAIR)).microphones,
    "with_talker": lambda a: scenes.with_talker(table(a), rng()).source,
    "table_responses": lambda a: scenes.table_responses(table(a), rng()),
    "echo_strength": lambda a: scenes.echo_strength(table(a), a((1, 10))),
}


@pytest.mark.parametrize("name", CALLS)
def test_tuples_and_lists_give_what_arrays_give(name):
    expected = CALLS[name](np.array)
    assert np.array_equal(CALLS[name](tuple), expected)
    assert np.array_equal(CALLS[name](list), expected)


@pytest.mark.parametrize("simulator", [scenes.image_method, scenes.simulate, scenes.furnished_room])
def test_one_point_is_one_microphone_and_a_wrong_shape_is_named(simulator):
    assert simulator(SIZE, 0.3, SOURCE, PAIR[0], **SAMPLING).shape == (1, 200)
    with pytest.raises(InputError, match=r"source must be \(3,\)"):
        simulator(SIZE, 0.3, SOURCE[:2], PAIR, **SAMPLING)
    with pytest.raises(InputError, match="transposed"):
        simulator(SIZE, 0.3, SOURCE, np.transpose(PAIR), **SAMPLING)
    with pytest.raises(InputError, match="sampling rate of 8 Hz"):
        simulator(SIZE, 0.3, SOURCE, PAIR, **SAMPLING | {"fs": 8})
