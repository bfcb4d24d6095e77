"""The table, the measured pair, the harder conditions, and training cases that imitate a suite."""

from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import csd, welch

import rirbench
from rirbench import InputError
from rirbench.scenes import bearings, signals
from rirbench.scenes.simulators import table
from rirbench.tasks.ssl.cases import SslSettings
from rirbench.tasks.ssl.scores import score

PAIR = bearings.microphones_in_frame(0.1, (0.05, 0.05))


def a_table(**changes):
    return replace(table.draw_table(np.random.default_rng(0), PAIR), **changes)


def test_the_tables_echo_is_whole_half_or_gone():
    def strength(edge):
        scene = a_table(
            microphones=np.array([[0, 0, 0.3]]),
            source=np.array([2, 0, 0.3]),
            edges=np.array([[-1e4, -1e4], [edge, 1e4]]),
            reflection=1.0,
        )
        return table.echo_strength(scene, np.array([140.0])).item()

    # The echo meets the plane at x = 1. On the edge of its shadow, half of a wave is left.
    assert strength(1e4) == pytest.approx(1, abs=0.01)
    assert strength(1) == pytest.approx(0.5, abs=0.01)
    assert abs(strength(-1)) < 0.05


def test_the_tables_echo_is_kirchhoffs_integral():
    edges, source, microphone = np.array([[-0.3, -0.2], [0.4, 0.3]]), [0.2, 0, 1.5], [0, 0, 1.2]
    scene = a_table(
        microphones=np.array([microphone]), source=np.array(source), edges=edges, reflection=1.0
    )
    x, y = np.meshgrid(
        *(low + (np.arange(200) + 0.5) * (high - low) / 200 for low, high in edges.T)
    )
    to, fro = (np.hypot(np.hypot(x - p[0], y - p[1]), p[2]) for p in (source, microphone))
    whole, slant = np.hypot(0.2, 2.7), (source[2] / to + microphone[2] / fro) / 2
    for k in (10.0, 40.0):
        waves = 1j * k / (2 * np.pi) * np.exp(-1j * k * (to + fro - whole)) * whole / (to * fro)
        integral = np.mean(waves * slant) * np.prod(np.diff(edges, axis=0))
        assert table.echo_strength(scene, np.array([k])).item() == pytest.approx(integral, rel=0.07)


def test_the_tables_room_decays_as_stated_and_is_on_time():
    scene = a_table(t60=0.5, reflection=0.0)
    early, tail = table.table_responses(scene, np.random.default_rng(0))
    arrival = np.linalg.norm(scene.source - scene.microphones[0]) / 343 * 16_000
    assert abs(np.abs(early[0]).argmax() - arrival) <= 1
    bass = signals.band_pass(tail, (100, 700))
    drop = 10 * np.log10(np.sum(bass[:, 1600:3200] ** 2) / np.sum(bass[:, 4800:6400] ** 2))
    assert drop == pytest.approx(60 * 0.2 / 0.5, abs=3)


@pytest.mark.data
def test_the_measured_suite_has_its_80_geometries_and_their_delays():
    cases = rirbench.cases("surface-measured", where={"snr": 20})
    assert len(cases) == 80 and len(rirbench.cases("surface-measured")) == 240
    assert set(Counter(case.conditions["loudspeaker"] for case in cases).values()) == {6, 8, 10}
    errors = []
    for case in cases[::9]:
        assert (case.problem.spacing, *case.problem.heights) == pytest.approx(
            (0.066, 0.033, 0.033), abs=1e-4
        )
        errors.append(abs(rirbench.solve("gcc-phat", case).aoa - case.truth.aoa))
    assert np.median(errors) < 5


@pytest.mark.data
def test_a_fan_and_a_band_are_as_stated():
    clean, fan, narrow = (
        SslSettings(emits="speech", **change).build()[0].signals
        for change in ({}, {"fan": -5}, {"band": (1000, 2000)})
    )
    rest = fan - clean * np.sum(fan * clean) / np.sum(clean**2)
    assert 10 * np.log10(np.sum(fan**2) / np.sum(rest**2) - 1) == pytest.approx(5, abs=0.5)
    cross, power = csd(*rest, nperseg=256)[1], welch(rest, nperseg=256)[1]
    assert np.median(np.abs(cross) / np.sqrt(power.prod(axis=0))) > 0.5  # It has one place.
    frequencies, power = welch(narrow[0], 16_000)
    assert power[(frequencies > 900) & (frequencies < 2200)].sum() > 0.98 * power.sum()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"surface": "table", "wall_absorption": (0.1, 0.2)}, "does not apply to a table"),
        ({"loudspeaker": 30}, "go together"),
        ({"loudspeaker": 30, "plane": "1-3", "fan": -5}, "the measured room"),
        ({"band": (2000, 1000)}, "lowest, highest"),
        ({"tolerance": 3}, "For 3 mm, give 0.003"),
    ],
)
def test_keys_that_would_be_ignored_are_refused(keys, cause):
    with pytest.raises(ValueError, match=cause):
        SslSettings(**keys)


@pytest.mark.data
def test_training_cases_imitate_a_suite_without_its_rooms_or_readers(monkeypatch):
    Path("own.toml").write_text(
        'task = "ssl"\n[case]\nspacing = 0.2\nemits = "speech"\n[conditions]\nscene = [0]\n'
    )
    own = rirbench.cases("own.toml")[0].truth
    read, clip = [], signals.speech_clip
    monkeypatch.setattr(
        signals, "speech_clip", lambda *given: read.append(given[0]) or clip(*given)
    )
    made = list(islice(rirbench.training_cases("ssl", like="own.toml"), 3))
    assert [problem.spacing for problem, _ in made] == pytest.approx([0.2] * 3)
    assert len({truth.azimuth for _, truth in made} | {own.azimuth}) == 4
    problem, _ = next(rirbench.training_cases("ssl", like="surface-measured"))
    assert problem.heights == pytest.approx((0.033, 0.033), abs=1e-4)
    assert len(read) == 4 and set(read) <= set(signals.utterances("train"))


def test_a_table_of_recordings_needs_its_files():
    Path("takes.csv").write_text("scene,spacing\n1,0.1\n2,0.1\n")
    with pytest.raises(InputError, match="needs a column 'file'"):
        rirbench.run("ssl", "constant", data="takes.csv")


@pytest.mark.parametrize("seed", range(5))
def test_a_pair_is_moved_whole_to_a_hard_wall(seed):
    scene = rirbench.scenes.draw_scene(rng := np.random.default_rng(seed), rirbench.scenes.Ranges())
    moved = rirbench.scenes.beside_a_wall(rng, scene, (0.05, 0.4))
    assert 0.05 <= moved.microphones[:, 0].min() <= 0.4 and moved.absorption[0] <= 0.1
    assert np.diff(moved.microphones, axis=0) == pytest.approx(np.diff(scene.microphones, axis=0))
    assert moved.microphones[:, 1:] == pytest.approx(scene.microphones[:, 1:])


@pytest.mark.data
@pytest.mark.parametrize("either_talker", [True, False])
def test_the_second_talker_is_a_right_answer_only_where_the_suite_says_so(either_talker):
    facts = {"scene": 3, "emits": "speech", "second_talker": 0}
    (second,) = SslSettings(**facts, either_talker=True).build()[1].others
    problem, truth = SslSettings(**facts, either_talker=either_talker).build()
    assert score(problem, truth, replace(truth, others=()))["azimuth_error"] == 0
    assert (score(problem, truth, second)["azimuth_error"] == 0) == either_talker
