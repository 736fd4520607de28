import gzip
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import ARRAYS, X, Y, lay, same
from hypothesis import given
from hypothesis import strategies as st
from reading import refusal

import mnistctl
from mnistctl import limits

PIXELS = [f"pixel{i}" for i in range(784)]
FLAT = X.reshape(20, -1).tolist()
FIRST = [[label, *row] for label, row in zip(Y.tolist(), FLAT, strict=True)]
LAST = [[*row[1:], row[0]] for row in FIRST]
HEADED = [["label", *PIXELS], *FIRST]


def text(rows, separator=",", ending="\n", cell=str):
    return "".join(separator.join(map(cell, row)) + ending for row in rows)


def indexed(rows, start=0):
    return [[start + i, *row] for i, row in enumerate(rows)]


FORMS = {
    "header": text(HEADED),
    "no header": text(FIRST),
    "no last newline": text(FIRST)[:-1],
    "label last": text(LAST),
    "label last, quoted names": text([[*PIXELS, "class"]], cell='"{}"'.format) + text(LAST),
    "excel": "\ufeffsep=;\r\n" + text(HEADED, ";", "\r\n") + ";" * 784 + "\r\n",
    "old mac": text(HEADED, ending="\r"),
    "tabs": text(FIRST, "\t"),
    "bars": text(LAST, "|"),
    "spaces, as savetxt writes": text(FIRST, " ", cell="{:.18e}".format),
    "aligned": text(FIRST, " ", cell="{:4}".format),
    "comma and space": text(HEADED, ", "),
    "all quoted": text(HEADED, cell='"{}"'.format),
    "trailing separator": text(FIRST, ending=",\n"),
    "trailing separator below a header": text(HEADED[:1]) + text(FIRST, ending=",\n"),
    "titles and blanks": "Digits, week 3" + "," * 783 + "\n\n" + text(HEADED, ending="\n\n"),
    "joined files": text(HEADED[:11]) + text(HEADED[:1] + HEADED[11:]),
    "grid names": text([["label", *(f"{r}x{c}" for r in range(1, 29) for c in range(1, 29))], *FIRST]),
    "pandas index": text([["", *PIXELS, "y_class"], *indexed(LAST, 99_990)]),
    "pandas numbers for names": text([range(785), *FIRST]),
    "pandas numbers and index": text([["", *range(785)], *indexed(LAST)]),
    "pandas numbers and label": text([[*range(784), "label"], *LAST]),
    "pandas numbers, joined to labels": text([[0, *range(784)], *FIRST]),
    "pandas numbers, joined to labels last": text([["", *range(784), 0], *indexed(LAST)]),
    "pandas dummies": text([[*PIXELS, *(f"label_{k}" for k in range(10))]])
    + text([*row[1:], *(row[0] == k for k in range(10))] for row in FIRST),
    "dummies for some classes, out of order": text([[*PIXELS, *(f"label_{k}" for k in sorted({*Y})[::-1])]])
    + text([*row[1:], *(int(row[0] == k) for k in sorted({*Y})[::-1])] for row in FIRST),
    "pandas numbers, joined and renamed": text([[0, 0.1, *range(1, 784)], *FIRST]),
    "R": text([[f"V{i}" for i in range(1, 786)], *indexed(FIRST, 1)]),
    "an odd name for the label": text([["Ziffer", *PIXELS], *FIRST]),
    "a column of file names": text([["file", "label", *PIXELS], *([f'"a,{i}.png"', *r] for i, r in enumerate(FIRST))]),
    "decimal commas": text(FIRST, ";", cell="{},0".format),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_each_form_gives_the_same_data(cli, form, pack):
    lay(".", {"digits": pack(FORMS[form].encode())})
    [line] = cli("stats digits").err.splitlines()
    assert "read 20 rows" in line
    images, labels = mnistctl.load("digits")
    same(images, X)
    same(labels, Y)


def test_without_labels():
    for form in (text(FLAT), text([PIXELS, *FLAT]), text([["id", *PIXELS], *indexed(FLAT)])):
        images, labels = mnistctl.load(lay("d", {"test.csv": form}))
        same(images, X)
        assert labels is None


def test_labels_in_a_file_of_their_own():
    same(mnistctl.load(lay("d", {"X_test.csv": text(FLAT), "y_test.csv": text(Y[:, None])}))[1], Y)


@pytest.mark.parametrize("header", [[], [["letter", *PIXELS]]])
def test_letters_take_their_place_in_the_alphabet_and_no_row_is_lost(header):
    rows = [[chr(ord("A") + label), *pixels] for label, *pixels in FIRST]
    same(mnistctl.load(lay("d", {"a.csv": text(header + rows)}))[1], Y)


def test_fractions_stay_fractions(cli):
    lay(".", {"a.csv": text([[*(value / 255 for value in row[:-1]), row[-1]] for row in LAST])})
    same(mnistctl.load("a.csv")[0], X / 255)
    assert cli("stats a.csv --json").json["splits"]["data"]["pixels"]["unit_mean"] == pytest.approx(X.mean() / 255)


def test_a_label_that_shows_only_late_in_a_sorted_file_is_found():
    labels = np.repeat([0, 1, 2], 700)
    images = np.resize(ARRAYS["x_train"], (2100, 784))
    np.savetxt("a.csv", np.c_[images, labels], "%d", ",")
    assert (mnistctl.load("a.csv")[1] == labels).all()


@pytest.mark.parametrize("value", [256, 999, 1000, 70_000, -1, 0.5])
def test_no_value_wraps(cli, value):
    lay(".", {"a.csv": text(HEADED + FIRST * 30 + [[1, value, *FLAT[0][1:]]])})
    assert cli("stats a.csv --json").json["splits"]["data"]["count"] == 621
    cli("convert a.csv --dtype uint8 -o a.npz", code=2)
    cli("convert a.csv -o a.npz")
    with np.load("a.npz") as arrays:
        assert arrays["x_data"][-1, 0, 0] == value and (arrays["x_data"][:20] == X).all()


def test_an_ambiguous_label_stops_and_the_option_settles_it(cli):
    lay(".", {"a.csv": text([[0, *row] for row in FLAT])})
    assert "--label-column" in cli("stats a.csv", code=1).err
    same(mnistctl.load("a.csv", label_column="first")[0], X)
    same(mnistctl.load("a.csv", label_column=1)[0], X)
    cli("stats a.csv --label-column nope", code=2)


def test_an_unknown_shape_stops_and_the_option_settles_it(cli):
    lay(".", {"a.csv": text([row[:561] for row in FIRST])})
    assert "--image-shape" in cli("stats a.csv", code=1).err
    same(mnistctl.load("a.csv", image_shape=(20, 28))[0], X[:, :20])


def changed(line, column, cell):
    rows = [list(row) for row in HEADED + FIRST * 30]
    rows[line - 1][column - 1 : column] = cell
    return text(rows)


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (changed(5, 71, ["z0"]), "line 5, column 71"),
        (changed(2, 1, ["x"]), "line 2, column 1"),
        (changed(600, 785, ["nan"]), "line 600, column 785"),
        (changed(9, 3, [""]), "line 9, column 3"),
        (changed(9, 3, ["1 2"]), "line 9, column 3"),
        (changed(2, 3, []), "line 2 "),
        (changed(400, 3, [0, 0]), "line 400 "),
        (text(FIRST).replace("0,0", "0,z", 1), "line 1, column 3"),
        (text(FIRST)[900:], "line 1 "),
        (text(FIRST)[:-900], "line 20 "),
    ],
    ids=lambda value: str(value)[:30],
)
def test_mistakes_are_located(content, place):
    assert place in refusal("a.csv", content, "damaged")


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (text(HEADED[:1]), "damaged"),
        ("label,pixels\n" + text([row[0], text([row[1:]], " ", "")] for row in FIRST), "unsupported"),
        (text([text([row[:-1]], " ", ""), row[-1]] for row in LAST), "unsupported"),
        ("label,image\n" + text([row[0], f'"{row[1:]}"'] for row in FIRST), "unsupported"),
        ("5 153:3 154:18 155:18 156:18\n0 128:51 129:159\n", "ambiguous"),
        (text([[7, 0, *(f"0.{i}" for i in range(1, 784))], *FIRST]), "damaged"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_text_that_is_not_a_table_of_images(content, kind):
    refusal("a.csv", content, kind)


def test_the_widest_rows_that_are_written_are_read_back(cli, monkeypatch):
    images = np.random.default_rng(0).integers(0, 256, (2, 256, 256, 3), "uint8")
    np.savez("a.npz", x=images, y=[0, 1])
    cli("convert a.npz -o a.csv")
    same(mnistctl.load("a.csv", image_shape=(256, 256, 3))[0], images)
    monkeypatch.setattr(limits, "CSV_COLUMNS", images[0].size)
    cli("convert a.npz -o b.csv", code=2)
    monkeypatch.setattr(limits, "CSV_LINE", images[0].size)
    refusal("b.csv", Path("a.csv").read_bytes(), "over-limit")


def test_an_integer_that_could_not_be_read_back_is_not_written(cli):
    images = X.astype("int64")
    images[-1, 0, 0] = 2**53 + 1
    np.savez("a.npz", x=images, y=Y)
    cli("convert a.npz -o a.csv", code=2)
    assert not Path("a.csv").exists()


def test_boolean_images_are_read_back(cli):
    np.savez("a.npz", x=X > 99, y=Y)
    cli("convert a.npz -o a.csv")
    assert (mnistctl.load("a.csv")[0] == (X > 99)).all()


@given(st.lists(st.lists(st.integers(0, 12_000) | st.integers(0, 9), min_size=5, max_size=5), min_size=1, max_size=9))
def test_the_three_parsers_agree(rows):
    for cell in (str, "{}.0".format, ' "{}"'.format):
        Path("a.csv").write_text(text([["label", *PIXELS[:4]]]) + text(rows, cell=cell))
        with warnings.catch_warnings(action="ignore"):
            images, labels = mnistctl.load("a.csv")
        assert np.c_[labels, images.reshape(-1, 4)].tolist() == rows


@pytest.mark.parametrize("name", ["pixel{}", "{}"])
def test_columns_sorted_as_text_are_put_back_in_order(converted, name):
    columns = {"label": Y} | {name.format(i): values for i, values in enumerate(X.reshape(20, -1).T)}
    columns = dict(sorted(columns.items()))
    np.savetxt("a.csv", np.column_stack([*columns.values()]), "%d", ",", header=",".join(columns), comments="")
    pq.write_table(pa.table(columns), "a.parquet")
    for source in ("a.csv", "a.parquet"):
        found = converted(source)
        same(found["x_data"], X)
        assert found["y_data"].tolist() == Y.tolist()


@pytest.mark.parametrize("text", ["\x1f\n\xa0\n,\n", "label\nlabel\n"])
def test_a_table_without_rows_is_refused(cli, text):
    lay(".", {"labels.csv": text})
    cli("stats labels.csv", code=1)
