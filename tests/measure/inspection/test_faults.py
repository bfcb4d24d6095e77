"""`rirbench.inspect` and `rirbench inspect`."""

import json
from functools import cache

import numpy as np
import pytest
import soundfile

import rirbench
from rirbench import scenes
from rirbench.formats import downloads
from rirbench.formats.arrays import read_array

FS = 16_000
TURNS = np.linspace(0, 2 * np.pi, 16, endpoint=False)
SHAPES = {
    "close line": np.outer(np.arange(16) * 0.02, [1, 0, 0]),
    "wide line": np.outer(np.arange(16) * 0.3, [1, 0, 0]),
    "ring": 0.3 * np.c_[1 + np.cos(TURNS), 1 + np.sin(TURNS), 0 * TURNS],
    "plane": np.indices((4, 4, 1)).reshape(3, -1).T * 0.08,
}


@cache
def healthy(shape, source=(3.77, 3.1, 1.6), t60=0.35, noise=1e-4):
    rirs = scenes.image_method(
        [6.1, 4.6, 3],
        t60,
        np.array(source),
        SHAPES[shape] + [0.7, 1.1, 1.3],
        fs=FS,
        samples=2400,
        speed_of_sound=343,
    )
    rirs = rirs / np.abs(rirs).max() + np.random.default_rng(0).normal(0, noise, rirs.shape)
    rirs.flags.writeable = False
    return rirs


def found(rirs, shape):
    return rirbench.inspect(rirs, FS, positions=SHAPES[shape])


def clip(rirs):
    return rirs.clip(-np.abs(rirs).max() / 4, np.abs(rirs).max() / 4)


def hiss(rirs):
    return rirs + np.random.default_rng(1).normal(0, np.abs(rirs).max() / 32, rirs.shape)


HALF = list(range(8, 16))
CHANGES = [
    ("gain", [5], lambda x: x * 10**0.2, pytest.approx(4, abs=1)),
    ("gain", [0], lambda x: x / 10, pytest.approx(-20, abs=1)),
    ("gain", HALF, lambda x: x / 10**0.2, pytest.approx(-4, abs=1)),
    ("gain", list(range(1, 16, 2)), lambda x: x * 2, pytest.approx(6, abs=1)),
    ("delay", [15], lambda x: np.roll(x, 8), 0.0005),
    ("delay", [3], lambda x: np.roll(x, 400), 0.025),
    ("delay", HALF, lambda x: np.roll(x, -8), -0.0005),
    ("delay", [4, 5, 6, 7], lambda x: np.roll(x, 32), 0.002),
    ("inverted", [7], lambda x: -x, None),
    ("inverted", [9, 10, 11], lambda x: -x, None),
    ("clipped", [6], clip, pytest.approx(11, abs=5)),
    ("noisy", [12], hiss, pytest.approx(45, abs=12)),
    ("noisy", [4], lambda x: x + 0.1 * np.sin(np.arange(2400) / 17), pytest.approx(25, abs=15)),
    ("steady", [2], lambda x: hiss(x) - x, None),
    ("dead", [1, 2], lambda x: x * np.nan, None),
]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("kind", "channels", "change", "amount"), CHANGES)
def test_a_fault_is_named_alone_and_measured(shape, kind, channels, change, amount):
    rirs = healthy(shape).copy()
    rirs[channels] = change(rirs[channels])
    assert found(rirs, shape) == [rirbench.Fault(tuple(channels), kind, amount)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("is_dead", [False, True])
def test_swapped_channels_get_their_places_even_if_one_is_dead(shape, is_dead):
    rirs = healthy(shape).copy()
    rirs[[2, 9]] = rirs[9], rirs[2] * (not is_dead)
    distance = pytest.approx(np.linalg.norm(SHAPES[shape][2] - SHAPES[shape][9]))
    assert found(rirs, shape)[0] == rirbench.Fault((2, 9), "misplaced", distance, (9, 2))


@pytest.mark.parametrize("lag", [-8, 8])
def test_a_late_half_is_found_in_a_short_line_with_a_gap_at_its_edge(lag):
    rirs = healthy("wide line", source=(1.6, 1.8, 1.4))[:8].copy()
    rirs[3], rirs[4:] = 0, np.roll(rirs[4:], lag, axis=1)
    assert rirbench.inspect(rirs, FS, spacing=0.3)[1:] == [
        rirbench.Fault((4, 5, 6, 7), "delay", lag / FS)
    ]


def test_a_line_in_any_order_is_sorted_out():
    order = np.r_[0, 1 + np.random.default_rng(0).permutation(14), 15]
    (fault,) = found(healthy("close line")[order], "close line")
    assert fault.places == tuple(order[list(fault.channels)])
    assert fault.may_be_mirrored and len(fault.channels) == np.sum(order != np.arange(16))


def test_a_plane_in_no_order_gets_no_promise():
    rirs = healthy("plane")[np.random.default_rng(0).permutation(16)]
    repaired = rirbench.interpolate(
        rirs, FS, positions=SHAPES["plane"], missing=[5], method="zero", full=True
    )
    assert {fault.kind for fault in repaired.faults} == {"misplaced"}
    assert repaired.forecast.holds_up_to == 0


def test_a_channel_from_another_measurement_fits_no_place():
    rirs = healthy("close line").copy()
    rirs[6] = healthy("close line", source=(1.5, 4.2, 2.3))[6]
    assert rirbench.Fault((6,), "misplaced") in found(rirs, "close line")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "room",
    [
        {"source": (0.9, 0.6, 1.3)},
        {"source": (5.8, 1.1, 1.3)},
        {"t60": 0.12, "noise": 0},
        {"noise": 0.01},
    ],
)
def test_near_sources_dry_rooms_noise_and_gaps_raise_no_alarm(shape, room):
    rirs = healthy(shape, **room).copy()
    assert found(rirs, shape) == found(np.round(rirs * 500), shape) == []
    rirs[6:10] = 0
    assert [fault.kind for fault in found(rirs, shape)] == ["dead"]


