import gzip
import io
import lzma
from pathlib import Path

import idx2numpy
import numpy as np
import pytest
from helpers import CODES, X, idx_bytes, same
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import mnistctl
from mnistctl import idx

arrays = hnp.arrays(st.sampled_from(list(CODES)), hnp.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=4))


def read(data, **options):
    Path("file").write_bytes(data)
    return mnistctl.read_idx("file", **options)


@given(arrays, st.sampled_from([bytes, gzip.compress, lzma.compress]))
def test_every_type_and_rank_is_read_under_any_packing(array, pack):
    found = read(pack(idx_bytes(array)))
    same(found, array)
    assert found.flags.writeable and found.dtype.isnative


@given(arrays, st.sampled_from("<>"), st.sampled_from("CF"))
def test_writing_gives_the_specified_bytes_from_any_layout(array, byte_order, memory_order):
    laid_out = array.astype(array.dtype.newbyteorder(byte_order), order=memory_order)
    mnistctl.write_idx("file", laid_out)
    mnistctl.write_idx("file.gz", laid_out)
    assert Path("file").read_bytes() == gzip.decompress(Path("file.gz").read_bytes()) == idx_bytes(array)


@given(arrays, st.data())
def test_any_cut_or_surplus_is_an_error(array, data):
    whole = idx_bytes(array)
    for broken in (whole[: data.draw(st.integers(0, len(whole) - 1))], whole + data.draw(st.binary(min_size=1))):
        for pack in (bytes, gzip.compress):
            with pytest.raises(mnistctl.DataError):
                read(pack(broken))


def test_another_library_reads_what_we_write_across_many_blocks():
    array = np.random.default_rng(0).integers(-(2**31), 2**31, (70_001, 9), "int32")
    mnistctl.write_idx("file", array)
    assert (idx2numpy.convert_from_string(Path("file").read_bytes()) == array).all()
    same(mnistctl.read_idx("file"), array)


def test_gzip_members_that_were_joined_are_one_stream():
    data = idx_bytes(X)
    same(read(b"".join(gzip.compress(data[i : i + 7]) for i in range(0, len(data), 7))), X)


def test_a_mapped_array_is_read_only():
    mapped = read(idx_bytes(X.astype("int16")), mmap=True)
    assert isinstance(mapped, np.memmap) and not mapped.flags.writeable and (mapped == X).all()
    del mapped
    with pytest.raises(mnistctl.UsageError, match="compressed"):
        read(gzip.compress(idx_bytes(X)), mmap=True)


def test_types_that_idx_lacks_are_narrowed_only_without_loss():
    mnistctl.write_idx("file", np.array([1, 300]))
    same(mnistctl.read_idx("file"), np.array([1, 300], "int16"))
    for array in (np.array([2**40]), np.array([1j]), np.array(["a"])):
        with pytest.raises(mnistctl.UsageError, match="IDX cannot hold"):
            mnistctl.write_idx("file", array)
    same(mnistctl.read_idx("file"), np.array([1, 300], "int16"))


def test_the_header_gives_the_well_known_magic_numbers():
    assert idx.read_header(io.BytesIO(idx_bytes(X)), "x").magic == 2051
    assert idx.read_header(io.BytesIO(idx_bytes(X[:, 0, 0])), "y").magic == 2049
