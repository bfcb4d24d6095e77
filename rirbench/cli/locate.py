import dataclasses
import json
from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from . import common

_LINES = [
    ("azimuth", "Azimuth", "{:.1f}°", 1),
    ("elevation", "Elevation", "{:.1f}°", 1),
    ("confidence", "Confidence", "{:.0f}% that both are within 10°", 100),
    ("aoa", "AOA", "{:.1f}° from the pair's axis", 1),
    ("tdoa", "TDOA", "{:.1f} µs", 1e6),
    ("note", "Note", "{}", 1),
]


@click.command()
@click.argument("source", metavar="IN", type=common.PATH)
@click.option("--spacing", type=float, required=True, help="Metres between the microphones.")
@click.option(
    "--heights", metavar="H1,H2", help="Each microphone's distance from the surface, in m."
)
@click.option("--method", default="echo-search", show_default=True)
@click.option("--channels", metavar="A,B", help="Microphones 1 and 2, counted from 1.")
@click.option("--start", type=float, default=0.0, help="In seconds.")
@click.option("--stop", type=float, help="In seconds.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, in degrees and seconds.")
@common.plot("Draw the map over azimuth and elevation.  [default: IN's name with -map.png]")
@common.reading
@common.speed_of_sound
@common.plugins
@common.force
def locate(
    *,
    source: Path,
    spacing: float,
    heights: str | None,
    method: str,
    channels: str | None,
    start: float,
    stop: float | None,
    as_json: bool,
    plot: str | None,
    speed_of_sound: float,
    plugins: tuple[Path, ...],
    force: bool,
    **reading: Any,
) -> None:
    """Find the direction of a source from two microphones near a surface."""
    from ..core.registry import Registry
    from ..running.solving import Solver
    from ..tasks.ssl.recordings import checked_problem, read_pair

    picture = common.picture_path(plot, Path(f"{source.stem}-map.png"), force)
    registry = Registry(plugins)
    variant = registry.variant(method, "ssl")
    signals, fs = read_pair(
        source, common.numbers("--channels", channels, int, 2), start, stop, **reading
    )
    problem = checked_problem(
        signals, fs, spacing, common.numbers("--heights", heights, float, 2), speed_of_sound
    )
    estimate = Solver(registry.task("ssl"), variant, "cpu").for_user(problem)
    if picture:
        from ..reports.pictures import new_figure, save_figure
        from ..tasks.ssl.figures import draw_case

        if estimate.map is None:
            raise InputError(f"Method {variant.label} gives no map to plot.")
        draw_case(figure := new_figure(), problem, None, estimate)
        save_figure(figure, picture)
    values = {name: value for name, value in dataclasses.asdict(estimate).items() if name != "map"}
    if as_json:
        click.echo(json.dumps({"method": variant.label, **values}))
        return
    for name, label, pattern, factor in _LINES:
        if values[name] is not None:
            click.echo(f"{label + ':':12}{pattern.format(values[name] * factor)}")
