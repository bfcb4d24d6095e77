"""Telling a method's author what went wrong."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from ..errors import abridged
from .results.records import Record

log = logging.getLogger(__name__)

_MOST_MESSAGES = 20


def log_failures(records: Sequence[Record]) -> None:
    """One message for each method and reason, skips included."""
    cases = defaultdict(list)
    for record in records:
        if record.status != "ok":
            cases[record.method, record.status, record.reason].append(record.case)
    for (method, status, reason), names in list(cases.items())[:_MOST_MESSAGES]:
        log.warning("%s: %s on %s\n  %s", method, status, abridged(names, 4, "; "), reason)
    if len(cases) > _MOST_MESSAGES:
        log.warning("The column `reason` of the results has %d more.", len(cases) - _MOST_MESSAGES)
