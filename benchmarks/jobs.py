"""Each job as a shell command: with mnistctl, and with its alternatives.

$SOURCE is what mnistctl is given, and $DATA is the folder of its four .gz files. A job's `setup` may put other
inputs in the folder `in`.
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


class Peer(NamedTuple):
    name: str
    command: str
    modules: str = ""  # optional modules that it needs, separated by spaces
    compresses: bool = False  # then the sizes of the outputs are compared too


class Job(NamedTuple):
    name: str
    ours: str
    peers: list[Peer]
    setup: str = ""  # the command that makes its input


def python(code):
    return f"python -c {shlex.quote(code)}"


def script(code):
    return python(READ + code)


def api(code):
    return python(f"import os, mnistctl; source = os.environ['SOURCE']\n{code}")


def convert(options):
    return f"mnistctl convert $SOURCE -q {options}"


def saved(split, code):
    """A command that makes an input: `code` has the split as `x`, `flat` and `y`, and writes to the folder `in`."""
    return script(f"x, y = pair({split!r}); flat = x.reshape(len(x), -1); os.mkdir('in')\n{code}")


def reading(name, source, peers, setup):
    return Job(name, f"mnistctl convert in/{source} -f npy -o out", peers, setup)


def png_reader(name, module, decode):
    """A script that reads class folders of PNG files. `decode` is an expression of `path`."""
    code = f"""import glob, numpy as np, {module}
paths = sorted(glob.glob("in/png/*/*/*.png"))
np.save("out/x", [{decode} for path in paths]); np.save("out/y", [int(path.split("/")[-2]) for path in paths])"""
    return Peer(name, python(code), module.partition(".")[0])


TO_PARQUET = script("""import datasets as d
features = d.Features(image=d.Image(), label=d.ClassLabel(10))
for s, (x, y) in splits(): d.Dataset.from_dict({"image": list(x), "label": y}, features).to_parquet(f"out/{s}.pq")""")
PNG_READERS = [
    png_reader("imagecodecs", "imagecodecs", "imagecodecs.png_decode(open(path, 'rb').read())"),
    png_reader("OpenCV", "cv2", "cv2.imread(path, cv2.IMREAD_UNCHANGED)"),
    png_reader("Pillow", "PIL.Image", "np.asarray(PIL.Image.open(path))"),
]
ARROW_CSV = """import numpy as np, pyarrow.csv as csv
types = dict.fromkeys(open("in/a.csv").readline().strip().split(","), "uint8")
blocks = csv.ReadOptions(block_size=1 << 23)
columns = csv.read_csv("in/a.csv", blocks, convert_options=csv.ConvertOptions(column_types=types)).columns
table = np.array([np.concatenate([np.from_dlpack(part) for part in column.chunks]) for column in columns])
np.save("out/a", table.T)"""
POLARS_CSV = """import numpy as np, polars as pl
types = dict.fromkeys(open("in/a.csv").readline().strip().split(","), pl.UInt8)
np.save("out/a", pl.read_csv("in/a.csv", schema=types).to_numpy())"""
READY_NPY = saved("train", "np.save('in/x', x); np.save('in/y', y)")
IDX2NUMPY = Peer("idx2numpy", script("pair('train')"))
NP_LOAD = Peer("`np.load` of a ready .npy", python("import numpy as np; np.load('in/x.npy'); np.load('in/y.npy')"))

OPENING = [
    Job("`load()`", api("mnistctl.load(source, 'train')"), [IDX2NUMPY, NP_LOAD], READY_NPY),
    Job(
        "`Dataset()`, standardised",
        api("mnistctl.Dataset(source, 'train', scale='standard')"),
        [IDX2NUMPY, NP_LOAD],
        READY_NPY,
    ),
    Job(
        "one epoch of `batches()`",
        api("for _ in mnistctl.batches(source, 'train', shuffle=True, scale='unit'): pass"),
        [
            Peer(
                "idx2numpy, NumPy",
                script("""x, y = pair("train"); order = np.random.permutation(len(x))
