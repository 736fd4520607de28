"""Recognising files that are not read. Each gets a message that says what it is, and how to convert it."""

import re
from collections.abc import Collection
from typing import NamedTuple

from ..errors import DataError, Kind
from . import by_content


class Unread(NamedTuple):
    what: str
    hint: str
    kind: str = Kind.UNSUPPORTED

    def error(self, name: str) -> DataError:
        return DataError(f"{name}: {self.what}", self.hint, self.kind)


_MOST_IMAGES_IN_SETTINGS = 4  # JSON that names more image files than this is a list of data
_SAVEZ = "numpy.savez('data.npz', x=images, y=labels)"
_EXTRACT = "extract it, and give mnistctl the files inside"

MODEL = Unread("a model or its weights, not a dataset", "give the data that it was trained on", Kind.NOT_DATA)
PANDAS = Unread("a pandas table", "load it with pandas, and save it with to_parquet or to_csv")
_DOCUMENT = Unread("a document or a program, not a dataset", "give the files that hold the images", Kind.NOT_DATA)
_TORCH = Unread(
    "a PyTorch file, which is not read",
    f"if it holds data, run: images, labels = torch.load(FILE, weights_only=True); {_SAVEZ}",
)
_EXCEL = Unread("an Excel workbook, which is not read", "save it as CSV")
_TFRECORD = Unread("a TFRecord file, which is not read", f"decode it with tf.data, and run: {_SAVEZ}")
_JSON = Unread("JSON, which is not read", f"take the lists from json.load(open(FILE)), and run: {_SAVEZ}")
_SETTINGS = _JSON._replace(kind=Kind.NOT_DATA)
_OLD_MATLAB = Unread("an Octave or MATLAB 4 file, which is not read", "load it there, and run: save -v7 data.mat")

_BY_START = [
    (rb"7z\xbc\xaf", Unread("a 7-Zip archive", _EXTRACT)),
    (rb"Rar!", Unread("a RAR archive", _EXTRACT)),
    (rb"\x28\xb5\x2f\xfd", Unread("compressed with Zstandard", _EXTRACT)),
    (rb"\x1f\x9d", Unread("compressed with Unix compress", _EXTRACT)),
    (rb"\xd0\xcf\x11\xe0", _EXCEL),
    (rb"\x80\x02\x8a\nl\xfc\x9cF", _TORCH),
    (rb"ARROW1|\xff{4}", Unread("an Arrow file, which is not read", "save it with the dataset's to_parquet method")),
    (rb"PARE", Unread("an encrypted Parquet file", "save it again without encryption")),
    (rb"\x0e\x03\x13\x01", Unread("an HDF4 file, which is not read", "convert it with h4toh5")),
    (rb"SQLite format", Unread("an SQLite database, which is not read", "save its table as CSV")),
    (rb"RD[AX][23]\n|X\n\0\0\0[\2\3]", Unread("an R data file, which is not read", "save it with write.csv")),
    (rb"# Created by Octave|Octave-1-", _OLD_MATLAB),
    (rb"\x7fELF|MZ[\x90x]|\xca\xfe\xba\xbe|\xcf\xfa\xed\xfe|%PDF-|#!/", _DOCUMENT),
]
_BY_NAME = [
    (r"\.tfrecords?(-\d+-of-\d+)?(\.gz)?$", _TFRECORD),
    (r"\.pt$", _TORCH),
    (r"\.mat$", _OLD_MATLAB),
    (r"\.(pth|ckpt|pb|onnx|caffemodel|safetensors|tflite|pdparams|pdopt|mlmodel|weights|model)$", MODEL),
    (r"\.(data-\d+-of-\d+|index|meta)$|tfevents|^checkpoint$", MODEL),
]
_BY_MEMBER = [
    (r"xl/workbook\.(xml|bin)", _EXCEL),
    (r"\[Content_Types\]\.xml|mimetype|META-INF/MANIFEST\.MF|[^/]+\.dist-info/WHEEL", _DOCUMENT),
    (r"[^/]+/data\.pkl", _TORCH),
    (
        r"indptr\.npy",
        Unread("a sparse matrix", f"load it with scipy.sparse.load_npz(FILE).toarray(), and run: {_SAVEZ}"),
    ),
    (r"model\.weights\.h5", MODEL),
]
_DOCUMENT_NAMES = frozenset("readme license licence copying notice authors makefile dockerfile requirements".split())
_DOCUMENT_EXTENSIONS = frozenset(
    """md rst pdf doc docx ppt pptx pages numbers key odp odt tex bib htm html css svg eps ico ttf woff woff2
    mp4 avi mov names url torrent py pyc pyi ipynb c h cpp hpp cc cu cs java class jar js jsx ts tsx go rs rb r rmd
    m mlx fig jl lua sh bat ps1 swift kt scala php v vhd o so dll exe whl sln vcxproj iml cmake prototxt
    yml yaml toml ini cfg conf log md5 sha1 sha256 sha512 sig asc dvc""".split()
)


def is_document(name: str) -> bool:
    """Whether a file's name is that of prose, code, settings or checksums, so that it need not be opened."""
    stem, dot, extension = name.lower().rpartition(".")
    if not dot or extension == "txt":
        return (stem or extension) in _DOCUMENT_NAMES
    return extension in _DOCUMENT_EXTENSIONS


def by_start(head: bytes, name: str) -> Unread | None:
    for pattern, unread in _BY_START:
        if re.match(pattern, head):
            return unread
    if re.match(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[-\d"{[])', head) and by_content(head) != "jsonl":
        is_mostly_numbers = len(re.findall(rb"[\d,]", head)) * 2 > len(re.findall(rb"\S", head))
        names_images = len(re.findall(rb'\.(?:png|jpe?g|bmp)"', head)) > _MOST_IMAGES_IN_SETTINGS
        return _JSON if is_mostly_numbers or names_images or ".jsonl" in name else _SETTINGS
    return None


def by_name(name: str) -> Unread | None:
    """For formats with no magic number."""
    return next((unread for pattern, unread in _BY_NAME if re.search(pattern, name.lower())), None)


def by_members(members: Collection[str]) -> Unread | None:
    """For formats that are a zip inside. Their members are not searched for data."""
    for pattern, unread in _BY_MEMBER:
        if any(map(re.compile(pattern).fullmatch, members)):
            has_torchs_version = any(member.endswith("/version") for member in members)
            if unread is not _TORCH or has_torchs_version:
                return unread
    return None
