"""fetch with proxies, certificates, cookies and passwords, on real sockets."""

import base64
import os
import re
from pathlib import Path

import pytest
import trustme
from fetching import FETCH, closed_port, download, fault_kinds, mirrors, stored
from helpers import SAMPLE, lay, sample_files
from servers import Mirror, Proxy, Secure, SocksProxy

from mnistctl import catalog, redact
from mnistctl.cli import run
from mnistctl.download.faults import FaultKind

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
    assert "REQUESTS_CA_BUNDLE" in refused.partition("hint:")[2]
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
    ("kind", "scheme"),
    [(Mirror, "https"), (Mirror, "socks5h"), (SocksProxy, "http"), (SocksProxy, "socks5"), (SocksProxy, "socks")],
)
def test_a_proxy_with_the_wrong_scheme_is_named_with_the_usual_schemes(cli, serve, monkeypatch, kind, scheme):
    address = f"{scheme}://127.0.0.1:{serve({}, kind=kind).server_port}"
    monkeypatch.setenv("ALL_PROXY", address)
    said = cli(FETCH, "--retries=0", "--timeout=0.5", *mirrors("https://data.example/"), code=3).err
    assert address in said and {"http://", "socks5h://"} <= set(re.findall(r"\w+://", said.partition("hint:")[2]))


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


def test_a_password_stays_out_of_messages_about_the_address(cli, monkeypatch):
    assert "secret" not in cli("fetch mnist-sample --mirror me:secret@127.0.0.1:9/", code=2).err
    for command, code in (("fetch", 2), ("verify", 1), ("mirrors --mirrors-file", 2)):
        assert "secret" not in cli(command, "http://me:secret@127.0.0.1:9/m?token=secret", code=code).err
    monkeypatch.setenv("MNISTCTL_MIRROR", closed_port().replace("//", "//me:secret,more@"))
    said = cli("fetch mnist --retries 0", code=3).err
    assert "127.0.0.1" in said and "secret" not in said and "more@" not in said


PLAIN = {url.replace("https", "http"): data for url, data in HOSTED.items()}


@pytest.mark.parametrize("url", ["https://data.example/", "https://me:hunter2@data.example/"])
def test_no_login_follows_a_redirect_out_of_tls(cli, serve, authority, monkeypatch, url):
    lay("home", {".netrc": "machine data.example login me password hunter2\n"})
    secure, plain = serve({}, authority, kind=Proxy, redirect="http://data.example/"), serve(PLAIN)
    monkeypatch.setenv("HTTPS_PROXY", secure.url)
    monkeypatch.setenv("HTTP_PROXY", plain.url)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca.pem")
    cli(FETCH, *mirrors(url))
    assert logins(secure) == {basic("me:hunter2")} and logins(plain) == {None}


def test_no_login_is_sent_at_any_later_redirect_after_leaving_tls(cli, serve, authority, monkeypatch):
    lay("home", {".netrc": "machine 127.0.0.1 login me password hunter2\n"})
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca.pem")
    last = serve()
    middle = serve(redirect=last.url)
    cli(FETCH, *mirrors(serve({}, authority, kind=Secure, redirect=middle.url)))
    assert logins(middle) == logins(last) == {None}


def test_a_redirect_gets_the_netrc_entry_of_its_own_host(cli, serve):
    lay("home", {".netrc": "machine localhost login me password hunter2\n"})
    last = serve(authorization=basic("me:hunter2"))
    first = serve(redirect=last.url.replace("127.0.0.1", "localhost"))
    cli(FETCH, *mirrors(first))
    assert logins(first) == {None}


def test_a_mirror_that_needs_a_login_is_not_asked_for_every_file(serve):
    labels = catalog.get("mnist-sample").files[-1]
    server = serve(status=401)
    outcome = download(server, files=[labels._replace(name=f"{n}", unpacked_name=f"{n}") for n in range(50)])
    assert len(outcome.faults) == 50 and fault_kinds(outcome) == {FaultKind.REFUSED}
    assert len(server.requests) == 2  # the two places where the first file may be


def test_the_proxy_password_does_not_follow_a_redirect_to_a_direct_host(cli, serve, monkeypatch):
    direct = serve()
    proxy = serve(redirect=direct.url)
    monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("://", "://me:%E5%AF%86@"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    cli(FETCH, *mirrors("http://data.example/"))
    assert {headers["Proxy-Authorization"] for _, headers in proxy.requests} == {basic("me:密")}
    assert {headers["Proxy-Authorization"] for _, headers in direct.requests} == {None}


def test_the_systems_proxy_exceptions_get_a_host_without_its_port(cli, serve, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", closed_port())
    monkeypatch.setattr("requests.utils.proxy_bypass", lambda host: host == "127.0.0.1")  # as macOS matches them
    cli(FETCH, *mirrors(serve()))
    assert stored() == sample_files()


@pytest.mark.parametrize("is_proxy", [False, True])
def test_a_mirror_or_proxy_at_https_needs_a_trusted_certificate(serve, authority, monkeypatch, is_proxy):
    server = serve(PLAIN if is_proxy else SAMPLE.parent, authority, kind=Secure)
    url = "http://data.example/" if is_proxy else server.url
    monkeypatch.setenv("HTTP_PROXY", server.url)
    assert fault_kinds(download(url)) == {FaultKind.UNREACHABLE} and not server.requests
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca.pem")
    download(url)
    assert stored() == sample_files()


def test_a_tunnel_through_a_proxy_at_https_trusts_the_private_ca(serve, authority, monkeypatch):
    proxy = serve({}, authority, kind=Secure, login="Basic other")  # it refuses, because it cannot nest TLS
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca.pem")
    download("https://data.example/")
    assert set(proxy.hosts) == {"data.example"}


def test_a_certificate_for_another_host_is_refused(serve, authority, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca.pem")
    server = serve(SAMPLE.parent, authority, kind=Secure)
    assert fault_kinds(download(server.url.replace("127.0.0.1", "localhost"))) == {FaultKind.UNREACHABLE}
    assert not server.requests


def test_a_missing_ca_file_is_named(cli, serve, authority, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "absent.pem")
    assert "absent.pem" in cli(FETCH, *mirrors(serve({}, authority, kind=Secure)), code=3).err


def cookies(server):
    return {headers["Cookie"] for _, headers in server.requests}


def test_a_cookie_ignores_the_port_and_is_replaced_when_set_again(cli, serve):
    last = serve()
    middle = serve(redirect=last.url, error_headers={"Set-Cookie": "step=2; Path=/"})
    cli(FETCH, *mirrors(serve(redirect=middle.url, error_headers={"Set-Cookie": "step=1; Path=/"})))
    assert cookies(middle) == {"step=1"} and cookies(last) == {"step=2"}


@pytest.mark.parametrize(("domain", "sent"), [("; Domain=data.example", "pass=1"), ("", None)])
def test_a_cookie_goes_to_the_domain_that_it_names(cli, serve, authority, monkeypatch, domain, sent):
    setting = {"Set-Cookie": f"pass=1; Path=/{domain}"}
    first = serve({}, authority, kind=Proxy, redirect="http://files.data.example/", error_headers=setting)
    second = serve(sample_files("http://files.data.example/mnist-sample/"))
    monkeypatch.setenv("HTTPS_PROXY", first.url)
    monkeypatch.setenv("HTTP_PROXY", second.url)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca.pem")
    cli(FETCH, *mirrors("https://www.data.example/"))
    assert cookies(second) == {sent}
