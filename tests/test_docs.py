"""The manual's commands, run as they are written. Loopback mirrors stand in for the built-in ones."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
from helpers import ARRAYS, PROJECT, lay, same, tree

from mnistctl import limits

WHEELS = os.environ.get("MNISTCTL_TEST_WHEELS")
WHEELS = WHEELS and str(Path(WHEELS).resolve())
PAGES = [PROJECT / "README.md", *(PROJECT / "docs").glob("*.md")]
FRESH = "python3 -m venv fresh && . fresh/bin/activate\n"


def blocks(page, heading="", language="sh"):
    text = (PROJECT / page).read_text("utf-8")
    if heading:
        text = re.split(r"\n#{2,} ", text.split(f"# {heading}\n")[1])[0]
    found = re.findall(rf"```{language}\n(.*?)```", text, re.S)
    assert found
    return found


def recipe(heading, language="sh"):
    return blocks("docs/recipes.md", heading, language)


def needs_posix_shell():
    if os.name == "nt":
        pytest.skip("needs a POSIX shell")


def shell(script, *wrapper, **env):
    needs_posix_shell()
    # A list that stops at `&&` does not trip -e, so each such line is checked on its own.
    script = re.sub(r"(?m)^(.*&&[^#\n]*)$", r"{ \1; } || exit", script)
    done = subprocess.run([*wrapper, "bash", "-ec", script], capture_output=True, text=True, env=os.environ | env)
    assert done.returncode == 0, done.stderr
    return done


def listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")


@pytest.fixture
def regions(full, serve, monkeypatch):
    servers = {region: serve(full) for region in ("global", "cn")}
    tables = [
        f'[[mirror]]\nname = "in-{region}"\nregion = "{region}"\n'
        + "".join(f'datasets.{name} = "{server.url}{name}/"\n' for name in ("mnist", "fashion-mnist"))
        for region, server in servers.items()
    ]
    lay(".", {"loopback.toml": "".join(tables)})
    monkeypatch.setenv("MNISTCTL_MIRRORS_FILE", os.path.abspath("loopback.toml"))
    return servers


@pytest.fixture
def checkout(monkeypatch):
    """Copies the project to a folder. pip gets its packages from a local folder of wheels."""
    if not WHEELS:
        pytest.skip("MNISTCTL_TEST_WHEELS does not name a folder of wheels")
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    settings = {"CONFIG_FILE": os.devnull, "NO_INDEX": "1", "FIND_LINKS": WHEELS, "NO_COMPILE": "0"}
    for name, value in settings.items():
        monkeypatch.setenv(f"PIP_{name}", value)

    def copy(folder):
        shutil.copytree(PROJECT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__"), dirs_exist_ok=True)

    return copy


def test_the_readme_installs_and_runs_with_no_network(checkout):
    checkout(".")
    assert "Normalize" in shell(blocks("README.md")[0], SOCKETS_FORBIDDEN="1").stdout


def test_the_sdist_and_a_git_url_run_the_main_job(checkout):
    needs("git")
    checkout("project")
    job = blocks("README.md")[0].partition("pip install . && ")[2].strip()
    shell(f"""{FRESH}pip install hatchling
