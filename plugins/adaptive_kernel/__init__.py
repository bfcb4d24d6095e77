"""A Gaussian process whose kernel follows the directions that sound comes from."""

from rirbench import Method, hookimpl

DESCRIPTION = (
    "In short frames, the field is a sum of spherical waves whose powers are learned from the "
    "microphones themselves, so the estimate follows the directions that sound really comes from. "
    "Where the first reflections are clean copies of the direct sound, it first finds the early "
    "echoes one by one. It needs no training, works for any array, and gives a variance."
)
TUNED_ON = "simulated rooms, with changes checked against the measured suites"
ECHOES = (
    "Simulated walls reflect perfect copies of a pulse, which it finds one by one. In the measured "
    "rooms that step turns itself off, so expect their smaller gains from a real room."
)
SKEW = (
    " Its model of a skew between odd and even channels was chosen after looking at eStick, and is "
    "worth 3.2 dB on the missing channels there, and 12 dB at 48 kHz."
)
RANGE = (
    " Its guess at the source's range for small arrays was chosen after looking at R3VIVAL, and is "
    "worth about 1 dB there."
)


@hookimpl
def rirbench_methods() -> list[Method]:
    return [
        Method(
            "adaptive-kernel",
            task=task,
            solve=f"{__name__}.solve:{function}",
            summary="A Gaussian process that learns the directions of arrival",
            description=DESCRIPTION,
            tuned_on=TUNED_ON,
            caveat=caveat,
            # The search for echoes branches, so another processor's rounding can change its course.
            tolerances={"nmse": 0.3, metric: 0.3},
        )
        for task, function, metric, caveat in [
            ("interp", "on_a_line", "nmse_missing", ECHOES + SKEW),
            ("field", "anywhere", "nmse_pooled", ECHOES + RANGE),
        ]
    ]
