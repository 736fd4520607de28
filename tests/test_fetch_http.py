"""fetch against servers that misbehave, on real sockets."""

import gzip
import random
import time
import zipfile
from email.utils import formatdate
from pathlib import Path

import pytest
from fetching import FETCH, closed_port, download, fault_kinds, mirrors, stored
from helpers import NAMES, SAMPLE, lay, packed, sample_files, sha256, tar_bytes, tree, unpacked, zip_bytes
from servers import PAGE

from mnistctl import catalog
from mnistctl.download import Destination
from mnistctl.download.faults import FaultKind
from mnistctl.events import Events
from mnistctl.files.entry import Entry

TOTAL = sum(map(len, sample_files().values()))
BIG = NAMES["x_train"]


QUIRKS = [
    {},
    *({"ranges": manner} for manner in ("no", "as-200", "early", "short", "unless-gzip")),
    *({"encoding": manner} for manner in ("label", "real", "slices")),
    {"encoding": "real", "length": False},
    {"encoding": "label", "length": False, "ranges": "no"},
    {"length": False, "ranges": "no"},
    {"length": False, "cut_after": 30_000},
    {"cut_after": 9_000},
    {"junk": 20_000_000, "length": False, "ranges": "no", "rate": 5e5},
    {"refuses_libraries": True},
    {"statuses": [408, 429, 500, 503, 502]},
    {"most_connections": 1, "rate": 1e6},
    *({"range_refusal": status} for status in (400, 403, 501)),
    {"unit": "Bytes"},
    {"unpacks": "unless-gzip", "length": False, "ranges": "no"},
    {"cookie": "consent=yes"},
    {"early_hints": True},
]
FAULTS = [
    ({"silent": True}, FaultKind.UNREACHABLE),
    ({"reset": True}, FaultKind.UNREACHABLE),
    ({"redirect": "ftp://127.0.0.1/"}, FaultKind.UNREACHABLE),
    ({"page": PAGE}, FaultKind.PLACEHOLDER),
    ({"page": b"\n\n\n<div>Moved</div>"}, FaultKind.PLACEHOLDER),
    ({"status": 404}, FaultKind.MISSING),
    ({"status": 403}, FaultKind.REFUSED),
    ({"status": 503}, FaultKind.REFUSED),
    ({"corrupt": "ubyte"}, FaultKind.WRONG_CONTENT),
    ({"junk": 20_000_000}, FaultKind.WRONG_CONTENT),
    ({"ranges": "late"}, FaultKind.WRONG_CONTENT),
]
FAULTY = [manner for manner, _ in FAULTS]


@pytest.mark.parametrize("manner", QUIRKS, ids=str)
def test_a_quirky_mirror_still_delivers(cli, serve, manner):
    server = serve(**{key: list(value) if key == "statuses" else value for key, value in manner.items()})
    cli(FETCH, *mirrors(server))
    assert stored() == sample_files()
    assert server.sent < 4 * TOTAL + 1_000_000


@pytest.mark.parametrize(("manner", "kind"), FAULTS, ids=str)
def test_a_bad_mirror_alone_is_explained_and_leaves_no_file(cli, serve, manner, kind):
    server, timeout = serve(**manner), 0.3 if "silent" in manner else 30
    assert fault_kinds(download(server, timeout=timeout)) == {kind}
    result = cli(FETCH, f"--timeout={timeout}", "--retries=0", *mirrors(server), code=3)
    [line] = [line for line in result.err.splitlines() if server.url in line]
    assert any(name in line for name in sample_files()) and result.json["ok"] is False
    assert not [name for name in stored() if not name.endswith(".part")]


@pytest.mark.timeout(30)
@pytest.mark.parametrize("manner", [*FAULTY, {"rate": 200}, {"stall_after": 2000}], ids=str)
def test_the_next_mirror_finishes_without_waiting_for_a_timeout(cli, serve, manner):
    cli(FETCH, "--timeout=1000", *mirrors(serve(**manner), serve()))
    assert stored() == sample_files()


def test_the_mirror_with_wrong_bytes_is_named_and_the_sound_one_is_not(cli, serve):
    bad, good = serve(corrupt="images"), serve(rate=300_000)
    result = cli(FETCH, *mirrors(bad, good))
    assert {fault["mirror"] for fault in result.json["faults"]} == {bad.url}
    assert bad.url in result.err
    assert all(list(file["from"]) == [good.url] for file in result.json["files"] if "images" in file["path"])


