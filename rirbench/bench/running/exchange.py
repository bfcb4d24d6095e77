"""Problems as files for a method in another language, and its estimates back."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from ...core.cases import CaseSpec
from ...core.progress import Progress
from ...core.solving import score
from ...core.task import Task
from ...errors import InputError, InvalidEstimate, unknown
from ...formats.atomic import replacing, write_text
from ...formats.suite_tables import read_table
from ...formats.tables import as_number
from ...formats.variables import SUFFIXES, read_variables, write_variables
from ..results.probes import probe_of, probes_agree
from ..results.records import MethodEntry, Probe, Record
from ..results.store import Store
from .plan import Job, Plan

PROBLEMS, ESTIMATES, TABLE = "problems", "estimates", "estimates.csv"
PROBES = ".probes.json"
"""Of the problems alone, so that `score` notices if they have since been built otherwise."""


def file_stems(cases: Sequence[CaseSpec]) -> dict[str, str]:
    """A name for each case's key. It shows no condition, since one may be the truth."""
    return {
        case.key: f"case-{index:04d}-{case.key[:8]}" for index, case in enumerate(cases, start=1)
    }


def _names(kind: type) -> list[str]:
    """Without the fields that hold further estimates, which no file of variables can."""
    return [field.name for field in dataclasses.fields(kind) if not _is_empty_tuple(field.default)]


def _is_empty_tuple(value: Any) -> bool:
    return isinstance(value, tuple) and not value


def _exported_probes(folder: Path) -> dict[str, Probe]:
    return json.loads((folder / PROBES).read_bytes()) if (folder / PROBES).exists() else {}


def export(
    task: Task, cases: Mapping[str, CaseSpec], folder: Path, suffix: str, progress: Progress
) -> None:
    """`cases` maps each file's stem to its case."""
    probes = _exported_probes(folder)
    for done, (stem, case) in enumerate(cases.items(), start=1):
        built = case.settings.build()[0]
        problem, probes[stem] = dataclasses.asdict(built), probe_of(built, None)
        with replacing(folder / PROBLEMS / f"{stem}{suffix}") as draft:
            write_variables(
                draft, {name: value for name, value in problem.items() if value is not None}
            )
        progress(done / len(cases))
    write_text(folder / PROBES, json.dumps(probes))
    (folder / ESTIMATES).mkdir(exist_ok=True)
    write_text(
        folder / "README.txt",
        f"Each file in {PROBLEMS}/ holds {', '.join(_names(task.problem))}.\n"
        "Time is the last axis, units are SI, and angles are degrees.\n"
        f"Save each answer under the same name in {ESTIMATES}/, with variables named from: "
        f"{', '.join(_names(task.estimate))}, and optionally seconds.\n"
        f"Answers that are single numbers may go into {TABLE} instead, with the file's name in a "
        "column 'problem'.\nThen run `rirbench score`.\n",
    )


class Answers:
    """The estimates in a folder: one file each, or the rows of one table."""

    def __init__(self, task: Task, folder: Path, stems: Sequence[str]) -> None:
        self.task, self.names = task, [*_names(task.estimate), "seconds"]
        self.probes = _exported_probes(folder)
        self.files: dict[str, list[Path]] = {}
        self.rows: dict[str, dict[str, str]] = {}
        for file in (folder / ESTIMATES).glob("*"):
            if file.suffix.lower() in SUFFIXES:
                self.files.setdefault(file.stem, []).append(file)
        if (table := folder / TABLE).exists():
            known = set(stems)
            for line, cells in read_table(table, ["problem", *self.names]):
                stem = Path(cells.pop("problem", "").replace("\\", "/")).stem
                if stem not in known:
                    raise InputError(f"'{table}', line {line}: {unknown('problem', stem, stems)}")
                if stem in self.rows:
                    raise InputError(f"'{table}', line {line}: {stem} has a row already.")
                self.rows[stem] = cells
        if not (self.files.keys() | self.rows.keys()) & set(stems):
            raise InputError(
                f"There is no estimate for this suite in '{folder / ESTIMATES}' or '{table}'."
            )

    def read(self, stem: str) -> tuple[Any, float | None]:
        """The unchecked estimate, and the seconds that it says it took."""
        files = self.files.get(stem, [])
        if (count := len(files) + (stem in self.rows)) != 1:
            raise InvalidEstimate(
                "there is more than one estimate" if count else "the estimate is absent"
            )
        values: dict[str, Any]
        if files:
            found = read_variables(files[0])
            values = {
                name: x.item() if x.size == 1 else x
                for name, x in found.items()
                if name in self.names and x.size
            }
        else:
            values = {
                name: x if as_number(x) is None else as_number(x)
                for name, x in self.rows[stem].items()
            }
        seconds = values.pop("seconds", None)
        if not values:
            raise InvalidEstimate(f"it holds none of {', '.join(_names(self.task.estimate))}")
        try:
            estimate = self.task.estimate(**values)
        except TypeError as error:
            raise InvalidEstimate(str(error)) from error
        return estimate, seconds if isinstance(
            seconds, int | float
        ) and 0 <= seconds < np.inf else None


def score_answers(
    answers: Answers,
    cases: Mapping[str, CaseSpec],
    entry: MethodEntry,
    plan: Plan,
    store: Store,
    progress: Progress,
) -> list[Record]:
    task, records = answers.task, []
    for stem, case in cases.items():
        problem, truth = case.settings.build()
        if not probes_agree(answers.probes.get(stem, {}), probe_of(problem, None)):
            raise InputError(f"The problem {stem} is now built otherwise. Export the suite again.")
        record_as = partial(
            Job(case, entry).record,
            versions=task.score_versions,
            metrics_edition=task.metrics_edition,
            probe=probe_of(problem, truth),
            builder=plan.suite.builder,
            scorer=plan.suite.scorer,
        )
        try:
            answer, seconds = answers.read(stem)
            estimate = task.check(problem, answer)
            record = record_as("ok", seconds=seconds, scores=score(task, problem, truth, estimate))
        except (InvalidEstimate, InputError) as error:
            record, estimate = record_as("invalid", reason=f"{stem}: {error}"), None
        store.write(record, estimate)
        records.append(record)
        progress(len(records) / len(cases))
    return records


def self_reported(name: str, citation: str, trained_on: str) -> MethodEntry:
    """A new fingerprint each time, so that no table mixes two submissions."""
    return MethodEntry(
        label=name,
        fingerprint=uuid4().hex,
        self_reported=True,
        citation=citation,
        trained_on=trained_on,
    )
