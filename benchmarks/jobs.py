"""Each job, as mnistctl does it and as people do it otherwise.

$SOURCE is what mnistctl is given, and $DATA the folder of its four .gz files. `in` holds other formats.
"""

import shlex
from typing import NamedTuple

READ = """import gzip, os, idx2numpy, numpy as np
def read(name): return idx2numpy.convert_from_file(gzip.open(f"{os.environ['DATA']}/{name}-ubyte.gz"))
def pair(s): return read(f"{s}-images-idx3"), read(f"{s}-labels-idx1")
def splits(): return {"train": pair("train"), "test": pair("t10k")}.items()
def arrays(): return {f"{k}_{s}": a for s, both in splits() for k, a in zip("xy", both)}
"""
FRAME = """import polars as pl
def frame(x, y):
    table = np.column_stack([y, x.reshape(len(x), -1)])
    return pl.from_numpy(table, ["label", *(f"pixel{i}" for i in range(784))])
"""


class Job(NamedTuple):
    name: str
    ours: str
    against: str
    theirs: str
    needs: str = ""  # the options of convert that make its input
    slow: bool = False  # the alternative would take many minutes on 600,000 images
    named: bool = False  # only for a dataset of the catalog


def python(code):
    return f"python -c {shlex.quote(code)}"


def script(code):
    return python(READ + code)


def api(code):
    return python(f"import os, mnistctl; source = os.environ['SOURCE']\n{code}")


def convert(options):
    return f"mnistctl convert $SOURCE {options}"


