"""Each reader's own forms and guards, and what the writers make of odd class names."""

import collections
import io
import json
import os
import pickle
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pyarrow as pa
import pytest
from forms import arff, hdf5, libsvm, npz, parquet, pictures, python_2_array
from helpers import X, Y, lay, npy_bytes, same, zip_bytes
from reading import contents, load, refusal, written

import mnistctl
from mnistctl import limits
from mnistctl.files import deflate, fastzip, walk
from mnistctl.formats.contents import Selection, Use


@pytest.mark.parametrize("protocol", range(6))
def test_every_pickle_protocol(protocol):
    content = collections.OrderedDict(x=np.asfortranarray(X.astype(">i2")), y=[np.int64(label) for label in Y])
    images, labels = load("d", pickle.dumps(content, protocol))
    same(images, X.astype("int16"))
    assert labels.tolist() == Y.tolist()


def test_a_python_2_pickle():
    same(load("d", b"\x80\2}(U\4data" + python_2_array(X) + b"U\6labels" + python_2_array(Y) + b"u.")[0], X)


def test_pickles_one_after_another_are_all_read():
    same(load("d", pickle.dumps(X) + pickle.dumps(Y))[1], Y)


@pytest.mark.parametrize(
    ("program", "named"),
    [
        (b"\x80\2cos\nmkdir\nU\6sprung\x85R.", "os.mkdir"),
        (b"\x80\2(U\6sprungios\nmkdir\n.", "os.mkdir"),
        (b"\x80\2cnumpy\nload\n.", "numpy.load"),
        (b"\x80\4\x8c\5numpy\x8c\x0fdtype.__class__\x93.", "numpy.dtype.__class__"),
        (b"\x80\2c_codecs\nencode\nX\1\0\0\0aX\3\0\0\0zip\x86R.", "_codecs.encode"),
        (pickle.dumps(np.zeros(3, "i4,f4")), "numpy.dtype('V8')"),
    ],
)
def test_a_pickle_that_needs_code_is_refused_by_name(program, named):
    assert named in refusal("d", program, "unsupported") and not os.path.exists("sprung")


def test_a_pickle_cannot_alter_a_builder():
    refusal("d", b"\x80\2cnumpy\ndtype\nN}X\6\0\0\0_buildNs\x86b.", "damaged")


def test_a_pickle_is_held_to_its_limit(monkeypatch):
    refusal("d", b"\x80\4\x8e" + (1 << 40).to_bytes(8, "little"), "over-limit")
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 1 << 20)
    repeated = [[[list(range(100))] * 100] * 100] * 100
    refusal("d", pickle.dumps(repeated), "over-limit")


def test_a_list_that_holds_itself_ends():
    endless = [1]
    endless.append(endless)
    refusal("d", pickle.dumps(endless), "unsupported")


def test_an_npy_header_from_python_2():
    same(load("d", npy_bytes(X).replace(b"(20, 28, 28), }   ", b"(20L, 28L, 28L), }"))[0], X)


@pytest.mark.parametrize("first", [0, 1])
def test_libsvm_counts_from_0_or_1(first):
    images = X | np.eye(28, dtype="uint8")
    same(load("d", libsvm(images, Y, first), image_shape=(28, 28))[0], images)


def test_libsvm_that_says_it_counts_from_0():
    text = "# Column indices are zero-based\n" + libsvm(X, Y, first=0)
    same(load("d", text, image_shape=(28, 28))[0], X)


@pytest.mark.parametrize(
    ("line", "kind"),
    [("1 5:1 x:2", "damaged"), ("1 5:1 4:2", "damaged"), ("1,2 5:1", "unsupported"), ("1 785:1", "mismatch")],
)
def test_a_wrong_line_of_libsvm(line, kind):
    refusal("d", libsvm(X | np.eye(28, dtype="uint8"), Y) + line + "\n", kind, image_shape=(28, 28))


def test_a_spare_column_that_is_no_label_can_be_kept():
    data = npy_bytes(np.column_stack([Y, X.reshape(len(X), -1)]))
    refusal("d.npy", data, "ambiguous", label_column="none")
    assert load("d.npy", data, image_shape=(1, 785))[0].shape == (len(X), 1, 785)


def test_arff_faults_are_located():
    text = arff(X, Y)
    assert "line 791, column 1" in refusal("d", text.replace("% rows\n0,", "% rows\n?,"), "damaged")
    refusal("d", text.partition("% rows")[0] + "{3 255, 784 1}\n", "unsupported")
    refusal("d", text[:999], "cut-short")


