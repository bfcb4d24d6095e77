"""A suite's cases, and the keys by which results find them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from ..errors import InputError
from ..formats import downloads
from ..hashing import digest
from .selection import TEST, Where, matching
from .suite import CaseSettings, Level, Suite, case_name
from .task import Task


@dataclass(frozen=True)
class CaseSpec:
    """`key` hashes the suite, its split, their versions, the definition and the input files."""

    suite: str
    task: str
    conditions: dict[str, Level]
    settings: CaseSettings
    key: str
    split: str = TEST

    @property
    def name(self) -> str:
        return case_name(self.conditions)


def expand(task: Task, suite: Suite, split: str = TEST) -> list[CaseSpec]:
    for metric in suite.rank:
        task.metric(metric)
    grid, protocol = suite.grid(task.settings), [task.name, task.version, suite.name, suite.version]
    if split != TEST:
        protocol.append(split)
        try:
            grid = [(conditions, settings.in_split(split)) for conditions, settings in grid]
        except InputError as error:
            raise InputError(f"Suite {suite.name}, split {split}: {error}") from error
    cases, input_hash = [], cache(downloads.input_hash)
    for conditions, settings in grid:
        # Without defaults, so that a new field keeps old keys; without paths, so files may move.
        files = settings.input_files()
        values = settings.model_dump(mode="json", exclude_defaults=True)
        definition = {name: value for name, value in values.items() if value not in files}
        key = digest(protocol, conditions, definition, list(map(input_hash, files)))
        cases.append(CaseSpec(suite.name, task.name, conditions, settings, key, split))
    return cases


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
        downloads.fetch(reference)
