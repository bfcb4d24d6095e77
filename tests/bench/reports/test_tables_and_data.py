"""Markdown, CSV and JSON, and the options that every format shares."""

import csv
import io
import json
from html import escape
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

import rirbench
from rirbench.bench.reports.markdown import escape as escape_markdown
from rirbench.bench.reports.markdown import grid, unescaped
from rirbench.core.registry import installed


def test_markdown_keeps_text_as_text(results, read, words):
    for text in (rirbench.report(results, suite="odd"), (results / "odd.md").read_text("utf-8")):
        page = read.render(text)
        assert "<b>" not in page and "<a " not in page
        assert f"† half: {escape(words.markup, quote=False)}." in page
        assert list(read.html(page)[0]["li"])[2:4] == [words.markup, words.formula]


def test_csv_holds_no_formula_and_every_caveat(results, words):
    text = rirbench.report(results, suite="odd", format="csv")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert {row["room"] for row in rows} == {words.markup, f"'{words.formula}"}
    assert len(rows) == 30 and float(rows[-1]["nmse"]) == pytest.approx(-3.0103, abs=1e-4)
    assert {row["method"] for row in rows if row["caveat"] == words.markup} == {"half"}


def test_report_chooses_methods_metrics_cases_and_columns(cli, results):
    options = (
        "--suite odd --methods li --metrics nmse_missing --where direction=20,60 --by direction"
    )
    (suite,) = json.loads(cli("report", results, "--format", "json", *options.split()).stdout)[
        "suites"
    ]
    (table,) = suite["tables"]
    assert table["columns"] == ["direction 20", "direction 60", "All"]
    assert [row["method"] for row in table["rows"]] == ["li", "zero"]
    assert table["rows"][1]["cells"][0]["value"] == 0


@pytest.mark.parametrize(
    ("option", "typo", "name"),
    [
        ("--methods", "kernal", "kernel"),
        ("--metrics", "nsme", "nmse"),
        ("--by", "rom", "room"),
        ("--order", "kernal", "kernel"),
        ("--name", "kernal=K", "kernel"),
        ("--combine", "suite", "suites"),
    ],
)
def test_a_typo_is_refused(cli, results, option, typo, name):
    assert f"Did you mean '{name}'" in cli("report", results, option, typo, status=2).stderr


def test_a_report_replaces_only_a_report(cli, stored):
    stored({"a": [-1]})
    for _ in range(2):
        cli("report", "--output", "table.md")
    Path("notes.md").write_text("mine")
    cli("report", "--output", "notes.md", status=2)
    assert Path("notes.md").read_text() == "mine"


def test_a_cell_says_why_it_has_no_figure(stored, read):
    stored(
        {
            "slow": [-1, "timeout"] * 2,
            "broken": [-1, "error", "crashed", "invalid"],
            "picky": [-1, "skipped"] * 2,
            "idle": [-1, None] * 2,
            "other": [{"level_error": 1}] * 4,
            "whole": [-1] * 4,
        }
    )
    (table,) = read.markdown(rirbench.report())
    assert {name: row["b"] for name, row in table.items() if name != "whole"} == {
        "slow": "too slow",
        "broken": "failed",
        "picky": "does not apply",
        "idle": "not run",
        "other": "does not apply",
    }
    assert table["slow"]["All"] == "-1.00 on 2/4 cases, 2 too slow"
    latex = rirbench.report(format="latex")
    assert all(text in latex for text in ["& too slow", "& failed", "& n/a", "& not run", "(2/4)"])


