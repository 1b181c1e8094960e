"""Imports run one way."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

from conftest import CASE, ROOT

import t4sr

#: A package may import only those before it.
LAYERS = (
    "runtime expression tables network synthesis twin data model noise inference ode prior results search api batch app"
)
LAYERS = LAYERS.split()
PACKAGE = Path(t4sr.__file__).parent
SOURCES = [path for path in PACKAGE.rglob("*.py") if PACKAGE / "case" not in path.parents]
MODULES = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in SOURCES}


def imported_by(path):
    """Also inside functions, where a circle could hide."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


GRAPH = {name: set(imported_by(path)) for name, path in MODULES.items()}


def test_there_is_no_circle():
    assert len(list(TopologicalSorter(GRAPH).static_order())) > len(MODULES) > 50


def test_every_module_has_a_room():
    assert {name.split(".")[1] for name in MODULES} == {*LAYERS, "__init__"}


def test_packages_import_only_lower_ones():
    layer = {name: LAYERS.index(name.split(".")[1]) for name in MODULES if name != "t4sr.__init__"}
    pairs = [(name, other) for name in layer for other in GRAPH[name] if other in layer]
    assert pairs and not [(name, other) for name, other in pairs if layer[other] > layer[name]]
    assert not [(name, other) for name, other in pairs if name.startswith("t4sr.search") and ".network" in other]
    assert not [(name, other) for name, other in pairs if name.startswith("t4sr.search") and ".results" in other]


def test_no_family_of_noise_is_named_outside_its_folder():
    users = {name for name in MODULES for other in GRAPH[name] if other.startswith("t4sr.noise.families")}
    assert users and all(name.startswith("t4sr.noise.") for name in users)


def test_no_module_is_planted():
    planted = "[n for n, m in sys.modules.items() if 't4sr' in n and not m.__spec__]"
    code = f"import sys, t4sr; t4sr.load_result; print({planted})"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True).stdout == "[]\n"


def test_the_library_never_imports_the_case():
    case = {path.stem for path in CASE.glob("*.py")} | {"deploy"}
    assert not {other.split(".")[0] for others in GRAPH.values() for other in others} & case
