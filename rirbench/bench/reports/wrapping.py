"""Line breaks for the labels of charts."""

import re
from collections.abc import Callable


def wrapped(text: str, most: float, width: Callable[[str], float]) -> list[str]:
    """Break a text into lines no wider than `most`, in the unit in which `width` measures a line.

    A line ends at a space, after a comma, an equals sign or a hyphen, or before a bracket. A word
    is cut elsewhere only if it is longer than a line.
    """
    lines = [""]
    for word in re.findall(r"\[?[^ ,=\[-]*[,=-]* ?", " ".join(text.split())):
        for piece in word if width(word.rstrip()) > most else [word]:
            if lines[-1] and width((lines[-1] + piece).rstrip()) > most:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines if line.strip()] or [""]
