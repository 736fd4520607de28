"""Time one epoch beside PyTorch, in a running process, and print Markdown tables: python -m benchmarks.training ROOT

Each epoch is shuffled and standardised, and its batches are thrown away, so only the loader is timed.
It needs torch and torchvision, and a root that holds mnist.
"""

import argparse
import math
import statistics
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torchvision
from torch.nn import functional
from torch.utils.data import DataLoader
from torchvision import transforms

import mnistctl

from . import timing

DEGREES, SHIFT = 10, 2
USUAL_BATCH = 64
OTHER_BATCHES = (16, 256, 1024)
ROUNDS = 7
ENOUGH = 1.5  # seconds, after which a contestant starts no new round


class Colour(torchvision.datasets.CIFAR10):
    """torchvision's CIFAR-10, holding the given arrays."""

    def __init__(self, images, labels, transform):
        self.data, self.targets = images, labels.tolist()
        self.transform, self.target_transform = transform, None


def torchvision_mnist(images, labels, folder):
    """What makes torchvision's MNIST from a transform."""
    raw = folder / "MNIST/raw"
    raw.mkdir(parents=True)
    for prefix in ("train", "t10k"):  # it insists on both
        mnistctl.write_idx(raw / f"{prefix}-images-idx3-ubyte", images)
        mnistctl.write_idx(raw / f"{prefix}-labels-idx1-ubyte", labels)
    return partial(torchvision.datasets.MNIST, folder)


def colour_images(digits, count=50_000):
    """As many 32x32 images as CIFAR-10 has, with another digit in each channel."""
    padded = np.pad(digits, ((0, 0), (2, 2), (2, 2)))
    return np.stack([padded[start : start + count] for start in range(3)], axis=-1)


def sliced(images, labels, size):
    """The usual hand-written loader, over tensors that are standardised already."""
    for indices in torch.randperm(len(images)).split(size):
        yield images[indices], labels[indices]


def grid_sampled(images, labels, size):
    """The same, with each batch rotated and shifted in one call."""
    for batch, batch_labels in sliced(images, labels, size):
        count, _, _, width = batch.shape
        angles = (torch.rand(count) * 2 - 1) * math.radians(DEGREES)
        right, down = (torch.rand(2, count) * 2 - 1) * (2 * SHIFT / width)
        cos, sin = angles.cos(), angles.sin()
        matrices = torch.stack([cos, -sin, right, sin, cos, down], dim=1).view(count, 2, 3)
        grid = functional.affine_grid(matrices, batch.shape, align_corners=False)
        yield functional.grid_sample(batch, grid, padding_mode="border", align_corners=False), batch_labels


def time_epochs(*contestants):
    """Each one's median time for an epoch. They take turns, so that a change in the load falls on all alike."""
    times = [[] for _ in contestants]
    for _ in range(ROUNDS):
        for make_epoch, own in zip(contestants, times, strict=True):
            if sum(own) < ENOUGH:
                began = time.perf_counter()
                for _ in make_epoch():
                    pass
                own.append(time.perf_counter() - began)
    return [statistics.median(own) for own in times]


class Contest:
    """One set of images, in the form that each loader takes."""

    def __init__(self, source, make_theirs, **options):
        options |= {"scale": "standard", "shape": "chw"}
        tracemalloc.start()
        self.plain = mnistctl.Dataset(source, "train", **options)
        self.held_bytes, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        self.varied = mnistctl.Dataset(source, "train", augment=f"rotate={DEGREES},shift={SHIFT}", **options)
        self.tensors = [torch.from_numpy(array) for array in self.plain[:]]

        standardise = [transforms.ToTensor(), transforms.Normalize(self.plain.mean, self.plain.std)]
        share = SHIFT / self.tensors[0].shape[-1]
        vary = transforms.RandomAffine(DEGREES, (share, share))
        self.their_plain = make_theirs(transform=transforms.Compose(standardise))
        self.their_varied = make_theirs(transform=transforms.Compose([vary, *standardise]))

    def table(self, title, size):
        """Time every loader with batches of this size."""
        timing.heading(f"{title}, batches of {size}", "Job", "mnistctl", "Against", "Time", "Ratio")
        plain, varied = (dataset.batches(size, shuffle=True) for dataset in (self.plain, self.varied))

        def stock(dataset):
            return partial(DataLoader, dataset, size, shuffle=True)

        ours, in_stock, theirs, by_hand = time_epochs(
            lambda: plain, stock(self.plain), stock(self.their_plain), partial(sliced, *self.tensors, size)
        )
        ours_varied, theirs_varied, by_grid = time_epochs(
            lambda: varied, stock(self.their_varied), partial(grid_sampled, *self.tensors, size)
        )
        augmented = f"with `rotate={DEGREES},shift={SHIFT}`"
        report("our loader", ours, "torchvision's `DataLoader`", theirs)
        report("our loader", ours, "float32 tensors sliced by hand", by_hand)
        report(augmented, ours_varied, "torchvision's `RandomAffine`", theirs_varied)
        report(augmented, ours_varied, "batched `grid_sample`", by_grid)
        report("inside a stock `DataLoader`", in_stock, "torchvision's dataset", theirs)

    def memory(self):
        theirs = sum(tensor.nbytes for tensor in self.tensors)
        print(f"\nThe dataset holds {self.held_bytes / 1e6:.0f} MB, and the float32 tensors {theirs / 1e6:.0f} MB.")


def report(job, ours, against, theirs):
    timing.row(job, f"{ours:.3f} s", against, f"{theirs:.3f} s", f"{theirs / ours:.1f}x")


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.training", description=__doc__)
    parser.add_argument("root", type=Path, help="a root that holds mnist")
    stored = {"root": parser.parse_args().root, "offline": True}
    digits, labels = mnistctl.load("mnist", "train", **stored)
    mnistctl.Dataset("mnist", "test", scale="standard", **stored)  # so that no import is counted as its memory

    with tempfile.TemporaryDirectory() as work:
        grey = Contest("mnist", torchvision_mnist(digits, labels, Path(work)), **stored)
        grey.table("MNIST", USUAL_BATCH)
        grey.memory()
        for size in OTHER_BATCHES:
            grey.table("MNIST", size)
        del grey

        images = colour_images(digits)
        labels = labels[: len(images)]
        np.savez(source := Path(work, "colour.npz"), x_train=images, y_train=labels)
        colour = Contest(source, partial(Colour, images, labels))
        colour.table("Colour 32x32", USUAL_BATCH)
        colour.memory()


if __name__ == "__main__":
    main()
