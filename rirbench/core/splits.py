"""Splits: other rooms and masks for the same suite. Only `test` is published."""

from ..errors import InputError

TEST, VALIDATION = "test", "validation"

Split = str | int
"""`test`, `validation`, or a number."""


def split_name(split: Split) -> str:
    text = str(split).strip().lower()
    if text.isdecimal() and len(text) <= 40:
        return str(int(text))
    if text not in (TEST, VALIDATION):
        raise InputError(
            f"Unknown split '{split}'. Give test, validation, or a whole number of up to 40 digits."
        )
    return text
