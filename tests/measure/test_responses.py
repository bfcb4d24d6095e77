from argparse import Namespace

import numpy as np
import pytest

import rirbench
from rirbench import InputError
from rirbench.formats import downloads
from rirbench.measure.responses import check_responses

FS = 16_000


@pytest.fixture
def room(sweep_trials):
    rirs = sweep_trials.scenes.decaying_noise(0.4, 0.5, FS, np.random.default_rng(0), channels=6)
    rirs[:, 0] = 10
    return np.pad(rirs, [(0, 0), (300, 0)])


@pytest.mark.parametrize(
    ("sound", "sign"),
    [
        ("exponential sweep, 1 to 10 s", "frequencies come one after another"),
        ("linear sweep, 0.2 to 1 s", "frequencies come one after another"),
        ("noise, 1 to 5 s", "still loud after"),
        ("MLS", "still loud after"),
        ("bursts of noise", "still loud after"),
        ("one plucked note", "has a pitch"),
        ("drums", ""),
        ("plucked tune", ""),
    ],
)
@pytest.mark.parametrize("scale", [1, 1e-200])
def test_a_recording_is_refused_with_what_it_looks_like(sweep_trials, room, sound, sign, scale):
    rng = np.random.default_rng(1)
    heard = scale * sweep_trials.scenes.recording(
        sweep_trials.scenes.SOUNDS[sound](FS, rng), room, FS, rng
    )
    heard[1], heard[4] = 0, np.nan
    with pytest.raises(InputError, match=f"{sign}.*`rirbench deconvolve`"):
        check_responses(heard, FS)


def test_no_odd_response_is_refused(sweep_trials, room):
    for name, make in sweep_trials.scenes.RESPONSES.items():
        for seed in range(4):
            rirs = make(room[: 1 if seed else 6], FS, np.random.default_rng(seed))
            assert not sweep_trials.is_refused(rirs, FS), name


@pytest.mark.parametrize("rirs", [[[1.0]], [0, 1, 0.5], np.zeros((3, 9000)), np.eye(1, 9000)])
def test_what_cannot_be_told_passes(sweep_trials, rirs):
    assert not sweep_trials.is_refused(rirs, FS)


def test_cases_at_0_db_of_snr_pass(sweep_trials):
    for case in rirbench.cases("sim-snr", where="snr=0"):
        longer = np.pad(case.truth, [(0, 0), (0, 8000)])
        noisy = sweep_trials.scenes.with_noise(longer, case.truth.std(), np.random.default_rng(0))
        assert not sweep_trials.is_refused(case.problem.rirs, 8000) and not sweep_trials.is_refused(
            noisy, 8000
        )


@pytest.mark.data
def test_the_published_rates_hold(sweep_trials):
    counts = sweep_trials.refusals(Namespace(sets=["reverb"], trials=8))
    assert counts.refused["response"].sum() == 0
    recordings = counts.loc["recording"]
    assert (
        recordings.refused >= 6
    ).all() and recordings.refused.sum() >= 0.95 * recordings.of.sum()


@pytest.mark.data
def test_head_related_responses_pass(sweep_trials):
    import sofar

    if not (path := downloads.data_folder() / "hrtf/mit_kemar_normal_pinna.sofa").exists():
        pytest.skip("needs the KEMAR file")
    ears = sofar.read_sofa(str(path), verify=False, verbose=False).Data_IR
    assert not any(
        sweep_trials.is_refused(np.pad(pair, [(0, 0), (0, 9000)]), 44_100) for pair in ears
    )


@pytest.mark.parametrize("seconds", [0.25, 0.6, 2.3])
def test_a_second_loudspeaker_makes_no_recording(sweep_trials, room, seconds):
    delay = round(seconds * FS)
    both = np.pad(room, [(0, 0), (0, delay)]) + 1.3 * np.pad(room[::-1], [(0, 0), (delay, 0)])
    assert not sweep_trials.is_refused(both, FS)
