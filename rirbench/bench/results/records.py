"""The stored form of a suite, a method and a result. `docs/publishing.md` gives the format."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ...core.labels import SHIPPED_MARK, name_of
from ...core.selection import TEST
from ...core.suite import Level, SuiteLayout
from ...hashing import digest

FORMAT = 3

Status = Literal["ok", "error", "timeout", "crashed", "invalid", "skipped"]

Probe = dict[str, list[float] | str]
"""A few numbers that summarise each array of a built case. `probes.py` makes and compares them.

A published probe may have an "edition", which changes whenever the case or its scoring does.
"""

MethodKey = tuple[str, bool]
"""A method's label, and whether it ships with rirbench, since a user's may have the same label."""

RowKey = tuple[str, MethodKey]
"""A suite's name and a method's key, which identify a row of a table."""

NOT_REPEATABLE, VARIES, NOT_RECHECKED = "not repeatable", "varies", "not rechecked"
RECHECK_MARKS = {
    NOT_REPEATABLE: "its answer to a case depends on what it did before",
    VARIES: "it gives other scores each time, so they cannot be verified",
    NOT_RECHECKED: "it was not shown to give the same scores in a fresh process",
}
"""The marks that a recheck can give a method, worst first, with their meanings."""


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT


class SuiteEntry(Stored):
    """A suite as it was last run. Results of any other cases or metrics stay out of tables.

    The last four fields are empty in a published folder, since they belong to one machine.

    Attributes:
        definition: The fields of the `Suite`.
        origin: The file that defines the suite, relative to the folder of results.
        builder: The fingerprint of the code that builds the cases.
        scorer: The fingerprint of the code that scores them.
    """

    layout: SuiteLayout
    case_keys: list[str]
    split: str = TEST
    definition: dict[str, Any] | None = None
    origin: str = ""
    builder: str = ""
    scorer: str = ""


class MethodEntry(Stored):
    """A method as it was last run on a suite. Results of other fingerprints stay out of tables.

    Attributes:
        own_fingerprint: The fingerprint without rirbench and the libraries.
        tracked: Whether the fingerprint can be worked out again from the method's code.
        files: The hashes of the files that the method reads without declaring them.
        generation: A count that rises when a recheck finds a change that no hash shows.
        recheck: One of `RECHECK_MARKS`, or empty.
        options: The default of each option as text, once the method is published.
        published_cases: The number of results that a published folder should hold.
        stem: The name of the method's files in the store.
    """

    label: str
    fingerprint: str
    own_fingerprint: str = ""
    shipped: bool = False
    tracked: bool = False
    files: dict[str, str] = Field(default_factory=dict)
    generation: int = 0
    recheck: str = ""
    summary: str = ""
    description: str = ""
    caveat: str = ""
    citation: str = ""
    bibtex: str = ""
    url: str = ""
    trained_on: str = ""
    tuned_on: str = ""
    options: dict[str, str] = Field(default_factory=dict)
    self_reported: bool = False
    published_cases: int = 0
    environments: list[dict[str, Any]] = Field(default_factory=list)
    stem: str = Field(default="", exclude=True)

    @property
    def key(self) -> MethodKey:
        return self.label.removesuffix(SHIPPED_MARK), self.shipped

    @property
    def is_published(self) -> bool:
        return self.published_cases > 0

    def seal_for(self, record: "Record") -> str:
        """Return the hash that ties a published record to this code and to its case's edition.

        It shows a record that a git merge has put beside other code or other cases.
        """
        return digest(self.fingerprint, record.probe.get("edition"))[:8]


class Record(Stored):
    """One method's result on one case.

    Attributes:
        cpu_seconds: The CPU time, or None where there is none, as for work on a GPU.
        versions: The version of each score that is past version 1.
        metrics_edition: The latest edition among the metrics that scored it. Read it through
            `migration.metrics_edition`.
        added: The fingerprint of each metric from the hook `rirbench_metrics` that has scored it.
        metric_errors: The error of each such metric that raised one.
        estimate_hash: The hash of its estimate. A recheck that gets the same need not score it.
        probe: The summary of its case. It is empty if that is not known, as when its worker died.
        solved_before: The number of cases that its process had solved, and so might remember.
        memory: The name of a file that the method read and rewrote as it solved, if there was one.
        seal: In a published folder, the hash from `MethodEntry.seal_for`.
    """

    suite: str
    case: str
    case_key: str
    conditions: dict[str, Level]
    method: str
    status: Status
    reason: str = ""
    seconds: float | None = None
    cpu_seconds: float | None = None
    scores: dict[str, float] = Field(default_factory=dict)
    versions: dict[str, int] = Field(default_factory=dict)
    metrics_edition: int = 0
    added: dict[str, str] = Field(default_factory=dict)
    metric_errors: dict[str, str] = Field(default_factory=dict)
    estimate_hash: str = ""
    probe: Probe = Field(default_factory=dict)
    fingerprint: str = ""
    files: dict[str, str] = Field(default_factory=dict)
    generation: int = 0
    solved_before: int = 0
    memory: str = ""
    seal: str = ""
    builder: str = ""
    scorer: str = ""
    environment: dict[str, Any] = Field(default_factory=dict)
    shipped: bool = Field(default=False, exclude=True)
    stem: str = Field(default="", exclude=True)

    @property
    def failed(self) -> bool:
        return self.status not in ("ok", "skipped")

    @property
    def method_key(self) -> MethodKey:
        return self.method.removesuffix(SHIPPED_MARK), self.shipped

    @property
    def key(self) -> tuple[str, MethodKey]:
        return self.case_key, self.method_key

    @property
    def row(self) -> RowKey:
        return self.suite, self.method_key

    @property
    def shown_seconds(self) -> float | None:
        """The CPU time where there is one, since wall time doubles on a busy machine."""
        return self.seconds if self.cpu_seconds is None else self.cpu_seconds

    def lacks(self, added: Mapping[str, str]) -> dict[str, str]:
        """Return those of the added metrics' fingerprints that have not scored its estimate."""
        return {
            name: fingerprint
            for name, fingerprint in (added.items() if self.status == "ok" else ())
            if self.added.get(name) != fingerprint or name in self.metric_errors
        }

    def with_added(
        self, added: Mapping[str, str], scores: dict[str, float], errors: dict[str, str]
    ) -> "Record":
        """Return the record with new scores and errors in place of those metrics' earlier ones."""
        parts: dict[str, Any] = {"added": added, "scores": scores, "metric_errors": errors}
        for field, new in parts.items():
            kept = {name: x for name, x in getattr(self, field).items() if name not in added}
            parts[field] = kept | {name: x for name, x in new.items() if x != ""}
        return self.model_copy(update=parts)