def test_two_mirrors_that_each_have_one_bad_file_add_up(cli, serve):
    cli(FETCH, *mirrors(serve(corrupt="train"), serve(corrupt="t10k")))
    assert stored() == sample_files()


def test_a_slow_last_mirror_is_never_abandoned(cli, serve):
    cli(FETCH, "--split=test", "--timeout=2", "--retries=0", *mirrors(closed_port(), serve(rate=9000)))
    assert len(stored()) == 2


@pytest.mark.parametrize("seed", range(12))
def test_random_faults_end_in_the_right_bytes_if_one_mirror_is_sound(cli, serve, seed):
    dice = random.Random(seed)
    faults = [*FAULTY, {"rate": 300}, {"stall_after": 5000}, {"corrupt": "train-images"}]
    quirks = [quirk for quirk in QUIRKS if not quirk.keys() & {"statuses", "junk", "unpacks"}]
    servers = [serve(**dice.choice(quirks) | dice.choice(faults)) for _ in range(dice.randint(1, 4))]
    servers.insert(dice.randint(0, len(servers)), serve(**{"rate": 400_000} | dice.choice(quirks)))
    if dice.random() < 0.5:
        lay("root/mnist-sample", {f"{BIG}.gz.part": dice.choice([packed(BIG)[:50_000], bytes(50_000)])})
    cli(FETCH, *mirrors(*servers))
    assert stored() == sample_files()


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(cli, serve, as_date):
    server = serve(statuses=[429] * 2, retry_after=formatdate(time.time() + 3, usegmt=True) if as_date else "1")
    cli(FETCH, "--split=test", *mirrors(server))
    assert server.times[2] - server.times[0] >= 1


@pytest.mark.timeout(30)
def test_other_mirrors_come_before_waiting_and_waits_are_capped(cli, serve):
    busy = serve(status=503, retry_after="86400")
    assert fault_kinds(download(busy, retries=3)) == {FaultKind.REFUSED}
    cli(FETCH, *mirrors(busy, serve()))
    assert stored() == sample_files()


def test_a_wait_of_a_minute_is_accepted_and_announced(serve):
    class Listener(Events):
        def note(self, text):
            notes.append(text)

    notes, server = [], serve(status=429, retry_after="60")
    download(server, retries=3, time_limit=1.5, events=Listener())
    [note] = notes
    assert server.url in note and len(server.requests) <= 4


@pytest.mark.timeout(30)
def test_the_body_of_a_redirect_is_not_waited_for(cli, serve):
    cli(FETCH, "--timeout=1000", *mirrors(serve(redirect=serve().url, page=bytes(1_000_000), stall_after=1000)))
    assert stored() == sample_files()


def test_the_layout_of_a_mirror_is_found_out_once(cli, serve):
    server = serve(SAMPLE, latency=0.05)
    cli(FETCH, *mirrors(server))
    assert sum(path.startswith("/mnist-sample/") for path, _ in server.requests) == 1


def test_requests_name_us_and_refuse_recoding(cli, serve):
    server = serve()
    cli(FETCH, *mirrors(server))
    for _, headers in server.requests:
        assert headers["User-Agent"].startswith("mnistctl/") and headers["Accept-Encoding"] == "identity"
    assert server.sent == TOTAL


def test_redirects_are_followed_but_not_for_ever(cli, serve):
    looping = serve()
    looping.manner.redirect = looping.url
    assert fault_kinds(download(looping)) == {FaultKind.UNREACHABLE}
    cli(FETCH, *mirrors(serve(redirect=serve().url)))
    assert stored() == sample_files()


def test_a_url_may_hold_the_files_directly(cli, serve):
    cli(FETCH, *mirrors(serve(SAMPLE)))
    assert stored() == sample_files()


@pytest.mark.parametrize("status", [401, 500, 503])
@pytest.mark.parametrize("content", [packed, unpacked])
def test_a_wrong_path_may_be_answered_with_any_status(cli, serve, status, content):
    files = {name + (".gz" if content is packed else ""): content(name) for name in NAMES.values()}
    cli(FETCH, *mirrors(serve(lay("flat", files), missing=status)))
    assert stored() == files


