"""Tables, figures and references, as pdfLaTeX sets them in IEEE's two columns."""

import re
import shutil
from pathlib import Path

import bibtexparser
import pytest

import rirbench
from rirbench.bench.reports import workers
from rirbench.bench.reports.latex.paper import SIGNATURE
from rirbench.bench.reports.latex.text import escape
from rirbench.core.registry import installed
from rirbench.formats.pictures import new_figure, save_figure

NEEDS_TEX = pytest.mark.needs("pdflatex", "bibtex", "pdftotext", "pdffonts", "pdftohtml")

AUTHORS_DOCUMENT = r"""\documentclass[conference]{IEEEtran}
\usepackage{booktabs,graphicx}
\begin{document}
INPUTS
\bibliographystyle{IEEEtran}\bibliography{references}
\end{document}
"""

TELLING_DOCUMENT = r"""\documentclass{%s}
\usepackage{booktabs}
\begin{document}
\makeatletter \def\label#1{\typeout{#1 IN \@currenvir}} \makeatother
%s
\end{document}
"""
"""A document whose log names the float in which each label stands."""


@pytest.fixture
def typeset(shell):
    """Build a document, check it as IEEE would, and return its text."""

    def build(name, smallest):
        latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
        draft = [latex[0], "-draftmode", *latex[1:]]
        commands = [draft, ["bibtex", name], draft, latex]
        _, bibtex, _, log = (shell(*c, cwd="paper", errors="replace").stdout for c in commands)
        assert "IEEEtran" in log and "warning" not in bibtex.lower()
        assert not re.findall(r"Overfull.*|LaTeX (?:Font )?Warning: (?!Text page).*", log)
        pdf = f"paper/{name}.pdf"
        fonts = shell("pdffonts", pdf).stdout.splitlines()[2:]
        assert all("Type 3" not in font and font.split()[-5] == "yes" for font in fonts)
        layout = shell("pdftohtml", "-xml", "-i", "-zoom", 3, "-stdout", pdf, errors="replace")
        assert min(map(int, re.findall(r'size="(\d+)"', layout.stdout))) >= 3 * smallest
        return " ".join(shell("pdftotext", pdf, "-").stdout.split())

    return build


@NEEDS_TEX
def test_the_whole_report_sets_at_9_pt_and_words_stay_text(cli, results, typeset, words):
    cli("report", results, "--format", "latex", "--output", "paper", "--font-size", 9)
    text = typeset("report", 9)
    assert "<b>a|b" in text and r"\input{x} & #1" in text and "<U+4E2D>" in text
    assert words.formula in text and "Saruwatari" in text and "at 50%" in text
    figures = {file.stem for file in Path("paper/rirbench-figures").iterdir()}
    assert {f"odd-{kind}" for kind in ("curves", "frequency", "spans", "time", "case")} <= figures
    assert {"sim-quick-curves", "field-quick-case", "surface-quick-case"} <= figures
    assert "resizebox" not in Path("paper/tables.tex").read_text()


@NEEDS_TEX
def test_every_kind_of_table_fits_an_authors_own_document(published, stored, typeset, words):
    rirbench.report(published, format="latex", output="paper", pictures="none")
    stored({f"{words.long}[width={n},depth=12]": [-n, -n - 1, -2, None] for n in range(30)})
    interp = {"folder": published, "suite": "kth,sim-snr"}
    kinds = [
        {"folder": published, "width": "column"},
        {"folder": published, "width": "column", "font_size": 10, "combine": "metrics"},
        interp | {"combine": "suites,metrics", "metrics": "nmse,cosine_distance,nmse_octaves"},
        interp | {"combine": "suites", "overall": True, "names": {"kth": "W" * 60, "li": "[*]"}},
        interp | {"width": "page", "intervals": False, "order": "li"},
        {"width": "column"},
    ]
    for number, kind in enumerate(kinds):
        code = rirbench.report(format="latex", **kind)
        Path(f"paper/{number}.tex").write_text(code.replace("{tab:", f"{{tab{number}:"))
    names = ["tables", "figures", *range(len(kinds))]
    inputs = "".join(rf"\input{{{name}}}\clearpage " for name in names)
    Path("paper/mine.tex").write_text(AUTHORS_DOCUMENT.replace("INPUTS", inputs))
    text = typeset("mine", 8)
    assert "Balder 33" in text and "(continued)" in text


