"""Each reader's own forms and guards, and what the writers make of odd class names."""

import collections
import io
import os
import pickle
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pytest
from forms import arff, hdf5, libsvm, mat, npz, parquet, picture, pictures, python_2_array
from helpers import X, Y, lay, npy_bytes, same, tree
from PIL import Image

import mnistctl
from mnistctl import limits
from mnistctl.files import deflate, fastzip


def load(name, data, **options):
    lay(".", {name: data})
    return mnistctl.load(name, **options)


def refusal(name, data, **options):
    with pytest.raises(mnistctl.DataError) as caught:
        load(name, data, **options)
    return caught.value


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
    assert f"needs code ({named})" in refusal("d", program).message and not os.path.exists("sprung")


def test_a_pickle_cannot_alter_a_builder():
    assert "damaged" in refusal("d", b"\x80\2cnumpy\ndtype\nN}X\6\0\0\0_buildNs\x86b.").message


def test_a_pickle_is_held_to_its_limit(monkeypatch):
    assert refusal("d", b"\x80\4\x8e" + (1 << 40).to_bytes(8, "little")).kind == "over-limit"
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 1 << 20)
    repeated = [[[list(range(100))] * 100] * 100] * 100
    assert refusal("d", pickle.dumps(repeated)).kind == "over-limit"
    assert refusal("d", mat(x=np.zeros((2000, 784), "uint8"))).kind == "over-limit"


def test_a_list_that_holds_itself_ends():
    endless = [1]
    endless.append(endless)
    assert "nested too deep" in refusal("d", pickle.dumps(endless)).message


def test_an_npy_header_from_python_2():
    same(load("d", npy_bytes(X).replace(b"(20, 28, 28), }   ", b"(20L, 28L, 28L), }"))[0], X)


def test_matlab_needs_its_extra(monkeypatch):
    data = mat(x=X)
    monkeypatch.setitem(sys.modules, "scipy.io", None)
    with pytest.raises(mnistctl.UsageError, match="pip install scipy"):
        load("d.mat", data)


@pytest.mark.parametrize("first", [0, 1])
def test_libsvm_counts_from_0_or_1(first):
    images = X | np.eye(28, dtype="uint8")
    same(load("d", libsvm(images, Y, first), image_shape=(28, 28))[0], images)


def test_libsvm_that_says_it_counts_from_0():
    text = "# Column indices are zero-based\n" + libsvm(X, Y, first=0)
    same(load("d", text, image_shape=(28, 28))[0], X)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("1 5:1 x:2", "line 21 is not"),
        ("1 5:1 4:2", "line 21 is not"),
        ("1,2 5:1", "multi-label"),
        ("1 785:1", "column 785"),
    ],
)
def test_a_wrong_line_of_libsvm(line, said):
    assert said in refusal("d", libsvm(X, Y) + line, image_shape=(28, 28)).message


def test_a_spare_column_that_is_no_label_can_be_kept():
    data = npy_bytes(np.column_stack([Y, X.reshape(len(X), -1)]))
    assert "--image-shape 1x785" in refusal("d.npy", data, label_column="none").hint
    assert load("d.npy", data, image_shape=(1, 785))[0].shape == (len(X), 1, 785)


def test_arff_faults_are_located():
    text = arff(X, Y)
    assert 'line 791, column 1: "?"' in refusal("d", text.replace("% rows\n0,", "% rows\n?,")).message
    assert "sparse ARFF" in refusal("d", text.partition("% rows")[0] + "{3 255, 784 1}\n").message
    assert "@data" in refusal("d", text[:999]).message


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
    assert "not all of it was ever written" in refusal("d.h5", stream.getvalue()).message


def test_hdf5_with_a_filter_that_is_not_installed():
    with h5py.File(stream := io.BytesIO(), "w") as file:
        node = file.create_dataset("x", X.shape, "uint8", chunks=X.shape, compression=32001, allow_unknown_filter=True)
        node.id.write_direct_chunk((0, 0, 0), b"packed")
    assert "filter 32001, which is not installed" in refusal("d.h5", stream.getvalue()).message


def test_parquet_that_runs_out_of_memory_is_not_called_damaged(cli, monkeypatch):
    import pyarrow

    lay(".", {"d.parquet": parquet({"image": X.tolist()})})

    def no_memory(*arguments, **options):
        raise pyarrow.ArrowMemoryError

    monkeypatch.setattr("pyarrow.parquet.ParquetFile.iter_batches", no_memory)
    assert "out of memory" in cli("stats d.parquet", code=4).err


def test_a_stack_of_pictures_is_not_read_as_its_first():
    first, *rest = map(Image.fromarray, X)
    first.save(stream := io.BytesIO(), "TIFF", save_all=True, append_images=rest)
    assert "several pictures" in refusal("d.tif", stream.getvalue()).message


def test_colour_is_never_dropped_to_match_the_first_picture():
    lay("d", pictures(X, Y) | {"9/20.png": picture(np.dstack([X[0], X[1], X[2]]))})
    with pytest.raises(mnistctl.DataError, match="--resize"):
        mnistctl.load("d")


def test_pictures_of_mixed_sizes_are_resized():
    lay("d", {"a/1.png": picture(X[0]), "b/2.jpg": picture(np.zeros((50, 40, 3), "uint8"), "JPEG")})
    assert mnistctl.load("d", resize="14x14", channels=1)[0].shape == (2, 14, 14)


def test_class_folders_keep_their_names(cli):
    lay("d", pictures(X[:3], ["bird", "cat", "dog"]))
    cli("convert d -f png -o out")
    assert list(tree("out")) == ["data/bird/0.png", "data/cat/1.png", "data/dog/2.png"]


@pytest.mark.parametrize("names", [["../up", "b"], ["A b", "a B"], ["a\0b", "c"]])
def test_names_that_cannot_be_folders_are_numbered(cli, names):
    lay(".", {"d.npz": npz(x=X[:2], y=names)})
    cli("convert d.npz -f png -o out")
    assert list(tree("out")) == ["data/0/0.png", "data/1/1.png"]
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
