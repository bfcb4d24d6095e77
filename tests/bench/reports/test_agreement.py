"""Every published table has the same numbers in each format, and a grid's rows cost alike."""

import csv
import html
import io
import json
import re
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest

import rirbench
from rirbench.bench.choice import Choice
from rirbench.bench.report import _request
from rirbench.bench.reports import markdown, rendering, tabular, wording
from rirbench.bench.reports.result_tables import other_tables
from rirbench.bench.reports.site import pages
from rirbench.bench.reports.style import PLAIN


def by_method(rows):
    return {
        row.get("Method"): row for row in (dict(zip(rows[0], x, strict=True)) for x in rows[1:])
    }


def tables_on(page):
    """Yield each sortable table and its CSV. A parser of HTML would take longer than the rest."""
    pattern = r'(?s)<table class="sortable">(.*?)</table>.*?href="([^"]+\.csv)"'
    for table, file in re.findall(pattern, page):
        marked = re.sub("</t[hd]>", "\t", table).replace("\n", "").replace("</tr>", "\n")
        lines = html.unescape(re.sub("<.*?>", "", marked)).split("\n")[:-1]
        rows = [[cell.strip() for cell in line.split("\t")[:-1]] for line in lines]
        yield by_method(rows), list(csv.DictReader(io.StringIO(Path(file).read_text("utf-8"))))


def tables_in(file):
    """Return each markdown table by its title."""
    found = re.findall(
        r"(?m)^#+ (.*)\n\n((?:\|.*\n)+)", markdown.unescaped(file.read_text("utf-8"))
    )
    return {
        title: by_method([[x.strip() for x in line.split("|")[1:-1]] for line in (head, *rows)])
        for title, (head, _, *rows) in ((title, text.splitlines()) for title, text in found)
    }


def numbers_of(cell, metric):
    """Return what a table should print of a cell of the JSON: its numbers, and then its rank."""
    if cell["value"] is None:
        return [], None
    numbers = [cell["value"]]
    if cell["count"] == cell["total"] and cell["low"] is not None:
        ends = cell["low"], cell["high"]
        numbers += ends if metric.combine else [(ends[1] - ends[0]) / 2]
    counts = [cell["behind"], cell["cases"]] if cell["behind"] < cell["cases"] else []
    counts += cell["gaps"].values()
    return [*(f"{x:z.{metric.decimals}f}" for x in numbers), *map(str, counts)], cell["rank"]


