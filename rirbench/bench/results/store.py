"""A folder of results: either a run's own, with estimates, or a published one.

Every file is written atomically, so a kill loses only the work in flight, and several runs may
share a folder. A published folder is changed all at once, by one process at a time.
"""

import json
import logging
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from ...core.cases import CaseSpec
from ...core.selection import TEST
from ...core.suite import Suite
from ...errors import InputError
from ...formats.atomic import replacing, write_text
from ...formats.downloads import shipped_folder
from ...hashing import digest
from .currency import current_results, newest_scores
from .estimates import from_arrays, to_arrays
from .migration import parse, sealed
from .records import MethodEntry, Probe, Record, Results, SuiteEntry

log = logging.getLogger(__name__)

_SUITE_FILE, _PROBES_FILE = "_suite.json", "_probes.json"
_LOCK, _DRAFT, _READY = ".rirbench-lock", ".rirbench-draft", ".rirbench-ready"
_DAMAGE = (BadZipFile, EOFError, KeyError, ValueError, NotImplementedError, zlib.error, OSError)
"""The errors that reading a damaged NPZ file can raise."""


def _method_stem(label: str) -> str:
    """Return a file name for a label, whose options may hold any character."""
    name, bracket, _ = label.partition("[")
    return f"{name}+{digest(label)[:10]}" if bracket else name


@dataclass(frozen=True)
class Store:
    """The results of one split. `docs/publishing.md` lists the files."""

    folder: Path

    @classmethod
    def open(cls, folder: str | Path, split: str = TEST) -> "Store":
        """Open a split. Each but `test` has its own folder within, so that no two share a table.

        This changes nothing. If a transaction was cut short with no records in place, its own are
        read where they lie.
        """
        if Path(folder, _READY, "records").exists() and not Path(folder, "records").exists():
            folder = Path(folder, _READY)
        return cls(Path(folder) if split == TEST else Path(folder, "splits", split))

    def suite_folder(self, suite: str) -> Path:
        return self.folder / "records" / suite

    def published_file(self, suite: str, stem: str) -> Path:
        return self.suite_folder(suite) / f"{stem}.jsonl"

    def record_file(self, suite: str, stem: str, case_key: str) -> Path:
        return self.suite_folder(suite) / stem / f"{case_key}.npz"

    def pictured_file(self, record: Record) -> Path:
        """Return where a published folder keeps the estimate of a case that its site shows."""
        return self.folder / "estimates" / record.suite / record.stem / f"{record.case_key}.npz"

    def origin_file(self, entry: SuiteEntry) -> Path:
        """Return the file that defined a stored suite."""
        return (self.folder.resolve() / entry.origin).resolve()

    def suites(self) -> list[str]:
        return sorted(file.parent.name for file in self.folder.glob(f"records/*/{_SUITE_FILE}"))

    def is_published(self) -> bool:
        return any(self.folder.glob("records/*/*.jsonl"))

    def suite_entry(self, suite: str) -> SuiteEntry | None:
        file = self.suite_folder(suite) / _SUITE_FILE
        return parse(SuiteEntry, file.read_bytes(), file) if file.exists() else None

    def displaced_origin(self, suite: Suite, cases: Iterable[CaseSpec]) -> Path | None:
        """Return any other file whose stored results this suite of the same name would hide."""
        stored = self.suite_entry(suite.name)
        if not (stored and stored.origin and suite.origin):
            return None
        other = self.origin_file(stored)
        is_same = other == suite.origin or {case.key for case in cases} & set(stored.case_keys)
        return None if is_same else other

    def entries(self, suite: str) -> list[MethodEntry]:
        folder = self.suite_folder(suite)
        for file in folder.glob("*.jsonl"):
            if not file.with_suffix(".json").exists():
                raise InputError(f"'{file}' has lost its {file.stem}.json. Restore or remove it.")
        return [self.entry(suite, file.stem) for file in sorted(folder.glob("[a-z]*.json"))]

    def entry(self, suite: str, stem: str) -> MethodEntry:
        file = self.suite_folder(suite) / f"{stem}.json"
        return parse(MethodEntry, file.read_bytes(), file).model_copy(update={"stem": stem})

    def placed(self, suite: str, methods: Iterable[MethodEntry]) -> list[MethodEntry]:
        """Return the entries with their stems. Of two namesakes, the first keeps the plain stem."""
        stems = {entry.key: entry.stem for entry in self.entries(suite)}
        placed = []
        for entry in methods:
            stem = _method_stem(entry.key[0])
            if stem in stems.values():
                stem += "+rirbench" if entry.shipped else "+own"
            placed.append(entry.model_copy(update={"stem": stems.setdefault(entry.key, stem)}))
        return placed

    def declare(self, suite: SuiteEntry, methods: Iterable[MethodEntry]) -> None:
        """Store which cases and which code are current. The entries must come from `placed`."""
        _write_entry(self.suite_folder(suite.layout.name) / _SUITE_FILE, suite)
        for entry in methods:
            self.declare_method(suite.layout.name, entry)

    def declare_method(self, suite: str, entry: MethodEntry) -> None:
        plain = entry.model_copy(update={"label": entry.key[0]})
        _write_entry(self.suite_folder(suite) / f"{entry.stem}.json", plain)

    def write(self, record: Record, estimate: Any = None) -> None:
        arrays: dict[str, Any] = {} if estimate is None else dict(to_arrays(estimate))
        stored = record.model_copy(update={"method": record.method_key[0]})
        with replacing(self.record_file(record.suite, record.stem, record.case_key)) as draft:
            np.savez(draft, record=np.array(stored.model_dump_json().encode()), **arrays)

    def read(self, suite: str, entry: MethodEntry, case_key: str) -> Record | None:
        file = self.record_file(suite, entry.stem, case_key)
        return _read_record(file, entry) if file.exists() else None

    def is_intact(self, record: Record) -> bool:
        """Return whether the checksums of the record's file, and so of its estimate, hold."""
        file = self.record_file(record.suite, record.stem, record.case_key)
        with _warning_of_damage(file), ZipFile(file) as archive:
            if archive.testzip() is not None:
                raise BadZipFile
            return True
        return False

    def estimate(self, record: Record, kind: type) -> Any | None:
        """Return the estimate as a dataclass of that kind, or None if no whole one is stored."""
        files = [
            self.record_file(record.suite, record.stem, record.case_key),
            self.pictured_file(record),
        ]
        file = next((file for file in files if file.exists()), None)
        if record.status == "ok" and file:
            with _warning_of_damage(file), np.load(file) as stored:
                return from_arrays(kind, dict(stored))
        return None

    def probes(self, suite: str) -> dict[str, Probe]:
        """Return a published suite's probes by their case keys. All of its rows share them."""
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
        """Yield every record of those methods, current or not."""
        probes = self.probes(suite)
        for entry in entries:
            if (published := self.published_file(suite, entry.stem)).exists():
                for line in filter(bytes.strip, published.read_bytes().splitlines()):
                    record = parse(Record, line, published)
                    yield _belonging_to(entry, record, probe=probes.get(record.case_key, {}))
            for file in sorted((self.suite_folder(suite) / entry.stem).glob("[0-9a-f]*.npz")):
                if found := _read_record(file, entry):
                    yield found

    def results(self, suite: str) -> Results:
        """Return the suite's results that may share a table."""
        entry, methods = self.suite_entry(suite), self.entries(suite)
        if entry is None:
            raise InputError(f"There are no results of {suite} in '{self.folder}'.")
        return newest_scores(current_results(entry, methods, self.records(suite, methods)))

    def all_results(self) -> list[Results]:
        """Return the results of each suite that has any. It is an error if none has."""
        everything = list(map(self.results, self.suites()))
        if not (found := [results for results in everything if results.records]):
            notes = [note for results in everything for note in results.excluded]
            notes += [f"--split {path.name} has some." for path in self.folder.glob("splits/*")]
            raise InputError(" ".join([f"There are no results in '{self.folder}'.", *notes]))
        return found


