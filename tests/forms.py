"""The bytes of small files in each form that users have. They use none of the project's code."""

import io
import pickle

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.io
from PIL import Image

PIXELS = [f"pixel{i}" for i in range(784)]


def flat(images):
    return images.reshape(len(images), -1)


def csv(header, *columns, separator=","):
    """A column may be a 2-D array, which stands for several."""
    rows = np.column_stack([np.asarray(column, object) for column in columns]).tolist()
    return "".join(separator.join(map(str, row)) + "\n" for row in ([header] if header else []) + rows)


def labelled_csv(images, labels):
    return csv(["label", *PIXELS], labels, flat(images))


def npz(**arrays):
    np.savez(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def hdf5(arrays, attrs=(), **options):
    """A value that is a link is stored as one."""
    with h5py.File(stream := io.BytesIO(), "w") as file:
        file.attrs.update(attrs)
        for key, value in arrays.items():
            if isinstance(value, h5py.SoftLink | h5py.ExternalLink):
                file[key] = value
            else:
                file.create_dataset(key, data=value, **options)
    return stream.getvalue()


def mat(**variables):
    scipy.io.savemat(stream := io.BytesIO(), variables)
    return stream.getvalue()


def mat_7_3(**variables):
    """HDF5 after a header of 512 bytes, with each array's axes reversed."""
    with h5py.File(stream := io.BytesIO(), "w", userblock_size=512) as file:
        for key, value in variables.items():
            file[key] = np.atleast_2d(value).T
    return b"MATLAB 7.3 MAT-file".ljust(512) + stream.getvalue()[512:]


def parquet(columns, **options):
    pq.write_table(pa.table(columns), stream := io.BytesIO(), **options)
    return stream.getvalue()


def picture(array, kind="PNG"):
    Image.fromarray(array).save(stream := io.BytesIO(), kind)
    return stream.getvalue()


def pictures(images, labels, name="{label}/{index}.png"):
    return {
        name.format(index=index, label=label): picture(image)
        for index, (image, label) in enumerate(zip(images, labels, strict=True))
    }


def hugging_face(images, labels):
    return parquet({"image": [{"bytes": picture(image), "path": None} for image in images], "label": labels})


def libsvm(images, labels, first=1):
    lines = (
        f"{label} " + " ".join(f"{column}:{value}" for column, value in enumerate(image, first) if value)
        for image, label in zip(flat(images), labels, strict=True)
    )
    return "\n".join(lines) + "\n"


def arff(images, labels):
    attributes = "".join(f"@attribute '{name}' real\n" for name in PIXELS)
    rows = csv(None, flat(images), [f"'{label}'" for label in labels])
    return f"% digits\n@RELATION d\n{attributes}@ATTRIBUTE class {{0,1,2}}\n\n@DATA\n% rows\n{rows}"


def python_2_array(array):
    """The opcodes that Python 2 wrote for an array of bytes, whose data is a string."""
    data, shape = array.tobytes(), pickle.dumps(array.shape, 2)[2:-3]
    dtype = b"cnumpy\ndtype\nU\2u1K\0K\1\x87R(K\3U\1|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\0tb"
    start = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85U\1b\x87R(K\1"
    return start + shape + dtype + b"\x89T" + len(data).to_bytes(4, "little") + data + b"tb"
