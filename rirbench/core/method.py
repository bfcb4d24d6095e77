"""What a plugin declares about a method."""

import pkgutil
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..errors import InputError

Function = Callable[..., Any] | str
"""A function, or "module:function", which is imported only when it is needed."""

_TEXTS = ("summary", "description", "citation", "bibtex", "trained_on", "tuned_on")


def check_name(kind: str, name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9-]*", name):
        raise InputError(
            f"'{name}' cannot name a {kind}: use lower-case letters, digits and hyphens, "
            "starting with a letter."
        )


def resolve(function: Function) -> Callable[..., Any]:
    return pkgutil.resolve_name(function) if isinstance(function, str) else function


@dataclass(frozen=True)
class Method:
    """A way to solve one task's problems, which a plugin offers.

    Any function may be given as "module:function". It is then imported only when it runs, which
    keeps `rirbench list` quick.

    Attributes:
        name: Lower-case letters, digits and hyphens. It is unique among your plugins' methods for
            that task, but may be a shipped method's, which then shows as NAME (rirbench).
        task: "interp", "field", "ssl" or a task of your own.
        solve: Takes a problem and returns an estimate. Its keyword-only parameters are options, and
            the site shows what its docstring says of them under Args.
        setup: Loads a model, once in each worker, and its result is passed as `state`. It counts
            towards neither the seconds nor the timeout, and has 30 minutes.
        train: What `rirbench train NAME` calls. Its result is printed.
        files: Paths of weights and the like, a change to which makes it run again. Files that it
            opens through Python as it works count without this.
        summary: One line, for reports and `rirbench list`.
        description: A paragraph, for the method's page.
        citation: Its source, as text.
        bibtex: The same, for a paper's references.
        trained_on: The data that it learned from.
        tuned_on: The data that its settings were chosen on.
        caveat: One sentence that a reader must know, shown beside its figures. To tie it to suites,
            give a dict such as {"kth*, estick": "…"}, whose first match counts.
        tolerances: Replaces the task's, for the regression gate and the recheck, as in {"nmse":
            1.0}.
    """

    name: str
    _: KW_ONLY
    task: str
    solve: Function
    setup: Function | None = None
    train: Function | None = None
    files: Sequence[str | Path] = ()
    summary: str = ""
    citation: str = ""
    bibtex: str = ""
    trained_on: str = ""
    tuned_on: str = ""
    description: str = ""
    caveat: str | Mapping[str, str] = ""
    tolerances: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_name("method", self.name)
        if isinstance(self.files, str | Path):
            raise InputError(f"The files of method '{self.name}' must be a list of paths.")

    def texts(self, suite: str) -> dict[str, str]:
        """What reports say of it on that suite. Of several caveats, the first that matches."""
        caveats = {"*": self.caveat} if isinstance(self.caveat, str) else self.caveat
        matching = (
            text
            for patterns, text in caveats.items()
            if any(fnmatchcase(suite, pattern.strip()) for pattern in patterns.split(","))
        )
        return {name: getattr(self, name) for name in _TEXTS} | {"caveat": next(matching, "")}

    @property
    def functions(self) -> list[Function]:
        """The functions that decide its estimates."""
        return [self.solve] if self.setup is None else [self.solve, self.setup]
