"""Results that a release stored. The folders never change; a new format adds its own."""

import shutil
from pathlib import Path

import pytest

import rirbench
from rirbench.bench.results.records import FORMAT

STORED = {("li", "direction=10"): -5.0689, ("zero", "direction=10"): -3.0103}

pytestmark = pytest.mark.parametrize("number", range(1, FORMAT + 1))


def scores(folder):
    return rirbench.load(folder).set_index(["method", "case"]).nmse.to_dict()


@pytest.fixture(autouse=True)
def _copies(_own_folder, root, number):
    shutil.copytree(root / f"tests/format-{number}", ".", dirs_exist_ok=True)


@pytest.mark.parametrize("kind", ["run", "published"])
def test_it_opens_whole_and_passes_the_check(cli, kind):
    assert scores(kind) == pytest.approx(STORED, abs=1e-3)
    assert "2 results compared" in cli("check", "--against", kind).stdout
    assert "adaptive-kernel" in rirbench.report(kind, with_published=True)


def test_its_estimates_open():
    (case,) = rirbench.cases("sim-quick", limit=1)
    estimate = rirbench.load_estimate("run", case, "li")
    assert rirbench.score(case, estimate)["nmse"] == pytest.approx(-5.0689, abs=1e-3)


def test_it_takes_new_results(cli):
    rirbench.run("interp", "spline", where="direction=42", out="run")
    cli("publish", "run", "--to", "published", "--methods", "spline")
    for folder in ("run", "published"):
        found = scores(folder)
        assert found["li", "direction=10"] == pytest.approx(-5.0689, abs=1e-3)
        assert found.keys() == {*STORED, ("spline", "direction=42"), ("zero", "direction=42")}
        cli("check", "--against", folder)


def test_its_rows_are_published_and_sealed(cli):
    cli("publish", "run", "--to", "boards")
    cli("publish", "published", "--to", "copy")
    for folder in ("boards", "copy"):
        assert scores(folder) == pytest.approx(STORED, abs=1e-3)
        entry = Path(folder, "records/sim-quick/li.json")
        assert f'"format": {FORMAT}' in entry.read_text()
        entry.write_text(entry.read_text().replace('"fingerprint": "', '"fingerprint": "other'))
        assert "published for other cases or other code" in cli("report", folder).stderr


def test_a_newer_format_is_refused(cli, number):
    entry = Path("published/records/sim-quick/li.json")
    entry.write_text(entry.read_text().replace(f'"format": {number}', f'"format": {FORMAT + 1}'))
    assert "newer rirbench" in cli("report", "published", status=2).stderr
