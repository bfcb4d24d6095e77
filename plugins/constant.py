"""The chance-level baseline of the `ssl` task."""

from rirbench import Method, SslEstimate, SslProblem, hookimpl


def constant(problem: SslProblem) -> SslEstimate:
    """Return the median answer of the training scenes, whatever the recording holds."""
    return SslEstimate(azimuth=90.0, elevation=29.0, aoa=90.0, tdoa=0.0, itdoa=0.0, tdoe=0.00039)


@hookimpl
def rirbench_methods() -> list[Method]:
    return [
        Method(
            "constant",
            task="ssl",
            solve=constant,
            summary="Always gives the median answer",
            description="It does not listen. It answers with the medians of the training scenes, "
            "an azimuth of 90° and an elevation of 29°, and so shows what chance scores.",
        )
    ]
