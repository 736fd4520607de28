"""Imports point one way."""

import ast
import graphlib
import importlib.util

from helpers import PROJECT

# A module may import from its own entry, and from those in later rows.
LAYERS = [
    ["__main__"],
    ["cli", "api"],
    ["export"],
    ["ops"],
    ["download", "source", "prepare", "compare"],
    ["store", "formats"],
    ["files", "pixels"],
    ["idx"],
    ["data"],
    ["catalog"],
    ["layout", "limits", "threads", "events"],
    ["errors", "__version__"],
    ["redact", "shell"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
OWNERS = {
    "click": "cli",
    "rich": "cli",
    "tqdm": "cli",
    "requests": "download",
    "urllib3": "download",
    "h5py": "formats",
}


def imports(path):
    package = ".".join(path.relative_to(PROJECT).parts[:-1])
    tree = ast.parse(path.read_text("utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way():
    for path in set((PROJECT / "mnistctl").rglob("*.py")) - {PROJECT / "mnistctl/__init__.py"}:
        own = path.relative_to(PROJECT / "mnistctl").parts[0].removesuffix(".py")
        for name in imports(path):
            assert OWNERS.get(name[0], own) == own, f"{path} imports {name[0]}"
            if name[0] == "mnistctl" and name[1] != own:
                assert DEPTH[name[1]] > DEPTH[own], f"{path} imports {name[1]}"


def test_no_module_imports_itself_through_others():
    paths = set((PROJECT / "mnistctl").rglob("*.py")) - {PROJECT / "mnistctl/__init__.py"}
    modules = {
        ".".join(path.relative_to(PROJECT).with_suffix("").parts).removesuffix(".__init__"): path for path in paths
    }
    graph = {}
    for module, path in modules.items():
        names = [name if ".".join(name) in modules else name[:-1] for name in imports(path)]
        graph[module] = {".".join(name) for name in names} & modules.keys()
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(modules)
