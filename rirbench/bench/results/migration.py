"""Reading every earlier stored format as today's. No other module knows that they existed.

Most fields that were added later have defaults that are right for earlier files. This module
supplies the others.
"""

import json
from pathlib import Path
from typing import Any, TypeVar

from ...core.labels import name_of
from ...core.task import Task
from ...errors import InputError
from .records import FORMAT, MethodEntry, Record, Stored

Entry = TypeVar("Entry", bound=Stored)

_SHIPPED_IN_FORMAT_1 = {
    *("zero", "li", "spline", "lowpass", "kernel", "cs", "dp", "dp-paper", "adaptive-kernel"),
    *("constant", "gcc-phat", "mirage", "mirage-noisy", "echo-search"),
}
"""No plugin could take these names then, and every other name was a user's."""


def parse(kind: type[Entry], text: bytes, file: Path) -> Entry:
    """Read an entry or a record from its JSON, and return it in today's format."""
    try:
        values = json.loads(text)
        if values["format"] == 1:
            values |= _since_format_1(kind, values)
        if values["format"] <= FORMAT:
            return kind.model_validate(values | {"format": FORMAT})
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"'{file}' is damaged: {error}") from error
    raise InputError(f"'{file}' has format {values['format']}, which needs a newer rirbench.")


def _since_format_1(kind: type[Stored], values: dict[str, Any]) -> dict[str, Any]:
    """Return the fields whose defaults or stored values would be wrong today.

    The defaults are right that a record has no probe, that its scores are of version 1, and that
    no fingerprint is `tracked`.
    """
    if kind is MethodEntry:
        return {"shipped": name_of(values["label"]) in _SHIPPED_IN_FORMAT_1}
    # Only records named their scorer. Without it they match their suite until that is run again.
    fields = {"scorer": ""}
    if (definition := values.get("definition")) and values["layout"]["name"].startswith("data-"):
        file = Path(definition.get("folder", ""), values["layout"].get("title", ""))
        fields["origin"] = definition.get("case", {}).get("file", str(file))
    return fields


def sealed(record: Record, entry: MethodEntry) -> Record:
    """Give a published record of format 1 or 2 the seal of the code and case that it is with."""
    if record.seal or not entry.is_published:
        return record
    return record.model_copy(update={"seal": entry.seal_for(record)})


def metrics_edition(record: Record, entry: MethodEntry, task: Task) -> int:
    """Return the latest edition of the task's metrics that is known to have scored the record.

    A record from before editions were stored is of edition 1. If it is published, it could not be
    scored again, so it may be older than any metric, and is of edition 0. A task with `misses` is
    the exception, because there a method may leave out a score on purpose. This needs the task,
    so it cannot be settled as the record is read.
    """
    if record.metrics_edition:
        return record.metrics_edition
    return 0 if entry.is_published and not task.misses else 1
