"""A file as people save it gives the clean file's numbers, or a message that names the cause."""

import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chainmark.cases import data_files
from chainmark.cases.data_files import load_data

X, Y = [1, 2, 3], [0.5, -1250.25, 3.0]
CLEAN = "x,y\n1,0.5\n2,-1250.25\n3,3.0\n"


def by_name(x, data):
    return x[0] * data["x"] - data["y"]


def only_y(x, data):
    return x[0] - data["y"]


def as_array(x, y):
    return (x[0] - y).sum()


@pytest.fixture
def load(tmp_path):
    def load_content(content, function=by_name, name="data.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_data(tmp_path / name, [function], [0.0])

    return load_content


SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": "  x   y\n  1   0.5\n  2  -1250.25\n  3   3.0",
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'x,y\n1,"0,5"\n2,"-1250,25"\n3,"3,0"\n',
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": "x,y,größe\n1,0.5,groß\n2,-1250.25,é\n3,3.0,µ\n".encode("cp1252"),
    "blank rows": "\n\nx,y\n\n1,0.5\n,\n2,-1250.25\n  \n3,3.0\n\n,\n",
    "title": "Results, final\n\n" + CLEAN,
    "padded title with a number": "Survey 2020,\nYear,2020\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "padding": "x , y ,\n1 , 0.5 ,\n2 , -1250.25 ,\n3 , 3.0 ,\n",
    "index and unused columns": ',x,note,y,z\n0,1,"a, b\nc",0.5,\n1,2,,-1250.25,NA\n2,3,last,3.0,7\n',
    "all quoted": '"x","y"\n"1","0.5"\n"2","-1250.25"\n"3","3.0"\n',
    "capitals under a title": "Survey,2020\n" + CLEAN.upper(),
    "an exact name beside another case": "x,Y,y\n1,9,0.5\n2,9,-1250.25\n3,9,3.0\n",
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("form", SAME)
def test_the_same_table_saved_another_way(form, load):
    data = load(SAME[form])
    assert (data["x"].tolist(), data["y"].tolist(), data["x"].dtype) == (X, Y, np.int64)


@pytest.mark.parametrize(
    "text",
    [
        "y\n0.5\n-1250.25\n3\n",
        "My data\n\ny\n0,5\n-1250,25\n3\n\n\n",
        "y,\n0.5,\n-1250.25,\n3,\n,\n",
        "y\r\r\n0.5\r\r\n-1250.25\r\r\n3\r\r\n",
    ],
)
def test_a_single_column_is_a_column_or_an_array_as_the_density_reads_it(text, load):
    assert load(text, only_y)["y"].tolist() == load(text, as_array).tolist() == Y


@pytest.mark.parametrize(("text", "row"), [("y\n\n1\n2\n", 2), ("y\n1\n\n2\n", 3), ('y\n1\n2\n""\n', 4)])
def test_a_gap_in_a_single_column_is_not_dropped(text, row, load):
    with pytest.raises(ValueError, match=f"row {row}, column 'y': the cell is empty"):
        load(text, only_y)


def test_with_no_header_it_is_an_array(load):
    assert load("0.5\n-1250.25\n3\n", as_array).tolist() == Y
    assert load(CLEAN[4:], as_array).T.tolist() == [X, Y]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nx,y\n1,0.5\n\n2,\n3,3\n", "row 6, column 'y': the cell is empty"),
        ('x,note,y\n1,"two\nlines",0.5\nfew,b,1\n', "row 4, column 'x': 'few' is not a number"),
        ("x,y\noops,oops\n2,3\n", "row 2, column 'x': 'oops'"),
        ("x,y\n1,NA\n2,3\n", "row 2, column 'y': 'NA'"),
        ("x,y\n1,2\n2,inf\n", "row 3, column 'y': 'inf' is not finite"),
        ("x,y\n1,2\n2\n", "row 3, column 'y': the cell is empty"),
        ("x,y\n1,2\n2,3,5\n3,4\n", "row 3 has 3 cells"),
        ('x,y\n1,"1,250"\n2,7\n', "row 2, column 'y': '1,250' may have a decimal comma or a thousands"),
        ("x;y\n0,5;1.250\n1,5;7\n", "'y' has points"),
        ("x,y,y\n1,2,3\n", "two columns are named 'y'"),
        ("x,z\n1,2\n", "no column 'y'; it has 'x', 'z'"),
        ("X,Y\n1,NA\n2,3\n", "row 2, column 'Y': 'NA'"),
        (f"x,y\n1,1{'0' * 400}\n", "row 2, column 'y': .* is not"),
        ("who,x,y\na,1,2\nTotal,1,2\n", "row 3 says 'Total'"),
        ("1,5\n2,25\n", "add a header row"),
        ("x,y\n", "no rows of numbers"),
        ("", "no rows of numbers"),
        (b"PK\x03\x04\x00\x00\x81\x8d\x00", "not text"),
    ],
)
def test_a_fault_is_named(text, message, load):
    with pytest.raises(ValueError, match=message):
        load(text)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False, width=64), min_size=1, max_size=5), st.booleans())