def shipped_store() -> Store:
    """Return the published results that ship with rirbench."""
    return Store(shipped_folder("rirbench_leaderboards"))


def _write_entry(file: Path, entry: SuiteEntry | MethodEntry) -> None:
    write_text(file, entry.model_dump_json(indent=1) + "\n")


def _belonging_to(entry: MethodEntry, record: Record, **more: Any) -> Record:
    """Return the record with the fields that are stored only once, for its method or its case."""
    fields = {"shipped": entry.shipped, "stem": entry.stem, **more}
    return sealed(record.model_copy(update=fields), entry)


@contextmanager
def _warning_of_damage(file: Path) -> Iterator[None]:
    """Turn a failure to read the file into a warning."""
    try:
        yield
    except _DAMAGE:
        log.warning("The result '%s' is damaged. The next run of its case replaces it.", file)


def _read_record(file: Path, entry: MethodEntry) -> Record | None:
    text = None
    with _warning_of_damage(file), np.load(file) as stored:
        text = stored["record"].item()
    return None if text is None else _belonging_to(entry, parse(Record, text, file))


@contextmanager
def transaction(folder: Path) -> Iterator[Path]:
    """Yield an empty draft, whose files and folders replace their namesakes if the block succeeds.

    Readers see the folder's old records or its new ones, however the moves are cut short.
    """
    with _locked(folder):
        _recover(folder)
        shutil.rmtree(draft := folder / _DRAFT, ignore_errors=True)
        try:
            draft.mkdir()
            yield draft
            draft.rename(folder / _READY)
            _move_into_place(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            with suppress(OSError):
                _recover(folder)


def _move_into_place(folder: Path) -> None:
    """Set the old records aside first, and move the new ones in once their estimates are there."""
    ready = folder / _READY
    for name in ("records", "estimates"):
        aside = ready / f".{name}"
        if (ready / name).exists() and (folder / name).exists() and not aside.exists():
            (folder / name).rename(aside)
    for new in sorted(ready.glob("[!.]*"), key=lambda path: (path.is_file(), path.name)):
        if new.is_dir() and (folder / new.name).exists():  # These came later, as by `git pull`.
            shutil.copytree(folder / new.name, new, dirs_exist_ok=True)
            shutil.rmtree(folder / new.name)
        new.replace(folder / new.name)
    shutil.rmtree(ready)


def _recover(folder: Path) -> None:
    """Finish a transaction that was cut short, unless it had not yet touched the records.

    Then it is dropped, since other records may have been added meanwhile.
    """
    ready = folder / _READY
    is_untouched = not (ready / ".records").exists() and (folder / "records").exists()
    if is_untouched and (ready / "records").exists():
        shutil.rmtree(ready)
    elif ready.exists():
        _move_into_place(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold the folder's lock.

    The lock's file is removed afterwards, to stay out of commits. So a process that waited for the
    removed file tries again.
    """
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    path = folder / _LOCK
    while True:
        with path.open("a") as awaited, FileLock(path):
            if os.fstat(awaited.fileno()).st_nlink:
                try:
                    yield
                    return
                finally:
                    with suppress(OSError):  # Windows removes no file that is open.
                        path.unlink()
