"""The real datasets, from the root that MNISTCTL_TEST_DATA names."""

import shutil
import socket
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pytest
import trustme
from helpers import IMAGES, LABELS, NAMES, PROJECT, flip, lay, packed, reference, same, tree, unpacked, zip_bytes
from servers import Proxy

import mnistctl

PUBLISHED = {
    "mnist": {
        "train": (0.1306604763, 0.3081078039, [5923, 6742, 5958, 6131, 5842, 5421, 5918, 6265, 5851, 5949]),
        "test": (0.1325146058, 0.3104802479, [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]),
    },
    "fashion-mnist": {
        "train": (0.2860405970, 0.3530242445, [6000] * 10),
        "test": (0.2868492807, 0.3524441532, [1000] * 10),
    },
}
DEBIAN = Path("/usr/share/datasets/fashion-mnist").absolute()  # under Wine, this adds the drive


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_main_job(cli, full, serve, name):
    cli(f"fetch {name} --mirror", serve(full).url)
    assert tree(f"root/{name}") == tree(full / name)
    assert {file["status"] for file in cli(f"verify {name} --json").json["files"]} == {"ok"}
    for output in ("-o a.npz", "-o a.h5", "-f npy -o npy", "-f csv -o csv"):
        cli(f"convert {name} {output}")
    expected = reference(full / name)
    with np.load("a.npz") as zipped, h5py.File("a.h5") as file:
        for key, array in expected.items():
            for found in (zipped[key], file[key][:], np.load(f"npy/{key}.npy")):
                same(found, array)
    for split in ("train", "test"):
        table = np.loadtxt(f"csv/{split}.csv", "uint8", delimiter=",", skiprows=1)
        same(table[:, 0], expected[f"y_{split}"])
        same(table[:, 1:].reshape(-1, 28, 28), expected[f"x_{split}"])
    cli(f"verify csv --dataset {name}")
    report = cli(f"stats {name} --duplicates --json").json
    assert (report["dataset"], report["overlap"]) == (name, 0)
    for split, (mean, std, counts) in PUBLISHED[name].items():
        found = report["splits"][split]
        assert (found["pixels"]["unit_mean"], found["pixels"]["unit_std"]) == pytest.approx((mean, std), abs=1e-10)
        assert (list(found["labels"].values()), found["duplicates"]) == (counts, 0)


@pytest.mark.skipif(not shutil.which("h5dump"), reason="needs h5dump")
def test_h5dump_opens_the_hdf5(cli):
    cli("convert mnist-sample -o a.h5")
    subprocess.run(["h5dump", "-d", "x_test", "-b", "-o", "dumped", "a.h5"], check=True, capture_output=True)
    assert Path("dumped").read_bytes() == unpacked(IMAGES)[16:]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("command", ["convert -o a.npz", "convert -o a.h5", "convert -f csv -o a", "stats", "verify"])
def test_memory_stays_within_128_mb(full, command):
    peak = (
        "import sys, mnistctl.cli; assert not mnistctl.cli.run(sys.argv[1:]); print(open('/proc/self/status').read())"
    )
    status = subprocess.check_output([sys.executable, "-c", peak, *command.split(), "--root", full], text=True)
    assert int(status.split("VmHWM:")[1].split()[0]) < 128_000


def test_healthy_mirrors_are_treated_well(cli, full, serve):
    servers = [serve(full, rate=4e6, latency=0.05) for _ in range(2)]
    cli(f"fetch --mirror {servers[0].url} --mirror {servers[1].url}")
    assert all(2 <= server.peak <= 6 for server in servers)
    assert sum(server.sent for server in servers) <= 1.2 * sum(map(len, tree(full / "mnist").values()))


