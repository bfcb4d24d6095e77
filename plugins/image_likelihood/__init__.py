"""The likelihood of a direct wave and its image in the surface, with no training."""

from rirbench import Method, hookimpl


@hookimpl
def rirbench_methods() -> list[Method]:
    return [
        Method(
            "image-likelihood",
            task="ssl",
            solve=f"{__name__}.solve:image_likelihood",
            summary="The direction whose direct wave and echo best explain the two spectra",
            description="For each direction on a grid it predicts the pair's covariance at every "
            "frequency, from a direct wave, its image in the surface, and noise. The likeliest "
            "direction wins. What stands above the noise, and what begins a sound, counts most. "
            "It needs no training, and gives no confidence.",
            tuned_on="the validation splits of the three suites",
        )
    ]
