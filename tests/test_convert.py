"""Formats, and how output reaches its place."""

import gzip
import io
import json
import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import ARRAYS, CODES, NAMES, X, Y, lay, same, sample_files, symlink, tree, unpacked
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from PIL import Image
from reading import written

from mnistctl import formats
from mnistctl.prepare.values import DTYPES

FORMATS = formats.WRITABLE


def test_help_names_every_format(cli):
    line = cli("convert --help").out.split("--format NAME")[1].split("--no-compress")[0]
    assert all(name in line for name in FORMATS)


@pytest.mark.parametrize("compress", ["", "--no-compress"])
def test_numpy_and_h5py_read_the_official_arrays(cli, compress):
    for output in ("-o a.npz", "-o a.h5", "-f npy -o a"):
        cli(f"convert mnist-sample {output} {compress}")
    with np.load("a.npz") as zipped, h5py.File("a.h5") as file:
        assert list(file.attrs["class_names"]) == list("0123456789")
        assert file["x_train"].compression == (None if compress else "gzip")
        for key, array in ARRAYS.items():
            for found in (zipped[key], file[key][:], np.array(np.load(f"a/{key}.npy", mmap_mode="r"))):
                same(found, array)


def test_csv_text(cli):
    np.savetxt(body := io.BytesIO(), np.c_[ARRAYS["y_test"], ARRAYS["x_test"].reshape(200, -1)], "%d", ",")
    header = ",".join(["label", *(f"pixel{i}" for i in range(784))]).encode() + b"\n"
    cli("convert mnist-sample -f csv -o out")
    cli("convert mnist-sample --split test -o test.csv.gz")
    assert written("out").keys() == {"train.csv", "test.csv"}
    assert written("out")["test.csv"] == gzip.decompress(Path("test.csv.gz").read_bytes()) == header + body.getvalue()
    assert cli("convert mnist-sample --split test -f csv --no-header -o -").data == body.getvalue()


def test_idx_has_the_official_names_and_content(cli):
    cli("convert mnist-sample -f idx -o packed")
    cli("convert mnist-sample -f idx --no-compress -o plain")
    assert written("plain") == {name: unpacked(name) for name in NAMES.values()}
    assert {name[:-3]: gzip.decompress(data) for name, data in written("packed").items()} == written("plain")


def test_a_name_with_no_known_ending_gets_advice_for_files_and_for_folders(cli):
    advice = cli("convert mnist-sample -o out.xlsx", code=2).err
    assert all(word in advice for word in ("out.xlsx", ".csv", "folder", "-f")) and not os.path.exists("out.xlsx")


def test_parquet_has_the_hugging_face_schema(cli):
    cli("convert mnist-sample -f parquet -o out")
    table = pq.read_table("out/test.parquet")
    assert table.schema == pa.schema(
        {"image": pa.struct({"bytes": pa.binary(), "path": pa.string()}), "label": pa.int64()}
    )
    assert json.loads(table.schema.metadata[b"huggingface"])["info"]["features"] == {
        "image": {"_type": "Image"},
        "label": {"names": list("0123456789"), "_type": "ClassLabel"},
    }
    same(np.array([Image.open(io.BytesIO(cell["bytes"])) for cell in table["image"].to_pylist()]), ARRAYS["x_test"])
    assert table["label"].to_pylist() == ARRAYS["y_test"].tolist()


def test_parquet_with_a_column_for_each_pixel(converted):
    columns = {f"pixel{i}": column for i, column in enumerate(X.reshape(20, -1).T)}
    pq.write_table(pa.table({"id": range(20), **columns, "class": Y.astype(str)}), "test.parquet")
    same(converted("test.parquet")["x_test"], X)
    same(converted("test.parquet")["y_test"], Y)


def test_png_tree(cli):
    cli("convert mnist-sample --split test --limit 20 -f png -o out")
    found = {name: np.array(Image.open(io.BytesIO(data))).tolist() for name, data in written("out").items()}
    assert found == {f"test/{Y[i]}/{i}.png": X[i].tolist() for i in range(20)}


def test_png_class_folders_sort_as_their_labels_do(cli):
    np.savez("a.npz", x=X[:12], y=np.arange(12))
    cli("convert a.npz -f png -o out")
    assert list(map(int, sorted(os.listdir("out/data")))) == list(range(12))


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_reproducible_repeatable_and_provably_official(cli, name):
    for folder in ("a", "a", "b"):
        cli(f"convert mnist-sample -f {name} -o {folder}/out")
    assert tree("a") == tree("b")
    assert {file["status"] for file in cli("verify a/out --json").json["files"]} == {"repacked"}
    assert cli("stats a/out --json").json["dataset"] == "mnist-sample"