@pytest.mark.parametrize("manner", [{"refusal": 503}, {"refusal": 429}, {"range_refusal": 400}], ids=str)
def test_a_flat_folder_behind_one_request_a_second(cli, serve, manner):
    cli(FETCH, "--split=test", *mirrors(serve(SAMPLE, interval=1, **manner)))
    assert len(stored()) == 2


def test_a_ratelimit_header_is_honoured(cli, serve):
    server = serve(statuses=[429] * 2, error_headers={"RateLimit": '"api";r=9;t=99, "resolvers";r=0;t=2'})
    cli(FETCH, "--split=test", *mirrors(server))
    assert server.times[2] - server.times[0] >= 2


def test_unpacked_bytes_without_a_length_under_the_packed_name(cli, serve):
    cli(FETCH, *mirrors(serve(unpacks="always", length=False, ranges="no")))
    assert stored() == {name: unpacked(name) for name in NAMES.values()}


def test_a_last_mirror_that_comes_and_goes_is_waited_for(cli, serve):
    cli(FETCH, "--split=test", *mirrors(serve(rate=12_000, up_and_down=(2, 5))))
    assert len(stored()) == 2


def test_a_line_of_text_in_place_of_a_404_is_no_file(cli, serve):
    nested = dict.fromkeys(sample_files("/mnist-sample/"), b"File not found.\n")
    cli(FETCH, *mirrors(serve(nested | sample_files("/"))))
    assert stored() == sample_files()


def test_a_served_bundle_is_refused_with_the_way_to_import_it(cli, serve):
    assert "--mirror -" in cli(FETCH, *mirrors(serve().url + "data.tar"), code=2).err


@pytest.mark.parametrize("manner", [{}, {"ranges": "no"}, {"ranges": "no", "length": False}], ids=str)
def test_a_served_root_of_unpacked_files_is_a_mirror(cli, serve, manner):
    files = {name: unpacked(name) for name in NAMES.values()}
    cli(FETCH, *mirrors(serve(lay("other", {f"mnist-sample/{n}": data for n, data in files.items()}), **manner)))
    assert stored() == files


def test_a_repacked_mirror_is_stored_unpacked(cli, serve):
    cli(FETCH, *mirrors(serve({f"/{n}.gz": gzip.compress(unpacked(n), 1) for n in NAMES.values()})))
    assert stored() == {name: unpacked(name) for name in NAMES.values()}


@pytest.mark.parametrize("name", [f"{BIG}.gz", f"{BIG}.gz.part"])
def test_what_another_tool_left_is_resumed(cli, serve, name):
    lay("root/mnist-sample", {name: packed(BIG)[:100_000]})
    server = serve()
    result = cli(FETCH, *mirrors(server))
    assert stored() == sample_files() and server.sent == TOTAL - 100_000
    assert result.json["files"][0]["from"]["an earlier run"] == 100_000


def test_a_whole_partial_file_is_hashed_before_anything_is_asked(cli, serve):
    lay("root/mnist-sample", {f"{name}.part": data for name, data in sample_files().items()})
    server = serve()
    cli(FETCH, *mirrors(server))
    assert stored() == sample_files() and not server.requests


def test_a_wrong_partial_file_is_not_blamed_on_the_mirror(cli, serve):
    lay("root/mnist-sample", {f"{BIG}.gz.part": bytes(100_000)})
    assert cli(FETCH, *mirrors(serve())).json["faults"] == []
    assert stored() == sample_files()


# A file of several pieces

LARGE = random.Random(0).randbytes(4_000_000)


def pin(files):
    """Write the dataset file acme.toml, and return its files."""
    pins = [f'"{name}" = {{ size = {len(data)}, sha256 = "{sha256(data)}" }}' for name, data in files.items()]
    lay(".", {"acme.toml": "\n".join(["[train]", 'images = "."', "[files]", *pins])})
    return catalog.get("acme.toml").files


def download_large(*servers):
    """Returns the bytes from each mirror, and the mirrors that have a fault."""
    [file] = pin({"large.bin": LARGE})
    outcome = download(*servers, files=[file], retries=3)
    assert tree("root") == {file.path: LARGE}
    return outcome.suppliers[file], {mirror for mirror, _ in outcome.faults}


@pytest.fixture
def large(serve):
    return lambda **manner: serve({"/large.bin": LARGE}, **manner)


