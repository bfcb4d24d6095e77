"""A trained interpolator, which also serves as a template for training other networks."""

from pathlib import Path

from rirbench import Method, hookimpl

WEIGHTS = Path(__file__).with_name("unet.safetensors")


@hookimpl
def rirbench_methods() -> list[Method]:
    return [
        Method(
            "unet",
            task="interp",
            solve=f"{__name__}.solve:solve",
            setup=f"{__name__}.solve:load",
            train=f"{__name__}.train:train",
            files=[WEIGHTS],
            summary="U-Nets trained on simulations",
            description="It starts from the estimate of `kernel`. Small U-Nets in a row each look "
            "at its local spectra, and decide which waves to strengthen and which to drop. After "
            "each, the estimate is made to agree with the kept channels again. It stands for the "
            "trained interpolators, but is rirbench's own design. It had under an hour of training "
            "on one core, so a larger network may do better.",
            caveat={
                "sim-rooms, furnished-*": "It is our own design, trained partly on this simulator.",
                "*": "It is our own small design, not a published network.",
            },
            trained_on="furnished and ideal simulated rooms, and made-up wave fields",
        )
    ]