def test_every_published_table_has_the_same_numbers_in_every_format(
    root, read, monkeypatch, no_charts
):
    def printed(row, heading, is_overall):
        text, in_brackets = row[heading], r"\((\d+)\)"
        rank = (
            row["Rank"] if is_overall and "Rank" in row else "".join(re.findall(in_brackets, text))
        )
        return read.numbers(re.sub(in_brackets, "", text)), int(rank) if rank.isdecimal() else None

    def in_csv(line, name, form, metric):
        value, low, high, rank = (
            float(line[key]) if line.get(key) else None
            for key in [name, *(form.format(name, part) for part in ("low", "high", "rank"))]
        )
        cell = defaultdict(int, value=value, low=low, high=high, rank=rank, gaps={})
        numbers, rank = numbers_of(cell, metric)
        return value, (numbers + read.numbers(line.get(form.format(name, "gaps"), "")), rank)

    def check(table, in_json, page, download, text, core_lines=None):
        """Check a table cell by cell, and return how many of its values rest on some cases."""
        partial = 0
        assert len(page) == len(download) == len(text) == len(table.rows), table.title
        for row, line in zip(table.rows, download, strict=True):
            label, name = row.method.label, wording.method_name(row)
            assert line["method"] == label
            for column in table.columns:
                metric, heading = column.board.metric, column.heading
                (theirs,) = (x for x in in_json[metric.name]["rows"] if x["method"] == label)
                cell, place = theirs["cells"][column.index], (column.suite, metric.name, name)
                wanted = numbers_of(cell, metric)
                assert printed(page[name], heading, column.is_overall) == wanted, place
                # Markdown joins a suite's tables of one column, under the names of their metrics.
                above = f"{table.metrics[0].heading} {wording.arrow(metric)}".strip()
                spellings = {heading, above, f"{above}, All", f"{above}, {heading}"}
                (joined,) = text[name].keys() & spellings
                assert printed(text[name], joined, column.is_overall) == wanted, place
                assert in_csv(line, heading, "{} ({})", metric) == (cell["value"], wanted), place
                if core_lines:
                    own = core_lines[label]
                    own |= {"overall_rank": own["rank"], "overall_gaps": own["gaps"]}
                    assert in_csv(own, heading.lower(), "{}_{}", metric) == (cell["value"], wanted)
                partial += cell["value"] is not None and cell["count"] < cell["total"]
            assert json.loads(line["seconds"] or "null") == theirs["seconds"]
            times = {x[name]["Seconds"] for x in (page, text) if "Seconds" in x[name]}
            assert times <= {wording.seconds(theirs["seconds"])}
        return partial

    folder, partial = root / "leaderboards", 0
    request = _request(folder, Choice(), PLAIN, "md", "none")
    site = pages.Site(request, Path()).pages
    assert len(request.scoreboards) == len(list(folder.glob("records/*")))
    for scoreboard in request.scoreboards:
        suite, names = scoreboard.layout.name, [metric.name for metric in scoreboard.task.metrics]
        # This is the suite's part of the JSON, before it becomes text.
        data = tabular._json_suite(
            scoreboard, replace(request, metrics=names, scoreboards=[scoreboard])
        )
        in_json = {table["metric"]: table for table in data["tables"]}
        tables = [*request.tables_of(scoreboard), *other_tables(scoreboard, ())]
        texts, shown = tables_in(folder / f"{suite}.md"), tables_on(site[f"suite-{suite}.html"]())
        for table, (page, download) in zip(tables, shown, strict=True):
            code = f"`{table.metrics[0].name}`"
            (text,) = (x for title, x in texts.items() if title == table.title or code in title)
            partial += check(table, in_json, page, download, text)
    core = replace(request, is_of_core=True)
    lines = list(csv.DictReader(io.StringIO(rendering.text_of(core, "csv"))))
    monkeypatch.setattr(tabular, "_json_suite", lambda *_: None)
    data, texts = json.loads(rendering.text_of(core, "json")), tables_in(folder / "README.md")
    shown = tables_on(site["index.html"]())
    for table, ours, (page, download) in zip(core.core_tables, data["core"], shown, strict=True):
        of_task = {line["method"]: line for line in lines if line["task"] == ours["task"]}
        in_json = {ours["metric"]: ours}
        partial += check(table, in_json, page, download, texts[table.title], of_task)
    assert len(data["core"]) == 3 and partial > 100


def lines_run_by(function):
    """Count the lines of the reports' own code, and of their templates, that a call runs."""
    count = 0

    def counting(frame, event, argument):
        nonlocal count
        count += 1
        return counting

    def entering(frame, event, argument):
        return counting if ours(frame.f_code.co_filename) else None

    ours = re.compile(r"rirbench.bench.(report|drawn_cases)|jinja2.filters").search
    earlier = sys.gettrace()
    sys.settrace(entering)
    try:
        function()
    finally:
        sys.settrace(earlier)
    return count


@pytest.mark.parametrize("kind", ["md", "csv", "json", "latex", "html"])
def test_each_further_row_costs_the_same(stored, kind, no_charts):
    def work(rows):
        stored({f"m[n={n}]": [n, n, n + 1, n + 2] for n in range(10, 10 + rows)}, folder=str(rows))
        return lines_run_by(lambda: rirbench.report(str(rows), format=kind, pictures="none"))

    _, few, more, most = map(work, (1, 6, 12, 18))
    assert most - more <= 1.01 * (more - few)
