"""What a file is, from its first bytes; and if it is not data, why not and what to do."""

import re
from collections.abc import Sequence

from .. import idx
from ..errors import DataError, Kind

ARCHIVES = ("zip", "tar")
_MAGIC = {
    b"\x93NUMPY": "npy",
    b"\x89HDF\r\n\x1a\n": "hdf5",
    b"PAR1": "parquet",
    b"PK\3\4": "zip",
    b"PK\5\6": "zip",
    b"\x89PNG\r\n\x1a\n": "png",
    b"\xff\xd8\xff": "png",  # JPEG, which the same reader takes
}
_OFFICIAL = "get the official files with: mnistctl fetch"
_BINARY = "fetch it again, and copy it as binary"
_UNPACK = "unpack it, and give mnistctl the files inside"
_KNOWN = [
    (rb"version https://git-lfs", "a Git LFS pointer, not the data itself", "run: git lfs pull"),
    (rb"(/annex/objects/|\S*\.git/annex/)", "a git-annex pointer, not the data itself", "run: git annex get"),
    (
        rb"\x80[\2-\5]|\(+c?(numpy|[ld]p\d)|cnumpy",
        "a Python pickle, which is never run because it can execute any code",
        "use the IDX files (mnistctl fetch), or an npz (mnistctl convert -o mnist.npz)",
    ),
    (
        rb"(\xff\xfe|\xfe\xff)([\t\n\r -~]\0|\0[\t\n\r -~]){8}|([\t\n\r -~]\0){8}|(\0[\t\n\r -~]){8}",
        "UTF-16 text",
        "save it again as UTF-8 (in Excel: CSV UTF-8); in PowerShell, use -o FILE in place of >",
    ),
    (
        rb"\xff\xfe|\xfe\xff",
        "binary data that was re-encoded as UTF-16 text, as PowerShell's > does",
        "fetch it again, and save it with -o or -OutFile",
    ),
    (rb"(\xef\xbb\xbf)?\x1f(\xef\xbf\xbd|\xc2\x8b|\?)", "a gzip file that was damaged by saving it as text", _BINARY),
    (rb"\x89(HDF|PNG)[\r\n]", "damaged by a conversion of line endings", _BINARY),
    (rb"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    (rb"Rar!", "a RAR archive", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", _UNPACK),
    (rb"\xd0\xcf\x11\xe0", "an Excel workbook", "save it as CSV"),
    (rb"MATLAB ", "a MATLAB file", "load it with scipy.io.loadmat, and save the arrays with numpy.savez"),
    (rb"[+-]?\d+( \d+:[-+.\de]+){4}", "LIBSVM text", "load it with scikit-learn, and save it with numpy.savez"),
    (rb"\0{64}", "nothing but zeros at its start, as an unfinished download leaves it", idx.AGAIN),
]
_REPLIES = [
    (r"<(\?xml|Error)(?!.*<html)", "a server's XML error", r"<(?:Message|Code)>(.*?)<"),
    (r"<[!?a-z]", "a web page", r"<title[^>]*>(.*?)<"),
    (r'[{\[]\s*["{]', "JSON, such as a server's error", r'"(?:message|error|detail|msg)"\s*:\s*"(.*?)"'),
]


def kind(head: bytes) -> str | None:
    """The name of the format or archive that starts with these bytes."""
    if head[257:262] == b"ustar":
        return "tar"
    if idx.looks_like(head):
        return "idx"
    if found := next((name for magic, name in _MAGIC.items() if head.startswith(magic)), None):
        return found
    tabular = b"\0" not in head and re.search(rb'[,;\t|]|\d"?\s+"?[a-zA-Z]*\d|^[\s\d]*\d\s*$', head)
    return "csv" if tabular and not impostor(head) else None


def impostor(head: bytes) -> tuple[str, str] | None:
    """What has taken the place of the data, and the cure, if it is something well known."""
    for pattern, what, hint in _KNOWN:
        if re.match(pattern, head):
            return what, hint
    text = head.decode("utf-8-sig", "replace").lstrip()
    for start, what, quote in _REPLIES:
        if re.match(start, text, re.I | re.S):
            said = re.search(quote, text, re.I | re.S)
            words = " ".join(said[1].split())[:100] if said else ""
            hint = f"a server sent this in place of the data; {_OFFICIAL}"
            return (f'{what} ("{words}")' if words else what), hint
    return None


def not_data(name: str, head: bytes, layers: Sequence[str]) -> DataError:
    if not head:
        what = f"a sound {layers[-1]} with nothing in it" if layers else "empty"
        return DataError(f"{name}: {what}", idx.AGAIN, Kind.EMPTY)
    if known := impostor(head):
        stands_in = known[0].startswith(("a Git", "a git", "a web", "a server", "JSON"))
        return DataError(f"{name}: {known[0]}", known[1], Kind.PLACEHOLDER if stands_in else Kind.UNSUPPORTED)
    if (other := kind(head)) not in (None, "csv"):
        return DataError(f"{name}: a {other} file, not IDX", "mnistctl.load and mnistctl convert read it")
    if re.fullmatch(rb"[\t\n\r -~]+", head[:80]):
        return DataError(f'{name}: text, not data: "{" ".join(head[:80].decode().split())}"', _OFFICIAL)
    return DataError(
        f"{name}: unrecognised: its magic number is 0x{head[:4].hex()}",
        "mnistctl reads IDX, npy, npz, HDF5, CSV, Parquet and folders of images",
    )
