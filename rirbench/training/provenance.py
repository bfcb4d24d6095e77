"""Which code made a stored example or checkpoint."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..core.fingerprint import Sources, module_of, sources_of
from ..core.imports import PUBLIC, is_installed, trace_imports
from ..core.processes import pickled


def code_of(function: Callable[..., Any], *classes: type, by_value: bool = False) -> Sources:
    """The modules behind a function and the user's classes. `by_value` adds what it has bound."""
    module = module_of(function)
    own = [kind.__module__ for kind in classes if not _is_of_a_library(kind)]
    imports = trace_imports([module, *own], (*PUBLIC, "tasks"))
    is_plain = module in imports.files and getattr(function, "__qualname__", "<").isidentifier()
    is_pickled = by_value and not is_plain
    facts = hashlib.sha256(pickled(function, [function])).hexdigest() if is_pickled else None
    sources = sources_of(imports, facts=facts)
    sources.check_loaded()
    return sources


def _is_of_a_library(kind: type) -> bool:
    """Following the imports of `torch.nn.Linear` would read all of torch."""
    return is_installed(Path(getattr(sys.modules.get(kind.__module__), "__file__", None) or ""))