def test_every_digit_survives(load, values, is_european):
    text = "x;y\n" + "".join(f"1;{value!r}\n" for value in values)
    assert load(text.replace(".", ",") if is_european else text)["y"].tolist() == values


def test_a_header_in_another_case_is_found_however_it_is_asked_for_unless_two_are(load):
    def optional(x, data):
        return data.get("size", 0) + (data["rare"] if x[0] > 1 else 0)

    data = load("Size,RARE\n1.5,2\n", optional)
    assert optional([2], data).tolist() == [3.5]
    with pytest.raises(ValueError, match="'size' could be 'Size' or 'SIZE'"):
        load("Size,SIZE\n1.5,2\n", optional)


@pytest.mark.parametrize("other", ["1", "-1", "−1", "0.5"])
@pytest.mark.parametrize("cell", [str(10**19), str(2**63), str(-(10**19)), str(10**30), "0.00000000000000000123"])
def test_numbers_written_out_in_full_keep_their_value(load, cell, other):
    assert load(f"x,y\n1,{cell}\n2,{other}\n")["y"].tolist() == [float(cell), float(other.replace("−", "-"))]


def test_unsigned_narrow_and_huge_integers_do_not_wrap(load, tmp_path):
    for values, kind in (([200, 3], np.uint8), ([100, -3], np.int8), ([7, 3], np.uint64), ([10**19, 3], np.uint64)):
        np.save(tmp_path / "y.npy", np.array(values, kind))
        np.savez(tmp_path / "y.npz", y=np.array(values, kind))
        npy, npz = (load_data(tmp_path / name, [as_array], [0.0]) for name in ("y.npy", "y.npz"))
        for y in (npy, npz, load(json.dumps({"y": values}), only_y, "y.json")["y"]):
            assert (-y * y).tolist() == pytest.approx([-each * each for each in values], rel=1e-15)
    with pytest.raises(ValueError, match="too large for a float"):
        load(json.dumps({"y": [10**400]}), only_y, "y.json")


def test_stan_json(load):
    content = {"N": 3, "x": X, "y": Y, "X": [[1, 2], [3, 4]], "top": "Inf", "note": "text", "ragged": [[1], [2, 3]]}
    data = load("\ufeff" + json.dumps(content), name="data.json")
    assert (data["N"], data["top"], data["X"].shape, data["y"].tolist()) == (3, np.inf, (2, 2), Y)
    with pytest.raises(ValueError, match=r"y\[1\] is missing"):
        load('{"x": [1, 2], "y": [1, null]}', name="data.json")


class Planted:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


def test_numpy_files_and_never_a_pickle(tmp_path, load):
    np.save(tmp_path / "y.npy", Y)
    np.savez(tmp_path / "both.npz", x=X, y=Y, unused=np.array([Planted()]))
    assert load_data(tmp_path / "y.npy", [as_array], [0.0]).tolist() == Y
    assert load_data(tmp_path / "both.npz", [by_name], [0.0])["y"].tolist() == Y
    np.save(tmp_path / "objects.npy", np.array([Planted()]))
    np.savez(tmp_path / "objects.npz", y=np.array([Planted()]))
    for name in ("objects.npy", "objects.npz"):
        with pytest.raises(ValueError, match="Python objects"):
            load_data(tmp_path / name, [only_y], [0.0])
    for name in ("data.npy", "data.npz", "data.pkl"):
        with pytest.raises(ValueError, match="cannot use"):
            load(pickle.dumps(Planted()), name=name)


def test_past_the_limit_nothing_is_read(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(data_files.MOST_BYTES + 1)
    with pytest.raises(ValueError, match="the limit is 512 MiB"):
        load_data(tmp_path / "huge.csv", [only_y], [0.0])
    monkeypatch.setattr(data_files, "MOST_BYTES", 10**5)
    with zipfile.ZipFile(tmp_path / "small.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("y.npy", bytes(10**6))
    with pytest.raises(ValueError, match="unpacks to"):
        load_data(tmp_path / "small.npz", [only_y], [0.0])
