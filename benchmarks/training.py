"""One epoch in a running process, with mnistctl's loader and with its alternatives.

Each epoch is shuffled and standardised. Its batches are thrown away, so only the loader is timed. Each alternative
is a function that prepares the data, untimed, and returns a function that starts an epoch.
"""

import math
from collections import deque
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import mnistctl

from . import timing

DEGREES, SHIFT, PADDING = 10, 2, 4
ROTATE, CROP = f"rotate={DEGREES},shift={SHIFT}", f"crop={PADDING}"
BLANK_ROWS = 6  # between stacked images; more than the rotation and the shift can move a pixel
MEAN, STD = 33.3, 78.6  # on the 0-255 scale; their values do not affect the time
random = np.random.default_rng(0)


class Task(NamedTuple):
    images: np.ndarray  # uint8, (count, channels, height, width)
    labels: np.ndarray
    size: int  # of a batch
    augment: str

    def shuffled_batches(self):
        order = random.permutation(len(self.labels))
        return (order[start : start + self.size] for start in range(0, len(order), self.size))

    def padded(self):
        return np.pad(self.images, ((0, 0), (0, 0), (PADDING, PADDING), (PADDING, PADDING)))


def standardised(batch):
    result = batch.astype("float32")
    result -= MEAN
    result *= 1 / STD
    return result


def numpy_windows(task):
    """Crops, by indexing a view of every window of the padded images."""
    windows = sliding_window_view(task.padded(), task.images.shape[2:], axis=(2, 3))

    def epoch():
        for indices in task.shuffled_batches():
            tops, lefts = random.integers(0, 2 * PADDING + 1, (2, len(indices)))
            batch = windows[indices, :, tops, lefts]
            if "flip" in task.augment:
                chosen = random.random(len(batch)) < 0.5
                batch[chosen] = batch[chosen, ..., ::-1]
            yield standardised(batch), task.labels[indices]

    return epoch


def opencv_remap(task, threads):
    """One `cv2.remap` for each batch of grey images, which are stacked with blank rows between them."""
    import cv2

    height, width = task.images.shape[2:]
    spaced = np.pad(task.images[:, 0], ((0, 0), (0, BLANK_ROWS), (0, 0)))
    rows, columns = np.indices((height, width)).reshape(2, -1)
    centre = np.array([[width - 1], [height - 1]]) / 2
    grid = np.array([columns - centre[0], rows - centre[1], np.ones(len(rows))], "float32")

    def epoch():
        cv2.setNumThreads(threads)
        for indices in task.shuffled_batches():
            angles = np.radians(random.uniform(-DEGREES, DEGREES, len(indices)))
            x, y = random.uniform(-SHIFT, SHIFT, (2, len(indices))) + centre
            y += np.arange(len(indices)) * (height + BLANK_ROWS)
            cos, sin = np.cos(angles), np.sin(angles)
            map_x, map_y = np.array([[cos, -sin, x], [sin, cos, y]], "float32").transpose(0, 2, 1) @ grid
            batch = cv2.remap(spaced[indices].reshape(-1, width), map_x, map_y, cv2.INTER_LINEAR)
            yield standardised(batch).reshape(-1, 1, height, width), task.labels[indices]

    return epoch


def mlx_data(task):
    """mlx-data's pipeline, with two threads. Its batches stay channels last."""
    import mlx.data

    images = (task.padded() if task.augment else task.images).transpose(0, 2, 3, 1).copy()
    buffer = mlx.data.buffer_from_vector([{"x": x, "y": y} for x, y in zip(images, task.labels.tolist(), strict=True)])

    def epoch():
        stream = buffer.shuffle().to_stream()
        stream = stream.image_random_crop_if(CROP in task.augment, "x", *task.images.shape[2:])
        stream = stream.image_random_h_flip_if("flip" in task.augment, "x", 0.5)
        for batch in stream.batch(task.size).prefetch(4, 2):
            yield standardised(batch["x"]), batch["y"]

    return epoch


def sliced_tensors(task):
    """The usual hand-written loader, over float32 tensors that are standardised already."""
    import torch

    images, labels = torch.from_numpy(standardised(task.images)), torch.from_numpy(task.labels)
    return lambda: ((images[indices], labels[indices]) for indices in torch.randperm(len(images)).split(task.size))


