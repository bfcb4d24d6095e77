"""A suite's table: no row is lost, and no unit ignored, in silence."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rirbench import InputError
from rirbench.formats.suite_tables import read_levels


def levels(text, given=()):
    Path("t.csv").write_text(text, encoding="utf-8")
    return dict(read_levels(Path("t.csv"), "take", ["file", "azimuth", "snr"], given, ["azimuth"]))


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


def test_a_name_may_begin_with_a_number_sign():
    assert list(levels("take,file\nfirst,a.wav\n#2 again,b.wav\n# a remark")) == [
        "first",
        "#2 again",
    ]


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_a_table_as_numpy_saves_it(delimiter):
    np.savetxt(
        text := io.StringIO(), [[60, 10], [70, 20]], delimiter=delimiter, header="azimuth snr"
    )
    assert list(levels(text.getvalue()).values()) == [
        {"azimuth": 60, "snr": 10},
        {"azimuth": 70, "snr": 20},
    ]


def test_a_table_that_pandas_read_and_saved_again():
    saved = pd.DataFrame({"file": ["take 1.wav"], "SNR (dB)": [10.0]}).to_csv()
    again = pd.read_csv(io.StringIO(saved)).to_csv()
    assert levels(again) == {"take 1.wav": {"file": "take 1.wav", "snr": 10}}


@pytest.mark.parametrize(
    ("row", "finding"),
    [
        ("b,b.wav,,", "'b' has no azimuth"),
        ("#b,b.wav,70,", "this row is passed over"),
        ("b,,,", "'b' is passed over"),
        (",,,still to do", "the row is passed over"),
    ],
)
def test_what_a_row_loses_is_said(row, finding, caplog):
    assert "a" in levels(f"take,file,azimuth,notes\na,a.wav,60,\n{row}")
    assert f"'t.csv', line 3: {finding}" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Angles in radians\nfile,azimuth\na.wav,1.2", "line 1 speaks of radians"),
        ("take,file,azimuth\na,a.wav,1.2\nAll in rad,,", "line 3 speaks of rad"),
        ("file,azimuth,notes\na.wav,1.2,rad", "line 2 speaks of rad"),
        ("a.wav,60\nfile,azimuth\nb.wav,70", "line 1: it looks like a row"),
        ('file,azimuth,notes\na.wav,60,"\nb.wav,70,"', "line 2: a quote is not closed"),
        ("file,azimuth,\na.wav,60,5", "line 2: more cells than headings"),
        ("snr\n" + "1\n" * 200_000, "more lines than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_what_would_be_misread_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        levels(text)


def test_a_unit_in_the_headings_outweighs_a_remark():
    assert levels("Converted from rad\nfile,azimuth (deg)\na.wav,60")["a.wav"]["azimuth"] == 60