def test_arff_keeps_its_declared_class_order():
    names = np.array(["zero", "it\\'s one", "two, really", "unused"])
    declared = "{ " + " , ".join(f"'{name}'" for name in names) + " }"
    text = arff(X, names[Y % 3]).replace("{0,1,2}", declared)
    assert load("d", text)[1].tolist() == (Y % 3).tolist()
    assert list(contents("arff", text)["table"].class_names[784].values()) == ["zero", "it's one", *names[2:]]
    refusal("d", text.replace("'zero' ,", ""), "damaged")


def json_lines(records, ending="\n"):
    return "".join(json.dumps(record) + ending for record in records)


@pytest.mark.parametrize(("start", "ending"), [("", "\n"), ("\ufeff", "\r\n\r\n")])
def test_json_lines_list_the_labels_of_image_files(start, ending):
    records = [{"file_name": f"{index}.png", "label": int(label)} for index, label in enumerate(Y)]
    listing = start + json_lines(records, ending)
    images, labels = mnistctl.load(lay("d", pictures(X, Y, "{index}.png") | {"metadata.jsonl": listing}))
    same(images, X)
    assert labels.tolist() == Y.tolist()


def test_json_lines_with_missing_and_nested_values():
    table = contents("jsonl", json_lines([{"a": 1, "b": [1], "c": "x "}, {"b": {}, "c": 2}]))["table"]
    asked = [([0], Use.EXTRA), ([2], Use.LABELS), ([0], Use.LABELS), ([1], Use.EXTRA)]
    extra, mixed, missing, nested = table.read([Selection(*selection) for selection in asked])
    assert extra.read().tolist() == ["1", ""] and mixed.read().tolist() == ["x", "2"]
    assert (missing.kind, nested.kind) == ("damaged", "unsupported")


def test_truncated_json_lines():
    assert "line 3" in refusal("d", json_lines([{"label": 1}] * 3)[:-3], "damaged")


@pytest.mark.parametrize("chunks", [(7, 28, 28), (300, 3, 5), (1000, 1, 28), (1, 28, 28), (333, 11, 13)])
@pytest.mark.parametrize("shuffle", [False, True])
def test_hdf5_in_chunks_of_any_shape(chunks, shuffle):
    images = np.resize(X, (1000, 28, 28)).astype(">f4")
    data = hdf5({"x": images}, chunks=chunks, compression="gzip", shuffle=shuffle)
    same(load("d.h5", data)[0], images.astype("float32"))


@pytest.mark.timeout(20)
@pytest.mark.parametrize("chunks", [None, (100, 28, 28)])
def test_hdf5_that_was_never_written_is_refused(chunks):
    with h5py.File(stream := io.BytesIO(), "w") as file:
        file.create_dataset("x", (90_000_000, 28, 28), "uint8", chunks=chunks)
    refusal("d.h5", stream.getvalue(), "cut-short")


def test_hdf5_with_a_filter_that_is_not_installed():
    with h5py.File(stream := io.BytesIO(), "w") as file:
        node = file.create_dataset("x", X.shape, "uint8", chunks=X.shape, compression=32001, allow_unknown_filter=True)
        node.id.write_direct_chunk((0, 0, 0), b"packed")
    assert "32001" in refusal("d.h5", stream.getvalue(), "unreadable")


@pytest.mark.parametrize("size", [512, 2048, 1 << 16])
def test_hdf5_after_a_user_block(size):
    with h5py.File(stream := io.BytesIO(), "w", userblock_size=size) as file:
        file["x"] = X
    data = b'{"made by": "me"}'.ljust(size) + stream.getvalue()[size:]
    same(load("d", data)[0], X)


def integers(size, precision, offset=0):
    kind = h5py.h5t.STD_U16LE.copy()
    kind.set_size(size)
    kind.set_precision(precision)
    kind.set_offset(offset)
    return kind


def test_hdf5_integers_at_a_bit_offset():
    with h5py.File(stream := io.BytesIO(), "w") as file:
        settings = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        settings.set_chunk(X.shape)
        settings.set_deflate(1)
        h5py.h5d.create(file.id, b"x", integers(2, 12, 4), h5py.h5s.create_simple(X.shape), settings)
        file["x"][:] = X
    same(load("d", stream.getvalue())[0], X.astype("uint16"))


def test_an_hdf5_type_that_numpy_lacks_does_not_spoil_the_file():
    with h5py.File(stream := io.BytesIO(), "w") as file:
        file["x"] = X
        space = h5py.h5s.create_simple((9,))
        h5py.h5a.create(file.id, b"odd", integers(3, 24), space)
        h5py.h5d.create(file.id, b"odd", integers(3, 24), space).write(space, space, np.arange(9))
    found = contents("hdf5", stream.getvalue())
    same(found["x"].rows.read(), X)
    assert found["odd"].error.kind == "unsupported"


