"""Tables, figures and references, as pdfLaTeX sets them in IEEE's two columns."""

import re
import shutil
from pathlib import Path

import bibtexparser
import pytest

import rirbench
from rirbench.bench.reports.latex.text import escape
from rirbench.core.registry import installed

NEEDS_TEX = pytest.mark.needs("pdflatex", "bibtex", "pdftotext", "pdffonts", "pdftohtml")

AUTHORS_DOCUMENT = r"""\documentclass[conference]{IEEEtran}
\usepackage{booktabs,graphicx}
\begin{document}
INPUTS
\bibliographystyle{IEEEtran}\bibliography{references}
\end{document}
"""


@pytest.fixture
def typeset(shell):
    """Build a document, check it as IEEE would, and return its text."""

    def build(name, smallest):
        latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
        commands = [latex, ["bibtex", name], latex, latex]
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
        assert ("table*" in code) == (kind.get("width") != "column") or "width" not in kind
        Path(f"paper/{number}.tex").write_text(code.replace("{tab:", f"{{tab{number}:"))
    assert "(continued)" in code
    names = ["tables", "figures", *range(len(kinds))]
    inputs = "".join(rf"\input{{{name}}}\clearpage " for name in names)
    Path("paper/mine.tex").write_text(AUTHORS_DOCUMENT.replace("INPUTS", inputs))
    assert "Balder 33" in typeset("mine", 8)


@NEEDS_TEX
def test_any_character_sets(shell):
    text = "\n\n".join(escape(chr(code)) for code in [*range(0x500), *range(0x2000, 0x2300)])
    Path("a.tex").write_text(rf"\documentclass{{IEEEtran}}\begin{{document}}{text}\end{{document}}")
    log = shell("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "a", errors="replace")
    assert "Warning" not in log.stdout


def rows_of(code):
    """Each table's rows, joined over its blocks, as plain text without the methods' names."""
    tables = []
    for table in code.split(r"\label{")[1:]:
        blocks = re.findall(r"\\midrule\n(.*?)\n\\bottomrule", table, re.DOTALL)
        parts = zip(*(block.split("\n") for block in blocks), strict=True)
        tables.append([[c for part in row for c in part.split(" & ")[1:]] for row in parts])
    return [
        [[re.sub(r"[${}]", "", c.replace(r"\\", " ")) for c in row] for row in t] for t in tables
    ]


@pytest.mark.parametrize("options", [{}, {"combine": "suites", "suite": "kth,sim-snr"}])
def test_its_figures_are_the_markdowns(published, read, options):
    latex = rows_of(rirbench.report(published, format="latex", width="page", **options))
    markdown = read.markdown(rirbench.report(published, **options))
    for theirs, ours in zip(markdown, latex, strict=True):
        for row, cells in zip(theirs.values(), ours, strict=True):
            wanted = [text for heading, text in row.items() if heading not in ("Rank", "Method")]
            assert len(cells) >= len(wanted) - ("Seconds" in row)
            for text, cell in zip(wanted, cells, strict=False):
                figures = re.sub(r" \(\d+\)$| cases,.*", "", text)
                assert read.numbers(cell) == read.numbers(figures)
                assert ("textbf" in cell) == text.endswith("(1)") or text is row.get("All")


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
    count = r"\1\\count255=\\prevgraf\\typeout{LINES \\the\\count255}"
    counted = re.sub(r"(\\raggedright 95.*\\par)", count, code)
    document = AUTHORS_DOCUMENT.partition("INPUTS")[0] + counted + r"\end{document}"
    Path("paper/own.tex").write_text(document.replace(r"\centering", r"\hsize=86mm\centering"))
    log = shell("pdflatex", "-interaction=nonstopmode", "own", cwd="paper").stdout
    assert (lines := re.findall(r"LINES (\d+)", log)) and 1 < max(map(int, lines)) <= 3
