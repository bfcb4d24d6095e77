"""Reading any stored format as today's. Format 2 lacks only fields whose defaults are right."""

import json
from pathlib import Path
from typing import Any, TypeVar

from ...core.labels import name_of
from ...errors import InputError
from .records import FORMAT, MethodEntry, Stored, SuiteEntry

Entry = TypeVar("Entry", bound=Stored)

_SHIPPED_IN_FORMAT_1 = {
    *("zero", "li", "spline", "lowpass", "kernel", "cs", "dp", "dp-paper", "adaptive-kernel"),
    *("constant", "gcc-phat", "mirage", "mirage-noisy", "echo-search"),
}
"""No plugin could take these names then, and every other name was a user's."""


def parse(kind: type[Entry], text: bytes, file: Path) -> Entry:
    try:
        values = json.loads(text)
        if values["format"] == 1:
            values |= _since_format_1(kind, values)
        if values["format"] <= FORMAT:
            return kind.model_validate(values)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"'{file}' is damaged: {error}") from error
    raise InputError(f"'{file}' has format {values['format']}, which needs a newer rirbench.")


def _since_format_1(kind: type[Stored], values: dict[str, Any]) -> dict[str, Any]:
    """The fields whose defaults would be wrong. Records have no probes, and scores version 1."""
    if kind is MethodEntry:
        return {"shipped": name_of(values["label"]) in _SHIPPED_IN_FORMAT_1}
    if kind is SuiteEntry and values["layout"]["name"].startswith("data-"):
        definition = values.get("definition") or {}
        file = Path(definition.get("folder", ""), values["layout"].get("title", ""))
        return {"origin": definition.get("case", {}).get("file", str(file))} if definition else {}
    return {}