cd project; hatchling build -t sdist -d ../dist
git init -q; git add .; git -c user.name=test -c user.email=test@example.org commit -qm all; cd ..
pip install dist/*.tar.gz
{job}
pip uninstall -y mnistctl; rm -r root sample.npz
pip install "git+file://$PWD/project"
{job}""")


def test_the_readme_on_real_data(regions):
    assert "import keras" in shell(blocks("README.md")[1]).stdout
    subprocess.run([sys.executable, "-c", *blocks("README.md", language="python")], check=True)


def test_in_china(regions):
    shell(*recipe("In China"))
    assert Path("fashion.npz").exists() and not regions["global"].requests


def test_the_chinese_quick_start(regions):
    page = "docs/quickstart.zh-CN.md"
    shell("".join(blocks(page)))
    exec(*blocks(page, language="python"), found := {})
    assert found["images"].max() == 1 and not regions["global"].requests


def test_frameworks(regions):
    assert len(shell(*recipe("Frameworks")).stdout.splitlines()) == 8


@pytest.mark.skipif("ng" in zlib.ZLIB_RUNTIME_VERSION, reason="zlib-ng cannot rebuild Keras's file")
def test_a_classroom(regions, cli):
    pytest.importorskip("sklearn")
    pytest.importorskip("datasets")
    teacher, student = recipe("A classroom")
    cli("export keras -o rebuilt")  # the loopback mirrors lack mnist-keras
    shutil.move("rebuilt/datasets", "root/mnist-keras")
    shell(teacher)
    shutil.rmtree("root")
    notebook = """import datasets, sklearn.datasets
print(sklearn.datasets.fetch_openml("mnist_784").data.shape, datasets.load_dataset("mnist").num_rows)"""
    done = shell(f"{student}python -c '{notebook}'", SOCKETS_FORBIDDEN="1")
    assert done.stdout.endswith("(70000, 784) {'train': 60000, 'test': 10000}\n")
    assert tree("MNIST_data").keys() - {".mnistctl.json"} == tree("root/mnist").keys()
    assert Path("data/FashionMNIST/raw").is_dir() and Path("home/.keras/datasets/mnist.npz").is_file()


def test_pipelines(regions):
    needs("jq")
    done = shell(*recipe("Pipelines"))
    assert '"unit_mean": 0.286' in done.stdout and "\n7,0,0," in done.stdout and "error" not in done.stderr
    assert Path("images.npy").stat().st_size == 7_840_128 and tree("other-root/mnist") == tree("root/mnist")


def test_preparing(regions):
    assert "5,000 train" in shell("".join(blocks("docs/preparing.md"))).stderr and Path("augmented.png").exists()


def test_the_python_page(regions):
    for block in blocks("docs/python.md", language="python"):
        exec(block, found := {})
    assert found["accuracy"] > 0.9


def test_your_own_data():
    first_machine, second_machine = recipe("Your own data")
    shell(first_machine)
    with np.load("acme.npz") as arrays:
        same(arrays["x_train"], ARRAYS["x_train"])
    for folder in ("data", "root"):
        shutil.rmtree(folder)
    assert shell(second_machine, SOCKETS_FORBIDDEN="1").stdout.endswith("(1000, 28, 28)\n")


def test_shell_completion():
    assert "mnistctl" in shell(recipe("Shell completion")[0] + "complete -p mnistctl").stdout


def test_the_workflow_passes_actionlint():
    needs("actionlint")
    lay(".", {"workflow.yml": recipe("GitHub Actions", "yaml")[0]})
    assert not shell("actionlint workflow.yml").stdout


def test_the_ci_steps_run_cold_and_then_warm(regions, checkout):
    checkout("tools/mnistctl")
    steps = re.findall(r"run: (.*)", *recipe("GitHub Actions", "yaml")) + recipe("GitLab")
    steps += re.findall(r"^    - (.*)", *recipe("GitLab", "yaml"), re.M)
    steps += re.findall(r"RUN (.*)", *recipe("Docker", "dockerfile"))
    assert len(steps) == 8
    shell(FRESH + "\n".join(steps), GITHUB_OUTPUT="outputs")
    assert Path("outputs").read_text() == f"key={Path('.datasets.key').read_text()}"
    changed = {path: path.stat().st_mtime_ns for path in [Path("root"), *Path("root").rglob("*")]}
    warm = shell("fresh/bin/mnistctl fetch mnist", SOCKETS_FORBIDDEN="1")
    assert (warm.stdout, warm.stderr) == (f"{os.path.abspath('root/mnist')}\n", "")
    assert changed == {path: path.stat().st_mtime_ns for path in changed}


def test_the_air_gap(regions, checkout, monkeypatch):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("needs a network namespace")
    outside, inside, by_hand = recipe("An air gap")
    checkout("connected")
    shell(f"cd connected\n{FRESH}{outside}")
    shutil.move("connected/carry", ".")
    for folder in ("connected", "root"):
        shutil.rmtree(folder)
    monkeypatch.delenv("PIP_FIND_LINKS")
    done = shell(inside + by_hand, "unshare", "-rn")
    assert done.stdout.count(": OK") == 10 and Path("mnist.npz").exists()


def test_one_machine_serves_the_others(regions):
    needs_posix_shell()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serving, fetching = recipe("One machine serving the others")
    with subprocess.Popen(["bash", "-c", "exec " + serving.replace("8000", f"{port} -b 127.0.0.1")]) as server:
        try:
            while server.poll() is None and not listening(port):
                time.sleep(0.1)
            shell(fetching.replace("datahost:8000", f"127.0.0.1:{port}"), MNISTCTL_ROOT="second")
        finally:
            server.kill()
    assert tree("second/mnist") == tree("root/mnist")


def test_the_command_reference_is_the_real_help():
    printed = subprocess.check_output([sys.executable, PROJECT / "docs/commands.py"], text=True)
    assert printed.split() == (PROJECT / "docs/commands.md").read_text("utf-8").split()


def test_each_message_in_troubleshooting_is_one_that_the_code_has():
    source = "".join(path.read_text("utf-8") for path in (PROJECT / "mnistctl").rglob("*.py"))
    messages = re.findall(r"^\| `(.*?)`", (PROJECT / "docs/troubleshooting.md").read_text("utf-8"), re.M)
    assert messages and not [message for message in messages if message not in source]


def test_the_limits_are_stated():
    table = (PROJECT / "docs/formats.md").read_text("utf-8").partition("## Limits")[2]
    for value in (value for name, value in vars(limits).items() if name.isupper()):
        assert any(f"| {text} " in table for text in (f"{value:,}", f"{value >> 20} MiB", f"{value >> 30} GiB"))


def test_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
