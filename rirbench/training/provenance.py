"""Which code made a stored example or checkpoint."""

import hashlib
from collections.abc import Callable
from typing import Any

from ..core.imports import PUBLIC, trace_imports
from ..results.fingerprint import Sources, module_of, sources_of
from ..running.pickling import pickled


def code_of(*things: Any, by_value: Callable[..., Any] | None = None) -> Sources:
    """The modules behind those functions and classes. `by_value` counts with its bound values."""
    imports = trace_imports({module_of(thing) for thing in things}, (*PUBLIC, "tasks"))
    is_plain = by_value is None or (
        module_of(by_value) in imports.files
        and getattr(by_value, "__qualname__", "<").isidentifier()
    )
    facts = (
        None
        if is_plain or not by_value
        else hashlib.sha256(pickled(by_value, [by_value])).hexdigest()
    )
    sources = sources_of(imports, facts=facts)
    sources.is_known_here()  # An error if this process runs an earlier version.
    return sources
