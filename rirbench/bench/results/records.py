"""What is stored about a suite, a method and a result. `docs/results.md` gives the format."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ...core.labels import SHIPPED_MARK, name_of
from ...core.selection import TEST
from ...core.suite import Level, SuiteLayout
from ...hashing import digest

FORMAT = 3

Status = Literal["ok", "error", "timeout", "crashed", "invalid", "skipped"]

Probe = dict[str, list[float] | str]
"""A few numbers for each part of a built case. See `probes.py`.

A published one may have an "edition", which changes whenever the case or its scoring does.
"""

MethodKey = tuple[str, bool]
"""A label, and whether the method ships with rirbench. A user's may have the same label."""

NOT_REPEATABLE, VARIES, NOT_RECHECKED = "not repeatable", "varies", "not rechecked"
RECHECK_MARKS = {
    NOT_REPEATABLE: "its answer to a case depends on what its process did before",
    VARIES: "it gives other scores each time, so they cannot be verified",
    NOT_RECHECKED: "it was not shown to give the same scores in a fresh process",
}
"""What a recheck can say of a method, the worst first."""


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT


class SuiteEntry(Stored):
    """A suite as last run. Results of any other cases or metrics stay out of tables.

    `builder` and `scorer` are the fingerprints of the code that builds and scores the cases.
    `origin` is the user's file that defines the suite, relative to the folder of results.
    """

    layout: SuiteLayout
    case_keys: list[str]
    split: str = TEST
    definition: dict[str, Any] | None = None
    origin: str = ""
    builder: str = ""
    scorer: str = ""


class MethodEntry(Stored):
    """A method as last run on a suite. Results of any other fingerprint stay out of tables.

    The fingerprint follows from the code if it is `tracked`, and `own_fingerprint` leaves out
    rirbench and the libraries. `files` has the hashes of the files that it reads without declaring
    them. `generation` rises when a recheck finds a change that no hash shows, and `recheck` is
    empty or one of `RECHECK_MARKS`. `options` has its defaults as text, once published. `stem`
    names its files in the store.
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
        """Ties a published record to this code and to its case, through any merge of the files."""
        return digest(self.fingerprint, record.probe.get("edition"))[:8]


class Record(Stored):
    """One method's result on one case.

    `cpu_seconds` is None for work on a GPU. `versions` has the scores that are past version 1.
    `metrics_edition` is the latest of the metrics that scored it, or 0 if that is not known.
    `solved_before` counts the cases that its process had solved, and so might remember.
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
    probe: Probe = Field(default_factory=dict)
    fingerprint: str = ""
    files: dict[str, str] = Field(default_factory=dict)
    generation: int = 0
    solved_before: int = 0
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
    def shown_seconds(self) -> float | None:
        """CPU time where there is one, since wall time doubles on a busy machine."""
        return self.seconds if self.cpu_seconds is None else self.cpu_seconds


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
        return Results(self.suite, self.methods.values(), records, [*self.excluded, *excluded])

    def chance_label(self, name: str) -> str:
        """The label of the task's chance method, which is never a user's namesake."""
        return name + SHIPPED_MARK if name + SHIPPED_MARK in self.methods else name
