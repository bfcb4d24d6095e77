"""A folder of results: either a run's own, with estimates, or a published one, without.

Every file is written atomically, so a kill loses only the work in flight, and several runs may
share a folder.
"""

import dataclasses
import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np

from ..errors import InputError
from ..formats.atomic import replacing, write_text
from ..hashing import digest
from .records import FORMAT, MethodEntry, Record, Results, Stored, SuiteEntry

log = logging.getLogger(__name__)

Entry = TypeVar("Entry", bound=Stored)

_SUITE_FILE = "_suite.json"


def method_stem(label: str) -> str:
    """A file name for a label, whose options may hold any character."""
    name, bracket, _ = label.partition("[")
    return f"{name}+{digest(label)[:10]}" if bracket else name


@dataclass(frozen=True)
class Store:
    folder: Path

    def suite_folder(self, suite: str) -> Path:
        return self.folder / "records" / suite

    def published_file(self, suite: str, label: str) -> Path:
        return self.suite_folder(suite) / f"{method_stem(label)}.jsonl"

    def _record_file(self, suite: str, label: str, case_key: str) -> Path:
        return self.suite_folder(suite) / method_stem(label) / f"{case_key}.npz"

    def suites(self) -> list[str]:
        return sorted(file.parent.name for file in self.folder.glob(f"records/*/{_SUITE_FILE}"))

    def is_published(self) -> bool:
        return any(self.folder.glob("records/*/*.jsonl"))

    def declare(self, suite: SuiteEntry, methods: list[MethodEntry]) -> None:
        """Say which cases and which code are current."""
        folder = self.suite_folder(suite.layout.name)
        write_text(folder / _SUITE_FILE, suite.model_dump_json(indent=1) + "\n")
        for method in methods:
            file = folder / f"{method_stem(method.label)}.json"
            write_text(file, method.model_dump_json(indent=1) + "\n")

    def write(self, record: Record, estimate: Any = None) -> None:
        fields = dataclasses.fields(estimate) if estimate is not None else ()
        values = {field.name: getattr(estimate, field.name) for field in fields}
        arrays = {f"estimate.{name}": value for name, value in values.items() if value is not None}
        with replacing(self._record_file(record.suite, record.method, record.case_key)) as draft:
            text = np.array(record.model_dump_json().encode())
            np.savez(draft, allow_pickle=False, record=text, **arrays)

    def read(self, suite: str, label: str, case_key: str) -> Record | None:
        file = self._record_file(suite, label, case_key)
        return _read_record(file) if file.exists() else None

    def stamp(self, suite: str, label: str, case_key: str) -> tuple[Path, int | None]:
        """A value that changes whenever that record is written."""
        file = self._record_file(suite, label, case_key)
        return file, file.stat().st_mtime_ns if file.exists() else None

    def estimate(self, record: Record, kind: type) -> Any | None:
        """The stored estimate as a dataclass of that kind. Published results have none."""
        file = self._record_file(record.suite, record.method, record.case_key)
        if record.status != "ok" or not file.exists():
            return None
        with np.load(file) as stored:
            arrays = {
                key.removeprefix("estimate."): stored[key] for key in stored if key != "record"
            }
        return kind(
            **{name: array if array.ndim else array.item() for name, array in arrays.items()}
        )

    def results(self, suite: str) -> Results:
        folder = self.suite_folder(suite)
        entry = _parse(SuiteEntry, (folder / _SUITE_FILE).read_bytes(), folder / _SUITE_FILE)
        methods = {}
        records: list[Record] = []
        for file in folder.glob("[a-z]*.json"):
            method = _parse(MethodEntry, file.read_bytes(), file)
            methods[method.label] = method
            records += _method_records(file, method.fingerprint)
        return Results(entry, methods, records)

    def all_results(self) -> list[Results]:
        found = [results for results in map(self.results, self.suites()) if results.records]
        if not found:
            raise InputError(f"There are no results in '{self.folder}'.")
        return found


def _method_records(entry_file: Path, fingerprint: str) -> Iterator[Record]:
    if (published := entry_file.with_suffix(".jsonl")).exists():
        for line in filter(bytes.strip, published.read_bytes().splitlines()):
            yield _parse(Record, line, published)
    for file in entry_file.with_suffix("").glob("[0-9a-f]*.npz"):
        record = _read_record(file)
        if record is not None and record.fingerprint == fingerprint:
            yield record


def _read_record(file: Path) -> Record | None:
    try:
        with np.load(file) as stored:
            text = stored["record"].item()
    except (BadZipFile, EOFError, KeyError, ValueError):
        log.warning("The result '%s' is damaged. The next run of its case replaces it.", file)
        return None
    return _parse(Record, text, file)


def _parse(kind: type[Entry], text: bytes, file: Path) -> Entry:
    try:
        values = json.loads(text)
        if values["format"] <= FORMAT:
            return kind.model_validate(values)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"'{file}' is damaged: {error}") from error
    raise InputError(f"'{file}' has format {values['format']}, which needs a newer rirbench.")