for i in range(0, len(x), 64): x[order[i : i + 64]].astype("f4") / 255, y[order[i : i + 64]]"""),
            )
        ],
    ),
]

WRITING = [
    Job(
        "npy",
        convert("-f npy -o out"),
        [Peer("idx2numpy, `np.save`", script("for k, a in arrays().items(): np.save(f'out/{k}', a)"))],
    ),
    Job(
        "npy, float32",
        convert("-f npy --scale unit -o out"),
        [
            Peer(
                "idx2numpy, `/ 255`, `np.save`",
                script("for k, a in arrays().items(): np.save(f'out/{k}', a.astype('f4') / 255 if k[0] == 'x' else a)"),
            )
        ],
    ),
    Job(
        "npz",
        convert("-o out/a.npz"),
        [Peer("`np.savez_compressed`", script("np.savez_compressed('out/a', **arrays())"), compresses=True)],
    ),
    Job(
        "HDF5",
        convert("-o out/a.h5"),
        [
            Peer(
                "h5py with gzip",
                script("""import h5py
with h5py.File("out/a.h5", "w") as file:
    for k, a in arrays().items(): file.create_dataset(k, data=a, compression="gzip")"""),
                compresses=True,
            )
        ],
    ),
    Job(
        "CSV",
        convert("-f csv -o out"),
        [Peer("polars", script(FRAME + "for s, both in splits(): frame(*both).write_csv(f'out/{s}.csv')"), "polars")],
    ),
    Job(
        "CSV, float32, test split",
        convert("--split test --scale unit -o out/a.csv"),
        [
            Peer(
                "pandas",
                script("""import pandas as pd
x, y = pair("t10k")
table = pd.DataFrame(x.reshape(len(x), -1).astype("f4") / 255).add_prefix("pixel")
table.insert(0, "label", y)
table.to_csv("out/a.csv", index=False)"""),
                "pandas",
            )
        ],
    ),
    Job(
        "IDX",
        convert("-f idx -o out"),
        [
            Peer(
                "gzip at level 6",
                script("""for k, a in arrays().items():
    with gzip.open(f"out/{k}.gz", "wb", 6) as file:
        file.writelines([np.array([2048 + a.ndim, *a.shape], ">u4"), a])"""),
                compresses=True,
            )
        ],
    ),
    Job(
        "PNG",
        convert("-f png -o out"),
        [
            Peer(
                "a Pillow loop",
                script("""from PIL import Image
for s, (x, y) in splits():
    for label in range(10): os.makedirs(f"out/{s}/{label}")
    for i in range(len(x)): Image.fromarray(x[i]).save(f"out/{s}/{y[i]}/{i}.png")"""),
                compresses=True,
            )
        ],
    ),
    Job("Parquet", convert("-f parquet -o out"), [Peer("`datasets`", TO_PARQUET, "datasets", compresses=True)]),
    Job(
        "shuffle, val, standardise",
        convert("--shuffle --val 0.1 --scale standard -f npy -o out"),
        [
            Peer(
                "NumPy",
                script("""a = arrays()
order = np.random.permutation(len(a["y_train"])); cut = len(order) * 9 // 10
for k in "xy": a[f"{k}_train"], a[f"{k}_val"] = np.split(a[f"{k}_train"][order], [cut])
a |= {k: x.astype("f4") / 255 for k, x in a.items() if k[0] == "x"}
mean, std = a["x_train"].mean(), a["x_train"].std()
for k, x in a.items(): np.save(f"out/{k}", (x - mean) / std if k[0] == "x" else x)"""),
            )
        ],
    ),
    Job(
        "rotate, training split",
        convert("--split train --augment rotate=10 -f npy -o out"),
        [
            Peer(
                "`scipy.ndimage.rotate`, bilinear",
                script("""from scipy.ndimage import rotate
