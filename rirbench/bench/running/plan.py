"""The plan of a run: which methods are to solve which cases of a suite, and with which code."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal
from uuid import uuid4

from ...core import fingerprint
from ...core.cases import CaseSpec
from ...core.fingerprint import Sources
from ...core.options import Variant
from ...core.suite import Suite, SuiteLayout
from ...core.task import Task
from ...version import __version__
from ..results.records import MethodEntry, MethodKey, Record, RowKey, Status, SuiteEntry

JobKey = tuple[str, MethodKey]
"""The keys of a case and a method, which identify a job and its record."""

Action = Literal["solve", "build", "review", "add scores"]
"""What a job does. All but the first leave the method alone.

"build" only builds the case, for other workers. "review" checks that the problem is the one that
was solved, and scores the stored estimate anew. "add scores" scores it by the metrics that plugins
have added to its task.
"""

CLEAN, METRICS = "clean", "metrics"
"""The names of the groups that load no outside method, and that load the added metrics."""


@dataclass(frozen=True)
class Group:
    """Jobs that may share a worker process.

    All shipped methods share the group `CLEAN`. An outside method, which is one that does not ship
    with rirbench, has a group of its own, so that it cannot affect another's results.

    Attributes:
        plugins: The plugins that its workers load.
        fresh: For a recheck, a number that no earlier group had. The group then has only one
            worker, which does the jobs in their order.
    """

    name: object = CLEAN
    plugins: frozenset[str] = frozenset()
    fresh: int = 0


@dataclass(frozen=True)
class PlannedMethod:
    """A method as it was when the plan was made.

    Attributes:
        entry: The description of the method that is stored beside its results.
        sources: The code and files that its fingerprint hashes.
        packages: The version of each package that its results depend on.
        origin: Its plugin and its name, which all rows of a grid have in common.
    """

    entry: MethodEntry
    sources: Sources
    packages: dict[str, str]
    origin: tuple[str, str]


@dataclass(frozen=True)
class SuiteCode:
    """The code that a plan's jobs are to run. Unlike the whole plan, it can be sent to a worker.

    Attributes:
        task: The name of the suite's task.
        builder: The code that builds the cases.
        scorer: The code that scores the estimates.
        methods: The code of each method.
        added: The code of each metric that a plugin has added to the task, by its name.
    """

    task: str
    builder: Sources
    scorer: Sources
    methods: dict[MethodKey, PlannedMethod]
    added: dict[str, Sources]

    @cached_property
    def added_fingerprints(self) -> dict[str, str]:
        return {name: sources.own_fingerprint for name, sources in self.added.items()}


@dataclass(frozen=True)
class Job:
    """One method on one case.

    Attributes:
        batch: A value that is equal for jobs which one worker does best one after another.
        shelves: Whether other workers will need the case that this job builds.
        stored: In a recheck, the record to be compared with. The new one is then not stored.
    """

    case: CaseSpec
    method: MethodEntry
    action: Action = "solve"
    group: Group = Group()
    batch: object = None
    shelves: bool = False
    stored: Record | None = None

    @property
    def key(self) -> JobKey:
        return self.case.key, self.method.key

    @property
    def row(self) -> RowKey:
        return self.case.suite, self.method.key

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

    @property
    def name(self) -> str:
        """The suite's name."""
        return self.suite.layout.name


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
    code = SuiteCode(task.name, builder, scorer, methods, fingerprint.added_sources(task))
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
    origin = variant.module, variant.method.name
    return PlannedMethod(entry, sources, {"rirbench": __version__} | libraries, origin)