@st.composite
def datasets(draw, name):
    # The count differs from every side, because otherwise two axes could hold the items.
    sides, count = st.integers(2, 5), draw(st.sampled_from([1, 6, 7]))
    if name in ("png", "parquet"):
        dtype, item = "uint8", draw(st.tuples(sides, sides) | st.tuples(sides, sides, st.integers(2, 4)))
    else:
        dtype = draw(st.sampled_from(list(CODES) if name == "idx" else DTYPES))
        item = draw(st.lists(sides, min_size=1, max_size=4))
    bounds = {"allow_nan": False, "allow_infinity": False} if "float" in dtype else {}
    if name == "csv" and dtype in ("int64", "uint64"):
        bounds = {"min_value": 0, "max_value": 2**53 - 1}
    images = draw(hnp.arrays(dtype, (count, *item), elements=bounds))
    return images, draw(hnp.arrays("int16", count, elements=st.integers(0, 300)))


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=25)
@given(data=st.data())
def test_every_format_round_trips_every_type_and_shape(cli, converted, name, data):
    images, labels = data.draw(datasets(name))
    np.savez("in.npz", x_train=images, y_train=labels)
    shutil.rmtree("mid", ignore_errors=True)
    cli(f"convert in.npz -f {name} -o mid/out")
    # CSV records neither shape nor type.
    told = f"--image-shape {'x'.join(map(str, images.shape[1:]))}" if name == "csv" else ""
    back = converted(f"mid/out {told}")
    same(back["x_train"].astype(images.dtype) if name == "csv" else back["x_train"], images)
    assert back["y_train"].tolist() == labels.tolist()


@pytest.mark.parametrize("name", ["parquet", "idx", "hdf5"])
def test_more_than_65535_colour_images(cli, converted, name):
    images = np.random.default_rng(0).integers(0, 256, (66_000, 3, 5, 3), "uint8")
    np.savez("in.npz", x=images, y=np.arange(66_000) % 7)
    cli(f"convert in.npz -f {name} -o mid")
    same(converted("mid")["x_data"], images)


@pytest.mark.parametrize("name", ["npz", "hdf5", "npy", "csv", "idx"])
def test_prepared_data_is_read_back(cli, converted, name):
    cli(f"convert mnist-sample --scale unit --shape flat --one-hot --val 100 -f {name} -o mid")
    back = converted("mid --scale byte")
    same(back["x_val"], ARRAYS["x_train"][-100:])
    same(back["y_val"], ARRAYS["y_train"][-100:])


def test_class_names_survive_hdf5_and_parquet(cli):
    lay("in", {"a.csv": "".join(f"{word},{','.join('0' * 64)}\n" for word in ("ant", "bee"))})
    cli("convert in -o a.h5")
    cli("convert a.h5 -o a.parquet")
    assert "bee" in cli("stats a.parquet").out


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("-o out", "-f"),
        ("-f nope -o out", "npz"),
        ("-f csv -o out.npz", "npz"),
        ("-o out.csv", "--split"),
        ("--split test -o out.npy", "--only"),
        ("-f png -o -", "pipe"),
        ("-f png --one-hot -o out", "--one-hot"),
        ("-f parquet --scale unit -o out", "parquet"),
        ("-f csv --shape chw -o out", "--shape"),
        ("-f idx --label-dtype int64 -o out", "int64"),
        ("--split val -o out.npz", "val"),
    ],
)
def test_what_cannot_be_written_is_a_usage_error(cli, command, said):
    assert said in cli(f"convert mnist-sample {command}", code=2).err
    assert set(os.listdir()) <= {"root"}


def test_other_content_is_replaced_only_by_force(cli):
    lay(".", {"a.npz": "mine", "out/y_test.npy": "mine", "out/notes.txt": "mine"})
    before = tree(".")
    for output in ("-o a.npz", "-f npy -o out"):
        assert "--force" in cli(f"convert mnist-sample {output}", code=4).err
    assert {name: data for name, data in tree(".").items() if not name.startswith("root")} == before
    cli("convert mnist-sample -f npy -o out --force")
    assert written("out").keys() == {"notes.txt", *(f"{key}.npy" for key in ARRAYS)}
    same(np.load("out/y_test.npy"), ARRAYS["y_test"])


@pytest.mark.parametrize("link", [os.link, symlink])
def test_force_never_replaces_a_source_or_a_folder(cli, link):
    cli("convert mnist-sample -o a.npz")
    link("a.npz", "link.npz")
    lay("b.npz", {"mine": "x"})
    before = tree(".")
    for command in (
        "a.npz -o a.npz",
        "a.npz -o link.npz",
        "a.npz -o b.npz",
        "mnist-sample -f idx -o root/mnist-sample",
    ):
        cli(f"convert {command} --limit 50 --force", code=4)
    assert tree(".") == before and tree("root/mnist-sample") == sample_files()


def test_old_image_files_never_mix_into_a_new_tree(cli):
    cli("convert mnist-sample --limit 60 -f png -o out")
    before = tree("out")
    cli("convert mnist-sample --limit 50 -f png -o out --force", code=4)
    assert tree("out") == before


def test_a_limit_does_not_hide_damage_further_on(cli):
    data = bytearray(gzip.compress(b"\0\0\x08\3" + np.array([3000, 28, 28], ">u4").tobytes() + bytes(3000 * 784)))
    data[-6] ^= 1
    lay(".", {"images.gz": bytes(data)})
    assert "images.gz" in cli("convert images.gz --limit 1 -o a.npz", code=1).err


@pytest.mark.parametrize("format", ["npy", "csv", "png"])
def test_a_new_train_is_not_put_beside_the_old_val(cli, format):
    cli(f"convert mnist-sample --limit 950 --val 100 -f {format} -o out")
    cli(f"convert mnist-sample --split test -f {format} -o out")
    assert "val" in cli(f"convert mnist-sample -f {format} -o out --force", code=4).err
