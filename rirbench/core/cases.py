"""A suite's cases, and the keys under which their results are stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from ..errors import InputError
from ..formats import downloads
from ..hashing import digest
from .selection import TEST
from .suite import CaseSettings, Level, Suite, case_name
from .task import Task


@dataclass(frozen=True)
class CaseSpec:
    """The definition of one case, from which its problem and truth can be built.

    `key` hashes the names and versions of the task and the suite, the split, the case's conditions
    and settings, and its input files.
    """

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
    """Return every case of the suite in that split."""
    for metric in suite.rank:
        task.metric(metric)  # This refuses a metric that the task lacks.
    grid, protocol = suite.grid(task.settings), [task.name, task.version, suite.name, suite.version]
    if split != TEST:
        protocol.append(split)
        try:
            grid = [(conditions, settings.in_split(split)) for conditions, settings in grid]
        except InputError as error:
            raise InputError(f"Suite {suite.name}, split {split}: {error}") from error
    cases, input_hash = [], cache(downloads.input_hash)
    for conditions, settings in grid:
        # The key leaves out defaults, so that a new field keeps old keys, and it leaves out paths,
        # so that files may move.
        files = settings.input_files()
        values = settings.model_dump(mode="json", exclude_defaults=True)
        definition = {name: value for name, value in values.items() if value not in files}
        key = digest(protocol, conditions, definition, list(map(input_hash, files)))
        cases.append(CaseSpec(suite.name, task.name, conditions, settings, key, split))
    return cases


def fetch_inputs(cases: Sequence[CaseSpec]) -> None:
    """Download and check the cases' files, so that a bad one stops a run before any work."""
    for reference in dict.fromkeys(file for case in cases for file in case.settings.input_files()):
        downloads.fetch(reference)