@pytest.mark.parametrize("working", [("baidu", "oneflow"), ("oneflow",), ("mindspore",), ("google",)], ids=str)
def test_mirror_cn_with_the_built_in_list(cli, full, serve, monkeypatch, working):
    listed = tomllib.loads((PROJECT / "mirrors.toml").read_text())["mirror"]
    addresses = {mirror["name"]: mirror["datasets"].get("mnist") for mirror in listed}
    assert addresses["baidu"] == "https://dataset.bj.bcebos.com/mnist/"
    files = tree(full / "mnist")
    hosted = {addresses[mirror] + name: data for mirror in working for name, data in files.items()}
    if working == ("mindspore",):
        members = {f"MNIST_Data/{key[2:]}/{name}": unpacked(name, full / "mnist") for key, name in NAMES.items()}
        hosted = {addresses["mindspore"]: zip_bytes(members)}
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    proxy = serve(hosted, authority, kind=Proxy)
    for name in ("HTTPS_PROXY", "HTTP_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca.pem")
    cli("fetch --mirror cn")
    cli("verify")
    asked = {url for url, _ in proxy.requests}
    if len(working) == 2:
        assert asked <= hosted.keys() and {url.rpartition("/")[2] for url in asked} == files.keys()
    chinese = {addresses[name].split("/")[2] for name in ("baidu", "oneflow", "mindspore")}
    assert (set(proxy.hosts) <= chinese) == (working != ("google",))


def test_datasets_are_told_apart_by_content(cli, full):
    lay("mixed", tree(full / "mnist") | {f"{LABELS}.gz": packed(LABELS, full / "fashion-mnist")})
    for command in ("verify", "stats"):
        assert "fashion-mnist's test labels" in cli(command, "mixed", code=1).err
    lay("flipped", {IMAGES: flip(unpacked(IMAGES, full / "mnist"), 4_000_000)})
    cli("verify", f"flipped/{IMAGES}", code=1)
    assert "Ankle boot" in cli("stats --split test", full / "fashion-mnist").out
    kmnist = cli("stats kmnist --split test --json --offline --root", full).json["splits"]["test"]["pixels"]
    assert kmnist["unit_mean"] == pytest.approx(0.1845570253, abs=1e-10)


def test_a_bundle_of_several_datasets(cli, full):
    cli("bundle mnist fashion-mnist kmnist --split test -o a.tar --offline --root", full)
    assert len(cli("verify a.tar --split test --json").json["files"]) == 6
    cli("fetch mnist fashion-mnist kmnist --split test --offline --mirror a.tar")
    assert tree("root/kmnist") == tree(full / "kmnist")


def test_real_qmnist_labels(cli, full):
    labels = cli("stats --json", full / "qmnist/qmnist-test-labels-idx2-int.gz").json["splits"]["test"]["labels"]
    assert list(labels.values()) == [5952, 6791, 6026, 6084, 5780, 5454, 5957, 6231, 5890, 5835]
    assert mnistctl.read_idx(full / "qmnist/xnist-labels-idx2-int.xz").shape == (402953, 8)
    cli("verify", *(full / "qmnist").iterdir())


@pytest.mark.skipif(not DEBIAN.exists(), reason="needs Debian's dataset-fashion-mnist")
def test_debians_repacked_copy_is_a_source_and_a_mirror(cli, serve):
    assert "repacked" in {file["status"] for file in cli("verify --json", DEBIAN).json["files"]}
    for number, mirror in enumerate((DEBIAN, serve(DEBIAN).url)):
        cli(f"fetch fashion-mnist --root r{number} --mirror", mirror)
        assert {file["status"] for file in cli(f"verify fashion-mnist --root r{number} --json").json["files"]} == {"ok"}


NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{ access_log off; server {{ listen 127.0.0.1:{port}; root {root}; limit_rate 1500k; gzip on; gzip_types *; }}
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t; }}"""


@pytest.mark.parametrize("kind", ["nginx", "http.server"])
def test_fetch_kill_and_resume_against_stock_servers(cli, full, kind, tmp_path):
    if kind == "nginx" and not shutil.which("nginx"):
        pytest.skip("needs nginx")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    lay(".", {"nginx.conf": NGINX.format(port=port, root=full)})
    stock = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", full, str(port)]
    command = ["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"] if kind == "nginx" else stock
    fetch = f"fetch fashion-mnist --json --retries 9 --mirror http://127.0.0.1:{port}"
    part = Path("root/fashion-mnist/train-images-idx3-ubyte.gz.part")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            with subprocess.Popen([sys.executable, "-m", "mnistctl", *fetch.split()]) as first:
                while first.poll() is None and not part.exists():
                    time.sleep(0.002)
                time.sleep(0.5 if kind == "nginx" else 0)
                first.kill()
            supplied = cli(fetch).json["files"][0]["from"]
        finally:
            server.kill()
    assert tree("root/fashion-mnist") == tree(full / "fashion-mnist")
    assert kind != "nginx" or supplied["an earlier run"] > 0
