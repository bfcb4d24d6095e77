"""Results whose every word looks like markup, and whose cases end in every way."""

import functools
import re
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

import rirbench
from rirbench.bench.reports.site import pages
from rirbench.bench.results.records import MethodEntry, Record, SuiteEntry
from rirbench.bench.results.store import Store, shipped_store
from rirbench.core.registry import installed
from rirbench.core.suite import SuiteLayout

MARKUP = "<b>a|b_%</b> $x^{ [l](u) \\input{x} & #1 {{7*7}} ł中"
FORMULA = "=1+1"
LONG = "physics-informed-diffusion-transformer-with-learned-plane-wave-priors"
TEXTS = ["summary", "description", "caveat", "citation", "trained_on", "tuned_on"]


@pytest.fixture(scope="session")
def _shipped_results():
    return functools.cache(shipped_store().results)


@pytest.fixture(scope="module", autouse=True)
def _published_results_are_read_once(_shipped_results, published):
    """No test changes these folders, and each report would read all of their records again."""
    read, folders = Store.results, (shipped_store().folder.resolve(), published.resolve())

    def results(store, suite):
        return _shipped_results(suite) if store.folder.resolve() in folders else read(store, suite)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Store, "results", results)
        yield


@pytest.fixture
def no_charts(monkeypatch):
    """Leave out the site's charts, which take most of its time."""
    monkeypatch.setattr(pages, "suite_charts", lambda *_: [])


@pytest.fixture(scope="session")
def words():
    return SimpleNamespace(markup=MARKUP, formula=FORMULA, long=LONG)


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    """A run on each task, with the suite `odd`."""

    def half(problem):
        return problem.rirs / 2

    folder, quick = tmp_path_factory.mktemp("results"), installed().suite("sim-quick")
    odd = rirbench.Suite(
        name="odd",
        task="interp",
        **dict.fromkeys(["title", "description", "citation"], MARKUP),
        case=quick.case | {"t60": 0.2},
        conditions={"room": {MARKUP: {"t60": 0.15}, FORMULA: {}}, "direction": [20, 60, 100]},
        meanings={"room": MARKUP, f"room={FORMULA}": "The livelier one."},
        columns="room",
        unit="direction",
    )
    bibtex = r"@misc{x, title={R&D_1 at 50% \input{x} Gar{\'i}}, author={A. Łuk}, year=2020}"
    method = rirbench.Method("half", task="interp", solve=half, **dict.fromkeys(TEXTS, MARKUP))
    long = rirbench.Method(LONG, task="interp", solve=half, bibtex=bibtex, trained_on=FORMULA)
    settings = {"out": folder, "jobs": 0, "progress": False}
    rirbench.run("interp", ["li", "kernel", method, long], odd, **settings)
    rirbench.run("interp", replace(method, name="mine", caveat=""), limit=3, **settings)
    rirbench.run("field", "nearest-neighbour", limit=2, **settings)
    rirbench.run("ssl", "gcc-phat", limit=4, **settings)
    return folder


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """The shipped suites whose tables are hardest to fit."""
    folder = tmp_path_factory.mktemp("published")
    for suite in ("kth", "sim-snr", "surface-hard"):
        shutil.copytree(shipped_store().suite_folder(suite), Store(folder).suite_folder(suite))
    return folder


@pytest.fixture
def stored():
    """Store, for each method, each case's NMSE or status, or None where it was not run."""

    def store_them(
        methods, suite="made-up", folder="results", task="interp", entries=None, sides="ab"
    ):
        store, count = Store(Path(folder)), max(map(len, methods.values()))
        layout = SuiteLayout(name=suite, task=task, columns=["side"], unit=["scene"])
        keys = [f"{index:x}" for index in range(count)]
        declared = [
            MethodEntry(label=label, fingerprint="", **(entries or {}).get(label, {}))
            for label in methods
        ]
        placed = store.placed(suite, declared)
        store.declare(SuiteEntry(layout=layout, case_keys=keys), placed)
        for entry, outcomes in zip(placed, methods.values(), strict=True):
            for index, outcome in enumerate(outcomes):
                if outcome is not None:
                    is_status = isinstance(outcome, str)
                    scores = outcome if isinstance(outcome, dict) else {"nmse": outcome}
                    record = Record(
                        suite=suite,
                        case=str(index),
                        case_key=keys[index],
                        conditions={"side": sides[index % 2], "scene": index // 2},
                        method=entry.label,
                        status=outcome if is_status else "ok",
                        scores={} if is_status else scores,
                        seconds=0.1,
                        stem=entry.stem,
                    )
                    store.write(record)

    return store_them


def _tables(html):
    tables = []
    for table in BeautifulSoup(html, "html.parser").find_all("table"):
        head, *rows = [
            [" ".join(cell.get_text().split()) for cell in row.find_all(["th", "td"])]
            for row in table.find_all("tr")
        ]
        cells = [dict(zip(head, row, strict=True)) for row in rows]
        tables.append({row.get("Method", row.get("Suite")): row for row in cells})
    return tables


@pytest.fixture(scope="session")
def read():
    """Readers that give each table as {method: {heading: text}}, and a text's numbers."""
    render = MarkdownIt("commonmark").enable("table").render
    return SimpleNamespace(
        render=render,
        html=_tables,
        markdown=lambda text: _tables(render(text)),
        numbers=lambda text: re.findall(r"-?\d+(?:\.\d+)?", text),
    )
