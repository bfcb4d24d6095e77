"""What a plugin declares about a method."""

import pkgutil
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError

Function = Callable[..., Any] | str
"""A function, or "module:function", which is imported only when it is needed."""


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
    caveat: str = ""
    tolerances: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_name("method", self.name)
        if isinstance(self.files, str | Path):
            raise InputError(f"The files of method '{self.name}' must be a list of paths.")

    @property
    def functions(self) -> list[Function]:
        """The functions that decide its estimates."""
        return [self.solve] if self.setup is None else [self.solve, self.setup]