x, y = pair("train")
np.save("out/x", [rotate(image, np.random.uniform(-10, 10), reshape=False, order=1) for image in x])"""),
            )
        ],
    ),
]

READING = [
    reading(
        "CSV, training split",
        "a.csv",
        [
            Peer("pyarrow, given the types", python(ARROW_CSV)),
            Peer("polars, given the types", python(POLARS_CSV), "polars"),
            Peer(
                "`np.loadtxt`",
                python("import numpy as np; np.save('out/a', np.loadtxt('in/a.csv', 'u1', delimiter=',', skiprows=1))"),
            ),
        ],
        convert("--split train -o in/a.csv"),
    ),
    reading("10,000 PNG files", "png", PNG_READERS, convert("--split test -f png -o in/png")),
    reading("30,000 PNG files", "png", PNG_READERS, convert("--split train --limit 30000 -f png -o in/png")),
    reading(
        "npz, both splits",
        "a.npz",
        [
            Peer(
                "`np.load`",
                python("import numpy as np\nfor k, a in np.load('in/a.npz').items(): np.save(f'out/{k}', a)"),
            )
        ],
        convert("-o in/a.npz"),
    ),
    reading(
        "HDF5, both splits",
        "a.h5",
        [
            Peer(
                "h5py",
                python("import h5py, numpy as np\nfor k, a in h5py.File('in/a.h5').items(): np.save(f'out/{k}', a[:])"),
            )
        ],
        convert("-o in/a.h5"),
    ),
    reading(
        "HDF5 from h5py, float32, training split",
        "a.h5",
        [
            Peer(
                "h5py",
                python("import h5py, numpy as np\nfor k, a in h5py.File('in/a.h5').items(): np.save(f'out/{k}', a[:])"),
            )
        ],
        saved(
            "train",
            """import h5py
with h5py.File("in/a.h5", "w") as file:
    file.create_dataset("x", data=x.astype("f4") / 255, compression="gzip"); file["y"] = y""",
        ),
    ),
    reading(
        "Parquet, test split",
        "a.parquet",
        [
            Peer(
                "pyarrow, Pillow",
                python("""import io, numpy as np, pyarrow.parquet as pq; from PIL import Image
rows = pq.ParquetFile("in/a.parquet").read()["image"].to_pylist()
np.save("out/x", [np.asarray(Image.open(io.BytesIO(row["bytes"]))) for row in rows])"""),
            )
        ],
        convert("--split test -o in/a.parquet"),
    ),
    reading(
        "pickle, training split",
        "a.pkl.gz",
        [
            Peer(
                "`pickle.load`",
                python("""import gzip, pickle, numpy as np
for k, a in pickle.load(gzip.open("in/a.pkl.gz")).items(): np.save(f"out/{k}", a)"""),
            )
        ],
        saved(
            "train", "import pickle; open('in/a.pkl.gz', 'wb').write(gzip.compress(pickle.dumps({'x': x, 'y': y}), 1))"
        ),
    ),
    reading(
        "MATLAB, training split",
        "a.mat",
        [
            Peer(
                "`scipy.io.loadmat`",
                python("""import numpy as np, scipy.io
found = scipy.io.loadmat("in/a.mat")
for k in "xy": np.save(f"out/{k}", found[k])"""),
            )
        ],
        saved("train", "import scipy.io; scipy.io.savemat('in/a.mat', {'x': x, 'y': y}, do_compression=True)"),
    ),
    reading(
        "ARFF, test split",
        "a.arff",
        [Peer("`np.loadtxt`", python("import numpy as np; np.save('out/a', np.loadtxt('in/a.arff', 'u1', '@', ','))"))],
        saved(
            "t10k",
            """columns = "".join(f"@attribute pixel{i} real\\n" for i in range(784))
header = f"@relation a\\n{columns}@attribute class {{0,1,2,3,4,5,6,7,8,9}}\\n@data"
np.savetxt("in/a.arff", np.column_stack([flat, y]), "%d", ",", header=header, comments="")""",
        ),
    ),
    reading(
        "LIBSVM, test split",
        "a.svm --image-shape 28x28",
        [
            Peer(
                "`load_svmlight_file`",
                python("""import numpy as np; from sklearn.datasets import load_svmlight_file
