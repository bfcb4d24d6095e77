"""Reading text files in the encodings that editors and spreadsheets save."""

import tomllib
from pathlib import Path
from typing import Any

from ..errors import InputError

MOST_BYTES = 20_000_000


def read_text(path: Path) -> str:
    """Return a file's text, with its lines joined by plain newlines."""
    if not path.is_file():
        raise InputError(f"There is no file '{path}'.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"'{path}' is larger than the limit for text, {MOST_BYTES // 10**6} MB.")
    from bs4 import UnicodeDammit

    # The encoding is that of the byte-order mark, or else the first of these that fits. Guessing
    # it from statistics would misjudge short UTF-8 files.
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    text = text or ""
    if "\0" in text:
        raise InputError(f"'{path}' is not plain text. Save it as UTF-8 (a table as CSV).")
    return "\n".join(text.splitlines())


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"'{path}' is not valid TOML: {error}. Text goes in straight quotes, paths take "
            "forward slashes, and numbers take a decimal point."
        ) from error
