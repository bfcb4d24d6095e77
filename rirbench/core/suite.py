"""Suites, and the settings of their cases.

A suite has *conditions*, such as `snr`, each with a list of values. It has one case for every
combination of those values.
"""

import itertools
import math
import os
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from ..errors import InputError, unknown
from ..formats.downloads import PREFIX, DataSet, Name, downloads_of, find
from ..formats.suite_tables import read_levels
from ..formats.text import read_toml
from .method import check_name

_MOST_CASES = 100_000
"""The most cases that a suite may have."""

RESULT_COLUMNS = {"suite", "case", "method", "status", "seconds", "cpu_seconds"}
"""The columns that every table of results has, whose names no condition or metric may take."""

Level = bool | int | float | str
"""The value of a condition."""


class Strict(BaseModel):
    """A model for values that users type. It refuses unknown keys, infinities and NaN."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], values: Mapping[str, Any], where: str, **context: Any) -> Model:
    """Build a model from the values, or raise an `InputError` that names the first wrong key.

    The error's message starts with `where`. The `context` is passed to the model's validators.
    """
    for key in values:
        if key not in model.model_fields:
            raise InputError(f"{where}: {unknown('key', key, model.model_fields)}")
    try:
        return model.model_validate(values, context=context)
    except ValidationError as error:
        fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ").rstrip(".")
        if fault["loc"]:
            key = str(fault["loc"][0])
            given = f" = {values[key]!r:.80}" if key in values else ""
            place = ".".join(map(str, fault["loc"])) if key == "downloads" else key + given
            message = f"{place}: {message}"
        raise InputError(f"{where}: {message}.") from error


def _locate_input(reference: str, info: ValidationInfo) -> str:
    """Return the absolute path of an `InputFile`, or the reference of one to be downloaded."""
    if reference.startswith(PREFIX):
        return find(reference, (info.context or {}).get("downloads", {})) or reference
    folder = (info.context or {}).get("folder", Path())
    # Unlike pathlib's `expanduser`, this one leaves a name such as ~take.wav as it is.
    return str((folder / os.path.expanduser(reference.replace("\\", "/"))).absolute())  # noqa: PTH111


InputFile = Annotated[str, AfterValidator(_locate_input)]
"""A path relative to the suite's file, or "rirbench:" and the name of a downloadable file."""


class CaseSettings(Strict):
    """The settings of one case. Each task has a subclass, whose fields are the keys of its suites.

    It is a pydantic model. `build()` returns (problem, truth), and `input_files()` lists the
    `InputFile` values that it reads. `is_left_out()` may drop a combination of the conditions'
    values. A task that has splits defines `in_split(split)`, which returns the settings with other
    seeds.
    """

    truth_keys: ClassVar[tuple[str, ...]] = ()
    """The keys that state the truth. A table that leaves one of them empty gets a warning."""

    def input_files(self) -> list[str]:
        """Return the `InputFile` values that `build` reads."""
        return []

    def build(self) -> tuple[Any, Any]:
        """Return the problem and its truth. They must be the same on every call."""
        raise NotImplementedError

    def in_split(self, split: str) -> Self:
        """Return the settings with other random draws, for a split such as "validation" or "7"."""
        raise InputError("Its task draws nothing again, so it has no split but test.")

    def random_room_name(self) -> object:
        """Return a value that identifies the case's random room, or None if it has no such room."""
        return None

    def is_left_out(self) -> bool:
        """Return whether suites drop this case, as when the task's protocol omits it."""
        return False

    def exactly_one(self, *keys: str) -> None:
        """Raise a `ValueError` unless exactly one of the keys has a value."""
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise ValueError(f"give exactly one of the keys {', '.join(keys)}")

    def together(self, *keys: str) -> None:
        """Raise a `ValueError` if some of the keys have a value, and others have none."""
        if len({getattr(self, key) is None for key in keys}) > 1:
            raise ValueError(f"the keys {' and '.join(keys)} go together")

    def refuse(self, context: str, *keys: str) -> None:
        """Raise a `ValueError` if one of the keys was given, since `context` would ignore it."""
        if given := self.model_fields_set.intersection(keys):
            raise ValueError(f"the key '{min(given)}' does not apply to {context}")


class SuiteLayout(Strict):
    """The part of a suite that its tables need, which is stored with its results."""

    name: str
    task: str
    title: str = ""
    description: str = ""
    group: str = ""
    citation: str = ""
    bibtex: str = ""
    columns: list[str] = Field(default_factory=list)
    unit: list[str] = Field(default_factory=list)
    rank: list[str] = Field(default_factory=list)
    units: dict[str, str] = Field(default_factory=dict)
    headings: dict[str, str] = Field(default_factory=dict)
    meanings: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _one_name_is_a_list(cls, values: dict[str, Any]) -> dict[str, Any]:
        lone = [key for key in ("columns", "unit", "rank") if isinstance(values.get(key), str)]
        return values | {key: [values[key]] for key in lone}

    @model_validator(mode="after")
    def _check_name(self) -> Self:
        check_name("suite", self.name)
        return self