np.save("out/x", load_svmlight_file("in/a.svm", n_features=784)[0].astype("u1").toarray())"""),
                "sklearn",
            )
        ],
        saved(
            "t10k",
            """with open("in/a.svm", "w") as file:
    for label, image in zip(y, flat): print(label, *(f"{i + 1}:{image[i]}" for i in image.nonzero()[0]), file=file)""",
        ),
    ),
    reading(
        "dataset file for an npz",
        "a.toml",
        [
            Peer(
                "`hashlib`, `np.load`",
                python("""import hashlib, numpy as np
hashlib.file_digest(open("in/a.npz", "rb"), "sha256")
for k, a in np.load("in/a.npz").items(): np.save(f"out/{k}", a)"""),
            )
        ],
        convert("-o in/a.npz") + " && mnistctl inspect in -q -o in/a.toml",
    ),
]

COMMANDS = [
    Job(
        "stats",
        "mnistctl stats $SOURCE",
        [
            Peer(
                "NumPy, float32",
                script("for s, (x, y) in splits(): x = x.astype('f4'); print(np.bincount(y), x.mean(), x.std())"),
            )
        ],
    ),
    Job(
        "stats --duplicates",
        "mnistctl stats $SOURCE --duplicates",
        [
            Peer(
                "NumPy, sets of bytes",
                script("""seen = []
for s, (x, y) in splits():
    seen.append({image.tobytes() for image in x})
    x = x.astype("f4"); print(np.bincount(y), x.mean(), x.std(), len(x) - len(seen[-1]))
print(len(seen[0] & seen[1]))"""),
            )
        ],
    ),
    Job(
        "verify",
        "mnistctl verify $SOURCE --structure-only",
        [Peer("`sha256sum`, `gzip -t`", "sha256sum $DATA/*.gz && gzip -t $DATA/*.gz")],
    ),
    Job(
        "show -o",
        "mnistctl show $SOURCE --limit 16 -o out/a.png",
        [
            Peer(
                "matplotlib",
                script("""import matplotlib.pyplot as plt
for axes, image, label in zip(plt.subplots(4, 4)[1].flat, *pair("train")): axes.imshow(image); axes.set_title(label)
plt.savefig("out/a.png")"""),
            )
        ],
    ),
    Job(
        "export torchvision",
        "mnistctl export torchvision $SOURCE -o out",
        [
            Peer(
                "`sha256sum`, `gzip -d`",
                "sha256sum $DATA/*.gz && for f in $DATA/*.gz; do gzip -dc $f > out/$(basename $f .gz); done",
            )
        ],
    ),
    Job(
        "export huggingface", "mnistctl export huggingface $SOURCE -o out", [Peer("`datasets`", TO_PARQUET, "datasets")]
    ),
    Job(
        "export sklearn",
        "mnistctl export sklearn $SOURCE -o out",
        [
            Peer(
                "polars, gzip at level 1",
                script(
                    FRAME
                    + """import io
text = io.BytesIO(); frame(*map(np.concatenate, zip(pair("train"), pair("t10k")))).write_csv(text)
with gzip.open("out/a.gz", "wb", 1) as file: file.write(text.getbuffer())"""
                ),
                "polars",
            )
        ],
    ),
    Job(
        "bundle",
        "mnistctl bundle $SOURCE -o out/a.tar",
        [Peer("`sha256sum`, `tar`", "sha256sum $DATA/*.gz > out/sums && tar cf out/a.tar out/sums -C $DATA .")],
    ),
    Job(
        "CSV piped to `head`",
        convert("--split train -f csv -o - | head -3"),
        [
            Peer(
                "polars",
                script(FRAME + "import sys; frame(*pair('train')).write_csv(sys.stdout.buffer)") + " | head -3",
                "polars",
            )
        ],
    ),
    Job("`fetch`, already stored", "mnistctl fetch $SOURCE", []),
]

# The jobs that also run on 600,000 images, against their first peer.
GROWING = ("npy", "npz", "CSV", "stats", "verify", "`load()`")
