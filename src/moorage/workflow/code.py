"""Hashes of the code that a job runs, so that Snakemake reruns a job when its code changes, and no other.

The code is found by reading import statements, since importing it would cost every run seconds.
"""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import moorage
from moorage.methods import find_method

PACKAGE = Path(moorage.__file__).parent
_REGISTRY = "moorage.methods"
_BASELINE = "moorage.scoring.baseline"  # it asks the registry for the method `climatology`


@cache
def code_hash(*modules: str) -> str:
    """Of these modules and all that they import from moorage, but for the method that a job is given."""
    found = reached_from(*modules)
    return _digest(found, method_hash("climatology") if _BASELINE in found else "")


@cache
def method_hash(name: str) -> str:
    """Of one method's code and its line in the registry."""
    return _digest(method_modules(name), repr(find_method(name)))


@cache
def is_compiled(name: str) -> bool:
    """Whether the method has numba kernels."""
    return "moorage.blocks.compiled" in method_modules(name)


def method_modules(name: str) -> set[str]:
    """The method's module, and all that it imports from moorage."""
    return reached_from(*filter(None, [find_method(name).module]))


def reached_from(*roots: str) -> set[str]:
    """These modules, and those of moorage that running them may import."""
    found, pending = set(), list(roots)
    while pending:
        name = pending.pop()
        # The registry is left out, or adding a method would rerun the others.
        if name not in found and name != _REGISTRY and _file(name):
            found.add(name)
            pending += [other for other in _imports(name) if _matters(name, other)]
            pending.append(name.rpartition(".")[0])
    return found


def _matters(importer: str, imported: str) -> bool:
    """No job calls `Design.plot`."""
    return not (importer.startswith("moorage.design.") and imported.startswith("moorage.plots"))


def _digest(modules: set[str], extra: str) -> str:
    contents = [path.read_bytes() for path in map(_file, sorted(modules)) if path]
    return hashlib.sha256(b"\0".join([*contents, extra.encode()])).hexdigest()[:16]


@cache
def _file(module: str) -> Path | None:
    top, *inside = module.split(".")
    base = PACKAGE.joinpath(*inside)
    candidates = (base.with_name(f"{base.name}.py"), base / "__init__.py") if top == "moorage" else ()
    return next((path for path in candidates if path.is_file()), None)


@cache
def _imports(module: str) -> frozenset[str]:
    path = _file(module)
    assert path is not None
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    return frozenset(_imported(ast.parse(path.read_bytes()), package))


def _imported(node: ast.AST, package: str) -> Iterator[str]:
    """What the statements under `node` import when they run."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), package)
        yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
    elif not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _imported(child, package)
