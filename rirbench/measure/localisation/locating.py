"""What `locate` is given for each channel, and its live track."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .. import flags

if TYPE_CHECKING:
    from .tracking import Row

SIMULTANEOUS = "the channels are taken as simultaneous; give any lag with --delays"
DECIMALS = {"time": 4, "azimuth": 1, "elevation": 1, "aoa": 1, "confidence": 3}


def per_channel(
    numbers: Sequence[int], chosen: Sequence[int], file: Path | None, delays: str | None
) -> dict[str, Any]:
    """The positions and the delays, which are given for each channel, or for each chosen one."""
    import numpy as np

    from ...formats.positions import read_positions

    given: dict[str, Any] = {"positions": None, "delays": None}
    if file:
        given["positions"] = read_positions(
            file, list(chosen) if len(chosen) < len(numbers) else None
        )
    if delays is not None:
        count = len(numbers) if delays.count(",") + 1 == len(numbers) else len(chosen)
        given["delays"] = np.array(flags.numbers("--delays", delays, float, count))
    rows = [numbers.index(number) for number in chosen]
    return {
        name: values[rows] if values is not None and len(values) == len(numbers) else values
        for name, values in given.items()
    }


def live_rows(
    reading: dict[str, Any],
    channels: list[int] | None,
    positions: Path | None,
    delays: str | None,
    options: dict[str, Any],
    timing: tuple[float, float, float, float | None],
) -> Iterator[Row]:
    """`timing` is the window, the hop, the start and the stop."""
    from ...acoustics.quantities import check_rate
    from ...formats.streams import open_stdin
    from ...tasks.ssl.recordings import check_channels, check_no_options
    from .locate import locator_for
    from .tracking import follow, live_windows

    check_no_options(reading)
    stream = open_stdin()
    fs, numbers = check_rate(stream.fs), range(1, stream.channels + 1)
    chosen = check_channels(channels, numbers)
    given = per_channel(numbers, chosen, positions, delays)
    locator = locator_for(chosen, fs, warns=True, **options, **given)
    blocks = (block[[number - 1 for number in chosen]] for block in stream.blocks)
    return follow(live_windows(blocks, fs, *timing), locator)


def print_live(rows: Iterator[Row], as_json: bool, *, is_pair: bool, has_delays: bool) -> None:
    """CSV, or a JSON object on each line."""
    for index, row in enumerate(rows):
        rounded = {
            name: None if value is None else round(value, DECIMALS[name])
            for name, value in row.items()
            if is_pair or name != "aoa"
        }
        if not index:
            say_what_is_assumed(is_pair, has_delays)
        if not index and not as_json:
            click.echo(",".join(rounded))
        cells = ("" if value is None else str(value) for value in rounded.values())
        click.echo(json.dumps(rounded) if as_json else ",".join(cells))


def say_what_is_assumed(has_mirror: bool, has_delays: bool) -> None:
    if has_mirror:
        click.echo("Each azimuth's mirror, on the other side of the pair, is as likely.", err=True)
    if not has_delays:
        click.echo(f"Timing: {SIMULTANEOUS}.", err=True)
