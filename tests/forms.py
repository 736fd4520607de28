"""The bytes of small files in each form that users have. They use none of the project's code."""

import io
import pickle
import struct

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


def mat(compress=False, **variables):
    scipy.io.savemat(stream := io.BytesIO(), variables, do_compression=compress)
    return stream.getvalue()


def _store_7_3(file, key, value):
    value = np.asarray(value)
    is_text = value.dtype.kind == "U"
    if is_text:
        rows = np.atleast_1d(value).tolist()
        value = np.array([list(map(ord, row.ljust(max(map(len, rows))))) for row in rows], "uint16")
    elif value.dtype.hasobject:
        references = [_store_7_3(file, f"#refs#/{key}{index}", cell).ref for index, cell in enumerate(value.flat)]
        value = np.array(references, h5py.ref_dtype).reshape(value.shape)
    file[key] = np.atleast_2d(value).T
    if is_text:
        file[key].attrs["MATLAB_class"] = np.bytes_("char")
    return file[key]


def mat_7_3(**variables):
    """HDF5 after a header of 512 bytes, with each array's axes reversed. MATLAB 7.4 called this version 7.0."""
    with h5py.File(stream := io.BytesIO(), "w", userblock_size=512) as file:
        for key, value in variables.items():
            _store_7_3(file, key, value)
    return b"MATLAB 7.0 MAT-file".ljust(512) + stream.getvalue()[512:]


def parquet(columns, **options):
    pq.write_table(pa.table(columns), stream := io.BytesIO(), **options)
    return stream.getvalue()


def picture(array, kind="PNG", **options):
    Image.fromarray(array).save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def as_jpeg(images):
    """The images after they were saved as JPEG at quality 75."""
    return np.array([np.asarray(Image.open(io.BytesIO(picture(image, "JPEG", quality=75)))) for image in images])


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


def cells(values, shape=None):
    """A MATLAB cell array, filled down each column."""
    array = np.empty(len(values), object)
    for index, value in enumerate(values):
        array[index] = value
    return array.reshape(shape or (len(values), 1), order="F")


def mat_object(name):
    """A variable to append to a MATLAB file: a string object, which only MATLAB can decode."""

    def element(kind, data):
        return struct.pack("<2I", kind, len(data)) + data + bytes(-len(data) % 8)

    def flags(array_class):
        return element(6, struct.pack("<2I", array_class, 0))

    ids = element(14, flags(13) + element(5, struct.pack("<2i", 6, 1)) + element(1, b"") + element(6, bytes(24)))
    return element(14, flags(17) + b"".join(element(1, text) for text in (name.encode(), b"MCOS", b"string")) + ids)
