"""Tables of a listener's path whose numbers could be read in two ways, or be lost."""

from pathlib import Path

import pytest

from rirbench import InputError
from rirbench.formats.paths import read_path


def walk(headings, *rows):
    """Read a path that stays at one place, with these further headings and cells."""
    lines = [f"x;y;z;{headings}", *(f"1;1;1;{row}" for row in rows)]
    Path("walk.csv").write_text("\n".join(lines), encoding="utf-8")
    return read_path(Path("walk.csv"))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (["time (ms)", "0", "1,500", "6,000"], "line 3: 1,500 may have decimals or thousands"),
        (["time", "0 ms", "1.500 ms", "12.000 ms"], "decimals or thousands"),
        (["time;yaw", "0;720", "6;1,080"], "decimals or thousands"),
        (["time", "0", "500 ms", "1000"], "line 4: time has no unit"),
        (["time;yaw", "0;1.5 rad", "6;3.1"], "line 3: yaw has no unit"),
        (["time;azimuth", "0;90 deg", "6;180 deg"], "'azimuth' is none of"),
        (["time;Drehung", "0;0", "3;", "6;-22,5 Grad"], "'Drehung' is none of"),
        (["time;azimuth", "0;90"], "'azimuth' is none of"),
        (["time;azimuth", "0;90", "6;91"], "'azimuth' is none of"),
    ],
)
def test_a_number_in_doubt_is_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        walk(*table)


@pytest.mark.parametrize(
    ("table", "times", "yaws"),
    [
        (["time (ms)", "0,000", "1,500"], [0, 0.0015], [0, 0]),
        (["time;yaw", "0;45.000", "1,500;90.000"], [0, 1.5], [45, 90]),
        (["time;yaw (rad)", "0;0", "1500 ms;1.571"], [0, 1.5], [0, 90]),
        (["time;step;note", "0;1;door", "6;2;2nd row"], [0, 6], [0, 0]),
        (["time;frame;date", *(f"{n};{n + 70};2024-05-01" for n in range(3))], [0, 1, 2], [0] * 3),
    ],
)
def test_a_number_that_is_not_in_doubt_is_read(table, times, yaws):
    path = walk(*table)
    assert path.times == pytest.approx(times) and path.yaws == pytest.approx(yaws, abs=0.02)
