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
            "surface's echo reach each microphone. Two small networks score how well those delays "
            "explain the recording. The search also weighs that there may be no echo or no "
            "source, and that the stated geometry may be off, so the confidence is a probability "
            "of being right. Its training rooms have every kind of difficulty in surface-hard but "
            "a near wall and a second talker as loud. "
            "Nothing was trained or tuned on surface-measured, but its second network was added "
            "after seeing that suite.",
            trained_on="32,000 simulated rooms, some with tables, with noise and the speech of the "
            "train readers",
            tuned_on="other simulated rooms, with the train readers",
            caveat={
                "surface-measured": "Its design was changed after seeing this suite.",
                "surface*": "It was trained on other rooms of these simulators and conditions.",
            },
        )
    ]
