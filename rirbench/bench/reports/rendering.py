"""Making a report in the format that was asked for.

LaTeX and HTML need slow libraries, so their modules are imported only when they are used.
"""

from pathlib import Path

from . import markdown, tabular
from .folder import write_markdown, write_report
from .request import Request


def text_of(request: Request, kind: str) -> str:
    """Return the report as text. `kind` is "md", "csv", "json" or "latex"."""
    if kind == "csv":
        return tabular.core_csv(request) if request.is_of_core else tabular.csv_report(request)
    if kind == "json":
        return tabular.json_text(request)
    if kind == "latex":
        from .latex.paper import tables

        return tables(request)
    return markdown.pages(request.tables, request.style, request.choice)


def write(request: Request, kind: str, output: Path) -> Path:
    """Write the report to a file or, for a site or a paper, a folder. Return the file to open."""
    if kind == "html":
        from .site.pages import write_site

        return write_site(request, output)
    if kind == "latex":
        from .latex import paper

        if output.suffix.lower() != ".tex":
            return paper.write_paper(request, output)
        write_report(output, text_of(request, kind), paper.SIGNATURE)
    elif kind == "md":
        write_markdown(output, text_of(request, kind))
    else:
        first_line = tabular.CORE_CSV_SIGNATURE if request.is_of_core else tabular.CSV_SIGNATURE
        signature = first_line if kind == "csv" else tabular.JSON_SIGNATURE
        write_report(output, text_of(request, kind), signature)
    return output
