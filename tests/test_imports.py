"""Imports run one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

from conftest import CASE

import t4sr

#: A package may import only those before it. Modules at the top of t4sr are held to having no circle.
LAYERS = [
    "expression",
    "tables",
    "network",
    "synthesis",
    "twin",
    "fitting",
    "prior",
    "search",
    "results",
    "dynamics",
    "batch",
]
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


def test_packages_import_only_lower_ones():
    def layer(name):
        return next((i for i, package in enumerate(LAYERS) if name.startswith(f"t4sr.{package}.")), None)

    pairs = [(name, other) for name in GRAPH for other in GRAPH[name] if None not in (layer(name), layer(other))]
    assert pairs and not [(name, other) for name, other in pairs if layer(other) > layer(name)]
    assert not [(name, other) for name, other in pairs if name.startswith("t4sr.search") and ".network" in other]


def test_the_library_never_imports_the_case():
    case = {path.stem for path in CASE.glob("*.py")} | {"deploy"}
    assert not {other.split(".")[0] for others in GRAPH.values() for other in others} & case
