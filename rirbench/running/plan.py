"""Turning a suite and some methods into jobs."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any
from uuid import uuid4

from .. import data
from ..core.options import Variant
from ..core.registry import Registry
from ..core.selection import Where, matching
from ..core.suite import CaseSettings, Layout, Level, Suite, case_name
from ..core.task import Task
from ..errors import InputError
from ..hashing import digest
from ..results.fingerprint import (
    library_versions,
    method_fingerprint,
    scorer_fingerprint,
    solver_imports,
)
from ..results.records import MethodEntry, Record, Status, SuiteEntry


@dataclass(frozen=True)
class Case:
    """`key` hashes the suite, the protocol version, the definition and the input files."""

    suite: str
    task: str
    conditions: dict[str, Level]
    settings: CaseSettings
    key: str

    @property
    def name(self) -> str:
        return case_name(self.conditions)


@dataclass(frozen=True)
class Job:
    """One method on one case. With `rescore`, the stored estimate is scored again instead."""

    case: Case
    label: str
    fingerprint: str
    scorer: str
    packages: dict[str, str]
    rescore: bool = False

    def record(self, status: Status, **details: Any) -> Record:
        return Record(
            suite=self.case.suite,
            case=self.case.name,
            case_key=self.case.key,
            conditions=self.case.conditions,
            method=self.label,
            fingerprint=self.fingerprint,
            scorer=self.scorer,
            status=status,
            **details,
        )


@dataclass(frozen=True)
class Plan:
    """`cases` are all of the suite's; `jobs` cover the chosen ones."""

    task: Task
    suite: SuiteEntry
    cases: list[Case]
    variants: dict[str, Variant]
    methods: list[MethodEntry]
    jobs: list[Job]
    scorer: str


def expand(task: Task, suite: Suite) -> list[Case]:
    for metric in suite.rank:
        task.metric(metric)
    input_hash = cache(data.input_hash)
    return [
        Case(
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


def choose(cases: Sequence[Case], where: Where = None, limit: int | None = None) -> list[Case]:
    wanted = matching([case.conditions for case in cases], where)
    chosen = [case for case, keep in zip(cases, wanted, strict=True) if keep][:limit]
    if not chosen:
        raise InputError("No case meets all of those conditions.")
    return chosen


def fetch_inputs(cases: Sequence[Case]) -> None:
    """Download and check the files first, so that a bad one stops a run before any work."""
    for reference in dict.fromkeys(file for case in cases for file in case.settings.input_files()):
        data.fetch(reference)


def suite_entry(suite: Suite, cases: Sequence[Case]) -> SuiteEntry:
    layout = Layout(**suite.model_dump(include=set(Layout.model_fields)))
    definition = suite.model_dump() | {"folder": suite.folder.absolute()}
    return SuiteEntry(layout=layout, case_keys=[case.key for case in cases], definition=definition)


def make_plan(
    registry: Registry,
    suite: Suite,
    variants: Sequence[Variant],
    where: Where = None,
    limit: int | None = None,
    keys: Container[str] | None = None,
) -> Plan:
    """Jobs for the cases that `where` and `limit` choose, or else for those with the given keys."""
    task = registry.task(suite.task)
    cases = expand(task, suite)
    by_label = {variant.label: variant for variant in variants}
    entries = [_describe(registry, variant) for variant in by_label.values()]
    scorer = scorer_fingerprint(task)
    chosen = choose(cases, where, limit) if keys is None else [c for c in cases if c.key in keys]
    fetch_inputs(chosen)
    # Case by case, so that a worker can reuse the scene that it has just built.
    jobs = [
        Job(case, entry.label, entry.fingerprint, scorer, packages)
        for case in chosen
        for entry, packages in entries
    ]
    methods = [entry for entry, _ in entries]
    return Plan(task, suite_entry(suite, cases), cases, by_label, methods, jobs, scorer)


def _describe(registry: Registry, variant: Variant) -> tuple[MethodEntry, dict[str, str]]:
    """A method's entry, and the versions of the packages that its results depend on."""
    method = variant.method
    packages = {name: version(name) for name in ("rirbench", "numpy", "scipy", "pyroomacoustics")}
    if registry.offers(method):
        imports = solver_imports(variant, registry.declaring_modules[method.name])
        fingerprint = digest(method_fingerprint(variant, imports), packages)
        packages |= library_versions(imports.libraries)
    else:
        fingerprint = uuid4().hex  # No hash sees the globals that a plain function reads.
    entry = MethodEntry(
        label=variant.label,
        fingerprint=fingerprint,
        citation=method.citation,
        bibtex=method.bibtex,
        trained_on=method.trained_on,
    )
    return entry, packages
