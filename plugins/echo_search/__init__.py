"""A search over the direct path and the surface's echo, scored by a small network."""

from pathlib import Path

from rirbench import Method, hookimpl


@hookimpl
def rirbench_methods() -> list[Method]:
    return [
        Method(
            "echo-search",
            task="ssl",
            solve=f"{__name__}.solve:solve",
            setup=f"{__name__}.solve:load",
            train=f"{__name__}.train:train",
            files=[Path(__file__).with_name("echo-search.safetensors")],
            summary="A search over the echo model, with a calibrated confidence",
            description="Each possible place of the source predicts when the direct sound and the "
            "surface's echo reach each microphone. A small network scores how well those delays "
            "explain the recording. The search also weighs that there may be no echo or no "
            "source, and that the stated geometry may be off, so the confidence is a probability "
            "of being right. Its training rooms have every kind of difficulty in surface-hard. "
            "Nothing was trained or tuned on surface-measured, but tilted and anechoic training "
            "rooms were added after seeing what other models got wrong there.",
            trained_on="56,000 simulated rooms, with floors, tables or furniture, noise, and the "
            "speech of the train readers",
            tuned_on="the suites' validation splits, and other simulated rooms",
            caveat={
                "surface-measured": "Its design was changed after seeing this suite.",
                "surface*": "It was trained on other rooms of these simulators and conditions.",
            },
        )
    ]
