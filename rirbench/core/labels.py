"""Labels such as `kernel[ridge=0.1]`, which name a method and its options."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import InputError

SHIPPED_MARK = " (rirbench)"
"""The suffix that tells a shipped method from a user's method of the same name."""

MOST_IN_A_GRID = 256
"""The largest number of combinations that a grid of options may have."""

Names = str | Iterable[str]
"""Several names, or one text with commas between them."""


def split_names(names: Names) -> list[str]:
    """Return the names as a list. Commas within brackets separate options, not names."""
    parts = re.split(r",(?![^\[]*\])", names) if isinstance(names, str) else names
    return [part.strip() for part in parts if part.strip()]


def split_label(label: str) -> tuple[str, dict[str, str]]:
    """Return the method's name, and the text of each option."""
    match = re.fullmatch(r"\s*([^\[\]]+?)\s*(?:\[(.*)\])?\s*", label.removesuffix(SHIPPED_MARK))
    pairs = [
        pair.partition("=") for pair in ((match and match[2]) or "").split(",") if pair.strip()
    ]
    if not match or not all(equals for _, equals, _ in pairs):
        raise InputError(f"Cannot read the method '{label}'. Write it as name[option=value,...].")
    options = {name.strip(): value.strip() for name, _, value in pairs}
    if len(options) < len(pairs):
        raise InputError(f"'{label}' sets an option twice.")
    return match[1], options


def join_label(name: str, options: Mapping[str, Any]) -> str:
    text = ",".join(f"{option}={value}" for option, value in sorted(options.items()))
    return f"{name}[{text}]" if text else name


def grid_of(options: Mapping[str, str]) -> list[dict[str, str]]:
    """Return every combination of the options' values, which have a | between them."""
    values = [[value.strip() for value in text.split("|")] for text in options.values()]
    if (count := math.prod(map(len, values))) > MOST_IN_A_GRID:
        raise InputError(f"The grid has {count:,} combinations; the limit is {MOST_IN_A_GRID}.")
    if any("" in some and some[1:] for some in values):
        raise InputError("A grid has an empty value. Write it as name[option=1|2|3].")
    return [dict(zip(options, chosen, strict=True)) for chosen in itertools.product(*values)]


def name_of(label: str) -> str:
    """Return the method's bare name, without its options or the mark of a shipped method."""
    return label.removesuffix(SHIPPED_MARK).partition("[")[0]


def without_seed(label: str) -> str:
    """Return the label without its option `seed`, which is all that tells repeats apart."""
    return re.sub(r"\[seed=[^,\]]*\]|,seed=[^,\]]*|(?<=\[)seed=[^,\]]*,", "", label)


def without_options(label: str) -> str:
    """Return the method's name, with the mark of a shipped method if the label has it."""
    return name_of(label).strip() + SHIPPED_MARK * label.endswith(SHIPPED_MARK)
