"""What is stored about a suite, a method and a result. `docs/results.md` gives the format."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ..core.suite import Layout, Level

FORMAT = 1

Status = Literal["ok", "error", "timeout", "crashed", "invalid", "skipped"]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT


class SuiteEntry(Stored):
    """A suite as last run. Results of any other definition of its cases stay out of tables."""

    layout: Layout
    case_keys: list[str]
    definition: dict[str, Any] | None = None


class MethodEntry(Stored):
    """A method as last run on a suite. Results of any other fingerprint stay out of tables."""

    label: str
    fingerprint: str
    citation: str = ""
    bibtex: str = ""
    trained_on: str = ""
    self_reported: bool = False
    published_cases: int = 0
    environments: list[dict[str, Any]] = Field(default_factory=list)


class Record(Stored):
    """One method's result on one case."""

    suite: str
    case: str
    case_key: str
    conditions: dict[str, Level]
    method: str
    status: Status
    reason: str = ""
    seconds: float | None = None
    scores: dict[str, float] = Field(default_factory=dict)
    fingerprint: str = ""
    scorer: str = ""
    environment: dict[str, Any] = Field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return self.status not in ("ok", "skipped")


@dataclass
class Results:
    """The current results of one suite, in the order of its cases."""

    suite: SuiteEntry
    methods: dict[str, MethodEntry] = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)

    def __post_init__(self) -> None:
        order = {key: index for index, key in enumerate(self.suite.case_keys)}
        self.records = sorted(
            (r for r in self.records if r.case_key in order and r.method in self.methods),
            key=lambda record: (order[record.case_key], record.method),
        )
        present = {record.method for record in self.records}
        self.methods = {label: self.methods[label] for label in sorted(present)}

    @property
    def layout(self) -> Layout:
        return self.suite.layout

    def only(self, records: list[Record]) -> "Results":
        return Results(self.suite, self.methods, records)

    def joined_with(self, other: "Results") -> "Results":
        """These results, and those of the methods that only `other` has, on the same cases."""
        cases = {record.case_key for record in self.records}
        added = [r for r in other.records if r.method not in self.methods and r.case_key in cases]
        return Results(self.suite, other.methods | self.methods, self.records + added)
