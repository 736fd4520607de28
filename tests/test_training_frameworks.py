"""Opt-in: the manual's small network learns MNIST through each real framework, with no network."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from test_training_docs import example

pytestmark = pytest.mark.frameworks


def last_number(code, root):
    """What the script prints last."""
    Path("script.py").write_text(code)
    settings = {"KERAS_BACKEND": "torch", "MNISTCTL_ROOT": str(root), "MNISTCTL_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    return float(subprocess.check_output([sys.executable, "script.py"], env=os.environ | settings).split()[-1])


def changed(code, old, new):
    assert old in code
    return code.replace(old, new)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_pytorch(full, method):
    code = changed(example("PyTorch"), "num_workers=2", f"num_workers=2, multiprocessing_context='{method}'")
    assert last_number(code, full) > 0.95


def test_keras(full):
    assert last_number(example("Keras"), full) > 0.95


def test_mindspore(full):
    assert last_number(example("MindSpore"), full) > 0.95


VARIANTS = """
import mnistctl
{imports}

if __name__ == "__main__":
    train = mnistctl.Dataset("mnist-sample", index=[0] * 16, augment="rotate=10,shift=2", seed=0)
    loader = {loader}
    batches = [images for epoch in range(2) for images, _ in loader]
    print(len({{image.numpy().tobytes() for images in batches for image in images}}))
"""
TORCH = "from torch.utils.data import DataLoader"
MINDSPORE = "from mindspore.dataset import GeneratorDataset"


@pytest.mark.parametrize(
    ("imports", "loader"),
    [
        (TORCH, "DataLoader(train, 4, num_workers=2, multiprocessing_context='fork')"),
        (TORCH, "DataLoader(train, 4, num_workers=2, multiprocessing_context='spawn')"),
        (MINDSPORE, "GeneratorDataset(train, ['image', 'label'], num_parallel_workers=2).batch(4)"),
        (MINDSPORE, "GeneratorDataset(train.batches(4), ['image', 'label'], shuffle=False)"),
    ],
    ids=["torch-fork", "torch-spawn", "mindspore-workers", "mindspore-loader"],
)
def test_no_worker_or_epoch_repeats_a_variant(imports, loader):
    assert last_number(VARIANTS.format(imports=imports, loader=loader), "root") == 2 * 16
