"""The command line. A command's module is imported only when it runs, so `--help` starts fast."""

import logging
import sys
from collections import UserDict
from pkgutil import resolve_name
from typing import Any

import click

from .errors import InputError

# Each command has its module, which defines it as `<name>_command`, and its line in `--help`.
BENCHMARK = {
    "run": ("bench.run", "Run methods on suites, and rank them."),
    "list": ("bench.catalogue", "List the methods, suites and tasks."),
    "report": ("bench.report", "Show results as tables, data, LaTeX or a web site."),
    "compare": ("bench.compare", "Test the difference between two methods."),
    "new": ("bench.new", "Start a plugin package for a method."),
    "verify": ("bench.verify", "Check that a method keeps the contract."),
    "train": ("bench.train", "Train a method."),
    "export": ("bench.exchange", "Write problems for a method in another language."),
    "score": ("bench.exchange", "Score the estimates for exported problems."),
    "publish": ("bench.publish", "Add results to a folder of leaderboards."),
    "check": ("bench.check", "Check that no result is worse than the stored one."),
    "data": ("bench.catalogue", "List or download the measured data."),
}
MEASUREMENTS = {
    "deconvolve": ("measure.sweeps.command", "Turn a recorded sweep into impulse responses."),
    "parameters": ("measure.parameters.command", "Give the room parameters of ISO 3382-1."),
    "inspect": ("measure.inspection.command", "Find the faulty channels of an array."),
    "interpolate": ("measure.repair.command", "Repair channels, or estimate new positions."),
    "render": ("measure.rendering.command", "Make Ambisonics or binaural sound from an array."),
    "locate": ("measure.localisation.command", "Find the direction of a source."),
}


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # The stream is looked up each time, because a progress bar replaces it while it shows.
        print(record.getMessage(), file=sys.stderr)


class _Imported(UserDict[str, Any]):
    """The commands by name. Looking one up imports its module."""

    def __getitem__(self, name: str) -> click.Command:
        return resolve_name(f"rirbench.{self.data[name][0]}:{name}_command")


class _Commands(click.Group):
    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        for title, group in [("Benchmark", BENCHMARK), ("Your own measurements", MEASUREMENTS)]:
            with formatter.section(title):
                formatter.write_dl([(name, summary) for name, (_, summary) in group.items()])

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
    cls=_Commands,
    commands=_Imported(BENCHMARK | MEASUREMENTS),
    context_settings={"help_option_names": ["-h", "--help"]},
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
