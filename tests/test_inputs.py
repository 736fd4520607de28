"""Optional: a collection of small files in the forms that users bring, in the folders good, bad, tricky and wild."""

import os
from pathlib import Path

import numpy as np
import pytest
from helpers import ARRAYS, X, Y
from questions import readings

INPUTS = os.environ.get("MNISTCTL_TEST_INPUTS")
INPUTS = INPUTS and Path(INPUTS).resolve()
pytestmark = pytest.mark.skipif(not INPUTS, reason="MNISTCTL_TEST_INPUTS does not name the collection")

# These are refused. Every other source of tricky and wild is read, directly or by a printed command.
REFUSED = "json-pixels little-endian-labels model-weights class-typed-two-ways labels-and-no-images text-is-not-labels"
ASKED = """colour-columns libsvm unnamed-pairs words-in-gbk array-for-each-class both-axes-square file-for-each-class
    images-with-no-extension libsvm-from-zero many-classes-in-turn matlab-by-columns short-label-name
    two-levels-of-classes"""


def sources(*folders):
    paths = [path for folder in folders for path in sorted((INPUTS / folder).iterdir())] if INPUTS else []
    return pytest.mark.parametrize("source", [own for own in paths if own.suffix != ".md"], ids=lambda own: own.name)


@sources("good")
def test_good(converted, source):
    images, labels = converted("", source).values()
    assert np.allclose(images / images.max(), X / 255, atol=1e-4) and labels.tolist() == Y.tolist()


@sources("bad")
def test_bad(cli, source):
    assert source.name in cli("convert -o out.npz", source, code=1).err and not os.path.exists("out.npz")


@sources("tricky", "wild")
def test_tricky_and_wild(cli, converted, source):
    if source.name in REFUSED.split():
        assert "commands" not in cli("convert -o out.npz --json", source, code=1).json
        return
    arrays = readings(cli, source)[0] if source.name in ASKED.split() else converted("", source)
    count = sum(len(array) for key, array in arrays.items() if key[0] == "x")
    assert count in (10, 24, 30, 40, 80, 100, 240)
    first_labels = next((array for key, array in arrays.items() if key[0] == "y"), None)
    if source.parent.name == "tricky" and first_labels is not None and source.name != "words-in-gbk":
        assert (first_labels % 8 == ARRAYS["y_test"][: len(first_labels)] % 8).all()