class Suite(SuiteLayout):
    """A fixed set of cases: every combination of its conditions' values.

    Its keywords are the keys of a suite's TOML file.

    Attributes:
        name: Its name in commands and tables.
        task: The name of its task, such as "interp".
        case: The settings that all cases share.
        conditions: The values of each condition, by its name.
        columns: The conditions that form a table's columns.
        unit: The conditions that form the unit of replication. By default each case is one.
        rank: The metrics by which methods are ranked. By default they are the task's.
    """

    version: int = 1
    case: dict[str, Any] = Field(default_factory=dict)
    conditions: dict[str, Any] = Field(min_length=1)
    downloads: dict[Name, DataSet] = Field(default_factory=dict)
    folder: Path = Field(default=Path(), exclude=True)
    origin: Path | None = Field(default=None, exclude=True)

    @model_validator(mode="after")
    def _check_layout(self) -> Self:
        for name in [*self.columns, *self.unit, *self.units, *self.headings]:
            if name not in self.conditions:
                raise unknown("condition", name, self.conditions)
        for key in self.meanings:
            if key.partition("=")[0] not in self.conditions:
                raise unknown("condition", key.partition("=")[0], self.conditions)
        if taken := RESULT_COLUMNS.intersection(self.conditions):
            raise ValueError(f"'{min(taken)}' is a column of the results, so no condition's name")
        return self

    def grid(self, settings: type[CaseSettings]) -> list[tuple[dict[str, Level], CaseSettings]]:
        """Return the conditions and the validated settings of each case."""
        axes = {}
        for name in self.conditions:
            axes[name] = self._values(name, settings)
            if (count := math.prod(map(len, axes.values()))) > _MOST_CASES:
                raise InputError(
                    f"Suite {self.name} has {count:,} cases or more; the limit is {_MOST_CASES:,}."
                )
        grid, context = [], {"folder": self.folder, "downloads": downloads_of(self.downloads)}
        for combination in itertools.product(*axes.values()):
            conditions, values = dict(zip(axes, combination, strict=True)), dict(self.case)
            for name, value in conditions.items():
                values |= axes[name][value]
            values = {key: _filled_in(value, conditions) for key, value in values.items()}
            where = f"Suite {self.name}, case {case_name(conditions)}"
            grid.append((conditions, validated(settings, values, where, **context)))
        if not (kept := [case for case in grid if not case[1].is_left_out()]):
            raise InputError(f"Suite {self.name}: its task leaves out every case.")
        return kept

    def _keys(self) -> set[str]:
        """Return the keys that the suite sets itself, and not through a table file."""
        named = [levels.values() for levels in self.conditions.values() if isinstance(levels, dict)]
        changes = [change for levels in named for change in levels if isinstance(change, dict)]
        return set(self.case).union(self.conditions, *changes)

    def _values(self, name: str, settings: type[CaseSettings]) -> dict[Level, dict[str, Any]]:
        """Return each value of a condition, with the settings that it changes."""
        levels: list[tuple[Level, dict[str, Any]]]
        match self.conditions[name]:
            case {"count": int(count)} if count <= _MOST_CASES:
                levels = [(index, {name: index}) for index in range(count)]
            case {"table": str(table)}:
                path = self.folder / table.replace("\\", "/")
                keys, given = list(settings.model_fields), self._keys() - {name}
                levels = list(read_levels(path, name, keys, given, settings.truth_keys))
            case dict(named) if all(isinstance(changes, dict) for changes in named.values()):
                levels = [(_as_number(level), changes) for level, changes in named.items()]
            case list(values) if all(isinstance(value, Level) for value in values):
                levels = [(value, {name: value}) for value in values]
            case _:
                raise InputError(
                    f"Suite {self.name}: condition '{name}' must be a list of numbers or words, "
                    f'{{count = N}} up to {_MOST_CASES:,}, {{table = "file.csv"}}, '
                    "or a table of named settings."
                )
        if not levels or len(dict(levels)) < len(levels):
            raise InputError(f"Suite {self.name}: condition '{name}' is empty or repeats a level.")
        return dict(levels)


def _filled_in(value: Any, conditions: Mapping[str, Level]) -> Any:
    """Replace each {condition} in a text by the condition's value. Leave other types alone."""
    if not isinstance(value, str):
        return value
    return re.sub(r"\{([^{}]+)\}", lambda name: str(conditions.get(name[1], name[0])), value)


def _as_number(level: str) -> Level:
    """Convert a TOML key such as "33" to a number, so that it sorts and plots as one."""
    return int(level) if level.isdecimal() and str(int(level)) == level else level


def case_name(conditions: Mapping[str, Level]) -> str:
    """Return a case's name, such as "room=Balder,mask=0", which `--where` also takes."""
    return ",".join(f"{name}={level}" for name, level in conditions.items())


def read_suite(path: Path) -> Suite:
    """Read a suite from a TOML file. By default it is named after the file."""
    values = {"name": suite_name_for(path.stem), **read_toml(path)}
    values |= {"folder": path.absolute().parent, "origin": path.resolve()}
    return validated(Suite, values, str(path))


def suite_name_for(stem: str) -> str:
    """Turn a file's name into a valid name for a suite."""
    text = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore")
    name = "-".join(re.findall(r"[a-z0-9]+", text.decode().lower()))
    return name if name[:1].isalpha() else f"data-{name}".rstrip("-")
