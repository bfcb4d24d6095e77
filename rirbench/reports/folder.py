"""The tables that a folder of results keeps beside its records."""

from collections.abc import Sequence
from pathlib import Path

from ..core.registry import Registry
from ..data import shipped_folder
from ..errors import InputError
from ..formats.atomic import write_text
from ..ranking.board import Scoreboard
from ..results.records import Results
from ..results.store import Store
from . import markdown, tabular


def check_replaceable(path: Path, signature: str) -> None:
    """A report may replace an earlier report, but no other file."""
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(500)
        if not start or signature.encode() in start:
            return
    raise InputError(
        f"'{path}' exists and is no report of rirbench's. Move it, or write elsewhere."
    )


def write_report(path: Path, text: str, signature: str) -> None:
    check_replaceable(path, signature)
    write_text(path, text)


def write_markdown(path: Path, text: str) -> None:
    write_report(path, f"{markdown.SIGNATURE}\n\n{text}", markdown.SIGNATURE)


def write_suite_page(folder: Path, scoreboard: Scoreboard) -> None:
    write_markdown(
        folder / f"{scoreboard.layout.name}.md", markdown.suite_page(scoreboard, whole=True)
    )


def with_published(results: Results) -> Results:
    """Add the shipped results of other methods on the same cases."""
    shipped = Store(shipped_folder("rirbench_leaderboards"))
    if results.layout.name not in shipped.suites():
        return results
    return results.joined_with(shipped.results(results.layout.name))


def check_folder(store: Store, suite: str) -> None:
    """Fail before a run, not after it, if its tables cannot be written."""
    if store.is_published():
        raise InputError(f"'{store.folder}' holds published results. Run into another folder.")
    check_replaceable(store.folder / f"{suite}.md", markdown.SIGNATURE)
    check_replaceable(store.folder / "results.csv", tabular.CSV_SIGNATURE)


def rebuild_tables(
    registry: Registry, store: Store, suite: str, *, published: bool = False
) -> None:
    """Write `<suite>.md` and `results.csv` from the whole store."""
    everything: Sequence[Results] = store.all_results()
    if published:
        everything = [with_published(r) if r.layout.name == suite else r for r in everything]
    for results in everything:
        if results.layout.name == suite:
            write_suite_page(store.folder, Scoreboard(registry.task(results.layout.task), results))
    write_report(store.folder / "results.csv", tabular.csv_text(everything), tabular.CSV_SIGNATURE)
