"""The plugin that offers the standard suites, which are the TOML files in `datasets/`."""

from pathlib import Path

from ..formats.downloads import shipped_folder
from .hooks import hookimpl


@hookimpl
def rirbench_suites() -> list[Path]:
    return sorted(shipped_folder("rirbench_suites").glob("*.toml"))
