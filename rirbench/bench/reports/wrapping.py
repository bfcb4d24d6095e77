"""Breaking a label into lines by how wide it prints."""

import re
from collections.abc import Callable


def wrapped(text: str, most: float, width: Callable[[str], float]) -> list[str]:
    """Lines no wider than `most`. A word is cut only where it is longer than a line."""
    lines = [""]
    for word in re.findall(r"\[?[^ ,=\[-]*[,=-]* ?", " ".join(text.split())):
        for piece in word if width(word.rstrip()) > most else [word]:
            if lines[-1] and width((lines[-1] + piece).rstrip()) > most:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines if line.strip()] or [""]