@pytest.mark.parametrize("spacing", [0.02, 0.05, 0.2])
def test_a_microphone_on_the_plane_of_symmetry_is_not_too_loud(spacing):
    line, source = scenes.line(15, spacing) + np.array([3, 1.5, 1.5]), np.array([3, 3.1, 1.5])
    rirs = scenes.image_method([6, 4.5, 3], 0.4, source, line, fs=FS, samples=3000)
    assert np.std(rirs[7, 800:]) > 1.3 * np.std(rirs[3, 800:])
    assert rirbench.inspect(rirs, FS, spacing=spacing) == []


@pytest.mark.data
@pytest.mark.parametrize(
    ("suite", "step", "seconds"),
    [("kth", 1, 0.0455), ("estick-repair", 2, 0.03), ("estick-repair", 3, 0.045)],
)
@pytest.mark.parametrize("zeros", [0, 12_000])
def test_a_response_cut_short_shows_no_false_gain(suite, step, seconds, zeros):
    for case in rirbench.cases(suite, where="mask=0"):
        fs = case.problem.fs
        rirs = np.pad(case.truth[:32:step, : round(seconds * fs)], [(0, 0), (0, zeros)])
        rirs[[5, 6, 20] if step == 1 else []] = 0
        faults = rirbench.inspect(rirs, fs, spacing=0.03 * step)
        assert "gain" not in [fault.kind for fault in faults], case


@pytest.mark.parametrize("samples", [400, 900, 1600])
def test_a_response_cut_short_still_shows_a_clear_gain(samples):
    rirs = healthy("close line")[:, :samples].copy()
    rirs[5] *= 2
    assert found(rirs, "close line") == [rirbench.Fault((5,), "gain", pytest.approx(6, abs=1))]


@pytest.mark.parametrize("shape", SHAPES)
def test_without_a_room_the_direct_sound_tells_the_gain(shape):
    paths = np.linalg.norm(SHAPES[shape] - [1, 3, 0.4], axis=1, keepdims=True)
    rirs = np.sinc(np.arange(2400) - paths / 343 * FS) / paths
    assert found(rirs, shape) == []
    rirs[5] *= 2
    assert found(rirs, shape) == [rirbench.Fault((5,), "gain", pytest.approx(6, abs=1))]


@pytest.mark.data
@pytest.mark.parametrize(
    "name",
    ["kth/BalderRIR.mat", "kth/FrejaRIR.mat", "estick/rir_source_2.wav", "estick/rir_source_8.wav"],
)
@pytest.mark.parametrize("every", [1, 3, 5])
def test_healthy_measurements_raise_no_alarm(name, every):
    loaded = read_array(downloads.fetch(f"rirbench:{name}"))
    assert rirbench.inspect(loaded.samples[::every], loaded.rate, spacing=0.03 * every) == []


def test_the_command_counts_from_one_and_exits_1_on_a_fault(cli):
    rirs = healthy("close line").copy()
    soundfile.write("good.wav", rirs.T, FS, "FLOAT")
    assert cli("inspect", "good.wav", "--spacing", 0.02).stdout.startswith("No fault")
    rirs[3] = np.roll(rirs[3], 16)
    soundfile.write("bad.wav", rirs.T, FS, "FLOAT")
    command = ["inspect", "bad.wav", "--spacing", 0.02]
    assert "Channel 4: delay, 1.00 ms late." in cli(*command, status=1).stdout
    assert json.loads(cli(*command, "--json", status=1).stdout)["faults"] == [
        {
            "channels": [4],
            "kind": "delay",
            "amount": 0.001,
            "places": None,
            "may_be_mirrored": False,
        }
    ]
    assert "--positions" in cli("inspect", "bad.wav", status=2).stderr
