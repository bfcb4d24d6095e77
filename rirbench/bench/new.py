"""`new`, which writes the files of a new plugin package."""

from pathlib import Path

import click

from ..core import command_line
from ..core.method import check_name
from ..core.registry import Plugins, registry_with
from ..core.task import Task
from ..errors import InputError
from ..formats.atomic import write_text


@click.command("new")
@click.argument("name")
@click.option("--task", required=True, help="The task that the method is for.")
@command_line.plugins
def new_command(name: str, task: str, plugins: Plugins) -> None:
    """Start an installable plugin package, with a working method and a test, in the folder NAME."""
    check_name("method", name)
    registry = registry_with(plugins)
    if not registry.task(task).starter:
        raise InputError(f"The task {task} offers no method to start from.")
    if registry.find(name, task, shipped=False):
        raise InputError(f"A plugin has the name '{name}' already.")
    if Path(name).exists():
        raise InputError(f"'{name}' exists. Choose another name, or move it.")
    for path, text in _package_files(name, registry.task(task)).items():
        write_text(Path(name, path), text)
    click.echo(f"Created {name}/. Install it with: pip install -e ./{name}")


def _package_files(name: str, task: Task) -> dict[str, str]:
    """Return each file's text, by its path within the package's folder."""
    module = f"{name.replace('-', '_')}_plugin"
    return {
        "pyproject.toml": f"""\
[build-system]
requires = ["setuptools>=77"]
build-backend = "setuptools.build_meta"

[project]
name = "rirbench-{name}"
version = "0.1.0"
requires-python = ">=3.11"
# Install rirbench itself first, from its repository.
dependencies = ["numpy"]

[project.entry-points.rirbench]
{name} = "{module}"

[tool.setuptools]
packages = ["{module}"]

[tool.pytest.ini_options]
pythonpath = ["."]
""",
        "README.md": f"""\
# {name}

A method for rirbench's task `{task.name}`. Write it in `{module}/method.py`, then:

```sh
pip install -e .
pytest
rirbench verify {name}
rirbench run --task {task.name} --methods {name} --with-published
```
""",
        f"{module}/__init__.py": f'''\
from rirbench import Method, hookimpl

# The function is named as text, so that `rirbench list` need not import what it uses.
METHOD = Method("{name}", task="{task.name}", solve="{module}.method:solve", citation="")


@hookimpl
def rirbench_methods() -> list[Method]:
    return [METHOD]
''',
        f"{module}/method.py": task.starter,
        "tests/test_method.py": f'''\
import rirbench

from {module} import METHOD


def test_it_answers_the_first_cases():
    results = rirbench.run("{task.name}", [METHOD], limit=2)
    assert list(results.status) == ["ok", "ok"], list(results.reason)
''',
    }
