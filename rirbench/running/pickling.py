"""Sending a caller's own functions to a new process."""

import sys
from collections.abc import Iterable
from contextlib import ExitStack

import cloudpickle

from ..core.method import Function
from ..results.fingerprint import module_of


def _is_importable(module: str) -> bool:
    """By a process that has not loaded it yet."""
    package = module.partition(".")[0]
    return any(finder.find_spec(package, None) for finder in sys.meta_path)


def pickled(value: object, functions: Iterable[Function]) -> bytes:
    """Those of its functions go by value whose module, such as a plugin file, has no name there."""
    modules = {module_of(function) for function in functions if not isinstance(function, str)}
    with ExitStack() as stack:
        for name in modules & sys.modules.keys():
            if not _is_importable(name):
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return cloudpickle.dumps(value)
