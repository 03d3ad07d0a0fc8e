"""Each folder imports only from those below it, in no circle, and by public names alone."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import handful

SOURCE = Path(handful.__file__).parent
READING = {"core", "prompt", "backends", "readers"}
FITTING = READING | {"heads", "papers", "pipeline", "saving"}
ESTIMATORS = FITTING | {"estimator", "classifier", "student"}
LIBRARY = ESTIMATORS | {"tables", "shares", "discovery", "jobs"}
MAY_IMPORT = {
    "core": set(),
    "tables": {"core"},
    "prompt": {"core"},
    "backends": {"core"},
    "shares": {"core", "tables"},
    "agreement": {"core", "tables"},
    "readers": READING,
    "heads": {"core"},
    "papers": READING | {"heads"},
    "pipeline": READING | {"heads", "papers"},
    "saving": FITTING,
    "estimator": FITTING,
    "classifier": FITTING | {"estimator"},
    "student": ESTIMATORS,
    "discovery": ESTIMATORS,
    "export": ESTIMATORS,
    "jobs": LIBRARY,
    "evaluation": ESTIMATORS | {"tables"},
    "server": {"core", "estimator"},
    "teach": LIBRARY | {"agreement", "server"},
    "bench": LIBRARY | {"evaluation"},
    "cli": LIBRARY | {"agreement", "evaluation", "export", "server", "teach", "bench"},
}
FILES = [path for path in SOURCE.rglob("*.py") if not path.match("handful/__*__.py")]
TREES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in FILES}
LIBRARIES_OWN = {"_asdict", "_fields", "_replace"}  # of named tuples, which are public


def imports(path):
    """Every name that a file imports, also inside functions and for type checking alone."""
    for node in ast.walk(TREES[path]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def layer_of(path):
    return path.relative_to(SOURCE).parts[0].removesuffix(".py")


def module_of(path):
    return ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")


def test_every_folder_has_a_place_in_the_order():
    assert set(map(layer_of, FILES)) == set(MAY_IMPORT)
    TopologicalSorter({layer: below - {layer} for layer, below in MAY_IMPORT.items()}).prepare()


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_from_below(layer):
    wrong = [
        f"{path.relative_to(SOURCE)} imports {name}"
        for path in FILES
        if layer_of(path) == layer
        for name in imports(path)
        if name.startswith("handful.") and name.split(".")[1] not in MAY_IMPORT[layer] | {layer}
    ]
    assert not wrong


def test_no_modules_import_each_other():
    modules = set(map(module_of, FILES))
    graph = {
        module_of(path): {n if n in modules else n.rpartition(".")[0] for n in imports(path)}
        for path in FILES
    }
    TopologicalSorter(graph).prepare()  # raises, and names the circle


def test_no_private_name_is_used_across_folders():
    def is_private(name):
        return name.startswith("_") and not name.endswith("__") and name not in LIBRARIES_OWN

    def attributes(path):
        return [node for node in ast.walk(TREES[path]) if isinstance(node, ast.Attribute)]

    defined = {layer: set() for layer in MAY_IMPORT}
    for path in FILES:
        defined[layer_of(path)] |= {
            a.attr for a in attributes(path) if isinstance(a.ctx, ast.Store)
        }
        for node in ast.walk(TREES[path]):
            defined[layer_of(path)] |= {getattr(node, "name", None), getattr(node, "id", None)}
    ours = set().union(*defined.values())
    wrong = [
        (path.name, a.attr)
        for path in FILES
        for a in attributes(path)
        if is_private(a.attr) and a.attr in ours - defined[layer_of(path)]
        if ast.unparse(a.value) not in ("self", "classifier", "cls")
        or layer_of(path) not in ESTIMATORS  # a subclass may use what its base has
    ]
    names = (n for path in FILES for n in imports(path) if n.startswith("handful."))
    assert not [*wrong, *(name for name in names if is_private(name.rpartition(".")[2]))]


def test_the_array_layers_load_no_torch():
    layers = "core", "heads", "prompt", "tables", "shares", "agreement"
    modules = [module_of(path) for path in FILES if layer_of(path) in layers]
    script = f"import sys, {', '.join(modules)}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
