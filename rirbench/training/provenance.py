"""Which code made a stored example or checkpoint."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cloudpickle

from ..core.imports import PUBLIC, trace_imports
from ..results.fingerprint import Sources, module_of, sources_of


def pickled(function: Callable[..., Any]) -> bytes:
    """For a new process, which cannot import a notebook or a plugin file by name."""
    module = module_of(function)
    if module.startswith("rirbench_plugin_"):
        cloudpickle.register_pickle_by_value(sys.modules[module])
    try:
        return cloudpickle.dumps(function)
    finally:
        with suppress(ValueError, KeyError):
            cloudpickle.unregister_pickle_by_value(sys.modules[module])


def code_of(*things: Any, by_value: Callable[..., Any] | None = None) -> Sources:
    """The modules behind those functions and classes. `by_value` counts with its bound values."""
    imports = trace_imports({module_of(thing) for thing in things}, (*PUBLIC, "tasks"))
    is_plain = by_value is None or (
        module_of(by_value) in imports.files
        and getattr(by_value, "__qualname__", "<").isidentifier()
    )
    facts = None if is_plain or not by_value else hashlib.sha256(pickled(by_value)).hexdigest()
    sources = sources_of(imports, facts=facts)
    sources.is_known_here()  # An error if this process runs an earlier version.
    return sources
