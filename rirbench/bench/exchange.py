"""`export` and `score`, which exchange files with a method in another language.

A problem's file and its estimate's file have the same *stem*, which is the name without its suffix.
"""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

import click
import numpy as np

from ..core import command_line
from ..core.cases import CaseSpec, expand, fetch_inputs
from ..core.command_line import PATH
from ..core.method import check_name
from ..core.progress import Progress
from ..core.progress_bars import progress_bar
from ..core.task import Task
from ..errors import InputError, InvalidEstimate, unknown
from ..formats.atomic import replacing, write_text
from ..formats.suite_tables import read_table
from ..formats.tables import as_number
from ..formats.variables import SUFFIXES, read_variables, write_variables
from . import flags
from .choice import Choice
from .results.probes import probe_of, probes_agree
from .results.records import MethodEntry, Probe, Record
from .results.store import Store
from .run import conclude, show_and_exit
from .running import Execution
from .running.execution import execute
from .running.jobs import BuiltCase
from .running.plan import Job, Plan, make_plan


@click.command("export")
@click.argument("folder", metavar="DIR", type=PATH)
@flags.one_suite
@click.option("--format", type=click.Choice(["mat", "npz"]), default="mat", show_default=True)
@flags.split
@flags.where
@flags.limit
@command_line.plugins
@command_line.force
def export_command(folder: Path, format: str, force: bool, **options: Any) -> None:
    """Write a suite's problems as files, for a method in another language."""
    if not force and folder.exists() and any(folder.iterdir()):
        raise InputError(
            f"'{folder}' is not empty. Choose another folder, or write into it with --force."
        )
    choice = Choice(**options)
    task, suite = choice.task_and_suite()
    ((_, cases, chosen),) = choice.cases(suite)
    stems = file_stems(cases)
    fetch_inputs(chosen)
    with progress_bar("Exporting") as progress:
        export(task, {stems[c.key]: c for c in chosen}, folder, f".{format}", progress)
    click.echo(
        f"Wrote {len(chosen)} problems to '{folder}'. Its README.txt says where the estimates go."
    )


@click.command("score")
@click.argument("folder", metavar="DIR", type=PATH)
@flags.one_suite
@click.option("--name", required=True, help="The method's name in tables.")
@click.option("--citation", default="", help="The method's source, for tables.")
@click.option("--trained-on", default="", help="The data that the method learned from.")
@flags.split
@flags.out
@flags.with_published
@command_line.plugins
def score_command(
    folder: Path, name: str, citation: str, trained_on: str, out: Path, **options: Any
) -> None:
    """Score the estimates for exported problems, and rank them as self-reported."""
    from .stored import plan_in_store, rebuild_case_table

    check_name("method", name)
    choice = Choice(**options)
    registry, store = choice.registry, choice.store(out.absolute())
    task, suite = choice.task_and_suite()
    if registry.find(name, task.name, shipped=False):
        raise InputError(f"A plugin has the name '{name}'. Choose another, such as {name}-outside.")
    every_case = expand(task, suite, choice.split)
    stems = file_stems(every_case)
    exported = {file.stem for file in (folder / PROBLEMS).glob("case-*")}
    cases = {stems[c.key]: c for c in every_case if stems[c.key] in exported or not exported}
    plan = make_plan(task, suite, every_case, [registry.chance(task)], list(cases.values()))
    plan = plan_in_store(registry, store, suite, plan)
    if exported - cases.keys():
        raise InputError(
            f"The problems in '{folder}' were not exported from the suite "
            f"{suite.name} as it is now, in the split {choice.split}."
        )
    answers = Answers(task, folder, list(cases))
    fetch_inputs(list(cases.values()))
    execute(registry, [plan], store, Execution(jobs=0))
    (entry,) = store.placed(suite.name, [self_reported(name, citation, trained_on)])
    with progress_bar("Scoring") as progress:
        score_answers(answers, cases, entry, plan, store, progress)
    store.declare(plan.suite, [entry])
    if plan.recipe.added:
        execute(registry, [plan], store, Execution(jobs=0, recheck=False))
    stored, keys = store.results(suite.name), {case.key for case in cases.values()}
    results = stored.only(record for record in stored.records if record.case_key in keys)
    outcome = conclude(choice, store, results, {entry.key})
    rebuild_case_table(store, [outcome.whole])
    show_and_exit([outcome])