def test_any_exception_of_h5py_is_reported_as_damage(monkeypatch):
    data = hdf5({"x": X})
    monkeypatch.setattr(h5py.Group, "get", lambda *arguments, **options: None.attrs)
    refusal("d.h5", data, "damaged")


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 3, 1)])
def test_parquet_tensors_keep_their_shape(order):
    images = np.arange(20 * 6 * 5 * 3, dtype="int16").reshape(20, 6, 5, 3)
    images = images if order == (0, 1, 2, 3) else images.reshape(20, 3, 6, 5)
    stored = pa.FixedSizeListArray.from_arrays(images.ravel(), 90)
    kind = pa.fixed_shape_tensor(pa.int16(), images.shape[1:], permutation=[axis - 1 for axis in order[1:]])
    data = parquet({"image": pa.ExtensionArray.from_storage(kind, stored)})
    same(load("d", data)[0], images.transpose(order))


def test_arrays_that_were_saved_to_one_open_npy_file():
    images, labels = load("d.npy", npy_bytes(X) + npy_bytes(Y))
    same(images, X)
    same(labels, Y)
    refusal("d.npy", npy_bytes(X) + b"more", "damaged")


def deflate64_zip():
    data = bytearray(zip_bytes({"x.npy": npy_bytes(X)}))
    data[8] = data[data.rindex(b"PK\1\2") + 10] = 9
    return bytes(data)


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (deflate64_zip(), "unsupported"),
        (b"PARE" + bytes(99), "unsupported"),
        (b"\x0e\x03\x13\x01" + bytes(99), "unsupported"),
        (X.tobytes(), "unrecognised"),
        ("label,pixel0\n1,2\n".encode("utf-16"), "ambiguous"),
    ],
    ids=["Deflate64", "encrypted Parquet", "HDF4", "raw pixels", "UTF-16"],
)
def test_a_sound_file_is_not_called_damaged(data, kind):
    refusal("d", data, kind)


def test_other_programs_folders_are_not_searched():
    skipped = ["env/pyvenv.cfg", "conda/conda-meta/history", "lib/site-packages/a", "node_modules/a"]
    lay("d", dict.fromkeys([*skipped, "env/x.npy", "pyvenv.cfg"], ""))
    assert [entry.inner for entry in walk.folder("d")] == ["pyvenv.cfg"]


def test_parquet_that_runs_out_of_memory_is_not_called_damaged(cli, monkeypatch):
    lay(".", {"d.parquet": parquet({"image": X.tolist()})})

    def no_memory(*arguments, **options):
        raise pa.ArrowMemoryError

    monkeypatch.setattr("pyarrow.parquet.ParquetFile.iter_batches", no_memory)
    cli("stats d.parquet", code=4)


def test_class_folders_keep_their_names(cli):
    lay("d", pictures(X[:3], ["bird", "cat", "dog"]))
    cli("convert d -f png -o out")
    assert list(written("out")) == ["data/bird/0.png", "data/cat/1.png", "data/dog/2.png"]


@pytest.mark.parametrize("names", [["../up", "b"], ["A", "a"], ["a\0b", "c"]])
def test_names_that_cannot_be_folders_are_numbered(cli, names):
    lay(".", {"d.npz": npz(x=X[:2], y=names)})
    cli("convert d.npz -f png -o out")
    assert list(written("out")) == ["data/0/0.png", "data/1/1.png"]
    cli("convert d.npz -o d.h5")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a name that is not UTF-8")
def test_folder_names_that_are_not_utf_8_stay_apart(cli):
    lay("d", pictures(X[:2], [os.fsdecode(b"\xc1\xe3"), os.fsdecode(b"\xc1\xf9")]))
    cli("convert d -o d.h5")
    with h5py.File("d.h5") as file:
        assert list(file.attrs["class_names"]) == ["\\xc1\\xe3", "\\xc1\\xf9"]


def test_zipfile_still_has_the_attributes_that_are_replaced():
    with (
        zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("a", "w") as member,
    ):
        fastzip.deflate_fast(member)
        assert type(member._compressor) is type(deflate.zlib.compressobj())
        member.write(X.tobytes())
    with zipfile.ZipFile(stream) as archive, archive.open("a") as member:
        fastzip.inflate_fast(member)
        assert type(member._decompressor) is type(deflate.zlib.decompressobj())
        assert member.read() == X.tobytes()


def test_everything_works_without_isal():
    script = """import sys; sys.modules["isal"] = None
from mnistctl.cli import run
for name in ("npz", "hdf5", "idx", "png"):
    assert not run(["convert", "mnist-sample", "-f", name, "-o", name]) and not run(["verify", name])"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
