"""The command line. A command's module imports its heavy parts only as it runs."""

import logging
import sys

import click

from ..errors import InputError
from .check import check
from .compare import compare
from .data import data
from .deconvolve import deconvolve
from .export import export
from .inspect import inspect
from .interpolate import interpolate
from .listing import list_command
from .locate import locate
from .new import new
from .parameters import parameters
from .publish import publish
from .render import render
from .report import report
from .run import run
from .score import score
from .train import train
from .verify import verify

COMMANDS = [
    check,
    compare,
    data,
    deconvolve,
    export,
    inspect,
    interpolate,
    list_command,
    locate,
    new,
    parameters,
    publish,
    render,
    report,
    run,
    score,
    train,
    verify,
]


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: a progress bar replaces the stream while it shows.
        print(record.getMessage(), file=sys.stderr)


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> object:
        try:
            return super().invoke(context)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(2)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            sys.exit(130)


@click.group(
    cls=_Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="rirbench")
def main() -> None:
    """Benchmarks and methods for room acoustics.

    \b
    Try:  rirbench run --task interp --methods dp,li
    """
    log = logging.getLogger("rirbench")
    log.handlers, log.propagate = [_Stderr()], False
    log.setLevel(logging.INFO)
