"""A folder of results: either a run's own, with estimates, or a published one.

Every file is written atomically, so a kill loses only the work in flight, and several runs may
share a folder.
"""

import json
import logging
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from ...core.selection import TEST
from ...errors import InputError
from ...formats.atomic import replacing, write_text
from ...formats.downloads import shipped_folder
from ...hashing import digest
from .comparing import newest_scores
from .currency import current_results
from .estimates import from_arrays, to_arrays
from .migration import parse
from .records import FORMAT, MethodEntry, Probe, Record, Results, SuiteEntry
from .transaction import recover

log = logging.getLogger(__name__)

_SUITE_FILE, _PROBES_FILE = "_suite.json", "_probes.json"
_DAMAGE = (BadZipFile, EOFError, KeyError, ValueError, NotImplementedError, zlib.error, OSError)


def method_stem(label: str) -> str:
    """A file name for a label, whose options may hold any character."""
    name, bracket, _ = label.partition("[")
    return f"{name}+{digest(label)[:10]}" if bracket else name


@dataclass(frozen=True)
class Store:
    folder: Path

    @classmethod
    def open(cls, folder: str | Path, split: str = TEST) -> "Store":
        """Each split but `test` has a folder of its own within, so no two share a table."""
        recover(Path(folder))
        return cls(Path(folder) if split == TEST else Path(folder, "splits", split))

    def suite_folder(self, suite: str) -> Path:
        return self.folder / "records" / suite

    def published_file(self, suite: str, stem: str) -> Path:
        return self.suite_folder(suite) / f"{stem}.jsonl"

    def record_file(self, suite: str, stem: str, case_key: str) -> Path:
        return self.suite_folder(suite) / stem / f"{case_key}.npz"

    def pictured_file(self, record: Record) -> Path:
        """Where a published folder keeps the estimate of a case that its site shows."""
        return self.folder / "estimates" / record.suite / record.stem / f"{record.case_key}.npz"

    def suites(self) -> list[str]:
        return sorted(file.parent.name for file in self.folder.glob(f"records/*/{_SUITE_FILE}"))

    def is_published(self) -> bool:
        return any(self.folder.glob("records/*/*.jsonl"))

    def suite_entry(self, suite: str) -> SuiteEntry | None:
        file = self.suite_folder(suite) / _SUITE_FILE
        return parse(SuiteEntry, file.read_bytes(), file) if file.exists() else None

    def entries(self, suite: str) -> list[MethodEntry]:
        folder = self.suite_folder(suite)
        for file in folder.glob("*.jsonl"):
            if not file.with_suffix(".json").exists():
                raise InputError(f"'{file}' has lost its {file.stem}.json. Restore or remove it.")
        return [
            parse(MethodEntry, file.read_bytes(), file).model_copy(update={"stem": file.stem})
            for file in sorted(folder.glob("[a-z]*.json"))
        ]

    def placed(self, suite: str, methods: Iterable[MethodEntry]) -> list[MethodEntry]:
        """The entries with their stems. Of two namesakes, the first keeps the plain one."""
        stems = {entry.key: entry.stem for entry in self.entries(suite)}
        placed = []
        for entry in methods:
            stem = method_stem(entry.key[0])
            if stem in stems.values():
                stem += "+rirbench" if entry.shipped else "+own"
            placed.append(entry.model_copy(update={"stem": stems.setdefault(entry.key, stem)}))
        return placed

    def declare(self, suite: SuiteEntry, methods: Iterable[MethodEntry]) -> None:
        """Say which cases and which code are current. The entries must have been placed."""
        _write_entry(self.suite_folder(suite.layout.name) / _SUITE_FILE, suite)
        for entry in methods:
            self.declare_method(suite.layout.name, entry)

    def declare_method(self, suite: str, entry: MethodEntry) -> None:
        plain = entry.model_copy(update={"label": entry.key[0]})
        _write_entry(self.suite_folder(suite) / f"{entry.stem}.json", plain)

    def write(self, record: Record, estimate: Any = None) -> None:
        arrays: dict[str, Any] = {} if estimate is None else dict(to_arrays(estimate))
        stored = record.model_copy(update={"format": FORMAT, "method": record.method_key[0]})
        with replacing(self.record_file(record.suite, record.stem, record.case_key)) as draft:
            np.savez(draft, record=np.array(stored.model_dump_json().encode()), **arrays)

    def read(self, suite: str, entry: MethodEntry, case_key: str) -> Record | None:
        file = self.record_file(suite, entry.stem, case_key)
        return _read_record(file, entry) if file.exists() else None

    def is_intact(self, record: Record) -> bool:
        """Whether the checksums of its estimate hold."""
        file = self.record_file(record.suite, record.stem, record.case_key)
        try:
            with ZipFile(file) as archive:
                is_intact = archive.testzip() is None
        except _DAMAGE:
            is_intact = False
        if not is_intact:
            _warn_of_damage(file)
        return is_intact

    def estimate(self, record: Record, kind: type) -> Any | None:
        """The stored estimate as a dataclass of that kind, or None if there is no whole one."""
        files = [
            self.record_file(record.suite, record.stem, record.case_key),
            self.pictured_file(record),
        ]
        file = next((file for file in files if file.exists()), None)
        if record.status != "ok" or file is None:
            return None
        try:
            with np.load(file) as stored:
                return from_arrays(kind, dict(stored))
        except _DAMAGE:
            _warn_of_damage(file)
            return None

    def probes(self, suite: str) -> dict[str, Probe]:
        """A published suite has one for each case, which all of its rows share."""
        file = self.suite_folder(suite) / _PROBES_FILE
        try:
            return json.loads(file.read_bytes()) if file.exists() else {}
        except ValueError as error:
            raise InputError(f"'{file}' is damaged: {error}") from error

    def write_probes(self, suite: str, probes: dict[str, Probe]) -> None:
        lines = (
            f'"{key}":{json.dumps(probe, separators=(",", ":"))}' for key, probe in probes.items()
        )
        write_text(self.suite_folder(suite) / _PROBES_FILE, "{\n" + ",\n".join(lines) + "\n}\n")

    def records(self, suite: str, entries: Iterable[MethodEntry]) -> Iterator[Record]:
        """Every record of those methods, current or not."""
        probes = self.probes(suite)
        for entry in entries:
            if (published := self.published_file(suite, entry.stem)).exists():
                for line in filter(bytes.strip, published.read_bytes().splitlines()):
                    record = parse(Record, line, published)
                    yield _of(entry, record, probe=probes.get(record.case_key, {}))
            for file in sorted((self.suite_folder(suite) / entry.stem).glob("[0-9a-f]*.npz")):
                if found := _read_record(file, entry):
                    yield found

    def results(self, suite: str) -> Results:
        """The results that may share a table."""
        entry, methods = self.suite_entry(suite), self.entries(suite)
        if entry is None:
            raise InputError(f"There are no results of {suite} in '{self.folder}'.")
        return newest_scores(current_results(entry, methods, self.records(suite, methods)))

    def all_results(self) -> list[Results]:
        everything = list(map(self.results, self.suites()))
        if not (found := [results for results in everything if results.records]):
            notes = [note for results in everything for note in results.excluded]
            notes += [f"--split {path.name} has some." for path in self.folder.glob("splits/*")]
            raise InputError(" ".join([f"There are no results in '{self.folder}'.", *notes]))
        return found


def shipped_store() -> Store:
    return Store(shipped_folder("rirbench_leaderboards"))


def _write_entry(file: Path, entry: SuiteEntry | MethodEntry) -> None:
    write_text(file, entry.model_copy(update={"format": FORMAT}).model_dump_json(indent=1) + "\n")


def _of(entry: MethodEntry, record: Record, **more: Any) -> Record:
    return record.model_copy(update={"shipped": entry.shipped, "stem": entry.stem, **more})


def _warn_of_damage(file: Path) -> None:
    log.warning("The result '%s' is damaged. The next run of its case replaces it.", file)


def _read_record(file: Path, entry: MethodEntry) -> Record | None:
    try:
        with np.load(file) as stored:
            text = stored["record"].item()
    except _DAMAGE:
        _warn_of_damage(file)
        return None
    return _of(entry, parse(Record, text, file))
