"""Random folders, made of the usual pieces and named with every word that the rules know.

A conventional layout is read with no question. Any other is read rightly, or asks, and then an answer is right.
"""

import json
import pickle
import random

import numpy as np
import pytest
from forms import PIXELS, csv, flat, hdf5, hugging_face, labelled_csv, mat, npz, picture, pictures
from helpers import ARRAYS, idx_bytes, lay, zip_bytes
from helpers import npy_bytes as npy
from questions import check, written

from mnistctl.cli import run
from mnistctl.source.resolve import names

IMAGES, LABELS = ARRAYS["x_train"], ARRAYS["y_train"]
VOCABULARIES = [own for name, own in vars(names).items() if name.isupper() and isinstance(own, frozenset | dict)]
WORDS = sorted({word for own in VOCABULARIES for word in own} | {"fig", "w", "results", "samples", "part2", "model"})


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
LABELLED = [
    lambda x, y, s, t: {f"{joined('x', s, t)}.npy": npy(x), f"{joined('y', s, t)}.npy": npy(y)},
    lambda x, y, s, t: {f"{joined(s, 'images', t)}-idx3": idx_bytes(x), f"{joined(s, 'labels', t)}-idx1": idx_bytes(y)},
    lambda x, y, s, t: {f"{joined(s, t) or 'd'}.csv": labelled_csv(x, y)},
    lambda x, y, s, t: {f"{joined(s, t) or 'd'}.txt": csv(None, flat(x), y, separator=" ")},
    lambda x, y, s, t: {f"{joined(s, t) or 'd'}.npy": npy(np.c_[flat(x), y])},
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
UNLABELLED = [
    lambda x, y, s, t: {f"{joined('x', s, t)}.npy": npy(x)},
    lambda x, y, s, t: {f"{joined('x', s, t)}.npy": npy(x), f"{joined('y', s, t, 'pred')}.npy": npy(y[::-1])},
    lambda x, y, s, t: {f"{joined(s, t) or 'd'}.csv": csv(PIXELS, flat(x))},
]
CLUTTER = {
    "README.md": "# Digits",
    "weights.npy": npy(np.ones((784, 10))),
    "loss.png": picture(np.zeros((50, 70), "uint8")),
    "history.csv": "epoch,loss\n1,0.5\n2,0.25\n",
    "submission.csv": csv(["ImageId", "Label"], range(12), [1] * 12),
    "predictions.npy": npy(np.arange(12) % 3),
}


def clutter(dice):
    return dict(dice.sample(sorted(CLUTTER.items()), dice.randint(0, 3)))


def some_items(dice, number):
    chosen = slice(start := 20 * number + 100 * dice.randrange(9), start + dice.choice([12, 12, 12, 15]))
    return IMAGES[chosen], LABELS[chosen]


@pytest.mark.parametrize("seed", range(100))
def test_a_conventional_layout_needs_no_question(cli, seed):
    dice = random.Random(seed)
    files, expected = clutter(dice), {}
    folder = dice.choice([word for word in WORDS if word not in names.DERIVED and not names.meaning(word).role])
    for number, split in enumerate(dice.sample(["train", "val", "test"], dice.randint(1, 3))):
        x, y = some_items(dice, number)
        piece = dice.choice(LABELLED + UNLABELLED)
        files |= {f"{folder}/{name}": data for name, data in piece(x, y, split, "").items()}
        expected[split] = (x, y if piece in LABELLED else None)
    assert not cli("convert -q -o out.npz", lay("d", files)).err
    check(written(), expected)


@pytest.mark.parametrize("word", WORDS)
def test_no_name_of_a_class_a_file_or_a_folder_hides_data(converted, word):
    x, y = IMAGES[:6], np.arange(6) % 3
    if not names.is_just_images(word):  # a folder called images is asked about
        classes = np.array(sorted([word, "Ant", "Bee"]))
        check(converted(lay("a", pictures(x, classes[y], "train/{label}/{index}.png"))), {"train": (x, y)})
    for files in (
        {f"{word}.npz": npz(x_test=x, y_test=y)},
        {f"{word}/x_test.npy": npy(x), f"{word}/y_test.npy": npy(y)},
    ):
        check(converted(lay(f"b{len(files)}", files)), {"test": (x, y)})


def random_folder(dice):
    """The files, and the images and the labels of each piece. Pieces are often equally long."""
    files, pieces, names_taken = clutter(dice), [], set()
    for number in range(dice.randint(1, 4)):
        x, y = some_items(dice, number)
        folder = dice.choice(["", "", "", "a/", "b/", f"{dice.choice(WORDS)}/"])
        split = dice.choice(["train", "train", "test", "val", ""])
        tag = dice.choice(
            ["", "", "", "small", "extra", dice.choice([w for w in WORDS if names.meaning(w).qualifiers])]
        )
        piece = dice.choice(LABELLED + UNLABELLED)
        own = {folder + name: data for name, data in piece(x, y, split, tag).items()}
        # One person would not give two things one name.
        if (folder, split, tag) not in names_taken and not own.keys() & files.keys():
            names_taken.add((folder, split, tag))
            files |= own
            pieces.append((x, y))
    return files, pieces


def is_right(arrays, pieces):
    """Whether each split is exactly one piece, with that piece's labels or with none."""
    return all(
        any(np.array_equal(images, x) and np.array_equal(arrays.get(f"y{key[1:]}", y), y) for x, y in pieces)
        for key, images in arrays.items()
        if key[0] == "x"
    )


@pytest.mark.parametrize("seed", range(250))
def test_nothing_is_lost_in_silence_and_no_label_goes_astray(capfd, seed):
    files, pieces = random_folder(random.Random(seed))
    code = run(["convert", lay("d", files), "-q", "--json", "--force", "-o", "out.npz"])
    out, said = capfd.readouterr()
    if not code:
        assert is_right(written(), pieces)
        used = sum(key[0] == "x" for key in written())
        assert said.count("warning: skipped") >= len(pieces) - used, said
        return
    results = []
    for command in (own[1:] for own in json.loads(out)["commands"] if own[1] == "convert"):
        assert run(command) == 0, capfd.readouterr().err
        results.append(written())
    assert any(is_right(arrays, pieces) for arrays in results), said
