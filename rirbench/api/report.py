"""`report`: stored results as tables, data, a paper's parts or a web site."""

from functools import partial
from pathlib import Path

from ..core.labels import Names, split_names
from ..core.registry import Plugins, registry_with
from ..core.selection import Where
from ..errors import unknown
from ..reports import rendering
from ..results.store import Store
from .pictured import pictured_cases
from .stored import open_results, scoreboard_of

FORMATS = ("md", "csv", "json", "latex", "html")


def report(
    folder: str | Path = "results",
    *,
    format: str = "md",
    output: str | Path | None = None,
    suite: Names = (),
    methods: Names = (),
    metrics: Names = (),
    where: Where = None,
    by: Names = (),
    pictures: Where = None,
    with_published: bool = False,
    plugins: Plugins = (),
) -> str | Path:
    """The report's text or, where it was written to `output`, the file to open."""
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    registry, store = registry_with(plugins), Store(Path(folder))
    found = open_results(
        registry, store, suite, methods, where, with_published, keep_chance=format != "csv"
    )
    request = rendering.Request(
        [scoreboard_of(registry, results) for results in found],
        split_names(metrics),
        split_names(by),
        partial(pictured_cases, registry, store, pictures),
    )
    if output is None and format != "html":
        return rendering.text_of(request, format)
    return rendering.write(request, format, Path(output or "site"))
