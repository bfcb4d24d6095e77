"""The simulator of furnished rooms, against closed forms and the image method."""

import numpy as np
import pytest
from scipy.signal import csd, resample_poly

from rirbench import InputError, scenes
from rirbench.acoustics import room_parameters
from rirbench.scenes import furnished_room

SIZE, SOURCE = np.array([6, 5, 3]), np.array([4.4, 2.1, 1.7])
POINTS = scenes.arc(5, 0.8, (2.4, 2.4, 1.5))
BARE = {"scattering": 0, "furniture": 0, "ideal_walls": True}


def decibels(part, whole):
    return 10 * np.log10(np.sum(np.abs(part) ** 2) / np.sum(np.abs(whole) ** 2) + 1e-30)


def random_scene(seed):
    rng = np.random.default_rng(seed)
    size = rng.uniform([4, 3, 2.4], [10, 8, 4])
    return (
        size,
        rng.uniform(0.25, 1.2),
        rng.uniform(0.5, size - 0.5),
        rng.uniform(0.01, size - 0.01, (6, 3)),
    )


@pytest.mark.parametrize(("fs", "samples"), [(4000, 512), (8000, 2048), (48_000, 3000)])
def test_a_bare_room_is_that_of_the_image_method(fs, samples):
    scene, sampling = (SIZE, 0.5, SOURCE, POINTS), {"fs": fs, "samples": samples}
    expected = scenes.image_method(*scene, **sampling)
    assert (
        decibels(furnished_room(*scene, **sampling, **BARE, ideal_source=True) - expected, expected)
        < -48
    )


@pytest.mark.parametrize("seed", range(8))
def test_the_decay_at_1_khz_is_the_nominal_one(seed):
    size, t60, source, points = random_scene(seed)
    rirs = furnished_room(size, t60, source, points, fs=4000, samples=int(5000 * t60), rng=seed)
    assert np.nanmean(room_parameters(rirs, 4000, 1000).t20) == pytest.approx(t60, rel=0.15)


def test_the_reverberation_has_the_level_of_the_diffuse_field():
    """Barron and Lee, JASA 84, 1988: from time t on, c T60 exp(−13.8 t / T60) / (13.8 × 4π V)."""
    rirs = furnished_room(SIZE, 0.8, SOURCE, POINTS, fs=4000, samples=3200, ideal_source=True)
    spectra = np.abs(np.fft.rfft(rirs[:, 400:], 4000)) ** 2
    expected = 343 * 0.8 * np.exp(-13.8 * 0.1 / 0.8) / (13.8 * 4 * np.pi * SIZE.prod())
    assert 10 * np.log10(spectra[:, 850:1150].mean() / expected) == pytest.approx(0, abs=1)


@pytest.mark.parametrize("along", np.eye(3))
def test_the_late_sound_has_the_coherence_of_the_diffuse_field(along):
    pair = scenes.line(2, 0.1, (2.5, 3, 1.4), along)
    rirs = furnished_room(SIZE, 2.0, SOURCE, pair, fs=8000, samples=16_000)[:, 1000:]
    first, second = rirs * 10 ** (1.5 * np.arange(15_000) / 8000)
    (hertz, both), (_, ours), (_, theirs) = (
        csd(a, b, 8000, nperseg=64) for a, b in [(first, second), (first, first), (second, second)]
    )
    errors = both / np.sqrt(ours * theirs) - np.sinc(2 * hertz * 0.1 / 343)
    assert np.sqrt(np.mean(np.abs(errors[1:-2]) ** 2)) < 0.08


@pytest.mark.parametrize(("seed", "fs"), list(enumerate([2000, 4000, 8000, 16_000, 48_000] * 2)))
def test_nothing_comes_before_the_direct_sound_anywhere(seed, fs):
    size, t60, source, points = random_scene(seed)
    rirs = furnished_room(size, t60, source, points, fs=fs, samples=fs // 10, rng=seed)
    for rir, distance in zip(rirs, np.linalg.norm(points - source, axis=1), strict=True):
        assert decibels(rir[: max(int((distance / 343 - 0.002) * fs), 0)], rir) < -45


def test_one_seed_is_one_room_for_any_microphones_length_and_rate():
    def room(points=POINTS, fs=8000, samples=1000, rng=3):
        return furnished_room(SIZE, 0.5, SOURCE, points, fs=fs, samples=samples, rng=rng)

    rirs = room()
    assert np.array_equal(room(np.r_[[[0.2, 4.7, 2.8]], POINTS[1:2]])[1], rirs[1])
    assert np.array_equal(room(rng=np.random.default_rng(3)), rirs)
    assert decibels(room(samples=4000)[:, :1000] - rirs, rirs) < -60
    low, faster = resample_poly(rirs, 1, 2, axis=1), room(fs=32_000, samples=4000)
    assert decibels(4 * resample_poly(faster, 1, 8, axis=1) - low, low) < -40
    assert decibels(room(rng=4) - rirs, rirs) > -10


def test_the_field_obeys_the_wave_equation():
    step, hertz = 0.015, np.fft.rfftfreq(4000, 1 / 8000)
    points = POINTS[0] + step * np.r_[np.zeros((1, 3)), np.eye(3), -np.eye(3)]
    spectra = np.fft.rfft(furnished_room(SIZE, 0.3, SOURCE, points, fs=8000, samples=4000))
    laplacian = (spectra[1:].sum(axis=0) - 6 * spectra[0]) / step**2
    expected, band = -((2 * np.pi * hertz / 343) ** 2) * spectra[0], (hertz > 300) & (hertz < 1500)
    assert decibels((laplacian - expected)[band], expected[band]) < -24


def test_the_loudspeaker_is_louder_and_brighter_in_front():
    ends = np.array([[2, 2.5, 1.5], [4, 2.5, 1.5]])
    rirs = furnished_room(SIZE, 0.5, [3, 2.5, 1.5], ends, fs=16_000, samples=110, facing=ends[0])
    front, back = 20 * np.log10(4 * np.pi * np.abs(np.fft.rfft(rirs, 160)))
    assert abs(front[3:60].mean()) < 3
    assert (front - back)[3] < 4 and (front - back)[40:60].mean() > 8


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"size": [600, 500, 300]}, "in m, 1 to 100"),
        ({"source": [7, 2, 1]}, "source is not inside"),
        ({"microphones": POINTS.T}, "transposed"),
        ({"microphones": [[1, np.nan, 1]]}, "hold NaN"),
        ({"t60": 0.05}, "T60 below"),
        ({"t60": np.nan}, "t60 must be"),
        ({"t60": np.inf}, "t60 must be"),
        ({"scattering": 30}, "a share"),
        ({"facing": [-1, 0, 0]}, "not a direction"),
        ({"samples": 10**9}, "limits are 10 s"),
        ({"fs": 48}, "in Hz"),
        ({"samples": 80_000, "scattering": 0}, "image sources"),
    ],
)
def test_a_mistake_is_named(change, cause):
    scene = {"size": SIZE, "t60": 0.5, "source": SOURCE, "microphones": POINTS}
    with pytest.raises(InputError, match=cause):
        furnished_room(**{**scene, "fs": 8000, "samples": 100, **change})
