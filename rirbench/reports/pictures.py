"""Saving matplotlib figures, with no window and no global state."""

from pathlib import Path

from matplotlib.figure import Figure

from ..errors import InputError
from ..formats.atomic import replacing

_UNDATED = {".png": {}, ".pdf": {"CreationDate": None}, ".svg": {"Date": None}}


def new_figure(width: float = 6.4, height: float = 6.4) -> Figure:
    return Figure((width, height), layout="constrained")


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in _UNDATED:
        raise InputError(f"The picture '{path}' must end in one of {', '.join(_UNDATED)}.")


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=130, metadata=_UNDATED[path.suffix.lower()])
