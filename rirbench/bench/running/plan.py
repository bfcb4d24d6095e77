"""Turning a suite and some methods into jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any
from uuid import uuid4

from ...core.cases import CaseSpec
from ...core.fingerprint import (
    Sources,
    builder_sources,
    library_versions,
    method_sources,
    scorer_sources,
)
from ...core.options import Variant
from ...core.suite import Suite, SuiteLayout
from ...core.task import Task
from ..results.records import MethodEntry, MethodKey, Record, Status, SuiteEntry


@dataclass(frozen=True)
class PlannedMethod:
    """`packages` has the versions that its results depend on."""

    entry: MethodEntry
    sources: Sources
    packages: dict[str, str]


@dataclass(frozen=True)
class SuiteCode:
    """The code that a suite's jobs are to run."""

    task: str
    builder: Sources
    scorer: Sources
    methods: dict[MethodKey, PlannedMethod]


@dataclass(frozen=True)
class Job:
    """One method on one case. A `review` solves nothing, but checks the stored result against the
    case as it is now built, and scores its estimate again. What is solved `alone` is not stored."""

    case: CaseSpec
    method: MethodEntry
    review: bool = False
    alone: bool = False

    @property
    def key(self) -> tuple[str, MethodKey]:
        return self.case.key, self.method.key

    @property
    def group(self) -> object:
        """Only jobs of one group share a worker. An outside method is a group by itself."""
        if self.alone:
            return self.key
        return "shipped" if self.review or self.method.shipped else self.method.key

    def record(self, status: Status, **details: Any) -> Record:
        return Record(
            suite=self.case.suite,
            case=self.case.name,
            case_key=self.case.key,
            conditions=self.case.conditions,
            method=self.method.key[0],
            shipped=self.method.shipped,
            stem=self.method.stem,
            status=status,
            fingerprint=self.method.fingerprint,
            generation=self.method.generation,
            **details,
        )


@dataclass(frozen=True)
class Plan:
    """`cases` are all of the suite's, and `wanted` the keys of the results that were asked for."""

    task: Task
    suite: SuiteEntry
    cases: list[CaseSpec]
    variants: dict[MethodKey, Variant]
    recipe: SuiteCode
    wanted: set[tuple[str, MethodKey]]


def make_plan(
    task: Task,
    suite: Suite,
    cases: Sequence[CaseSpec],
    variants: Sequence[Variant],
    chosen: Sequence[CaseSpec],
) -> Plan:
    """Each variant on the `chosen` ones of the suite's `cases`."""
    by_key = {(variant.label, variant.shipped): variant for variant in variants}
    builder, scorer = builder_sources(task), scorer_sources(task)
    run = uuid4().hex
    methods = {key: plan_method(task, suite.name, variant, run) for key, variant in by_key.items()}
    entry = SuiteEntry(
        layout=SuiteLayout(**suite.model_dump(include=set(SuiteLayout.model_fields))),
        case_keys=[case.key for case in cases],
        split=cases[0].split,
        definition=suite.model_dump() | {"folder": suite.folder.absolute()},
        builder=builder.fingerprint,
        scorer=scorer.fingerprint,
    )
    wanted = {(case.key, key) for case in chosen for key in by_key}
    return Plan(
        task, entry, list(cases), by_key, SuiteCode(task.name, builder, scorer, methods), wanted
    )


def plan_method(task: Task, suite: str, variant: Variant, run: str = "") -> PlannedMethod:
    # No hash sees the globals that a plain function reads, so it matches only its own `run`.
    sources = method_sources(variant, task.name) if variant.module else Sources(facts=run)
    packages = {"rirbench": version("rirbench")} | library_versions(["numpy", *task.libraries])
    entry = MethodEntry(
        label=variant.label,
        shipped=variant.shipped,
        fingerprint=sources.fingerprint,
        own_fingerprint=sources.own_fingerprint,
        tracked=bool(variant.module),
    ).model_copy(update=variant.method.texts(suite))
    return PlannedMethod(entry, sources, packages | sources.libraries)
