"""A suite's cases, and the keys by which results find them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from .. import data
from ..errors import InputError
from ..hashing import digest
from .selection import Where, matching
from .suite import CaseSettings, Level, Suite, case_name
from .task import Task


@dataclass(frozen=True)
class CaseSpec:
    """`key` hashes the suite, the protocol version, the definition and the input files."""

    suite: str
    task: str
    conditions: dict[str, Level]
    settings: CaseSettings
    key: str

    @property
    def name(self) -> str:
        return case_name(self.conditions)


def expand(task: Task, suite: Suite) -> list[CaseSpec]:
    for metric in suite.rank:
        task.metric(metric)
    input_hash = cache(data.input_hash)
    return [
        CaseSpec(
            suite.name,
            task.name,
            conditions,
            settings,
            _key(task, suite, conditions, settings, input_hash),
        )
        for conditions, settings in suite.grid(task.settings)
    ]


def _key(
    task: Task,
    suite: Suite,
    conditions: dict[str, Level],
    settings: CaseSettings,
    input_hash: Callable[[str], str],
) -> str:
    # Without defaults, so that a new field keeps old keys; without paths, so that files may move.
    files = settings.input_files()
    values = settings.model_dump(mode="json", exclude_defaults=True)
    definition = {name: value for name, value in values.items() if value not in files}
    protocol = [task.name, task.version, suite.name, suite.version]
    return digest(protocol, conditions, definition, list(map(input_hash, files)))


def choose(
    cases: Sequence[CaseSpec], where: Where = None, limit: int | None = None
) -> list[CaseSpec]:
    wanted = matching([case.conditions for case in cases], where)
    chosen = [case for case, keep in zip(cases, wanted, strict=True) if keep][:limit]
    if not chosen:
        raise InputError("No case meets all of those conditions.")
    return chosen


def fetch_inputs(cases: Sequence[CaseSpec]) -> None:
    """Download and check the files first, so that a bad one stops a run before any work."""
    for reference in dict.fromkeys(file for case in cases for file in case.settings.input_files()):
        data.fetch(reference)
