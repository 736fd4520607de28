"""Images of the sample's digits, made as a camera or a drawing program would make them, must come back as digits."""

import io

import numpy as np
import pytest
from helpers import ARRAYS
from PIL import Image, ImageDraw
from scipy import ndimage

import mnistctl
from mnistctl.errors import DataError, Kind

KNOWN, KNOWN_LABELS = ARRAYS["x_train"].reshape(1000, -1).astype(float), ARRAYS["y_train"]
DIGITS, LABELS = ARRAYS["x_test"][:30], ARRAYS["y_test"][:30]
HEIGHT, WIDTH = 240, 320
ROWS, COLUMNS = np.indices((HEIGHT, WIDTH))
SLOPE = 1 - 0.55 * COLUMNS / WIDTH
SPOTLIGHT = 1 - 0.5 * ((ROWS - 120) ** 2 + (COLUMNS - 160) ** 2) / 200**2
SHADOW = np.where(COLUMNS + ROWS / 3 > 200, 0.5, 1)
WOOD = 0.25 + 0.08 * np.sin(ROWS / 2 + COLUMNS / 30)
TABLE = np.where((ROWS + COLUMNS / 12 < 30) | (COLUMNS > 300), 0.2, 1)


def accuracy(images):
    """The accuracy of a nearest-neighbour model."""
    flat = images.reshape(len(images), -1).astype(float)
    nearest = ((KNOWN**2).sum(axis=1) - 2 * flat @ KNOWN.T).argmin(axis=1)
    return (KNOWN_LABELS[nearest] == LABELS).mean()


def drawn(digit):
    """The digit's ink from 0 to 1, enlarged and off centre."""
    page = Image.new("L", (WIDTH, HEIGHT))
    page.paste(Image.fromarray(digit).resize((168, 168), Image.Resampling.BICUBIC), (110, 45))
    return np.asarray(page) / 255


def thin(ink):
    """Only the middle line of each stroke."""
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(ink > 0.35), 1.5)
    return (ndimage.laplace(depth) < -0.2) * 1.0


def photo(brightness, grain=4):
    noise = np.random.default_rng(0).normal(0, grain, (*brightness.shape, 3))
    tinted = (brightness[..., None] * (235, 225, 205) + noise).clip(0, 255).astype("uint8")
    Image.fromarray(tinted).save(stream := io.BytesIO(), "JPEG", quality=50)
    return np.asarray(Image.open(stream))


