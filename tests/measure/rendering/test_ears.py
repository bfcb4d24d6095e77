"""`rirbench.binaural`, and HRTFs as SOFA files hold them."""

from pathlib import Path

import numpy as np
import pytest
import sofar

import rirbench
from rirbench import InputError, scenes
from rirbench.measure.rendering.ears import ear_filters
from rirbench.measure.rendering.harmonics import harmonics

DIRECTIONS = scenes.sphere(120, 1)
SIDES = DIRECTIONS[:, 1:2] * [1, -1]
GAINS, DELAYS = 1 + 0.6 * SIDES, np.round(40 - 12 * SIDES)
HRIRS = GAINS[..., None] * (np.arange(128) == DELAYS[..., None])
"""At 48 kHz. The nearer ear is the louder and the earlier."""


def written(convention="SimpleFreeFieldHRIR", places=DIRECTIONS, **entries):
    sofa = sofar.Sofa(convention)
    sofa.SourcePosition = places
    sofa.SourcePosition_Type, sofa.SourcePosition_Units = "cartesian", "metre"
    if convention == "SimpleFreeFieldHRIR":
        entries = {"Data_IR": HRIRS, "Data_SamplingRate": 48_000} | entries
    for name, value in entries.items():
        setattr(sofa, name, value)
    sofar.write_sofa("head.sofa", sofa)
    return "head.sofa"


def spherical():
    x, y, z = DIRECTIONS.T
    angles = np.degrees([np.arctan2(y, x) % (2 * np.pi), np.arcsin(z)])
    units = {"SourcePosition_Type": "spherical", "SourcePosition_Units": "degree, degree, metre"}
    return written(places=np.c_[angles.T, np.full(120, 1.4)], **units)


def as_spectra():
    spectra = np.fft.rfft(np.roll(HRIRS, -40, axis=-1))
    parts = {"Data_Real": spectra.real, "Data_Imag": spectra.imag}
    return written("SimpleFreeFieldHRTF", N=np.fft.rfftfreq(128, 1 / 48_000), **parts)


def as_sections():
    sections = np.dstack([GAINS[..., None] * [1, 0, 0], np.ones((120, 2, 1)) * [1, 0, 0]])
    return written(
        "SimpleFreeFieldHRSOS", Data_SOS=sections, Data_Delay=DELAYS, Data_SamplingRate=48_000
    )


FORMS = {
    "spherical": spherical,
    "spectra": as_spectra,
    "sections": as_sections,
    "delays": lambda: written(Data_IR=GAINS[..., None] * np.eye(1, 16), Data_Delay=DELAYS + 300),
    "turned": lambda: written(places=DIRECTIONS[:, [1, 0, 2]] * [-1, 1, 1], ListenerView=[0, 1, 0]),
    "distances": lambda: written(
        places=np.r_[DIRECTIONS / 4, DIRECTIONS], Data_IR=np.concatenate([3 * HRIRS, HRIRS])
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_head_gives_the_same_ears(form):
    plain = ear_filters(written(), 16_000)
    np.testing.assert_allclose(ear_filters(FORMS[form](), 16_000), plain, atol=1e-6)


@pytest.mark.parametrize("fs", [8000, 44_100, 96_000])
def test_the_ears_keep_their_level_and_delay_at_any_rate(fs):
    from_the_left = harmonics(np.array([0, 1, 0]), 3) @ ear_filters(written(), fs)
    left, right = np.fft.rfft(from_the_left, fs)[:, 300]
    assert (abs(left), abs(right)) == pytest.approx((1.6, 0.4), abs=0.08)
    assert np.angle(left / right) / (2 * np.pi * 300) == pytest.approx(500e-6, abs=60e-6)


ROOM = np.random.default_rng(0).standard_normal((120, 2, 4800)) * GAINS[..., None]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "absent.sofa", "no file"),
        (lambda: Path("x.sofa").write_text("text") and "x.sofa", "no SOFA file"),
        (lambda: written(Data_IR=HRIRS[:, ::-1]), "left ear first"),
        (lambda: written(Data_IR=HRIRS * [[1], [0]]), "both ears"),
        (lambda: written(Data_IR=HRIRS * np.nan), "NaN"),
        (lambda: written(Data_IR=ROOM), "reverberation"),
        (lambda: written(places=DIRECTIONS[:9], Data_IR=HRIRS[:9]), "do not surround"),
        (lambda: written(places=np.zeros(3)), "no places"),
        (lambda: written("GeneralFIR", Data_IR=HRIRS[:, :1], Data_Delay=[[0]]), "two ears"),
    ],
)
def test_a_bad_head_is_refused_before_the_method_runs(ball, make, message):
    with pytest.raises(InputError, match=message):
        rirbench.binaural(
            ball.rirs, 8000, positions=ball.positions, hrtf=make(), method=lambda _: pytest.fail()
        )


@pytest.mark.data
def test_kemars_delays_and_levels_come_back(trials):
    errors = np.array(list(trials.ear_errors(None)))
    assert errors[:, 0].max() < 60 and errors[:, 1:].mean(axis=0).max() < 2