@pytest.mark.parametrize(
    ("sides", "names", "headings"),
    [
        (["all", "b"], {}, ["side = all", "b"]),
        (["Method", "seconds"], {}, ["side = Method", "side = seconds"]),
        ("ab", {"a": "ALL"}, ["side = a", "b"]),
        ("ab", {"a": "b"}, ["side = a", "side = b"]),
    ],
)
def test_no_two_headings_read_alike(stored, read, sides, names, headings):
    stored({"m": [-1, -3]}, sides=sides)
    (table,) = read.markdown(rirbench.report(names=names))
    assert list(table["m"]) == ["Rank", "Method", *headings, "All", "Seconds"]
    assert " & ".join([*headings, "All"]) in rirbench.report(format="latex", names=names)
    (suite,) = json.loads(rirbench.report(format="json"))["suites"]
    assert suite["tables"][0]["columns"] == [*(sides if names else headings), "All"]


def test_a_failure_that_counts_as_a_miss_is_named(stored, read):
    hit = {"aoa_error": 1}
    stored({"a": [hit, hit, hit, "timeout"]}, task="ssl")
    assert read.markdown(rirbench.report())[0]["a"]["All"].startswith("75.0 [")
    assert "1 too slow" in rirbench.report()
    assert "a: too slow, counted as misses" in rirbench.report(format="latex")


def test_a_published_row_that_is_older_than_a_metric_is_not_scored(stored, read):
    stored({"old": [-1], "new": [{"level_error": 1}]}, entries={"old": {"published_cases": 1}})
    assert read.markdown(rirbench.report(metrics="level_error"))[0]["old"]["All"] == "not scored"


@pytest.mark.parametrize("kind", ["md", "csv", "json", "latex", "html"])
def test_every_format_shows_caveats_and_what_was_stale(stored, kind, no_charts):
    entries = {"a": {"caveat": "It has seen these rooms"}}
    stored({"a": [-1, -2], "b": [-1, -2]}, entries=entries)
    entry = Path("results/records/made-up/b.json")
    entry.write_text(entry.read_text().replace('"fingerprint": ""', '"fingerprint": "new"'))
    made = rirbench.report(format=kind, pictures="none")
    text = Path("site/suite-made-up.html").read_text("utf-8") if kind == "html" else made
    assert "It has seen these rooms" in text and "2 results are excluded as stale" in text


def test_the_users_rows_stand_out_among_published_ones(results, read):
    options = {"suite": "sim-quick", "with_published": True}
    (table,) = read.markdown(rirbench.report(results, **options))
    assert [name for name in table if "yours" in name] == ["mine (yours)"] and "li" in table
    assert r"\textit{mine}" in rirbench.report(results, format="latex", **options)
    assert "yours" not in rirbench.report(results, suite="sim-quick")


def test_names_order_and_combined_suites(cli, stored, read):
    stored({"a[k=1]": [-1, -3], "b": [-5, -7]}, suite="one")
    stored({"a[k=1]": [-2, -4], "c": [-9, -9]}, suite="two")
    options = ["--combine", "suites", "--overall", "--order", "c,a[k=1]"]
    names = ["--name", "a[k=1]=Ours, k=1", "--name", "two=Second"]
    (table,) = read.markdown(cli("report", *options, *names).stdout)
    assert [list(row.values()) for row in table.values()] == [
        ["c", "not run", "-9.00"],
        ["Ours, k=1", "-2.00", "-3.00"],
        ["b", "-6.00", "not run"],
    ]
    assert list(table["c"]) == ["Method", "one", "Second"]


def test_one_table_holds_several_metrics_or_a_series(results, read):
    def overall(metrics, **more):
        text = rirbench.report(results, suite="odd", metrics=metrics, overall=True, **more)
        return [table["kernel"] for table in read.markdown(text)]

    (both,) = overall("nmse,nmse_500hz", combine="metrics")
    alone = [list(row.values())[2] for row in overall("nmse,nmse_500hz")]
    assert [cell.rpartition(" (")[0] for cell in list(both.values())[1:3]] == alone
    assert overall("nmse_octaves")[0]["500 Hz"] == list(both.values())[2]
    page = (results / "odd.md").read_text("utf-8")
    assert "`nmse_octaves`" in page and "nmse_500hz" not in page


