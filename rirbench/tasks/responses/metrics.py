"""The metrics that the tables of `interp` and `field` can show."""

from dataclasses import replace

from ...acoustics.bands import ALL_OCTAVES
from ...core.task import Metric

_SPANS = {"direct": "direct sound", "early": "early sound", "late": "late sound"}


def _by_octave(metric: Metric, description: str) -> list[Metric]:
    """Return the series of a broadband metric, with a member for each octave."""
    return [
        replace(
            metric,
            name=f"{metric.name}_{centre}hz",
            label=f"{metric.label} in the {centre} Hz octave",
            series_label=metric.label,
            description=description,
            edition=2,  # Edition 1 might lack the octave that holds the Nyquist frequency.
        )
        for centre in ALL_OCTAVES
    ]


def response_metrics(scored: str, nmse: str) -> list[Metric]:
    """Return the metrics of a task that estimates responses.

    Args:
        scored: The words for the responses that count, such as "targets".
        nmse: The description of the metric `nmse`, which differs from task to task.
    """
    mean = f"It is the mean over the {scored}."
    floor = "The noise floor is cut off first."
    broadband = Metric("nmse", "NMSE", "dB", description=nmse)
    level = Metric(
        "level_error",
        "Level error",
        "dB",
        description=f"How much too loud or too quiet a response is. Silence scores 100. {mean}",
    )
    edt = Metric(
        "edt_error",
        "EDT error",
        "ms",
        decimals=1,
        description="How far off the early decay time is: the time to fall 60 dB at the rate "
        f"of the first 10 dB, which listeners hear as reverberance. {mean}",
    )
    c50 = Metric(
        "c50_error",
        "C50 error",
        "dB",
        description="How far off the clarity is: the energy of the first 50 ms over that of "
        f"the rest, which predicts how clear speech is. {mean}",
    )
    return [
        broadband,
        Metric(
            "nmse_missing",
            f"NMSE of the {scored}",
            "dB",
            description=f"The energy of the error over that of the truth, averaged over the "
            f"{scored}. Silence scores 0 dB, and every 10 dB less is a tenth of the error.",
        ),
        Metric(
            "nmse_pooled",
            f"Pooled NMSE of the {scored}",
            "dB",
            description=f"The energy of the error in all the {scored} over that of their truth, so "
            "loud ones weigh more. Silence scores 0 dB, and 10 dB less is a tenth of the error.",
        ),
        *(
            Metric(
                f"nmse_{span}",
                f"Pooled NMSE of the {words}",
                "dB",
                edition=2,
                series_label="Pooled NMSE",
                description=f"The pooled NMSE of the {scored} in one span of time after each one's "
                "onset: direct up to 2.5 ms, early from there to 50 ms, and late after that.",
            )
            for span, words in _SPANS.items()
        ),
        Metric(
            "spectral_distance",
            "Spectral distance",
            "dB",
            edition=2,
            description="The RMS difference of the levels in third octaves and frames of 20 ms, "
            "where the truth is within 40 dB of its peak. It ignores phase. Silence scores 100.",
        ),
        Metric(
            "crps",
            "CRPS",
            decimals=3,
            edition=2,
            description="The continuous ranked probability score of the estimate and its stated "
            "variance, over the truth's mean magnitude. A true variance lowers it. With none it is "
            "the mean absolute error, and silence scores 1.",
        ),
        Metric(
            "within_deviation",
            "Samples within one stated deviation",
            "%",
            better="neither",
            decimals=1,
            edition=2,
            description="68% is right: with less the method is too sure of itself, and with more "
            "too modest. Only methods that state a variance have it.",
        ),
        Metric(
            "cosine_distance",
            "Cosine distance",
            decimals=3,
            description="1 − cos² of the angle between estimate and truth, which ignores gain and "
            f"sign: 0 for the right shape, 1 for an unrelated one. {mean}",
        ),
        Metric(
            "one_minus_cos",
            "1 − cos",
            decimals=3,
            description="What other papers call the cosine distance. It ignores gain: 0 for the "
            f"right shape, 1 for an unrelated one, 2 for an inverted one. {mean}",
        ),
        level,
        edt,
        c50,
        *_by_octave(
            level,
            "How much too loud or too quiet a response is in one octave, up to its noise floor. "
            f"Silence scores 100. {mean}",
        ),
        *_by_octave(
            edt,
            "How far off the early decay time is in one octave: the time to fall 60 dB at the "
            f"rate of the first 10 dB. {floor} {mean}",
        ),
        *_by_octave(
            Metric("t20_error", "T20 error", "%", decimals=1),
            "How far off the reverberation time is in one octave, as read from the decay between "
            f"−5 and −25 dB. {floor} {mean}",
        ),
        *_by_octave(
            c50,
            "How far off the clarity is in one octave: the energy of the first 50 ms over that "
            f"of the rest. {floor} {mean}",
        ),
        *_by_octave(
            broadband,
            "The energy of the error over that of the truth in one octave, averaged over the "
            f"{scored}. Silence scores 0 dB.",
        ),
    ]