def grid_sample(task):
    """Sliced tensors, with each batch rotated and shifted in one call."""
    import torch
    from torch.nn import functional

    batches = sliced_tensors(task)

    def epoch():
        for batch, labels in batches():
            count, _, _, width = batch.shape
            angles = (torch.rand(count) * 2 - 1) * math.radians(DEGREES)
            right, down = (torch.rand(2, count) * 2 - 1) * (2 * SHIFT / width)
            cos, sin = angles.cos(), angles.sin()
            matrices = torch.stack([cos, -sin, right, sin, cos, down], dim=1).view(count, 2, 3)
            grid = functional.affine_grid(matrices, batch.shape, align_corners=False)
            yield functional.grid_sample(batch, grid, padding_mode="border", align_corners=False), labels

    return epoch


def torchvision_loader(task):
    """A `DataLoader` over torchvision's own dataset class, which is given these arrays."""
    import torch
    from torchvision import datasets, transforms

    _, channels, side, _ = task.images.shape
    steps = {
        "": [],
        ROTATE: [transforms.RandomAffine(DEGREES, (SHIFT / side, SHIFT / side))],
        CROP: [transforms.RandomCrop(side, PADDING)],
    }[task.augment]
    if channels == 1:
        dataset = object.__new__(datasets.MNIST)
        dataset.data, dataset.targets = torch.from_numpy(task.images[:, 0]), torch.from_numpy(task.labels)
    else:
        dataset = object.__new__(datasets.CIFAR10)
        dataset.data, dataset.targets = task.images.transpose(0, 2, 3, 1).copy(), task.labels.tolist()
    dataset.transform = transforms.Compose([*steps, transforms.ToTensor(), transforms.Normalize(MEAN / 255, STD / 255)])
    dataset.target_transform = None
    return partial(torch.utils.data.DataLoader, dataset, task.size, shuffle=True)


# Each peer is a name, the modules that it needs, and its function.
WINDOWS = ("NumPy: `sliding_window_view`", "", numpy_windows)
MLX = ("mlx-data", "mlx", mlx_data)
SLICED = ("float32 tensors, sliced by hand", "torch", sliced_tensors)
GRID_SAMPLE = ("PyTorch: batched `grid_sample`", "torch", grid_sample)
TORCHVISION = ("torchvision", "torchvision", torchvision_loader)
REMAP_ONE_CORE = ("`cv2.remap`, one core", "cv2", partial(opencv_remap, threads=1))
REMAP_ALL_CORES = ("`cv2.remap`, all cores", "cv2", partial(opencv_remap, threads=-1))
GREY_JOBS = {
    "": [SLICED, MLX, TORCHVISION],
    CROP: [WINDOWS, MLX, TORCHVISION],
    ROTATE: [REMAP_ONE_CORE, REMAP_ALL_CORES, GRID_SAMPLE, TORCHVISION],
}
COLOUR_JOBS = {"": [SLICED, MLX, TORCHVISION], f"{CROP},flip": [WINDOWS, MLX], ROTATE: [GRID_SAMPLE]}


def compare(name, ours, task, peers, options):
    peers = {peer: prepare(task) for peer, modules, prepare in peers if timing.installed(peer, modules)}
    competitors = [partial(timing.call, partial(run_epoch, start)) for start in (ours, *peers.values())]
    own, *theirs = timing.in_turn(competitors, options.seconds)
    timing.comparison(name, [own], dict(zip(peers, theirs, strict=True)))


def run_epoch(start):
    deque(start(), maxlen=0)


def table(title, source, jobs, options):
    timing.comparison_heading(f"One epoch of {title}, in batches of {options.batch}", ["mnistctl"])
    images, labels = mnistctl.load(source, "train", shape="chw", label_dtype="int64")
    task = Task(images, labels, options.batch, "")
    make_dataset = partial(mnistctl.Dataset, source, "train", scale="standard", shape="chw")
    for augment, peers in jobs.items():
        name = f"`{augment}`" if augment else "no augmentation"
        if options.only.search(name):
            ours = partial(make_dataset(augment=augment).batches, task.size, shuffle=True)
            compare(name, ours, task._replace(augment=augment), peers, options)

    name = "in PyTorch's `DataLoader`"
    if options.only.search(name) and timing.installed(name, "torch"):
        from torch.utils.data import DataLoader

        compare(name, partial(DataLoader, make_dataset(), task.size, shuffle=True), task, [TORCHVISION], options)


def tables(options):
    table(options.on, options.on, GREY_JOBS, options)

    # As many 32x32 colour images as CIFAR-10 has, with a different grey image in each channel.
    grey, labels = mnistctl.load(options.on, "train", pad=2)
    colour = np.stack([grey[start : start + 50_000] for start in range(3)], axis=-1)
    np.savez("colour.npz", x_train=colour, y_train=labels[: len(colour)])
    table("50,000 colour images of 32x32", "colour.npz", COLOUR_JOBS, options)
