"""The plan of a run: which methods are to solve which cases of a suite, and with which code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from ...core import fingerprint
from ...core.cases import CaseSpec
from ...core.fingerprint import Sources
from ...core.options import Variant
from ...core.suite import Suite, SuiteLayout
from ...core.task import Task
from ...version import __version__
from ..results.records import MethodEntry, MethodKey, Record, Status, SuiteEntry

JobKey = tuple[str, MethodKey]
"""The keys of a case and a method, which identify a job and its record."""


@dataclass(frozen=True)
class PlannedMethod:
    """A method as it was when the plan was made.

    Attributes:
        entry: The description of the method that is stored beside its results.
        sources: The code and files that its fingerprint hashes.
        packages: The version of each package that its results depend on.
    """

    entry: MethodEntry
    sources: Sources
    packages: dict[str, str]


@dataclass(frozen=True)
class SuiteCode:
    """The code that a plan's jobs are to run. Unlike the whole plan, it can be sent to a worker.

    Attributes:
        task: The name of the suite's task.
        builder: The code that builds the cases.
        scorer: The code that scores the estimates.
        methods: The code of each method.
    """

    task: str
    builder: Sources
    scorer: Sources
    methods: dict[MethodKey, PlannedMethod]


@dataclass(frozen=True)
class Job:
    """One method on one case. An ordinary job solves the case and stores the result.

    Attributes:
        review: Whether the job is a *review*, which does not call the method. It builds the case,
            checks that the problem is the one that was solved, and scores the stored estimate anew.
        alone: Whether the job is for a recheck. It then gets a fresh process to itself, and its
            result is not stored.
    """

    case: CaseSpec
    method: MethodEntry
    review: bool = False
    alone: bool = False

    @property
    def key(self) -> JobKey:
        return self.case.key, self.method.key

    @property
    def group(self) -> object:
        """A value that is equal for jobs that may share a worker process.

        Reviews and shipped methods all share. An outside method, which is one that does not ship
        with rirbench, shares with no other, so that it cannot affect another's results.
        """
        if self.alone:
            return self.key
        return "shipped" if self.review or self.method.shipped else self.method.key

    def record(self, status: Status, **details: Any) -> Record:
        """Return this job's record. The `details` are further fields of `Record`."""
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
    """The results that were asked for on one suite, and all that is needed to get them.

    Attributes:
        suite: The description of the suite that is stored beside its results.
        cases: All cases of the suite, whether they were asked for or not.
        variants: Each method that was asked for, with its options.
        recipe: The code of the cases, the scores and the methods.
        wanted: The keys of the jobs whose results were asked for.
    """

    task: Task
    suite: SuiteEntry
    cases: list[CaseSpec]
    variants: dict[MethodKey, Variant]
    recipe: SuiteCode
    wanted: set[JobKey]


def make_plan(
    task: Task,
    suite: Suite,
    cases: Sequence[CaseSpec],
    variants: Sequence[Variant],
    chosen: Sequence[CaseSpec],
) -> Plan:
    """Plan to run every variant on the `chosen` cases. `cases` are all cases of the suite."""
    by_key = {(variant.label, variant.shipped): variant for variant in variants}
    builder, scorer = fingerprint.builder_sources(task), fingerprint.scorer_sources(task)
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
    code = SuiteCode(task.name, builder, scorer, methods)
    wanted = {(case.key, key) for case in chosen for key in by_key}
    return Plan(task, entry, list(cases), by_key, code, wanted)


def plan_method(task: Task, suite: str, variant: Variant, run: str = "") -> PlannedMethod:
    """Hash a method as it is now.

    A caller's own function may read globals that no hash covers. Its fingerprint is therefore a
    hash of `run`, which is unique to this run, so that its results are never reused.
    """
    is_tracked = bool(variant.module)
    sources = fingerprint.method_sources(variant, task.name) if is_tracked else Sources(facts=run)
    entry = MethodEntry(
        label=variant.label,
        shipped=variant.shipped,
        fingerprint=sources.fingerprint,
        own_fingerprint=sources.own_fingerprint,
        tracked=is_tracked,
    ).model_copy(update=variant.method.texts(suite))
    libraries = fingerprint.library_versions(["numpy", *task.libraries]) | sources.libraries
    return PlannedMethod(entry, sources, {"rirbench": __version__} | libraries)
