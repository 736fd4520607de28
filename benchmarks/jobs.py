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
    needs: str = ""  # the command that makes its input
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


def saved(split, code):
    """A command that makes an input: `code` has the split as `x`, `flat` and `y`, and writes to the folder `in`."""
    return script(f"x, y = pair({split!r}); flat = x.reshape(len(x), -1); os.mkdir('in')\n{code}")


TO_PARQUET = script("""import datasets as d
features = d.Features(image=d.Image(), label=d.ClassLabel(10))
for s, (x, y) in splits(): d.Dataset.from_dict({"image": list(x), "label": y}, features).to_parquet(f"out/{s}.pq")""")

JOBS = [
    Job(
        "npy",
        convert("-f npy -o out"),
        "idx2numpy, `np.save`",
        script("for k, a in arrays().items(): np.save(f'out/{k}', a)"),
    ),
    Job(
        "npy, beside a script with click",
        convert("-f npy -o out"),
        "click, hashlib, idx2numpy",
        script("""import click, glob, hashlib
for path in glob.glob(os.environ["DATA"] + "/*.gz"): hashlib.file_digest(open(path, "rb"), "sha256")
for k, a in arrays().items(): np.save(f"out/{k}", a)"""),
        named=True,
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
    Job("Parquet", convert("-f parquet -o out"), "`datasets`", TO_PARQUET, slow=True),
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
    Job("export huggingface", "mnistctl export huggingface $SOURCE -o out", "`datasets`", TO_PARQUET, named=True),
    Job(
        "export sklearn",
        "mnistctl export sklearn $SOURCE -o out",
        "polars, gzip at level 1",
        script(
            FRAME
            + """import io
text = io.BytesIO(); frame(*map(np.concatenate, zip(pair("train"), pair("t10k")))).write_csv(text)
with gzip.open("out/a.gz", "wb", 1) as file: file.write(text.getbuffer())"""
        ),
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
        convert("--split train -o in/a.csv"),
    ),
    Job(
        "read npz",
        "mnistctl convert in/a.npz -f npy -o out",
        "`np.load`",
        python("import numpy as np\nfor k, a in np.load('in/a.npz').items(): np.save(f'out/{k}', a)"),
        convert("-o in/a.npz"),
    ),
    Job(
        "read HDF5",
        "mnistctl convert in/a.h5 -f npy -o out",
        "h5py",
        python("import h5py, numpy as np\nfor k, a in h5py.File('in/a.h5').items(): np.save(f'out/{k}', a[:])"),
        convert("-o in/a.h5"),
    ),
    Job(
        "read PNG",
        "mnistctl convert in/png -f npy -o out",
        "a Pillow loop",
        python("""import glob, numpy as np; from PIL import Image
np.save("out/x", [np.asarray(Image.open(path)) for path in sorted(glob.glob("in/png/*/*/*.png"))])"""),
        convert("--split test -f png -o in/png"),
    ),
    Job(
        "read Parquet",
        "mnistctl convert in/a.parquet -f npy -o out",
        "pyarrow, Pillow",
        python("""import io, numpy as np, pyarrow.parquet as pq; from PIL import Image
rows = pq.ParquetFile("in/a.parquet").read()["image"].to_pylist()
np.save("out/x", [np.asarray(Image.open(io.BytesIO(row["bytes"]))) for row in rows])"""),
        convert("--split test -o in/a.parquet"),
    ),
    Job(
        "read HDF5, h5py's chunks",
        "mnistctl convert in/a.h5 -f npy -o out",
        "h5py",
        python("import h5py, numpy as np\nfor k, a in h5py.File('in/a.h5').items(): np.save(f'out/{k}', a[:])"),
        saved(
            "train",
            """import h5py
with h5py.File("in/a.h5", "w") as file:
    file.create_dataset("x", data=x.astype("f4") / 255, compression="gzip"); file["y"] = y""",
        ),
    ),
    Job(
        "read pickle",
        "mnistctl convert in/a.pkl.gz -f npy -o out",
        "`pickle.load`",
        python("""import gzip, pickle, numpy as np
for k, a in pickle.load(gzip.open("in/a.pkl.gz")).items(): np.save(f"out/{k}", a)"""),
        saved(
            "train", "import pickle; open('in/a.pkl.gz', 'wb').write(gzip.compress(pickle.dumps({'x': x, 'y': y}), 1))"
        ),
    ),
    Job(
        "read MATLAB",
        "mnistctl convert in/a.mat -f npy -o out",
        "`scipy.io.loadmat`",
        python("""import numpy as np, scipy.io
found = scipy.io.loadmat("in/a.mat")
for k in "xy": np.save(f"out/{k}", found[k])"""),
        saved("train", "import scipy.io; scipy.io.savemat('in/a.mat', {'x': x, 'y': y}, do_compression=True)"),
    ),
    Job(
        "read ARFF",
        "mnistctl convert in/a.arff -f npy -o out",
        "`np.loadtxt`",
        python("import numpy as np; np.save('out/a', np.loadtxt('in/a.arff', 'u1', '@', ','))"),
        saved(
            "t10k",
            """columns = "".join(f"@attribute pixel{i} real\\n" for i in range(784))
header = f"@relation a\\n{columns}@attribute class {{0,1,2,3,4,5,6,7,8,9}}\\n@data"
np.savetxt("in/a.arff", np.column_stack([flat, y]), "%d", ",", header=header, comments="")""",
        ),
    ),
    Job(
        "read LIBSVM",
        "mnistctl convert in/a.svm --image-shape 28x28 -f npy -o out",
        "`load_svmlight_file`",
        python("""import numpy as np; from sklearn.datasets import load_svmlight_file
np.save("out/x", load_svmlight_file("in/a.svm", n_features=784)[0].astype("u1").toarray())"""),
        saved(
            "t10k",
            """from sklearn.datasets import dump_svmlight_file
dump_svmlight_file(flat.astype(float), y.astype(int), "in/a.svm", zero_based=False)""",
        ),
    ),
    Job(
        "read a dataset file",
        "mnistctl convert in/a.toml -f npy -o out",
        "`hashlib`, `np.load`",
        python("""import hashlib, numpy as np
hashlib.file_digest(open("in/a.npz", "rb"), "sha256")
for k, a in np.load("in/a.npz").items(): np.save(f"out/{k}", a)"""),
        convert("-o in/a.npz") + " && mnistctl inspect in -o in/a.toml",
    ),
    Job(
        "inspect",
        "mnistctl inspect in",
        "`np.load`, for the shapes",
        python("import numpy as np\nfor k, a in np.load('in/a.npz').items(): print(k, a.shape)"),
        convert("-o in/a.npz"),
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
    Job(
        "remove",
        "cp -rl $DATA out && mnistctl remove $SOURCE --root out",
        "`import click`",
        "cp -rl $DATA out && " + python("import click, shutil; shutil.rmtree('out')") + " && mkdir out",
        named=True,
    ),
    Job("`--help`", "mnistctl --help", "`import click`", python("import click"), named=True),
    Job("warm `fetch`", "mnistctl fetch $SOURCE", "`import click`", python("import click"), named=True),
]
