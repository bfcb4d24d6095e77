"""The rows of a suite's table that name no file."""

from pathlib import Path

import pytest

from rirbench import InputError
from rirbench.formats.tables import read_levels


def levels(text, given=()):
    Path("t.csv").write_text(text, encoding="utf-8")
    return dict(read_levels(Path("t.csv"), "take", ["file", "azimuth", "snr"], given))


def test_a_row_with_only_a_name_is_skipped():
    text = "take,file,azimuth\nMonday,,\na,a.wav,60\nplanned,n/a,-"
    assert levels(text) == {"a": {"file": "a.wav", "azimuth": 60}}
    assert levels("take,snr\nMonday,\nloud,30") == {"loud": {"snr": 30}}


@pytest.mark.parametrize("row", ["b,,70", ",,70", "b,n/a,70"])
def test_in_a_table_of_files_a_row_with_none_is_refused(row):
    with pytest.raises(InputError, match="line 3: the row has no file"):
        levels(f"take,file,azimuth\na,a.wav,60\n{row}")


def test_the_suites_own_file_serves_the_rows_that_have_none():
    assert levels("take,file,snr\nclean,,\nnoisy,,10\nother,b.wav,", given={"file"}) == {
        "clean": {},
        "noisy": {"snr": 10},
        "other": {"file": "b.wav"},
    }


def test_short_utf_8_is_never_taken_for_another_encoding():
    assert levels("take;file;snr\n;;\na;a.wav;−1\n;;") == {"a": {"file": "a.wav", "snr": -1}}


def test_a_spreadsheets_error_is_no_comment():
    assert levels("file,snr\n#a.wav,1\n#REF!,2") == {"#REF!": {"file": "#REF!", "snr": 2}}
