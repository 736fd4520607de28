"""fetch against servers that misbehave, on real sockets."""

import base64
import gzip
import os
import random
import socket
import time
import zipfile
from email.utils import formatdate
from pathlib import Path

import pytest
import trustme
from helpers import NAMES, SAMPLE, lay, packed, sample_files, tree, unpacked, zip_bytes
from servers import PAGE, Mirror, Proxy, SocksProxy

from mnistctl import redact
from mnistctl.cli import run

FETCH = "fetch mnist-sample --json"
TOTAL = sum(map(len, sample_files().values()))
BIG = NAMES["x_train"]


def mirrors(*servers):
    return [word for server in servers for word in ("--mirror", getattr(server, "url", server))]


def stored():
    return tree("root/mnist-sample")


def closed_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{probe.getsockname()[1]}/"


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
]
FAULTS = {
    "no answer for 0.3 s": {"silent": True},
    "closed the connection": {"reset": True},
    'a web page ("Sign in to the network")': {"page": PAGE},
    "it sent a web page": {"page": b"\n\n\n<div>Moved</div>"},
    "HTTP 403": {"status": 403},
    "HTTP 503": {"status": 503},
    "wrong bytes: ": {"corrupt": "ubyte"},
    "wrong bytes: its copy has 20,": {"junk": 20_000_000},
    "the wrong range": {"ranges": "late"},
}


@pytest.mark.parametrize("manner", QUIRKS, ids=str)
def test_a_quirky_mirror_still_delivers(cli, serve, manner):
    server = serve(**{key: list(value) if key == "statuses" else value for key, value in manner.items()})
    cli(FETCH, *mirrors(server))
    assert stored() == sample_files()
    assert server.sent < 4 * TOTAL + 1_000_000


@pytest.mark.parametrize("said", FAULTS)
def test_a_bad_mirror_alone_is_explained_and_leaves_no_file(cli, serve, said):
    server = serve(**FAULTS[said])
    result = cli(FETCH, f"--timeout={0.3 if server.manner.silent else 30}", "--retries=0", *mirrors(server), code=3)
    [line] = [line for line in result.err.splitlines() if server.url in line]
    assert said in line and "hint:" in result.err
    assert result.json["ok"] is False
    assert not [name for name in stored() if not name.endswith(".part")]


@pytest.mark.timeout(30)
@pytest.mark.parametrize("manner", [*FAULTS.values(), {"rate": 200}, {"stall_after": 2000}], ids=str)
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
    faults = [*FAULTS.values(), {"rate": 300}, {"stall_after": 5000}, {"corrupt": "train-images"}]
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
    assert "86,400 s" in cli(FETCH, *mirrors(busy), code=3).err
    cli(FETCH, *mirrors(busy, serve()))
    assert stored() == sample_files()


def test_requests_name_us_and_refuse_recoding(cli, serve):
    server = serve()
    cli(FETCH, *mirrors(server))
    for _, headers in server.requests:
        assert headers["User-Agent"].startswith("mnistctl/") and headers["Accept-Encoding"] == "identity"
    assert server.sent == TOTAL


def test_redirects_are_followed_but_not_for_ever(cli, serve):
    looping = serve()
    looping.manner.redirect = looping.url
    assert "without end" in cli(FETCH, *mirrors(looping), code=3).err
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


# Proxies, certificates and passwords

HOSTED = {f"https://data.example/mnist-sample/{name}": data for name, data in sample_files().items()}


@pytest.fixture
def authority():
    made = trustme.CA()
    made.cert_pem.write_to_path("ca.pem")
    return made


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"])
def test_a_proxy_with_a_private_ca(cli, serve, authority, monkeypatch, variable):
    monkeypatch.setenv("HTTPS_PROXY", serve(HOSTED, authority, kind=Proxy).url)
    refused = cli(FETCH, *mirrors("https://data.example/", "https://other.example/"), code=3).err
    assert "not trusted" in refused and "probably local" in refused and "REQUESTS_CA_BUNDLE" in refused
    monkeypatch.setenv(variable, "ca.pem")
    cli(FETCH, *mirrors("https://data.example/"))
    assert stored() == sample_files()


