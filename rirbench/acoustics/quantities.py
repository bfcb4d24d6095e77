"""Plausible ranges of the quantities that users type, which catch a wrong unit."""

from ..errors import InputError

Position = tuple[float, float, float]

SPEED_OF_SOUND = 343.0
"""The default speed of sound, in m/s."""


def check_spacing(spacing: float) -> float:
    if not 0.0005 <= spacing < 1:
        hint = f" For {spacing:g} cm, give {spacing / 100:g}." if 1 <= spacing < 100 else ""
        raise InputError(
            f"A spacing of {spacing:g} m is out of range: it is in metres, "
            f"from 0.0005 to below 1.{hint}"
        )
    return float(spacing)


def check_rate(fs: float) -> float:
    if not 500 <= fs <= 1e6:
        raise InputError(f"A sampling rate of {fs:g} Hz is out of range: it is in Hz, 500 to 1e6.")
    return float(fs)


def check_speed(speed_of_sound: float) -> float:
    if not 100 <= speed_of_sound <= 2000:
        raise InputError(
            f"A speed of sound of {speed_of_sound:g} is out of range: it is in m/s, 100 to 2000."
        )
    return float(speed_of_sound)
