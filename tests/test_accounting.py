"""Random folders, made of the usual pieces. Each array is used or mentioned, and no image gets another's label."""

import pickle
import random

import numpy as np
import pytest
from forms import PIXELS, csv, flat, hdf5, hugging_face, labelled_csv, mat, npz, picture, pictures
from helpers import ARRAYS, idx_bytes, lay, zip_bytes
from helpers import npy_bytes as npy

from mnistctl.cli import run

IMAGES, LABELS = ARRAYS["x_train"], ARRAYS["y_train"]
LABEL_OF = {image.tobytes(): label for image, label in zip(IMAGES, LABELS.tolist(), strict=True)}


def joined(*words):
    return "_".join(filter(None, words))


def shuffled_list(x, y, split, tag):
    folder = joined(split, tag) or "images"
    files = [f"{folder}/{index}.png" for index in range(len(x))]
    listing = csv(["file", "label"], files[::-1], y[::-1])
    return pictures(x, y, f"{folder}/{{index}}.png") | {f"{joined(split, 'labels', tag)}.csv": listing}


def tables_with_ids(x, y, split, tag):
    ids = np.arange(len(x)) + 500
    return {
        f"{joined(split, 'images', tag)}.csv": csv(["id", *PIXELS], ids, flat(x)),
        f"{joined(split, 'labels', tag)}.csv": csv(["id", "label"], ids[::-1], y[::-1]),
    }


def in_one_file(extension, write):
    return lambda x, y, s, t: {f"{joined(s, t) or 'd'}.{extension}": write({"x": x, "y": y})}


# Each makes the files for some images and labels, given a split and a word that tells them from others.
PIECES = [
    lambda x, y, s, t: {f"{joined('x', s, t)}.npy": npy(x), f"{joined('y', s, t)}.npy": npy(y)},
    lambda x, y, s, t: {f"{joined(s, 'images', t)}-idx3": idx_bytes(x), f"{joined(s, 'labels', t)}-idx1": idx_bytes(y)},
    lambda x, y, s, t: {f"{joined('x', s, t)}.npy": npy(x)},
    lambda x, y, s, t: {f"{joined('x', s, t)}.npy": npy(x), f"{joined('y', s, t, 'pred')}.npy": npy(y[::-1])},
    lambda x, y, s, t: {f"{joined(s, t) or 'd'}.csv": labelled_csv(x, y)},
    lambda x, y, s, t: {f"{joined(s, t) or 'd'}.txt": csv(None, flat(x), y, separator=" ")},
    lambda x, y, s, t: {f"{joined(s, t) or 'd'}.csv": csv(PIXELS, flat(x))},
    lambda x, y, s, t: {f"{joined(s, t) or 'd'}.npy": npy(np.c_[y, flat(x)])},
    lambda x, y, s, t: {f"{joined(s, t) or 'd'}.parquet": hugging_face(x, y)},
    lambda x, y, s, t: {f"{joined(s, t) or 'd'}.zip": zip_bytes(pictures(x, y))},
    lambda x, y, s, t: pictures(x, y, f"{joined(s, t) or 'd'}/{{label}}/{{index}}.png"),
    in_one_file("npz", lambda arrays: npz(**arrays)),
    in_one_file("npz", lambda arrays: npz(arr_0=arrays["x"], arr_1=arrays["y"])),
    in_one_file("h5", hdf5),
    in_one_file("mat", lambda arrays: mat(**arrays)),
    in_one_file("pkl", pickle.dumps),
    shuffled_list,
    tables_with_ids,
]
CLUTTER = {
    "README.md": "# Digits",
    "weights.npy": npy(np.ones((784, 10))),
    "loss.png": picture(np.zeros((50, 70), "uint8")),
    "history.csv": "epoch,loss\n1,0.5\n2,0.25\n",
    "submission.csv": csv(["ImageId", "Label"], range(12), [1] * 12),
    "predictions.npy": npy(np.arange(12) % 3),
}


def random_folder(dice):
    """The files, and for each piece its images and its files' names. Pieces are often equally long."""
    files = dict(dice.sample(sorted(CLUTTER.items()), dice.randint(0, 3)))
    pieces, names_taken = [], set()
    for number in range(dice.randint(1, 4)):
        chosen = slice(start := 20 * number + 100 * dice.randrange(9), start + dice.choice([12, 12, 12, 15]))
        folder, split, tag = (
            dice.choice(["", "", "", "a/", "b/"]),
            dice.choice(["train", "train", "test", "val", ""]),
            dice.choice(["", "", "", "small", "extra"]),
        )
        if (folder, split, tag) in names_taken:  # one person would not give two things one name
            continue
        names_taken.add((folder, split, tag))
        own = dice.choice(PIECES)(IMAGES[chosen], LABELS[chosen], split, tag)
        files |= {folder + name: data for name, data in own.items()}
        pieces.append(IMAGES[chosen])
    return files, pieces


@pytest.mark.parametrize("seed", range(250))
def test_nothing_is_lost_in_silence_and_no_label_goes_astray(capfd, seed):
    files, pieces = random_folder(random.Random(seed))
    code = run(["convert", lay("d", files), "-q", "-o", "out.npz"])
    said = capfd.readouterr().err
    assert "internal error" not in said
    if code:
        assert code == 1 and "hint:" in said and len(pieces) > 1, said
        return
    with np.load("out.npz") as arrays:
        found = {image.astype("uint8").tobytes() for key in arrays if key[0] == "x" for image in arrays[key]}
        for key in (key for key in arrays if key[0] == "y"):
            images = arrays[f"x{key[1:]}"].astype("uint8")
            assert [LABEL_OF[image.tobytes()] for image in images] == arrays[key].tolist()
    left_out = [piece for piece in pieces if not {image.tobytes() for image in piece} <= found]
    assert said.count("warning: passed over") >= len(left_out)
    assert len(found) + sum(map(len, left_out)) == sum(map(len, pieces))