PROBLEMS, ESTIMATES, TABLE = "problems", "estimates", "estimates.csv"
PROBES = ".probes.json"
"""The file with a probe of each exported problem, by which `score` notices that one has changed
since. The probes leave out the truth."""


def file_stems(cases: Sequence[CaseSpec]) -> dict[str, str]:
    """Return the stem for each case key. It names no condition, since one may reveal the truth."""
    return {
        case.key: f"case-{index:04d}-{case.key[:8]}" for index, case in enumerate(cases, start=1)
    }


def _names(kind: type) -> list[str]:
    """Return the names of the variables in the file of a problem or an estimate.

    A field that defaults to an empty tuple holds further estimates, which such a file cannot.
    """
    return [field.name for field in dataclasses.fields(kind) if not _is_empty_tuple(field.default)]


def _is_empty_tuple(value: Any) -> bool:
    return isinstance(value, tuple) and not value


def _exported_probes(folder: Path) -> dict[str, Probe]:
    return json.loads((folder / PROBES).read_bytes()) if (folder / PROBES).exists() else {}


def export(
    task: Task, cases: Mapping[str, CaseSpec], folder: Path, suffix: str, progress: Progress
) -> None:
    """Write each case's problem, and a README on how to answer. `cases` is keyed by the stem."""
    probes = _exported_probes(folder)
    for done, (stem, case) in enumerate(cases.items(), start=1):
        built = case.settings.build()[0]
        probes[stem] = probe_of(built, None)
        variables = {name: x for name, x in dataclasses.asdict(built).items() if x is not None}
        with replacing(folder / PROBLEMS / f"{stem}{suffix}") as draft:
            write_variables(draft, variables)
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
    """The estimates in an exported folder. Each is a file of its own, or a row of one table."""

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
        """Return an estimate, not yet checked, and the seconds that it took if it states them."""
        files = self.files.get(stem, [])
        if (count := len(files) + (stem in self.rows)) != 1:
            fault = "there is more than one estimate" if count else "the estimate is absent"
            raise InvalidEstimate(fault)
        values: dict[str, Any]
        if files:
            found = read_variables(files[0])
            arrays = {name: x for name, x in found.items() if name in self.names and x.size}
            values = {name: x.item() if x.size == 1 else x for name, x in arrays.items()}
        else:
            cells = self.rows[stem].items()
            values = {name: x if as_number(x) is None else as_number(x) for name, x in cells}
        seconds = values.pop("seconds", None)
        if not values:
            raise InvalidEstimate(f"it holds none of {', '.join(_names(self.task.estimate))}")
        try:
            estimate = self.task.estimate(**values)
        except TypeError as error:
            raise InvalidEstimate(str(error)) from error
        is_a_time = isinstance(seconds, int | float) and 0 <= seconds < np.inf
        return estimate, seconds if is_a_time else None


def score_answers(
    answers: Answers,
    cases: Mapping[str, CaseSpec],
    entry: MethodEntry,
    plan: Plan,
    store: Store,
    progress: Progress,
) -> list[Record]:
    """Score the estimate for each case, and store and return the records of the method `entry`."""
    task, records = answers.task, []
    for stem, case in cases.items():
        job, built = Job(case, entry), BuiltCase(case, plan.recipe)
        if not probes_agree(answers.probes.get(stem, {}), probe_of(built.problem, None)):
            raise InputError(f"The problem {stem} is now built otherwise. Export the suite again.")
        try:
            answer, seconds = answers.read(stem)
            estimate = task.check(built.problem, answer)
            record = job.record("ok", seconds=seconds, **built.scored(task, plan.recipe, estimate))
        except (InvalidEstimate, InputError) as error:
            estimate, unscored = None, built.scored(task, plan.recipe, None)
            record = job.record("invalid", reason=f"{stem}: {error}", **unscored)
        store.write(record, estimate)
        records.append(record)
        progress(len(records) / len(cases))
    return records


def self_reported(name: str, citation: str, trained_on: str) -> MethodEntry:
    """Return the entry of a method whose estimates come from files.

    Its fingerprint is random, so that no table mixes the results of two submissions.
    """
    return MethodEntry(
        label=name,
        fingerprint=uuid4().hex,
        self_reported=True,
        citation=citation,
        trained_on=trained_on,
    )