JOBS = [
    Job(
        "npy",
        convert("-f npy -o out"),
        "idx2numpy, `np.save`",
        script("for k, a in arrays().items(): np.save(f'out/{k}', a)"),
    ),
    Job(
        "npy, float32",
        convert("-f npy --scale unit -o out"),
        "the same, `astype`, `/ 255`",
        script("for k, a in arrays().items(): np.save(f'out/{k}', a.astype('f4') / 255 if k[0] == 'x' else a)"),
    ),
    Job("npz", convert("-o out/a.npz"), "`np.savez_compressed`", script("np.savez_compressed('out/a', **arrays())")),
    Job(
        "HDF5",
        convert("-o out/a.h5"),
        "h5py with gzip",
        script("""import h5py
with h5py.File("out/a.h5", "w") as file:
    for k, a in arrays().items(): file.create_dataset(k, data=a, compression="gzip")"""),
    ),
    Job(
        "CSV",
        convert("-f csv -o out"),
        "polars",
        script(FRAME + "for s, both in splits(): frame(*both).write_csv(f'out/{s}.csv')"),
    ),
    Job(
        "CSV, float32",
        convert("--split test --scale unit -o out/a.csv"),
        "pandas",
        script("""import pandas as pd
x, y = pair("t10k")
table = pd.DataFrame(x.reshape(len(x), -1).astype("f4") / 255).add_prefix("pixel")
table.insert(0, "label", y)
table.to_csv("out/a.csv", index=False)"""),
    ),
    Job(
        "IDX",
        convert("-f idx -o out"),
        "gzip at level 6",
        script("""for k, a in arrays().items():
    with gzip.open(f"out/{k}.gz", "wb", 6) as file:
        file.writelines([np.array([2048 + a.ndim, *a.shape], ">u4"), a])"""),
    ),
    Job(
        "PNG",
        convert("-f png -o out"),
        "a Pillow loop",
        script("""from PIL import Image
for s, (x, y) in splits():
    for label in range(10): os.makedirs(f"out/{s}/{label}")
    for i in range(len(x)): Image.fromarray(x[i]).save(f"out/{s}/{y[i]}/{i}.png")"""),
        slow=True,
    ),
    Job(
        "Parquet",
        convert("-f parquet -o out"),
        "`datasets`",
        script("""import datasets as d
features = d.Features(image=d.Image(), label=d.ClassLabel(10))
for s, (x, y) in splits(): d.Dataset.from_dict({"image": list(x), "label": y}, features).to_parquet(f"out/{s}.pq")"""),
        slow=True,
    ),
    Job(
        "shuffle, val, standardise",
        convert("--shuffle --val 0.1 --scale standard -f npy -o out"),
        "NumPy",
        script("""a = arrays()
order = np.random.permutation(len(a["y_train"])); cut = len(order) * 9 // 10
for k in "xy": a[f"{k}_train"], a[f"{k}_val"] = np.split(a[f"{k}_train"][order], [cut])
a |= {k: x.astype("f4") / 255 for k, x in a.items() if k[0] == "x"}
mean, std = a["x_train"].mean(), a["x_train"].std()
for k, x in a.items(): np.save(f"out/{k}", (x - mean) / std if k[0] == "x" else x)"""),
    ),
    Job(
        "rotate",
        convert("--split train --augment rotate=10 -f npy -o out"),
        "`scipy.ndimage.rotate`, bilinear",
        script("""from scipy.ndimage import rotate
x, y = pair("train")
np.save("out/x", [rotate(image, np.random.uniform(-10, 10), reshape=False, order=1) for image in x])"""),
        slow=True,
    ),
    Job(
        "stats",
        "mnistctl stats $SOURCE",
        "NumPy, float32",
        script("for s, (x, y) in splits(): x = x.astype('f4'); print(np.bincount(y), x.mean(), x.std())"),
    ),
    Job(
        "stats --duplicates",
        "mnistctl stats $SOURCE --duplicates",
        "the same, and sets of bytes",
        script("""seen = []
for s, (x, y) in splits():
    seen.append({image.tobytes() for image in x})
    x = x.astype("f4"); print(np.bincount(y), x.mean(), x.std(), len(x) - len(seen[-1]))
print(len(seen[0] & seen[1]))"""),
    ),
    Job(
        "verify",
        "mnistctl verify $SOURCE --structure-only",
        "`sha256sum`, `gzip -t`",
        "sha256sum $DATA/*.gz && gzip -t $DATA/*.gz",
    ),
    Job(
        "show -o",
        "mnistctl show $SOURCE --limit 16 -o out/a.png",
        "matplotlib",
        script("""import matplotlib.pyplot as plt
for axes, image, label in zip(plt.subplots(4, 4)[1].flat, *pair("train")): axes.imshow(image); axes.set_title(label)
plt.savefig("out/a.png")"""),
    ),
    Job(
        "export torchvision",
        "mnistctl export torchvision $SOURCE -o out",
        "`sha256sum`, `gzip -d`",
        "sha256sum $DATA/*.gz && for f in $DATA/*.gz; do gzip -dc $f > out/$(basename $f .gz); done",
        named=True,
    ),
    Job(
        "bundle",
        "mnistctl bundle $SOURCE -o out/a.tar",
        "`sha256sum`, `tar`",
        "sha256sum $DATA/*.gz > out/sums && tar cf out/a.tar out/sums -C $DATA .",
        named=True,
    ),
    Job(
        "read CSV",
        "mnistctl convert in/a.csv -f npy -o out",
        "`np.loadtxt`",
        python("import numpy as np; np.save('out/a', np.loadtxt('in/a.csv', 'u1', delimiter=',', skiprows=1))"),
        "--split train -o in/a.csv",
    ),
    Job(
        "read npz",
        "mnistctl convert in/a.npz -f npy -o out",
        "`np.load`",
        python("import numpy as np\nfor k, a in np.load('in/a.npz').items(): np.save(f'out/{k}', a)"),
        "-o in/a.npz",
    ),
    Job(
        "read HDF5",
        "mnistctl convert in/a.h5 -f npy -o out",
        "h5py",
        python("import h5py, numpy as np\nfor k, a in h5py.File('in/a.h5').items(): np.save(f'out/{k}', a[:])"),
        "-o in/a.h5",
    ),
    Job(
        "read PNG",
        "mnistctl convert in/png -f npy -o out",
        "a Pillow loop",
        python("""import glob, numpy as np; from PIL import Image
np.save("out/x", [np.asarray(Image.open(path)) for path in sorted(glob.glob("in/png/*/*/*.png"))])"""),
        "--split test -f png -o in/png",
    ),
    Job(
        "read Parquet",
        "mnistctl convert in/a.parquet -f npy -o out",
        "pyarrow, Pillow",
        python("""import io, numpy as np, pyarrow.parquet as pq; from PIL import Image
rows = pq.ParquetFile("in/a.parquet").read()["image"].to_pylist()
np.save("out/x", [np.asarray(Image.open(io.BytesIO(row["bytes"]))) for row in rows])"""),
        "--split test -o in/a.parquet",
    ),
    Job(
        "pipe: CSV to `cat`",
        convert("--split train -f csv -o - | cat"),
        "polars",
        script(FRAME + "import sys; frame(*pair('train')).write_csv(sys.stdout.buffer)") + " | cat",
    ),
    Job(
        "pipe: CSV to `head`",
        convert("--split train -f csv -o - | head -3"),
        "polars",
        script(FRAME + "import sys; frame(*pair('train')).write_csv(sys.stdout.buffer)") + " | head -3",
    ),
    Job(
        "pipe: `stats -`",
        "cat $DATA/train-images* | mnistctl stats -",
        "NumPy, float32",
        "cat $DATA/train-images* | "
        + script("x = idx2numpy.convert_from_file(gzip.open('/dev/stdin')).astype('f4'); x.mean(); x.std()"),
    ),
    Job("`load()`", api("mnistctl.load(source, 'train')"), "idx2numpy", script("pair('train')")),
    Job(
        "`batches()`",
        api("for _ in mnistctl.batches(source, 'train', shuffle=True, scale='unit'): pass"),
        "idx2numpy, NumPy",
        script("""x, y = pair("train"); order = np.random.permutation(len(x))
for i in range(0, len(x), 64): x[order[i : i + 64]].astype("f4") / 255, y[order[i : i + 64]]"""),
    ),
    Job(
        "`read_idx()`",
        api("mnistctl.read_idx(os.environ['DATA'] + '/train-images-idx3-ubyte.gz')"),
        "idx2numpy",
        script("read('train-images-idx3')"),
    ),
    Job("`--help`", "mnistctl --help", "`import click`", python("import click"), named=True),
    Job("warm `fetch`", "mnistctl fetch $SOURCE", "`import click`", python("import click"), named=True),
]
