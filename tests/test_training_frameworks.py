"""Opt-in: the manual's small network learns MNIST through each real framework, with no network."""

import json
import os
import shutil
import socket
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


AUGMENTED = """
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
def test_no_worker_or_epoch_repeats_an_image(imports, loader):
    assert last_number(AUGMENTED.format(imports=imports, loader=loader), "root") == 2 * 16


def printed(code, *arguments, launcher=()):
    """What a script prints on its lines that start with `>`, as JSON. It reads the sample in place of MNIST."""
    Path("script.py").write_text("import hashlib, json, sys\n" + DIGEST + code.replace('"mnist"', '"mnist-sample"'))
    command = [sys.executable, *launcher, "script.py", *map(str, arguments)]
    output = subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, text=True)
    return [json.loads(line[1:]) for line in output.splitlines() if line.startswith(">")]


DIGEST = """
def show(*values):
    sys.stdout.write(f"\\n>{json.dumps(values)}\\n")
    sys.stdout.flush()

def digests(images):
    import numpy
    return [hashlib.sha256(numpy.asarray(image).tobytes()).hexdigest()[:16] for image in images]
"""
SEEDED = """
import torch, mnistctl

def run(seed):
    torch.manual_seed(seed)
    datasets = [mnistctl.Dataset("mnist", index=[0] * 16, augment="rotate=10,shift=2") for _ in range(2)]
    loaders = [torch.utils.data.DataLoader(dataset, 4, {}) for dataset in datasets]
    show(*[one for loader in loaders for epoch in range(2) for images, _ in loader for one in digests(images)])

if __name__ == "__main__":
    for seed in (0, 0, 1):
        run(seed)
"""


@pytest.mark.parametrize("workers", ["", "num_workers=2", "num_workers=2, persistent_workers=True"])
def test_torchs_seed_repeats_a_run_and_nothing_repeats_within_it(workers):
    first, again, other = printed(SEEDED.format(workers))
    assert first == again == printed(SEEDED.format(workers))[0] and len({*first, *other}) == 2 * 64


def test_a_dataloader_calls_a_subclass_and_labels_are_ints():
    code = """
import torch, mnistctl

class Noisy(mnistctl.Dataset):
    def __getitem__(self, index):
        image, label = super().__getitem__(index)
        return image, label + 100

for dataset in (Noisy("mnist", limit=3), torch.utils.data.Subset(Noisy("mnist"), [0, 1, 2])):
    show(*next(iter(torch.utils.data.DataLoader(dataset, 3)))[1].tolist())
show(*torch.tensor([y for _, y in mnistctl.Dataset("mnist", limit=3)]).tolist())
"""
    assert printed(code) == [[105, 100, 104], [105, 100, 104], [5, 0, 4]]


def test_a_torchvision_script_gets_the_same_batches(cli):
    cli("export torchvision mnist-sample -o tv")
    ours = changed(
        example("Moving from torchvision"),
        "assert images.shape[1:] == (1, 28, 28)",
        "show(*digests(images), *labels.tolist())",
    )
    ours = changed(ours, "import mnistctl", "import mnistctl, torchvision\ntorch.manual_seed(0)")
    theirs = changed(ours, 'data["train"]', 'torchvision.datasets.MNIST("tv", transform=augmented)')
    batches = printed(ours)
    assert batches == printed(theirs) and batches[:16] != batches[16:]


def test_two_processes_divide_each_epoch():
    code = changed(example("Several processes"), "optimizer.zero_grad()", "show(epoch, *digests(images))")
    code = changed(code, 'augment="shift=2", ', "")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    batches = printed(code, launcher=launcher)
    for epoch in range(2):
        images = [image for own, *batch in batches if own == epoch for image in batch]
        assert len(images) == len(set(images)) == 1000
    assert len({frozenset(batch) for _, *batch in batches}) == len(batches)


@pytest.mark.parametrize("stop", [5, 16, 21])
def test_a_resumed_lightning_run_gets_the_batches_of_an_unbroken_one(stop):
    step = (
        "        if self.global_step == int(sys.argv[1]):\n            os._exit(0)\n        show(*digests(batch[0]))\n"
    )
    code = changed(example("Lightning"), "        images, labels = map", f"{step}        images, labels = map")
    code = changed(changed(code, "every_n_train_steps=100", "every_n_train_steps=1"), "max_epochs=2", "max_epochs=3")
    unbroken = printed(code, -1)
    shutil.rmtree("run")
    assert printed(code, stop) + printed(code, -1) == unbroken and len(set(map(tuple, unbroken))) == 48


def test_folds_and_clients_go_through_a_dataloader():
    code = """
import torch, mnistctl

train = mnistctl.splits("mnist")["train"]
for parts in ([val for _, val in train.folds(5)], train.partition(20, alpha=0.5)):
    loaders = [torch.utils.data.DataLoader(part, 32, shuffle=True) for part in parts]
    show(*sorted(one for loader in loaders for images, _ in loader for one in digests(images)))
show(*sorted(digests(train[:][0])))
"""
    folds, clients, whole = printed(code)
    assert folds == clients == whole
