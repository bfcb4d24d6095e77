"""Tables and matrices of positions, as people save them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from rirbench import InputError
from rirbench.formats.positions import read_positions

POINTS = np.array([[0, 0.25, 1.2], [-0.1, 0.3, 1.2], [0.15, 0, 1.25], [2, 0.5, 1]])


def lines(pattern, scale=1, order=range(4), mark="."):
    """One line for each point, from a pattern with {x}, {y}, {z} and its number {n}."""
    text = ""
    for row in order:
        x, y, z = (f"{value * scale:g}".replace(".", mark) for value in POINTS[row])
        text += pattern.format(x=x, y=y, z=z, n=row + 1) + "\n"
    return text


def savetxt(points=POINTS, **options):
    np.savetxt(text := io.StringIO(), points, **options)
    return text.getvalue()


def read(text, encoding="utf-8"):
    Path("mics.csv").write_bytes(text.encode(encoding))
    return read_positions(Path("mics.csv"))


PLAIN = lines("{x},{y},{z}")
BY_CHANNEL = np.c_[1:5, POINTS][[2, 0, 3, 1]]
FRAME = pd.DataFrame(BY_CHANNEL, columns=["channel", *"xyz"])
NAMED = "name,x,y,z\n" + lines("m{n},{x},{y},{z}")
TABLES = {
    "bare": PLAIN,
    "headings": "x,y,z\n" + PLAIN,
    "spaces after commas": "X, Y, Z\n" + lines("{x}, {y}, {z}"),
    "aligned": "mic  x [m]  y [m]  z [m]\n" + lines("  {n}   {x}  {y}\t{z} "),
    "another order": "z,name,x,y\n" + lines("{z},M{n},{x},{y}"),
    "names": lines("Mic {n},{x},{y},{z}"),
    "numbers": lines("{n},{x},{y},{z}"),
    "numbers under #": "#,x,y,z\n" + lines("{n},{x},{y},{z}"),
    "a remark in each row": lines("{x},{y},{z},on a stand"),
    "other columns": "serial;x;y;z;gain (dB)\n" + lines("9{n}17;{x};{y};{z};0,5", mark=","),
    "decimal commas": lines("{x};{y};{z}", mark=","),
    "decimal commas and spaces": lines("{x} {y} {z}", mark=","),
    "decimal commas in quotes": "x,y,z\n" + lines('"{x}","{y}","{z}"', mark=","),
    "centimetres": "x (cm),y (cm),z (cm)\n" + lines("{x},{y},{z}", 100),
    "millimetres": "pos_x_mm\tPosY/mm\tZ in mm\n" + lines("{x}\t{y}\t{z}", 1000),
    "a row of units": "x;y;z\n[cm];[cm];[cm]\n" + lines("{x};{y};{z}", 100),
    "a column of units": "x,y,z,unit\n" + lines("{x},{y},{z},cm", 100),
    "a length in the title": "Microphones 3 cm apart,,\nx,y,z\n" + PLAIN,
    "units in the cells": lines("{x} cm,{y} cm,{z}cm", 100),
    "height": "x,y,Height (m)\n" + PLAIN,
    "a spreadsheet": "sep=;\nStudio 2, May;;;;\n;;;;\n;x;y;z;\n"
    + lines(";{x};{y};{z};\r\n;;;;", mark=",").replace("-", "−")
    + ";Measured by laser;;;",
    "numbers in the title": "Room,5,4,3\nx,y,z,\n" + PLAIN,
    "a title and no headings": "Positions of the microphones\n\n" + PLAIN,
    "many comments": "# a note\n" * 300 + "z,y,x\n" + lines("{z},{y},{x}"),
    "comments": "# taken 1, 2, 3 May\n" + PLAIN + "% 9,9,9\n",
    "thousands set apart": "x/mm;y/mm;z/mm\n"
    + lines("{x};{y};{z}", 1000).replace("1200", "1\u00a0200"),
    "markdown": "```\n| x | y | z |\n|---|---|---|\n" + lines("| {x} | {y} | {z} |") + "```",
    "by channel": "Channel,x,y,z\n" + lines("{n},{x},{y},{z}", order=[2, 0, 3, 1]),
    "a row for each axis": savetxt(POINTS.T, delimiter=","),
    "a named row for each axis": pd.DataFrame(POINTS.T, index=[*"xyz"]).to_csv(),
    "savetxt": savetxt(),
    "savetxt in cm": savetxt(POINTS * 100, header="x_cm y_cm z_cm"),
    "pandas": pd.DataFrame(POINTS, columns=[*"xyz"]).to_csv(),
    "savetxt by channel": savetxt(BY_CHANNEL, delimiter=",", header="channel,x,y,z"),
    "savetxt by channel, with spaces": savetxt(BY_CHANNEL, header="ch x y z"),
    "savetxt with numbers": savetxt(np.c_[1:5, POINTS]),
    "savetxt with spaces in the header only": savetxt(
        POINTS[:, ::-1] * 100, delimiter=",", header="z_cm y_cm x_cm"
    ),
    "savetxt with a plain header": savetxt(delimiter=";", header="x y z", comments=""),
    "savetxt with commas in the header only": savetxt(header="x, y, z", comments=""),
    "savetxt in padded columns": savetxt(fmt="%8.3f", delimiter=",", header="x y z"),
    "savetxt with two lines of header": savetxt(POINTS[:, ::-1], header="Studio 2\nz y x"),
    "savetxt with prose": savetxt(delimiter=",", header="x, y and z of each microphone"),
    "pandas by channel": FRAME.to_csv(index=False),
    "pandas by channel, with an index": FRAME.to_csv(),
    "pandas with the channel as its index": FRAME.set_index("channel").to_csv(),
    "pandas sorted": FRAME.rename(columns={"channel": "mic"}).sort_values("mic").to_csv(),
    "pandas read and saved again": pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(),
    "pandas transposed": FRAME.T.to_csv(),
    "channel_id": "channel_id,x,y,z\n" + lines("ch{n},{x},{y},{z}", order=[2, 0, 3, 1]),
    "a column of units and no headings": lines("{x},{y},{z},cm", 100),
    "a column of units in German": "x;y;z;Einheit\n" + lines("{x};{y};{z};mm", 1000),
    "a heading on two lines": '"x\n(cm)","y\n(cm)","z\n(cm)"\n' + lines("{x},{y},{z}", 100),
    "a title that names the axes": "Measured x, y, z of the array\nx,y,z\n" + PLAIN,
    "another column's unit": "x (m),y (m),z (m),capsule (mm)\n" + lines("{x},{y},{z},6"),
    "names that begin with #": "name,x,y,z\n" + lines("#{n},{x},{y},{z}"),
    "names such as max": "name,x,y,z\n"
    + lines("m{n},{x},{y},{z}").replace("m1", "min").replace("m3", "max"),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_the_points_in_metres(name):
    assert read(TABLES[name]) == pytest.approx(POINTS, abs=1e-12)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encodings_of_spreadsheets(encoding):
    text = "x;y;z;Gerät\r\n" + lines("{x};{y};{z};Mikrofon für Süd\r", mark=",")
    assert np.array_equal(read(text, encoding), POINTS)


@pytest.mark.parametrize(
    ("line", "finding"),
    [("door,,,", "'door' is passed over"), ("# m5,1,2,3", "this row is passed over")],
)
def test_what_may_be_a_point_is_not_passed_over_in_silence(line, finding, caplog):
    assert np.array_equal(read(NAMED + line), POINTS)
    assert f"'mics.csv', line 6: {finding}" in caplog.text


@pytest.mark.parametrize(
    "points",
    [
        [[0.1, 0, 0], [0.2, 0, 0], [0.3, 0, 0]],
        [[0, 0, 0], [0.1, 0, 0], [0, 0.1, 0], [0, 0, 0.1], [0.1, 0.1, 0.1]],
        [[0.1, 0.1, 0], [-0.1, 0.1, 0], [-0.1, -0.1, 0], [0.1, -0.1, 0], [0, 0, 0]],
    ],
)
def test_a_point_that_is_the_sum_of_a_regular_array_is_kept(points):
    assert read(savetxt(points)).tolist() == points


def test_one_point():
    assert read("1,2,1.5").tolist() == [[1, 2, 1.5]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no row with the three numbers"),
        ("x,y\n0.1,0.2\n0.3,0.4", "no columns for z"),
        (lines("{x},{y}"), "2 columns of numbers"),
        ("x,y,z\n" + lines("{x},{y},{z}", mark=","), "line 2: more cells than headings"),
        (lines("{x},{y},{z}", mark=","), "decimal comma"),
        ("0,1,0,2,1,5\n0,2,0,2,1,5\n0,3,0,2,1,5", "decimal comma"),
        (lines("{x},{y},{z},0.7"), "4 columns of numbers"),
        (lines("{n},{x},{y}"), "may count the points"),
        (pd.DataFrame(POINTS).to_csv(index=False), "numbers of the columns"),
        ("azimuth,elevation,radius\n" + PLAIN, "must include x, y and z"),
        ("mic_x,mic_y,mic_z,src_x,src_y,src_z\n1,2,3,4,5,6", "2 columns for x"),
        ("x (px),y (px),z (px)\n" + PLAIN, "no known unit"),
        ("Microphones (cm),,\nx,y,z\n" + PLAIN, "line 1 speaks of cm"),
        ("# all in mm\n" + PLAIN, "line 1 speaks of mm"),
        ("x,y,z (cm)\n" + PLAIN, "only some of x, y and z"),
        ("x (mm);y (mm);z (mm)\n1,250;0;900\n1,300;0;900", "line 2: 1,250 may have"),
        ("x,y,z\n" + PLAIN.replace("0.3", "NaN"), "line 3: y is 'NaN'"),
        ("x,y,z\n" + PLAIN.replace("0.3", ""), "line 3: y is empty"),
        ("x,y,z\n0.1,,\n" + PLAIN, "line 2: y is empty"),
        (PLAIN.replace("0.3", "O.3"), "line 2: y is 'O.3'"),
        ("#REF!,0.1,0.2\n" + PLAIN, "line 1: x is '#REF!'"),
        ("0.1,NaN,NaN\n" + PLAIN, "line 1: y is 'NaN'"),
        ("name,x,y,z\nmic0,,,\n" + lines("mic{n},{x},{y},{z}"), "line 2: x is empty"),
        (lines("mic{n},{x},{y},{z}", order=[0, 2, 1, 3]), "line 3: 'mic2' is out of order"),
        ("1,2,3.5\n" * 200_000, "more lines than the limit"),
        (("1.5," * 200_000 + "\n") * 3, "more cells than the limit"),
        (("1.5," * 1000 + "\n") * 3000, "more cells than the limit"),
        ("All values cm\nx,y,z\n" + PLAIN, "line 1 speaks of cm"),
        ("Angaben in Zentimetern\n" + PLAIN, "line 1 speaks of Zentimetern"),
        ("Positions [in]\nx,y,z\n" + PLAIN, "line 1 speaks of in"),
        ("x,y,z\n" + PLAIN + "All coordinates in cm", "line 6 speaks of cm"),
        (savetxt(footer="millimetres"), "line 5 speaks of millimetres"),
        ("x,y,z,(cm)\n" + PLAIN, "line 1 speaks of cm"),
        ("x_um,y_um,z_um\n" + PLAIN, "line 1 speaks of um"),
        ("Einheit,x,y,z\n" + lines("cm,{x},{y},{z}"), "line 2 speaks of cm"),
        ('x",y",z"\n' + PLAIN, "line 1: 'x\"' has no known unit"),
        ("x (0.1 mm),y (0.1 mm),z (0.1 mm)\n" + PLAIN, "no known unit"),
        ("x,y,z,unit\n" + lines("{x},{y},{z},ell"), "line 2: the column 'unit' holds no unit"),
        ("x/m,y/m,z/m,unit\n" + lines("{x},{y},{z},cm"), "line 2: the unit of x differs"),
        (NAMED + "Total,2.05,1.05,4.65", "line 6: it looks like a row of totals"),
        (NAMED + "Mean:,0.5,0.3,1.2", "line 6: it looks like a row of totals"),
        (NAMED + "max,2,0.5,1.25", "line 6: it looks like a row of totals"),
        (NAMED + "Summe,2.05,1.05,4.65", "line 6: it looks like a row of totals"),
        (PLAIN + "2.05,1.05,4.65", "line 5: it looks like a row of totals"),
        ("1,1,1\nx,y,z\n" + PLAIN, "line 1: it looks like a row, but is above the headings"),
        ("x,y,z,note\n" + lines('{x},{y},{z},"'), "line 2: a quote is not closed"),
        ("# z up, x east, y north\n" + PLAIN, "line 1: the columns may be z, x, y"),
        (PLAIN + "?,?,?\n" + PLAIN, "line 5: x is '.', which is not a number"),
        ("x,y,z,\n0,1,0,2", "line 2: more cells than headings"),
        (savetxt(header="the columns are z, x and y"), "line 1: the columns may be z, x, y"),
        (lines("{n},{x},{y},{z}").replace("\n2,", "\n#2,"), "line 2: '#2' may be a name or a"),
        (FRAME.replace(4, 3).to_csv(), "line 4: the channel is '3.0'"),
        (FRAME.replace(4, np.nan).to_csv(), "line 4: the channel is ''"),
        (FRAME.rename(columns={"channel": "mic"}).to_csv(), "line 3: '1.0' is out of order"),
        (savetxt(BY_CHANNEL), "line 2: '1.0+e.00' is out of order"),
        ("mic,x,y,z\n" + lines("1{n},{x},{y},{z}", order=[0, 2, 1, 3]), "'12' is out of order"),
        (pd.DataFrame(np.c_[1:5, POINTS]).to_csv(index=False), "numbers of the columns"),
        (pd.DataFrame(POINTS.T).to_csv(index=False), "numbers of the columns"),
        (savetxt(np.c_[1:4, POINTS[:3]]), "may count the points"),
        (savetxt(np.c_[1:5, POINTS[:, :2]]), "may count the points"),
        ("0,0.1,0.2,0.3\n1,1,1,1\n2,2,2,2", "may count the points"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_wrong_or_ambiguous_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


MATRICES = {
    "rows.npy": lambda path: np.save(path, POINTS),
    "columns.npy": lambda path: np.save(path, POINTS.T),
    "with a source.npz": lambda path: np.savez(path, mics=POINTS, source=[1, 2, 3]),
    "with responses.mat": lambda path: savemat(path, {"r": POINTS, "h": np.ones((99, 4))}),
    "axes.mat": lambda path: savemat(path, {"mic": dict(zip("xyz", POINTS.T, strict=True))}),
}


@pytest.mark.parametrize("name", MATRICES)
def test_a_matrix_gives_the_points(name):
    MATRICES[name](name)
    assert np.array_equal(read_positions(Path(name)), POINTS)


def test_no_matrix_is_chosen_or_turned_by_guess():
    np.savez("two.npz", positions=POINTS, targets=POINTS + 1)
    np.save("three.npy", [[0, 0.1, 0], [0, 0, 0.1], [0.05, 0.05, 0.05]])
    Path("mics.xlsx").touch()
    for name, cause in [
        ("two.npz", r"positions \(4, 3\), targets \(4, 3\)"),
        ("three.npy", "Transpose it"),
        ("mics.xlsx", "Save them as CSV"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_positions(Path(name))


def test_a_comment_after_the_last_row_may_name_the_axes():
    Path("mics.csv").write_text("x,y,z\n0,0,1\n0.1,0,1\n# x,y,z\n")
    assert read_positions(Path("mics.csv")).tolist() == [[0, 0, 1], [0.1, 0, 1]]


def test_a_damaged_header_of_a_matrix_is_named():
    np.save("mics.npy", np.eye(3))
    Path("mics.npy").write_bytes(Path("mics.npy").read_bytes().replace(b"}", b"("))
    with pytest.raises(InputError, match="is not a NPY file"):
        read_positions(Path("mics.npy"))