def test_healthy_mirrors_share_a_file_over_six_connections_each(large):
    servers = [large(rate=1e6, latency=0.05) for _ in range(2)]
    supplied, faulty = download_large(*servers)
    assert len(supplied) == 2 and not faulty
    assert all(2 <= server.peak <= 6 for server in servers)


def test_mirrors_that_redirect_to_one_host_share_its_six_connections(serve):
    files = {f"{number}.bin": bytes([number]) * 1000 for number in range(90)}
    host = serve({f"/acme/{name}": data for name, data in files.items()}, latency=0.05)
    first, second = (serve(redirect=host.url).url + "acme/" for _ in range(2))
    peaks = []

    class Watcher(Events):
        def progress(self, task, done, total, unit):
            if done > total / 2:  # every request from before the first answers has ended
                peaks.append(host.active)

    assert len(download(first, second, files=pin(files), events=Watcher()).stored) == 90
    assert 0 < max(peaks) <= 6


@pytest.mark.timeout(25)
@pytest.mark.parametrize("manner", [{"silent": True}, {"rate": 200}, {"stall_after": 50_000}], ids=str)
def test_the_pieces_of_a_lagging_mirror_are_taken_over(large, manner):
    good = large(rate=4e6)
    supplied, _ = download_large(large(**manner), good)
    assert supplied[good.url] > 0.8 * len(LARGE)


@pytest.mark.parametrize(
    "manner",
    [
        {"ranges": "no"},
        {"range_refusal": 400},
        {"ranges": "short"},
        {"cut_after": 70_000},
        {"most_connections": 2},
        {"most_connections": 1, "refusal": 403},
    ],
    ids=str,
)
def test_a_large_file_from_a_quirky_mirror(large, manner):
    server = large(rate=8e6, **manner)
    assert download_large(server)[0] == {server.url: len(LARGE)}


@pytest.mark.parametrize("bad_mirrors", [1, 2])
@pytest.mark.parametrize("good_rate", [1e6, 4e6])
def test_a_mixed_copy_that_fails_its_hash_is_fetched_from_one_mirror_at_a_time(large, bad_mirrors, good_rate):
    bad = [large(corrupt="large", rate=2e6, latency=0.05) for _ in range(bad_mirrors)]
    good = large(rate=good_rate, latency=0.05)
    assert download_large(*bad, good) == ({good.url: len(LARGE)}, {server.url for server in bad})


# Roots and bundles as mirrors


@pytest.mark.parametrize("form", ["url", "folder", "tar", "zip"])
@pytest.mark.parametrize("has_digest", [False, True])
def test_a_root_of_either_release_is_a_mirror(cli, serve, form, has_digest):
    [file] = pin({"x": b"version 2"})
    root = {"acme/x": b"version 1", file.path: b"version 2"} if has_digest else {"acme/x": b"version 2"}
    lay(".", {"root.tar": tar_bytes(root), "root.zip": zip_bytes(root)})
    lay("other", root)
    url = serve(".").url
    mirror = {"url": f"{url}other/", "folder": "other", "tar": "root.tar", "zip": f"{url}root.zip"}[form]
    cli("fetch acme.toml --mirror", mirror)
    assert tree(f"root/{file.folder}") == {"x": b"version 2"} and not Path("root/acme").exists()


def test_many_files_are_gathered_from_mirrors_that_each_have_half(serve):
    files = {f"train/{number}/image.png": b"\x89PNG %d" % number for number in range(200)}
    halves = [serve(lay(f"half{half}", dict(list(files.items())[half::2]))) for half in range(2)]
    pinned = pin(files)
    download(*halves, files=pinned)
    assert tree(f"root/{pinned[0].folder}") == files


# Uncompressed official files


@pytest.mark.parametrize("served", [False, True])
def test_uncompressed_official_emnist_is_accepted(cli, full, serve, served):
    if not (full / "emnist-mnist").is_dir():
        pytest.skip("MNISTCTL_TEST_DATA has no emnist-mnist")
    files = {name.removesuffix(".gz"): gzip.decompress(data) for name, data in tree(full / "emnist-mnist").items()}
    folder = lay("uncompressed", files)
    cli("fetch emnist-mnist --split test --mirror", serve(folder).url if served else folder)
    assert tree("root/emnist-mnist") == files