def by_row(records: Iterable[Record]) -> dict[RowKey, list[Record]]:
    """Group records by their row. Looking up a row that has none gives an empty list."""
    rows = defaultdict(list)
    for record in records:
        rows[record.row].append(record)
    return rows


class Results:
    """The current results of one suite, in the order of its cases.

    `methods` is keyed by the label that tables show, which each record and entry then carries.
    `excluded` has a sentence on each group of results or scores that was left out.
    """

    def __init__(
        self,
        suite: SuiteEntry,
        methods: Iterable[MethodEntry] = (),
        records: Iterable[Record] = (),
        excluded: Iterable[str] = (),
    ) -> None:
        self.suite, self.excluded = suite, list(dict.fromkeys(excluded))
        order = {key: index for index, key in enumerate(suite.case_keys)}
        entries = {entry.key: entry for entry in methods}
        kept = [r for r in records if r.case_key in order and r.method_key in entries]
        present = {record.method_key for record in kept}
        own_names = {name_of(label) for label, shipped in present if not shipped}
        labels = {
            (label, shipped): label + SHIPPED_MARK
            if shipped and name_of(label) in own_names
            else entries[label, shipped].label
            for label, shipped in present
        }
        self.methods = {
            labels[key]: entries[key].model_copy(update={"label": labels[key]})
            for key in sorted(present, key=labels.__getitem__)
        }
        shown = (
            r
            if r.method == (label := labels[r.method_key])
            else r.model_copy(update={"method": label})
            for r in kept
        )
        self.records = sorted(shown, key=lambda record: (order[record.case_key], record.method))

    @property
    def layout(self) -> SuiteLayout:
        return self.suite.layout

    def only(self, records: Iterable[Record], *excluded: str) -> "Results":
        """Return these results with only those records, and any more notes on exclusions."""
        return Results(self.suite, self.methods.values(), records, [*self.excluded, *excluded])

    def chance_label(self, name: str) -> str:
        """Return the label of the task's chance method, which is never a user's namesake."""
        return name + SHIPPED_MARK if name + SHIPPED_MARK in self.methods else name
