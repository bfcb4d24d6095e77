import runpy
from types import SimpleNamespace

import numpy as np
import pytest

from rirbench import scenes


@pytest.fixture(scope="session")
def trials(root):
    return SimpleNamespace(**runpy.run_path(str(root / "tools/render_trials.py")))


@pytest.fixture(scope="session")
def room():
    """Return a function that gives the responses at points about the origin: 0.25 s at 8 kHz."""
    centre = np.array([2.5, 2, 1.4])
    return lambda points: scenes.furnished_room(
        (6, 4.5, 3), 0.3, (4, 3.2, 1.7), centre + points, fs=8000, samples=2000, facing=centre
    )


@pytest.fixture(scope="session")
def ball(room):
    positions = scenes.ball(24, 0.15)
    return SimpleNamespace(rirs=room(positions), positions=positions)