def test_a_ca_that_lacks_optional_fields_is_accepted(cli, serve, authority, monkeypatch):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization

    old = x509.load_pem_x509_certificate(authority.cert_pem.bytes())
    key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
    plain = x509.CertificateBuilder(
        old.issuer, old.subject, old.public_key(), 1, old.not_valid_before_utc, old.not_valid_after_utc
    ).add_extension(x509.BasicConstraints(True, None), critical=False)
    Path("ca.pem").write_bytes(plain.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
    monkeypatch.setenv("HTTPS_PROXY", serve(HOSTED, authority, kind=Proxy).url)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca.pem")
    cli(FETCH, *mirrors("https://data.example/"))
    assert stored() == sample_files()


def test_proxy_failures_name_the_proxy_but_not_its_password(cli, serve, authority, monkeypatch):
    for url in (
        serve(HOSTED, authority, kind=Proxy, login="Basic other").url,
        closed_port(),
        "socks5h" + closed_port()[4:],
    ):
        monkeypatch.setenv("HTTPS_PROXY", url.replace("://", "://me:hunter2@"))
        result = cli(FETCH, "-v", "--retries=0", *mirrors("https://data.example/"), code=3)
        assert f"***@{url.split('/')[2]}" in result.err
        assert "HTTPS_PROXY" in result.err and "hunter2" not in result.err + result.out


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def test_a_proxy_needs_no_scheme(cli, serve, authority, monkeypatch):
    proxy = serve(HOSTED, authority, kind=Proxy, login=basic("me:hun@ter"))
    monkeypatch.setenv("HTTPS_PROXY", f"me:hun%40ter@127.0.0.1:{proxy.server_port}")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca.pem")
    cli(FETCH, *mirrors("https://data.example/"))
    assert stored() == sample_files()


@pytest.mark.parametrize(
    ("kind", "scheme", "advice"),
    [
        (Mirror, "https", "with http://"),
        (Mirror, "socks5h", "with http://"),
        (SocksProxy, "http", "with socks5h://"),
        (SocksProxy, "socks5", "with socks5h://"),
        (SocksProxy, "socks", "or socks5h://"),
    ],
)
def test_a_proxy_with_the_wrong_scheme_gets_the_right_one_suggested(cli, serve, monkeypatch, kind, scheme, advice):
    address = f"{scheme}://127.0.0.1:{serve({}, kind=kind).server_port}"
    monkeypatch.setenv("ALL_PROXY", address)
    said = cli(FETCH, "--retries=0", "--timeout=0.5", *mirrors("https://data.example/"), code=3).err
    assert address in said and advice in said


@pytest.mark.parametrize("no_proxy", ["127.0.0.1", "example.org, 127.0.0.0/8", "*"])
def test_no_proxy_is_honoured(cli, serve, monkeypatch, no_proxy):
    monkeypatch.setenv("HTTP_PROXY", closed_port())
    monkeypatch.setenv("NO_PROXY", no_proxy)
    cli(FETCH, *mirrors(serve()))
    assert stored() == sample_files()


def logins(server):
    return {headers["Authorization"] for _, headers in server.requests}


@pytest.mark.parametrize("entry", ["default", "machine other.example"])
def test_only_a_hosts_own_netrc_entry_is_sent(cli, serve, entry):
    lay("home", {".netrc": f"{entry} login me password hunter2\n"})
    server = serve()
    cli(FETCH, *mirrors(serve(redirect=server.url), server))
    assert logins(server) == {None}


def test_a_login_in_the_url_beats_netrc_and_stays_with_its_host(cli, serve):
    lay("home", {".netrc": "machine 127.0.0.1 login old password old\ndefault login any password any\n"})
    elsewhere = serve()
    first = serve(redirect=elsewhere.url.replace("127.0.0.1", "localhost"))
    cli(FETCH, *mirrors(first.url.replace("://", "://me:%E5%AF%86@")))
    assert logins(first) == {basic("me:密")} and logins(elsewhere) == {None}


def test_mirrors_that_differ_only_in_their_secrets_are_told_apart(cli, serve):
    server = serve(authorization=basic("me:right"))
    urls = [server.url.replace("://", f"://me:{password}@") for password in ("wrong", "right")]
    report = cli(FETCH, *mirrors(*urls)).json
    assert {name for file in report["files"] for name in file["from"]} == {
        server.url.replace("://", "://***@") + " (2)"
    }


@pytest.mark.parametrize(
    "url",
    [
        "http:/me:SECRET@127.0.0.1:9/",
        "http:me:SECRET@127.0.0.1:9/",
        "http://me:SEC/RET@127.0.0.1:9/x",
        "http://me:SEC?RET@127.0.0.1:9/x",
        "http://me:SEC RET@127.0.0.1:9/x",
        "http://me:SEC@RET@127.0.0.1:9/x",
        "HTTPS://127.0.0.1:9/x?key=SEC@RET",
        "ftp://me:SECRET@127.0.0.1:9/x",
    ],
)
def test_a_secret_is_hidden_wherever_a_url_is_given(capfd, url):
    for command in ("mirrors --json --mirror", "stats", "verify", "fetch", "mirrors --mirrors-file", "stats --seed"):
        run([*command.split(), url])
        said = "".join(capfd.readouterr())
        assert said and "SEC" not in said and "RET" not in said, command


def test_ordinary_messages_are_not_redacted():
    for text in ("a.zip:img@2x.png: empty", "http://host:80/a: ask me@example.org", "use http://, or https://"):
        assert redact.text(text) == text


def test_a_socks_proxy(cli, serve, monkeypatch):
    proxy = serve({url.replace("https", "http"): data for url, data in HOSTED.items()}, kind=SocksProxy)
    monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http", "socks5h"))
    cli(FETCH, *mirrors("http://data.example/"))
    assert stored() == sample_files()


def test_logins_come_from_netrc_or_the_url_and_are_never_shown(cli, serve):
    server = serve(authorization="Basic " + base64.b64encode(b"me:hunter2").decode())
    assert ".netrc" in cli(FETCH, *mirrors(server), code=3).err
    for password, code in (("hunter3", 3), ("hun/ter#", 2), ("hunter2", 0)):
        url = server.url.replace("://", f"://me:{password}@") + "?token=hunter"
        result = cli(FETCH, "-v", "--split=test", *mirrors(url), code=code)
        assert "hun" not in result.err + result.out + cli("mirrors --json", *mirrors(url), code=2 * (code == 2)).out
    lay("home", {".netrc": "machine 127.0.0.1 login me password hunter2\n"})
    os.chmod("home/.netrc", 0o600)
    cli(FETCH, *mirrors(server))
    assert stored() == sample_files()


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
    assert "refused" in cli("mirrors mnist-sample --probe", *mirrors(servers[4]), code=3).out
    assert not Path("root").exists()


def test_a_last_mirror_that_refuses_a_crowd_is_asked_again_alone(cli, serve):
    cli(FETCH, *mirrors(serve(most_connections=1, refusal=403, rate=1e6, latency=0.1)))
    assert stored() == sample_files()


def test_a_password_stays_out_of_messages_about_the_address(cli, monkeypatch):
    assert "secret" not in cli("fetch mnist-sample --mirror me:secret@127.0.0.1:9/", code=2).err
    for command, code in (("fetch", 2), ("verify", 1), ("mirrors --mirrors-file", 2)):
        assert "secret" not in cli(command, "http://me:secret@127.0.0.1:9/m?token=secret", code=code).err
    monkeypatch.setenv("MNISTCTL_MIRROR", closed_port().replace("//", "//me:secret,more@"))
    said = cli("fetch mnist --retries 0", code=3).err
    assert "refused" in said and "secret" not in said and "more@" not in said