@pytest.fixture
def floats_in(shell):
    """Set some tables in one pass, check that all fits, and return each label's kind of float."""

    def build(code, document_class="IEEEtran"):
        Path("own.tex").write_text(TELLING_DOCUMENT % (document_class, code))
        latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "own"]
        log = shell(*latex, errors="replace").stdout
        assert not re.findall("Overfull.*|Float too large.*", log)
        return dict(re.findall(r"^(tab:\S+) IN (\S+)", log, re.MULTILINE))

    return build


@NEEDS_TEX
def test_every_published_table_fits_in_two_columns_and_in_one(root, published, floats_in):
    samples = [
        {"combine": "metrics", "suite": "surface-hard", "width": "column"},
        {"combine": "suites", "suite": "kth,sim-snr", "metrics": "nmse_octaves"},
        {"by": "kept", "suite": "kth", "metrics": "nmse,c50_error"},
    ]
    code = rirbench.report(root / "leaderboards", format="latex")
    suites = {folder.name for folder in (root / "leaderboards/records").iterdir()}
    assert set(re.findall("{tab:(.*?):", code)) == suites | {
        "core-interp",
        "core-field",
        "core-ssl",
    }
    code += "".join(rirbench.report(published, format="latex", **sample) for sample in samples)
    # The size is one argument of each table, so the results need to be read only once.
    sizes = "".join(code.replace("}{8}\n", f"}}{{{size}}}\n") for size in (8, 9, 10))
    assert sizes.count("}{10}\n") == code.count("{tab:")
    for document_class in ("IEEEtran", "article"):
        assert set(floats_in(sizes, document_class)) == set(re.findall("{(tab:.*?)}", code))


@NEEDS_TEX
@pytest.mark.parametrize(
    ("options", "environment"),
    [
        ({"intervals": False}, "table"),  # It is about 80 mm wide, and with intervals 100 mm.
        ({}, "table*"),
        ({"intervals": False, "width": "page"}, "table*"),
        ({"width": "column"}, "table"),
    ],
)
def test_the_core_table_at_9_pt_takes_a_column_where_it_fits(root, floats_in, options, environment):
    chosen = {"suite": "furnished-line,kth", "font_size": 9}
    code = rirbench.report(root / "leaderboards", format="latex", **chosen, **options)
    assert floats_in(code)["tab:core-interp:nmse-pooled"] == environment