def test_old_results_get_todays_words(root):
    text = rirbench.report(root / "tests/format-1/published", format="json")
    (suite,) = json.loads(text)["suites"]
    assert suite["meanings"] == installed().suite("sim-quick").meanings != {}
    assert suite["methods"][0]["summary"] == "Linear interpolation"


def test_a_figure_says_on_how_few_cases_it_rests(stored, read):
    some = [{"nmse": -1, "c50_error": error} for error in (1, 2, 3, 5)] + [{"nmse": -1}] * 16
    stored({"a": some})
    row = read.markdown(rirbench.report(metrics="c50_error"))[0]["a"]
    assert "2/10 cases" in row["a"] and "4/20 cases" in row["All"]
    assert "(4/20)" in rirbench.report(metrics="c50_error", format="latex")


def test_the_spans_and_the_partial_octave_have_their_columns(results, read):
    spans, octaves = read.markdown(
        rirbench.report(results, suite="odd", metrics="nmse_spans,nmse_octaves")
    )
    assert list(spans["li"])[1:3] == ["Direct", "Early"]
    assert list(octaves["li"])[-3:-1] == ["2000 Hz", "4000 Hz (partial)"]


def test_a_label_may_be_spelt_in_any_way_in_every_option(cli, stored, read):
    stored({"a[k=0.0,on=True]": [-1, -2], "b": [-5, -6]})
    label = "a[on=yes, k=0]"
    text = cli("report", "--methods", f"{label},b", "--name", f"{label}=A", "--order", label).stdout
    assert list(read.markdown(text)[0]) == ["A", "b"]


def test_rows_of_one_name_are_repeats(cli, stored, read):
    stored({"net[w=1]": [-1, -2], "net[w=2]": [-3, -6], "b": [-9, -9]}, suite="one")
    stored({"net[w=2]": [-4, -4]}, suite="two")
    text = cli("report", "--name", "net[w=1|2]=Ours", "--combine", "suites", "--overall").stdout
    row = read.markdown(text)[0]["Ours (2 repeats)"]
    assert (row["one"], row["two"]) == ("-3.00", "-4.00") and len(read.markdown(text)[0]) == 2
    assert "the mean of net[w=1] and net[w=2]" in text


@pytest.mark.parametrize("kind", ["md", "latex"])
def test_a_caveat_stands_once_and_only_beside_its_suites(root, kind):
    def report(suites):
        options = {"methods": "adaptive-kernel,li", "metrics": "nmse,crps", "format": kind}
        return rirbench.report(root / "leaderboards", suite=suites, **options)

    assert "†" not in report("furnished-line") and "dagger" not in report("furnished-line")
    text = report("furnished-line,estick,estick-repair")
    assert text.count("skew") == 1 and "on estick, estick-repair: Its model of a skew" in text


def test_plain_names_are_not_escaped_and_a_terminal_gets_none(read, words):
    assert (
        escape_markdown("my_R&D.wav, pinn[physics=0.0]: a < b")
        == "my_R&D.wav, pinn[physics=0.0]: a < b"
    )
    table = grid(["Method", "x"], [[escape_markdown(words.markup), 1], ["li", 2]])
    lines = unescaped(table).splitlines()
    assert words.markup in lines[2] and len(lines[2]) == len(table.splitlines()[2])


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*"\\`*_|~$[]()<>&;:#!+-.=a1 ", "amp;", "http://", "__"]), min_size=1)
)
def test_any_text_stays_text_in_markdown(read, parts):
    if text := " ".join("".join(parts).split()):
        for page in (escape_markdown(text), grid(["Method"], [[escape_markdown(text)]])):
            last = BeautifulSoup(read.render(page), "html.parser").find_all(True)[-1]
            assert last.name in ("p", "td") and last.get_text() == text
        assert unescaped(escape_markdown(text)) == text
