"""Sphinx's settings for the manual, which `make site` builds into site/manual."""

import re

from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx

project = html_title = "rirbench"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]
html_theme = "furo"
html_copy_source = html_show_copyright = html_show_sphinx = False
html_theme_options = {"announcement": '<a href="../index.html">Back to the leaderboards</a>'}

myst_heading_anchors = 4
myst_enable_extensions = ["attrs_inline"]
smartquotes = False  # It would turn the two hyphens of an option into a dash.

default_role = "py:obj"
autodoc_default_options = {"members": True, "imported-members": True}
autodoc_typehints = "none"
autodoc_preserve_defaults = napoleon_use_ivar = True

_ON_THE_SITE = {
    r"leaderboards/README\.md#submitting-results": "index.html#submit",
    r"leaderboards/README\.md": "index.html#results",
    r"README\.md": "index.html#install",
    r"leaderboards/([\w-]+)\.md": r"suite-\1.html",
}


def _link_to_the_site(app: Sphinx, page: str, source: list[str]) -> None:
    """The pages link to the repository's tables, and the built manual to the site's."""
    for in_repository, on_site in _ON_THE_SITE.items():
        pattern = rf"\]\(\.\./{in_repository}\)"
        source[0] = re.sub(pattern, rf"](../{on_site}){{.external}}", source[0])


def _skip_members(app: Sphinx, parent: str, *_: object) -> bool | None:
    """Of a class, only what its own docstring names is public."""
    return True if parent == "class" else None


def setup(app: Sphinx) -> None:
    app.add_lexer("csv", TextLexer)
    app.connect("autodoc-skip-member", _skip_members)
    app.connect("source-read", _link_to_the_site)
