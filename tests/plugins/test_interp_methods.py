"""The interpolation methods, against closed forms and each other."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from rirbench_plugins.adaptive_kernel.first_arrival import find_wavefront
from rirbench_plugins.adaptive_kernel.noise import noise_spectrum
from rirbench_plugins.cs.shearlets import shearlets, to_image, to_spectrum
from rirbench_plugins.deep_prior.fit import PAPER
from rirbench_plugins.deep_prior.network import MultiResBlock, MultiResUNet

import rirbench
from rirbench import scenes
from rirbench.metrics import nmse
from rirbench.scenes import degrade
from rirbench.tasks.interp.problem import hide

DETERMINISTIC = ["zero", "li", "spline", "lowpass", "kernel", "cs", "adaptive-kernel", "unet"]
KEPT = degrade.mask_of(12, [0, 1, 3, 6, 7, 9, 10])


def solve(method, rirs, observed=KEPT, fs=8000, spacing=0.03, device="cpu"):
    return rirbench.solve(method, hide(rirs, observed, fs=fs, spacing=spacing), device=device)


def pulses(delays, samples=256):
    """One band-limited pulse in each channel."""
    time = np.arange(samples) - np.asarray(delays)[:, None]
    return np.exp(-(time**2) / 8) * np.cos(1.2 * time)


def test_li_is_numpys_interp(array):
    expected = [np.interp(np.arange(12), np.flatnonzero(KEPT), column[KEPT]) for column in array.T]
    assert solve("li", array).rirs == pytest.approx(np.transpose(expected))


def test_spline_follows_a_slow_wave_better_than_li():
    wave, observed = np.sin(np.arange(13)[:, None] * np.pi / 6) * np.ones(8), np.arange(13) % 2 == 0
    assert np.abs(solve("spline", wave, observed).rirs - wave).max() < 0.01
    assert np.abs(solve("li", wave, observed).rirs - wave).max() > 0.1


def test_lowpass_is_sinc_interpolation():
    wave = np.cos(0.5 * np.arange(201))[:, None] * np.ones(8)
    assert solve("lowpass", wave, np.arange(201) % 2 == 0).rirs[90:110] == pytest.approx(
        wave[90:110], abs=0.02
    )


def test_kernel_with_one_microphone_in_closed_form():
    tone = np.sin(2 * np.pi * 1000 * np.arange(4000) / 8000) * np.hanning(4000) * np.ones((3, 1))
    kr = 2 * np.pi * 1000 * 0.03 * np.arange(3)[:, None] / 343
    assert solve("kernel", tone, np.arange(3) == 0).rirs == pytest.approx(
        np.sinc(kr / np.pi) / 1.01 * tone, abs=1e-3
    )


@pytest.mark.parametrize("method", ["kernel", "adaptive-kernel", "unet"])
def test_a_long_array_has_no_seams(method):
    wave, observed = pulses(40 + 0.4 * np.arange(300)), np.arange(300) % 3 != 1
    errors = np.sum((solve(method, wave, observed).rirs - wave) ** 2, axis=1) / np.sum(
        wave**2, axis=1
    )
    assert errors.max() < 0.01


@given(st.integers(8, 70), st.integers(20, 300), st.integers(0, 100))
def test_the_shearlet_frame_is_tight(channels, samples, seed):
    image = np.random.default_rng(seed).standard_normal((channels, samples))
    spectrum = to_spectrum(image)
    rebuilt, energy = np.zeros_like(spectrum), 0
    for element in shearlets(image.shape):
        coefficients = element.analyse(spectrum)
        energy += np.sum(np.abs(coefficients) ** 2)
        element.synthesise(coefficients, rebuilt)
    assert energy == pytest.approx(np.sum(np.abs(spectrum) ** 2), rel=1e-4)
    assert to_image(rebuilt, image.shape) == pytest.approx(image, abs=1e-3)


def test_the_frame_has_61_elements_of_which_some_cannot_propagate():
    assert len(list(shearlets((512, 512)))) == 61
    assert 30 <= len(list(shearlets((512, 512), slowest=1))) <= 36


@pytest.mark.parametrize("method", DETERMINISTIC)
def test_scale_and_silence_change_nothing(method, array):
    plain = nmse(solve(method, array).rirs, array)
    for factor in (1e-6, 1e6):
        assert nmse(solve(method, array * factor).rirs, array * factor) == pytest.approx(
            plain, abs=0.01
        )
    padded = np.pad(array, [(0, 0), (700, 900)])
    assert nmse(solve(method, padded).rirs, padded) == pytest.approx(plain, abs=0.5)


@pytest.mark.parametrize("method", [*DETERMINISTIC, "dp[steps=2]"])
@pytest.mark.parametrize(("channels", "samples", "gain"), [(2, 3, 1), (3, 50, 1), (5, 40, 0)])
def test_tiny_and_silent_arrays_are_answered(method, channels, samples, gain):
    rirs = gain * np.random.default_rng(0).standard_normal((channels, samples))
    assert np.abs(solve(method, rirs, np.arange(channels) % 2 == 0).rirs).max() <= 10 * gain


@pytest.mark.parametrize("skew", [0, 0.25])
def test_the_wavefront_gives_the_range_and_the_skew(skew):
    positions, kept = (
        np.arange(32) - 15.5,
        np.sort(np.random.default_rng(0).choice(32, 16, replace=False)),
    )
    distances = np.hypot(positions - 6, 20)
    rirs = pulses(distances + skew * (np.arange(32) % 2)) / distances[:, None]
    points, parity = np.outer(positions, [1, 0, 0]), kept % 2 - 0.5
    front = find_wavefront(rirs[kept], points[kept], parity)
    assert front.times(points) - front.emission == pytest.approx(distances, rel=0.05)
    assert front.skew == pytest.approx(skew, abs=0.04)
    noise = np.random.default_rng(0).standard_normal((16, 256))
    assert find_wavefront(noise, points[kept], parity) is None


def test_the_noise_level_is_found_under_the_sound(array):
    noise = 0.02 * np.random.default_rng(0).standard_normal(array.shape)
    positions = np.outer(np.arange(12) * 0.03 * 8000 / 343, [1, 0, 0])
    assert np.sqrt(noise_spectrum(array + noise, positions)) == pytest.approx(0.02, rel=0.25)
    assert np.sqrt(noise_spectrum(array, positions)).max() < 0.001


def test_adaptive_kernel_denoises_and_knows_its_error():
    truth = scenes.simulate(
        [6, 4, 3],
        0.4,
        np.array([4, 2.5, 1.5]),
        scenes.array_positions([3, 1, 1.2], 32, 0.03),
        fs=8000,
        samples=600,
        speed_of_sound=343,
    )
    observed = degrade.block_mask(32, 16, np.random.default_rng(0))
    for given_rirs, bound in [
        (truth, -18),
        (scenes.add_noise(truth, 0, np.random.default_rng(0)), -3.5),
    ]:
        estimate = solve("adaptive-kernel", given_rirs, observed)
        assert nmse(estimate.rirs, truth) < bound
        assert 0.4 < np.sum((estimate.rirs - truth) ** 2) / estimate.variance.sum() < 2.5


def test_adaptive_kernel_depends_on_spacing_and_rate_through_their_product(array):
    assert solve("adaptive-kernel", array, fs=16_000, spacing=0.015).rirs == pytest.approx(
        solve("adaptive-kernel", array).rirs, abs=2e-3
    )


@pytest.mark.data
def test_the_strong_methods_on_balder():
    results = rirbench.run(
        "interp", "cs,adaptive-kernel", "kth", where="room=Balder,kept=33,mask=0"
    ).set_index("method")
    assert results.nmse["cs"] < -9.96 and results.nmse["adaptive-kernel"] < -11.1


def test_cs_reaches_its_published_score():
    (case,) = rirbench.cases("sim-quick", limit=1)
    assert rirbench.score(case, rirbench.solve("cs", case))["nmse"] < -17.98


def test_the_papers_network_has_its_size():
    assert sum(
        p.numel() for p in MultiResUNet(PAPER.inputs, PAPER.widths).parameters()
    ) == pytest.approx(540_000, rel=0.15)


def test_a_block_gives_for_two_parts_what_it_gives_for_the_joined_image():
    torch.manual_seed(0)
    block, fine, coarse = MultiResBlock(8, 12), torch.randn(1, 3, 9, 14), torch.randn(1, 5, 5, 7)
    enlarged = torch.nn.functional.interpolate(coarse, size=(9, 14), mode="bilinear")
    torch.testing.assert_close(block(fine, coarse), block(torch.cat([fine, enlarged], dim=1)))


def test_the_deep_prior_fills_a_gap_and_follows_its_seed():
    wave = pulses(20 + 0.5 * np.arange(12), 48)
    state = torch.get_rng_state()
    assert nmse(solve("dp[steps=200]", wave).rirs, wave) < nmse(solve("zero", wave).rirs, wave) - 6
    assert np.array_equal(
        solve("dp-paper[steps=3]", wave).rirs, solve("dp-paper[steps=3]", wave).rirs
    )
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(
    ("method", "tolerance"),
    [("adaptive-kernel", 0.05), ("unet", 0.05), ("dp", 1.5), ("pinn[steps=300]", 1.5)],
)
def test_cuda_agrees_with_the_cpu(method, tolerance, array):
    on_cpu, on_gpu = (
        nmse(solve(method, array, device=device).rirs, array) for device in ("cpu", "cuda")
    )
    assert on_gpu == pytest.approx(on_cpu, abs=tolerance)


def test_the_deep_prior_cuts_a_long_response_into_segments_and_skips_silence():
    wave = np.pad(pulses(20 + 0.5 * np.arange(12), 48), [(0, 0), (1300, 700)])
    estimate = solve("dp[steps=2]", wave).rirs
    assert estimate[~KEPT, 1024:1536].all() and not estimate[:, :1000].any()