def test_an_uncompressed_copy_without_a_published_hash_is_not_called_wrong(serve):
    file = catalog.get("mnist-sample").files[0]._replace(unpacked_sha256=None)
    folder = lay("uncompressed", {BIG: unpacked(BIG)})
    server = serve(folder, rate=1e5)
    outcome = download(server, files=[file])
    assert fault_kinds(outcome) == {FaultKind.UNVERIFIABLE} and server.sent < file.unpacked_size
    assert Destination(Path("root"), Events()).adopt(file, Entry.of(Path(folder, BIG))).kind is FaultKind.UNVERIFIABLE
    assert not stored()


# Zip mirrors

MINDSPORE = {f"MNIST_Data/{key[2:]}/{name}": unpacked(name) for key, name in NAMES.items()}
FILLER = random.Random(0).randbytes(3_000_000)
NIST = {"gzip/other-train.gz": FILLER, **sample_files("gzip/"), "gzip/other-test.gz": FILLER}


@pytest.mark.parametrize(
    "manner",
    [{}, {"ranges": "no"}, {"ranges": "no", "length": False}, {"cut_after": 70_000}, {"range_refusal": 400}],
    ids=str,
)
def test_a_zip_of_unpacked_members(cli, serve, manner):
    cli(FETCH, *mirrors(serve({"/MNIST_Data.zip": zip_bytes(MINDSPORE)}, **manner).url + "MNIST_Data.zip"))
    assert stored() == {name: unpacked(name) for name in NAMES.values()}


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_only_the_wanted_members_of_a_zip_are_read(cli, serve, compression):
    server = serve({"/gzip.zip": zip_bytes(NIST, compression)})
    cli(FETCH, *mirrors(server.url + "gzip.zip"))
    assert stored() == sample_files() and server.sent < TOTAL + 100_000


def test_a_zip_member_is_resumed(cli, serve):
    files = {"/gzip.zip": zip_bytes(NIST)}
    dying = serve(files, cut_after=70_000)
    dying.manner.statuses = [0] * 5 + [403] * 20
    cli(FETCH, *mirrors(dying.url + "gzip.zip"), code=3)
    second = serve(files)
    result = cli(FETCH, *mirrors(second.url + "gzip.zip"))
    assert stored() == sample_files() and result.json["files"][0]["from"]["an earlier run"] > 60_000


@pytest.mark.parametrize("manner", [{"corrupt": "zip"}, {"page": PAGE}, {"corrupt": "zip", "ranges": "no"}], ids=str)
def test_a_bad_zip_publishes_nothing_wrong(cli, serve, manner):
    cli(FETCH, *mirrors(serve({"/gzip.zip": zip_bytes(NIST)}, **manner).url + "gzip.zip"), code=3)
    assert all(sample_files()[name] == data for name, data in stored().items() if not name.endswith(".part"))


# Reports


def test_a_name_that_does_not_resolve(cli):
    # The guard answers the look-up, so no query leaves this machine.
    assert "DNS" in cli(FETCH, "--retries=0", *mirrors("http://mirror.invalid/"), code=3).err


def test_text_from_a_server_cannot_control_the_terminal(cli, serve):
    result = cli("fetch mnist-sample", *mirrors(serve(page=b"<title>\x1b[2J\x07gone</title>")), code=3)
    assert "gone" in result.err and not {"\x1b", "\x07"} & set(result.err)


def test_probe_reports_each_mirror(cli, serve):
    servers = [serve(), serve(corrupt="ubyte"), serve(page=PAGE), serve(silent=True), closed_port(), str(SAMPLE)]
    found = cli("mirrors mnist-sample --probe --timeout=3 --json", *mirrors(*servers)).json["mirrors"]
    assert [row["answers"] for row in found] == [True, True, True, False, False, True]
    assert [row["right_bytes"] for row in found] == [True, False, False, None, None, True]
    assert found[0]["speed"] > 0 and found[0]["latency"] > 0
    assert cli("mirrors mnist-sample --probe --json", *mirrors(servers[4]), code=3).json["ok"] is False
    assert servers[4] in cli("mirrors mnist-sample --probe", *mirrors(servers[4]), code=3).out
    assert cli("mirrors --json").json["ok"] is True
    assert not Path("root").exists()


def test_a_last_mirror_that_refuses_a_crowd_is_asked_again_alone(cli, serve):
    cli(FETCH, *mirrors(serve(most_connections=1, refusal=403, rate=1e6, latency=0.1)))
    assert stored() == sample_files()
