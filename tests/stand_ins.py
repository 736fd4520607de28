"""Files in the forms of datasets that are too large to ship, and a catalog whose pins are theirs."""

import bz2
import gzip
import io
import pickle

import numpy as np
from helpers import lay, sha256, tar_bytes

from mnistctl import catalog


def pin(monkeypatch, name, files):
    """Put `files` in the root, and have the built-in dataset pin them in place of the official ones."""
    dataset = catalog.get(name)
    pinned = []
    for file in dataset.files:
        size, digest = len(files[file.name]), sha256(files[file.name])
        pinned.append(file._replace(size=size, sha256=digest, unpacked_size=size, unpacked_sha256=digest))
    _replace_in_catalog(monkeypatch, dataset._replace(files=tuple(pinned)))
    lay(f"root/{name}", files)


def lend_loaders(monkeypatch, name):
    """Let the sample be exported as the named dataset is."""
    _replace_in_catalog(monkeypatch, catalog.get("mnist-sample")._replace(loaders=catalog.get(name).loaders))


def _replace_in_catalog(monkeypatch, dataset):
    usual = catalog.get
    monkeypatch.setattr(catalog, "get", lambda word: dataset if word == dataset.name else usual(word))


def cifar(name, count):
    """The files and the members of a CIFAR archive, and its training images and labels."""
    [file] = catalog.get(name).files
    images = np.zeros((count, 32, 32, 3), "uint8")
    images[:, 1:3, :4] = np.random.default_rng(0).integers(0, 256, (count, 2, 4, 3))
    labels = np.arange(count) % 7
    rows = images.transpose(0, 3, 1, 2).reshape(count, -1)
    key, names_key = ("labels", "label_names") if name == "cifar-10" else ("fine_labels", "fine_label_names")
    *training, test, meta = [member.name for member in file.members]
    parts = dict(zip(training, np.array_split(np.arange(count), len(training)), strict=True))
    parts[test] = np.arange(count // 5)
    contents = {member: {"data": rows[part], key: labels[part].tolist()} for member, part in parts.items()}
    contents[meta] = {names_key: list(catalog.get(name).classes.values())}
    # The official archives have their members in no order, and others among them.
    members = {member: _python_2_pickle(content) for member, content in reversed(contents.items())}
    archive = gzip.compress(tar_bytes(members | {f"{meta.partition('/')[0]}/readme.html": b"<html>"}), 1)
    return {file.name: archive}, members, images, labels


def _python_2_pickle(dictionary):
    """Its keys are Python 2 strings, which a loader may read as bytes or as text."""
    data = pickle.dumps(dictionary, 3)
    for key in map(str.encode, dictionary):
        data = data.replace(b"X" + len(key).to_bytes(4, "little") + key, b"U" + bytes([len(key)]) + key, 1)
    return data


def usps(count):
    """The files of USPS, and its training images and labels."""
    images = np.random.default_rng(0).choice(np.array([0, 255], "uint8"), (count, 16, 16))
    labels = np.arange(count) % 10
    lines = [
        f"{label + 1} " + "".join(f"{column}:{value / 127.5 - 1:f} " for column, value in enumerate(image.flat, 1))
        for image, label in zip(images, labels, strict=True)
    ]
    texts = {"usps.bz2": lines, "usps.t.bz2": lines[:5]}
    return {name: bz2.compress(("\n".join(text) + "\n").encode()) for name, text in texts.items()}, images, labels


def npz(**arrays):
    np.savez(stream := io.BytesIO(), **arrays)
    return stream.getvalue()
