import io
import struct
import zlib

import numpy as np
import pytest
from forms import parquet, picture, pictures
from helpers import X, Y, flip, lay, same
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from reading import load, refusal

import mnistctl
from mnistctl import formats, limits
from mnistctl.files.entry import Entry
from mnistctl.formats.image_files import decode

COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}


def png(chunks, height=28, width=28, channels=1):
    header = struct.pack(">2I5B", width, height, 8, COLOUR_TYPES[channels], 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in [(b"IHDR", header), *chunks, (b"IEND", b"")]
    )


def decoded(files):
    return decode(len(files), lambda: ((f"file{index}", data) for index, data in enumerate(files))).read()


@pytest.mark.parametrize("kind", formats.IMAGE_SIGNATURES)
def test_image_files_are_recognised_by_content(kind):
    data = picture(X[0], kind)
    assert formats.is_image_file(data[:64])
    expected = X[0] if kind == "GIF" else np.asarray(Image.open(io.BytesIO(data)))
    for name in ("no-extension", "misnamed.jpg"):
        same(load(name, data)[0][0], expected)


@pytest.mark.parametrize("text", [b"BMI,age,height,weight\n", b"P1,P2,P3\n", b"P1 P2 P3\n", b"GIF,PNG\n", b"II*III\n"])
def test_text_is_not_taken_for_an_image_file(text):
    assert not formats.is_image_file(text)


@given(st.integers(0, 2**32), st.sampled_from(list(COLOUR_TYPES)))
def test_plain_png_files_give_what_pillow_gives_without_opening_each(seed, channels):
    random = np.random.default_rng(seed)
    files = []
    for _ in range(5):
        scanlines = random.integers(0, 256, (6, 1 + 7 * channels), "uint8")
        scanlines[:, 0] %= 5
        data = zlib.compress(scanlines.tobytes())
        files.append(png([(b"gAMA", bytes(4)), (b"IDAT", data[:9]), (b"IDAT", data[9:])], 6, 7, channels))
    expected = np.array([Image.open(io.BytesIO(data)) for data in files])
    opened, real_open = set(), Image.open
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Image, "open", lambda file, **options: opened.add(file.getvalue()) or real_open(file, **options))
        same(decoded(files), expected)
    assert opened == {files[0]}


def test_other_files_keep_their_place_among_plain_ones():
    images = np.resize(X, (3000, 28, 28))
    same(decoded([picture(image, "PNG" if index % 1400 else "BMP") for index, image in enumerate(images)]), images)


@pytest.mark.parametrize("as_text", [False, True])
def test_a_png_file_is_turned_as_its_exif_data_says(as_text):
    exif = Image.Exif()
    exif[0x0112] = 3
    text = b"Raw profile type exif\0\nexif\n0\n" + exif.tobytes().hex().encode()
    chunk = (b"tEXt", text) if as_text else (b"eXIf", exif.tobytes()[6:])
    turned = png([chunk, (b"IDAT", zlib.compress(np.pad(X[1], ((0, 0), (1, 0))).tobytes()))])
    same(decoded([picture(X[0]), turned])[1], X[1, ::-1, ::-1])


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (picture(X[1])[:-30], "damaged"),
        (flip(picture(X[1]), len(picture(X[1])) - 14), "damaged"),
        (png([(b"IDAT", zlib.compress(bytes([9]) * 29 * 28))]), "damaged"),
        (png([(b"IDAT", zlib.compress(bytes(29 * 28))[:9])]), "damaged"),
        (png([(b"IDAT", b"")], 30_000, 30_000), "over-limit"),
        (picture(X[1].astype("float32"), "TIFF").replace(b"\2\1\3\0\1\0\0\0 ", b"\2\1\3\0\1\0\0\0`"), "unsupported"),
        (picture(X[1], "ICO"), "unrecognised"),
        (b"<html><title>Not found</title>", "placeholder"),
        (b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_a_damaged_file_is_called_damaged(data, kind):
    with pytest.raises(mnistctl.DataError, match="file30") as caught:
        decoded([picture(X[0])] * 30 + [data])
    assert caught.value.kind == kind


def test_a_file_past_the_limit_is_not_loaded(monkeypatch):
    monkeypatch.setattr(limits, "IMAGE_FILE_BYTES", 50)
    lay(".", {"a.png": picture(X[0])})
    with pytest.raises(mnistctl.DataError, match=r"a\.png") as caught:
        Entry.of("a.png").read()
    assert caught.value.kind == "over-limit"


def test_a_stack_of_images_is_not_read_as_its_first():
    refusal("d.tif", picture(X[0], "TIFF", save_all=True, append_images=[Image.fromarray(X[1])]), "unsupported")


def test_parquet_with_paths_and_no_images():
    cells = [{"bytes": picture(X[0]), "path": None}, {"bytes": None, "path": "1.png"}]
    refusal("d.parquet", parquet({"image": cells}), "unsupported")


def test_colour_is_never_dropped_to_match_the_first_file():
    lay("d", pictures(X, Y) | {"9/20.png": picture(np.dstack([X[0], X[1], X[2]]))})
    with pytest.raises(mnistctl.DataError, match=r"20\.png") as caught:
        mnistctl.load("d")
    assert caught.value.kind == "mismatch"


def test_images_of_mixed_sizes_are_resized():
    lay("d", {"a/1.png": picture(X[0]), "b/2.jpg": picture(np.zeros((50, 40, 3), "uint8"), "JPEG")})
    assert mnistctl.load("d", resize="14x14", channels=1)[0].shape == (2, 14, 14)
