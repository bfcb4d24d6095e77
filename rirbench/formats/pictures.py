"""Making and saving matplotlib figures without opening a window."""

import io
import warnings
from pathlib import Path
from typing import Any

from matplotlib import rc_context, rcParamsDefault
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from ..errors import InputError
from .atomic import replacing

_UNDATED = {".png": {}, ".pdf": {"CreationDate": None}, ".svg": {"Date": None}}
"""For each format, the metadata that leaves the date out, so that equal plots give equal files."""
_NO_LAYOUT = {"figure.autolayout": False, "figure.constrained_layout.use": False}
"""The settings under which a figure can be left with no layout engine."""
_MARGIN_INCHES = 0.03
"""The space that cropping leaves above and below a plot."""


def new_figure(width: float = 6.4, height: float = 6.4) -> Figure:
    """Return an empty figure of this size in inches."""
    return Figure((width, height), layout="constrained")


def type_of_size(points: float) -> dict[str, Any]:
    """Return matplotlib's default settings, whatever the user's are, with one font size."""
    defaults = {key: value for key, value in rcParamsDefault.items() if key != "backend"}
    sizes = ["axes.titlesize", "figure.titlesize", "figure.labelsize", "font.size"]
    return defaults | dict.fromkeys(sizes, points) | {"axes.linewidth": 0.6}


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in _UNDATED:
        raise InputError(f"The picture '{path}' must end in one of {', '.join(_UNDATED)}.")


def save_figure(
    figure: Figure, path: Path, *, dpi: int = 130, crop: bool = False
) -> tuple[float, float]:
    """Save a figure, and return its width and height in inches.

    `crop` cuts off the empty space above and below it.
    """
    box, suffix, picture = figure.bbox_inches, path.suffix.lower(), io.BytesIO()
    # Type 42 is embedded TrueType. IEEE refuses matplotlib's default, Type 3.
    settings = {"pdf.fonttype": 42, "svg.hashsalt": "rirbench"}
    with rc_context(settings | _NO_LAYOUT), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        if crop:
            if engine := figure.get_layout_engine():
                engine.execute(figure)
            figure.set_layout_engine(None)  # With any engine, even "none", saving draws it twice.
            drawn = figure.get_tightbbox().padded(_MARGIN_INCHES)
            box = Bbox.from_extents(0, drawn.y0, box.width, drawn.y1)
        # It goes to memory first, since matplotlib hides a full disk behind errors of its own.
        figure.savefig(
            picture,
            format=suffix[1:],
            dpi=dpi,
            metadata=_UNDATED[suffix],
            bbox_inches=box if crop else None,
        )
    with replacing(path) as draft:
        draft.write_bytes(picture.getvalue())
    return box.width, box.height