def with_specks(ink):
    return np.maximum(ink, (ROWS % 200 // 3 == 5) & (COLUMNS % 270 // 3 == 8))


def cropped(ink):
    rows, columns = np.nonzero(ink > 0.5)
    side = max(np.ptp(rows), np.ptp(columns)) + 1
    return np.asarray(Image.fromarray(ink[rows.min() :, columns.min() :][:side, :side].astype("f")).resize((120, 120)))


def transparent(ink, level):
    return np.dstack([np.full((*ink.shape, 3), level), ink * 255]).astype("uint8")


def on_desk(page, width, angle=8, desk=WOOD):
    """A photo of the page lying on a desk. The page takes up `width` pixels."""
    page = Image.fromarray(page[35:225, 95:295].astype("f")).resize((width, width), Image.Resampling.BILINEAR)
    scene = Image.fromarray(desk.astype("f"))
    outline = Image.new("1", page.size, 1).rotate(angle, expand=True)
    corner = ((WIDTH - outline.width) // 2, (HEIGHT - outline.height) // 2)
    scene.paste(page.rotate(angle, expand=True), corner, outline)
    return photo(np.asarray(scene))


SCENES = {
    "uneven light": lambda ink: photo(SLOPE * (1 - 0.8 * ink)),
    "spotlight": lambda ink: photo(SPOTLIGHT * (1 - 0.8 * ink)),
    "shadow": lambda ink: photo(SHADOW * (1 - 0.8 * ink)),
    "table": lambda ink: photo(TABLE * (1 - 0.6 * ink)),
    "small sheet": lambda ink: photo(np.pad(1 - 0.7 * ink[35:225, 95:295], 50, constant_values=0.2)),
    "half the width, on a desk": lambda ink: on_desk(1 - 0.7 * ink, 160),
    "a quarter of the width, on a desk": lambda ink: on_desk(1 - 0.7 * ink, 80, angle=-12),
    "running off a desk": lambda ink: on_desk(1 - 0.7 * ink, 250, angle=3),
    "on a pale desk": lambda ink: on_desk(1 - 0.7 * ink, 80, desk=2.2 * WOOD),
    "blackboard on a wall": lambda ink: on_desk(0.2 + 0.7 * ink, 160, desk=SLOPE / 3 + 0.6),
    "all in shadow": lambda ink: photo(np.where(COLUMNS > 80, 0.5, 1) * (1 - 0.8 * ink)),
    "pencil": lambda ink: photo(SLOPE * (1 - 0.3 * ink)),
    "chalk": lambda ink: photo(SLOPE * (0.25 + 0.7 * ink)),
    "thin pen": lambda ink: photo(SLOPE * (1 - 0.8 * thin(ink))),
    "specks": lambda ink: photo(1 - 0.9 * with_specks(ink)),
    "tight crop": lambda ink: photo(1 - 0.9 * cropped(ink)),
    "black on nothing": lambda ink: transparent(ink, 0),
    "white on nothing": lambda ink: transparent(ink, 255),
    "a card on nothing": lambda ink: np.dstack([255 - 255 * ink, 255 * (COLUMNS > 40)]).astype("uint8"),
    "16 bits": lambda ink: (60000 - 50000 * ink).astype("uint16"),
}


@pytest.mark.parametrize("scene", SCENES)
def test_a_model_of_mnist_reads_the_images(scene):
    np.savez("pictures.npz", x=[SCENES[scene](drawn(digit)) for digit in DIGITS])
    found, _ = mnistctl.load("pictures.npz", as_mnist=True)
    assert found.shape == DIGITS.shape and found.dtype == "uint8"
    assert accuracy(found) >= accuracy(DIGITS) - 0.11
    assert found.mean() == pytest.approx(DIGITS.mean(), rel=0.25)


def test_digits_fill_the_box_and_are_centred_by_mass():
    np.savez("digits.npz", x=np.pad(DIGITS, ((0, 0), (0, 30), (20, 0))))
    for digit in mnistctl.load("digits.npz", as_mnist=True)[0]:
        assert max(np.ptp(indices) + 1 for indices in np.nonzero(digit)) == 20
        assert ndimage.center_of_mass(digit) == pytest.approx((14, 14), abs=0.51)


def test_a_fine_line_in_a_large_photo_is_shown(cli):
    page = Image.new("RGB", (2000, 1500), "white")
    ImageDraw.Draw(page).line([(700, 400), (1200, 400), (900, 1100)], "navy", width=3)
    page.save("seven.jpg")
    [digit], _ = mnistctl.load("seven.jpg", as_mnist=True)
    assert KNOWN_LABELS[((KNOWN - digit.reshape(-1)) ** 2).sum(axis=1).argmin()] == 7
    assert len(cli("show seven.jpg --as-mnist").out.splitlines()) == 1 + 28 // 2


BLANKS = {
    "white": np.full((HEIGHT, WIDTH), 255, "uint8"),
    "black": np.zeros((HEIGHT, WIDTH), "uint8"),
    "transparent": np.zeros((HEIGHT, WIDTH, 4), "uint8"),
    "uneven light": photo(SLOPE, grain=10),
    "spotlight": photo(SPOTLIGHT),
    "shadow": photo(SHADOW),
    "on a desk": on_desk(SLOPE, 140),
    "dust": photo(1 - 0.9 * with_specks(0 * SLOPE)),
}


def refusal(image):
    """The kind of error that --as-mnist gives for this image."""
    Image.fromarray(image).save("photo.png")
    with pytest.raises(DataError, match=r"photo\.png.*#0") as caught:
        mnistctl.load("photo.png", as_mnist=True)
    return caught.value.kind


@pytest.mark.parametrize("blank", BLANKS)
def test_an_image_with_no_ink_is_an_error(blank):
    assert refusal(BLANKS[blank]) == Kind.NOT_DATA


def written(rows):
    """A page with these rows of digits."""
    lines = [np.hstack([DIGITS[list(LABELS).index(int(digit))][2:-2, 2:-2] for digit in row]) for row in rows]
    return 255 - np.pad(np.vstack(lines), 20).repeat(3, axis=0).repeat(3, axis=1)


@pytest.mark.parametrize("rows", ["42", "10", "2024", "1111", "3 5 6", "123 456 790"])
def test_several_characters_are_an_error(rows):
    assert refusal(written(rows.split())) == Kind.AMBIGUOUS


def test_several_characters_on_a_desk_are_an_error():
    assert refusal(np.pad(written(["305"]), 120, constant_values=50)) == Kind.AMBIGUOUS


BOX = [(25, 25), (75, 25), (75, 75), (25, 75), (25, 25)]
STROKES = {
    "5 with a detached bar": [[(35, 20), (33, 48), (60, 50), (62, 72), (32, 80)], [(46, 20), (80, 16)]],
    "5 with a long bar": [[(40, 25), (30, 45), (42, 60), (30, 72), (8, 60)], [(52, 24), (94, 24)]],
    "i": [[(50, 45), (50, 85)], [(50, 14), (50, 22)]],
    "三": [[(25, 25), (75, 25)], [(32, 50), (68, 50)], [(15, 78), (85, 78)]],
    "八": [[(40, 35), (32, 55), (12, 70)], [(56, 32), (68, 55), (90, 68)]],
    "川": [[(28, 20), (27, 55), (18, 82)], [(50, 25), (50, 72)], [(76, 18), (76, 85)]],
    "北": [[(38, 20), (38, 80)], [(15, 42), (38, 42)], [(58, 20), (58, 78), (86, 78)], [(58, 48), (82, 35)]],
    "回": [BOX, [(x / 3 + 33, y / 3 + 33) for x, y in BOX]],
}


@pytest.mark.parametrize("character", STROKES)
def test_one_character_keeps_all_its_strokes(character):
    page = Image.new("L", (300, 300), 255)
    for stroke in STROKES[character]:
        ImageDraw.Draw(page).line([(3 * x, 3 * y) for x, y in stroke], 0, width=12)
    page.save("character.png")
    [found], _ = mnistctl.load("character.png", as_mnist=True)
    _, expected = ndimage.label(np.asarray(page) < 128, np.ones((3, 3)))
    assert ndimage.label(found > 128, np.ones((3, 3)))[1] == expected > 1