@NEEDS_TEX
def test_a_table_too_wide_and_too_long_prints_each_number_once(stored, floats_in, shell):
    values = {f"m{row}": [1000 + 100 * row + case // 2 for case in range(60)] for row in range(70)}
    stored(values)
    floats_in(rirbench.report(format="latex", by="scene", intervals=False))
    text = shell("pdftotext", "own.pdf", "-").stdout
    wanted = sorted({f"{value}.00" for row in values.values() for value in row})
    assert sorted(re.findall(r"\d{4}\.00", text)) == wanted
    assert text.count("Method") == text.count("TABLE") == text.count("(continued)") + 1 > 2


@NEEDS_TEX
def test_the_times_go_only_where_they_would_take_a_further_block(stored, floats_in, shell):
    def printed(columns):
        stored({"a": [-100] * 2 * columns}, folder=str(columns))
        floats_in(rirbench.report(str(columns), format="latex", by="scene", width="column"))
        text = shell("pdftotext", "own.pdf", "-").stdout
        return text.count("Method"), text.count("Time (s)")

    assert [printed(columns) for columns in (3, 4, 6)] == [(1, 1), (1, 0), (2, 1)]


@NEEDS_TEX
def test_any_character_sets(shell):
    text = "\n\n".join(escape(chr(code)) for code in [*range(0x500), *range(0x2000, 0x2300)])
    Path("a.tex").write_text(rf"\documentclass{{IEEEtran}}\begin{{document}}{text}\end{{document}}")
    log = shell("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "a", errors="replace")
    assert "Warning" not in log.stdout


def rows_of(code):
    """Return each table's rows, as cells of plain text without the methods' names."""
    bodies = re.findall(r"\\\\\n}\n{\n(.*?)\n}", code, re.DOTALL)
    plain = [re.sub("[${}]", "", body) for body in bodies]
    return [[row.split(" & ")[1:] for row in body.split("\n")] for body in plain]


@pytest.mark.parametrize("options", [{}, {"combine": "suites", "suite": "kth,sim-snr"}])
def test_its_figures_are_the_markdowns(published, read, options):
    latex = rows_of(rirbench.report(published, format="latex", **options))
    markdown = read.markdown(rirbench.report(published, **options))
    for theirs, ours in zip(markdown, latex, strict=True):
        for row, cells in zip(theirs.values(), ours, strict=True):
            headings = [heading for heading in row if heading not in ("Rank", "Method")]
            for heading, cell in zip(headings, cells, strict=True):
                figures = re.sub(r" \(\d+\)$| cases,.*", "", row[heading])
                assert read.numbers(cell) == read.numbers(figures)
                # Markdown gives the rank over all cases in a column of its own.
                is_overall = heading == "All"
                is_first = row["Rank"] == "1" if is_overall else row[heading].endswith("(1)")
                assert ("textbf" in cell) == is_first


def test_a_work_has_one_entry_under_a_stable_key(stored):
    def entry(key, title, more=""):
        return f"@article{{{key}, author={{A}}, title={{{title}}}, year=2020{more}}}"

    bibtex = {
        "a": entry("same", "First"),
        "b": entry("alias", "{F}irst", ", pages={1--2}") + entry("second", "Second"),
        "c": entry("same", "Another work"),
        "d": "@article{broken, title={",
    }
    entries = {label: {"bibtex": text, "citation": "Words"} for label, text in bibtex.items()}
    stored({label: [-n] for n, label in enumerate(bibtex)}, entries=entries)
    rirbench.report(format="latex", output="paper", pictures="none")
    library = bibtexparser.parse_file("paper/references.bib")
    works = {work.key: work for work in library.entries}
    (other,) = set(works) - {"same", "second", "rirbench", "rirbench-d"}
    assert len(works) == 5 and works["same"]["pages"] == "1--2"
    assert works[other]["title"] == "Another work"
    assert works["rirbench"]["title"] == "{rirbench}: Benchmarks and Methods for Room Acoustics"
    cited = dict(re.findall(r"\n(\w)~\\cite\{(.*?)\}", Path("paper/tables.tex").read_text()))
    assert cited == {"a": "same", "b": "same,second", "c": other, "d": "rirbench-d"}


def test_each_shipped_citation_has_a_whole_entry_and_one_key():
    registry, keys = installed(), {}
    for source in [*registry.suites.values(), *(variant.method for variant in registry.offered)]:
        works = bibtexparser.parse_string(source.bibtex).entries
        assert works or not source.citation, source.name
        for work in works:
            assert re.fullmatch(r"[a-z]+\d{4}[a-z]?", work.key), work.key
            assert {"author", "title", "year"} <= set(work.fields_dict), work.key
            assert {"journal", "booktitle", "howpublished"} & set(work.fields_dict), work.key
            title = re.sub(r"\W", "", work["title"].lower())
            assert keys.setdefault(title, work.key) == work.key
    assert len(set(keys.values())) == len(keys)


def test_a_second_report_removes_only_the_firsts_figures(stored):
    stored({"a": [-1]}, suite="one")
    stored({"a": [-1]}, suite="two")
    rirbench.report(format="latex", output="paper", suite="one")
    shutil.copy("paper/rirbench-figures/one-time.pdf", "paper/rirbench-figures/mine.pdf")
    rirbench.report(format="latex", output="paper", suite="two")
    assert {file.stem for file in Path("paper/rirbench-figures").iterdir()} == {"mine", "two-time"}


def test_a_helper_draws_the_same_paper(stored, monkeypatch):
    stored({"a": [-1]}, suite="one")
    rirbench.run("interp", "li", limit=1, out="results", jobs=0, progress=False)
    monkeypatch.setattr(workers, "_SUITES_FOR_A_PROCESS", 1)
    for cores in (1, 2):
        monkeypatch.setattr(workers, "available_cores", lambda cores=cores: cores)
        rirbench.report(format="latex", output=str(cores), metrics="nmse")
    alone, together = ({x.name: x.read_bytes() for x in Path(top).rglob("*.*")} for top in "12")
    assert {"sim-quick-case.pdf", "one-time.pdf"} < set(alone) and alone == together


@pytest.mark.parametrize("suffix", ["pdf", "png", "svg"])
def test_a_figure_that_runs_out_of_room_is_named_and_leaves_nothing(suffix, room_for):
    def figure():
        (made := new_figure()).subplots().plot(range(9))
        return made

    save_figure(figure(), whole := Path(f"whole.{suffix}"))
    for share in (0.1, 0.5, 0.9):
        with room_for(int(share * whole.stat().st_size)), pytest.raises(OSError, match="'cut"):
            save_figure(figure(), Path(f"cut.{suffix}"))
    assert list(Path().iterdir()) == [whole]


@NEEDS_TEX
def test_an_address_in_a_reference_is_printed(cli, stored, typeset):
    address = "https://example.invalid/~me/rir_interp/a%20b?c=1&d=2#e"
    fields = {"url": f"url = {{{address}}}", "note": rf"howpublished = {{\url{{{address}}}}}"}
    entries = {
        name: {"bibtex": f"@misc{{{name}, author = {{A. B}}, title = {{{name}}}, {field}}}"}
        for name, field in fields.items()
    }
    stored({name: [-1, -2] for name in fields}, entries=entries)
    cli("report", "--format", "latex", "--output", "paper", "--pictures", "none")
    assert typeset("report", 8).replace(" ", "").count(address) == 2


@NEEDS_TEX
@pytest.mark.parametrize(
    ("suite", "methods"),
    [
        ("sim-quick", "adaptive-kernel,unet,pinn,cs,dp,li"),
        ("surface", "echo-search,mirage,mirage-noisy,gcc-phat,gcc-phat[pooled=true]"),
    ],
)
def test_a_tables_note_has_at_most_three_lines(root, shell, suite, methods):
    options = {"suite": suite, "methods": methods, "width": "column", "font_size": 9}
    code = rirbench.report(root / "leaderboards", format="latex", **options)
    Path("paper").mkdir()
    # TeX counts the lines of the paragraph that it has just set.
    count = r"{\1\\par\\count255=\\prevgraf\\typeout{LINES \\the\\count255}}"
    counted = re.sub(r"(?m)^{(95.*)}$", count, code)
    document = AUTHORS_DOCUMENT.partition("INPUTS")[0] + counted + r"\end{document}"
    Path("paper/own.tex").write_text(document.replace(SIGNATURE, r"\columnwidth=86mm %"))
    log = shell("pdflatex", "-interaction=nonstopmode", "own", cwd="paper").stdout
    assert (lines := re.findall(r"LINES (\d+)", log)) and 1 < max(map(int, lines)) <= 3
