"""Prints the versions that `make` installs: those of constraints.txt, but for an installed torch.

That torch is pinned as it is, and what it needs is left free, so that pip cannot replace it.
"""

import re
from importlib.metadata import distributions
from pathlib import Path


def name_in(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")


def pins() -> list[str]:
    lines = (Path(__file__).parents[1] / "constraints.txt").read_text().splitlines()
    pinned = [line for line in lines if not line.startswith("#")]
    if not (torch := next(iter(distributions(name="torch")), None)):
        return pinned
    free = {"torch", *map(name_in, torch.requires or [])}
    return [f"torch=={torch.version}", *(pin for pin in pinned if name_in(pin) not in free)]


if __name__ == "__main__":
    print(*pins(), sep="\n")
