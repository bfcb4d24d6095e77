from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...core import command_line
from ...core.command_line import PATH
from ...errors import InputError
from .. import flags
from . import locating

if TYPE_CHECKING:
    from ...tasks.ssl.problem import SslEstimate

_LINES = [
    ("azimuth", "Azimuth", "{:.1f}°", 1),
    ("elevation", "Elevation", "{:.1f}°", 1),
    ("confidence", "Confidence", "{:.0f}% that both are within 10°", 100),
    ("aoa", "AOA", "{:.1f}° from the pair's axis", 1),
    ("tdoa", "TDOA", "{:.1f} µs", 1e6),
    ("note", "Note", "{}", 1),
]


@click.command(
    "locate",
)
@click.argument("source", metavar="IN", type=PATH)
@click.option("--spacing", type=float, help="Metres between the two microphones in use.")
@click.option(
    "--heights", metavar="H1,H2", help="Each microphone's distance from the surface, in m."
)
@click.option(
    "--positions",
    type=PATH,
    help="A file with x, y and z of each microphone in m, where the surface is z = 0.  "
    "[default, with no --spacing: those that IN states]",
)
@click.option("--delays", metavar="D1,D2", help="Each channel's known lag, in s.  [default: none]")
@click.option(
    "--tolerance",
    type=float,
    default=0.003,
    show_default=True,
    help="The typical error of those lengths, in m.",
)
@click.option("--method", default="echo-search", show_default=True)
@click.option("--start", type=float, default=0.0, help="In seconds.")
@click.option("--stop", type=float, help="In seconds.")
@click.option("--window", type=float, help="Print a track as CSV, with windows of these seconds.")
@click.option("--hop", type=float, help="Seconds between windows.  [default: half a window]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, in degrees and seconds.")
@flags.plot("Draw the map, or the track.  [default: IN's name with -map.png or -track.png]")
@flags.reading
@flags.speed_of_sound
@command_line.plugins
@command_line.force
def locate_command(
    *,
    source: Path,
    spacing: float | None,
    heights: str | None,
    positions: Path | None,
    delays: str | None,
    tolerance: float,
    method: str,
    start: float,
    stop: float | None,
    window: float | None,
    hop: float | None,
    as_json: bool,
    plot: str | None,
    speed_of_sound: float,
    plugins: tuple[Path, ...],
    force: bool,
    **reading_values: Any,
) -> None:
    """Find the direction of a source from microphones near a surface.

    IN is a file, or - for a WAV stream on standard input, whose track is printed as it comes.
    """
    from ...core.progress_bars import progress_bar
    from ...formats.output import protect_inputs
    from ...formats.streams import STDIN
    from ...tasks.ssl.recordings import open_recording
    from . import locate as api

    is_track = window is not None or hop is not None
    name = "stream" if source == STDIN else source.stem
    default = Path(f"{name}-{'track' if is_track else 'map'}.png")
    picture = flags.picture_path(plot, default, force)
    protect_inputs([source, positions, *plugins], [picture])
    reading = flags.reading_options(reading_values)
    chosen = reading.pop("channels")
    options: dict[str, Any] = {
        "spacing": spacing,
        "heights": flags.numbers("--heights", heights, float, 2),
        "tolerance": tolerance,
        "method": method,
        "speed_of_sound": speed_of_sound,
        "plugins": plugins,
    }
    window = 1.0 if window is None else window
    hop = window / 2 if hop is None else hop
    if is_track and source == STDIN:
        if picture:
            raise InputError("A live track has no picture. Leave out --plot, or record a file.")
        rows = locating.live_rows(
            reading, chosen, positions, delays, options, (window, hop, start, stop)
        )
        locating.print_live(rows, as_json, is_pair=positions is None, has_delays=delays is not None)
        return
    with open_recording(source, **reading) as whole, progress_bar("Locating") as progress:
        recording = whole.part(chosen, start, stop)
        options |= locating.per_channel(whole.numbers, recording.numbers, positions, delays)
        if positions is None and spacing is None:
            options["positions"] = recording.positions
        if is_track:
            options |= {"window": window, "hop": hop}
            table = api.track(recording, recording.fs, progress=progress, **options)
        else:
            estimate = api.locate(recording, recording.fs, progress=progress, **options)
    around = 180 if options["positions"] is None else 360
    if is_track:
        rounded = table.round(locating.DECIMALS)
        text = rounded.to_json(orient="records") if as_json else rounded.to_csv(index=False)
        click.echo("\n".join(text.splitlines()))
        has_mirror = around == 180 and table.azimuth.notna().any()
        locating.say_what_is_assumed(has_mirror, delays is not None)
    elif as_json:
        timing = {"taken_as_simultaneous": delays is None}
        click.echo(json.dumps({"method": method, **_fields(estimate, around), **timing}))
    else:
        click.echo("\n".join(_lines(estimate, around)))
        if delays is None:
            click.echo(f"Timing:     {locating.SIMULTANEOUS}")
    if picture:
        from ...formats.pictures import new_figure, save_figure
        from ...tasks.ssl.figures import draw_map
        from .plot import draw_track

        if is_track:
            draw_track(figure := new_figure(8, 5), table, around)
        elif estimate.map is None:
            raise InputError(f"Method {method} gives no map to plot.")
        else:
            figure = new_figure(6.4, 3.7 + 0.22 * len(estimate.others))
            draw_map(figure, estimate, around=around)
        save_figure(figure, picture)


def _mirror(estimate: SslEstimate, around: int) -> float | None:
    """The azimuth that a pair hears alike."""
    return None if around == 360 or estimate.azimuth is None else 360 - estimate.azimuth


def _fields(estimate: SslEstimate, around: int) -> dict[str, Any]:
    values = {name: value for name, value in vars(estimate).items() if name != "map"}
    others = [_fields(other, around) for other in estimate.others]
    return values | {"mirror_azimuth": _mirror(estimate, around), "others": others}


def _lines(estimate: SslEstimate, around: int) -> Iterator[str]:
    for number, answer in enumerate([estimate, *estimate.others], start=1):
        if number > 1:
            yield f"\nSource {number}"
        for name, label, pattern, factor in _LINES:
            if (value := getattr(answer, name)) is not None:
                yield f"{label + ':':12}{pattern.format(value * factor)}"
        if (mirror := _mirror(answer, around)) is not None:
            yield f"Mirror:     an azimuth of {mirror:.1f}°, on the pair's other side, is as likely"
