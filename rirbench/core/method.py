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
    """A way to solve one task's problems. `docs/plugins.md` describes each field."""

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
