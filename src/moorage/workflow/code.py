"""Hashes of the code that a job runs, so that Snakemake reruns a job when its code changes, and no other."""

import ast
import hashlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import moorage
from moorage.methods import find_method

PACKAGE = Path(moorage.__file__).parent
# Jobs reach these only through the registry, or never: `Design.plot` imports the plots.
_REACHED_BY_NAME = ("moorage.methods.", "moorage.plots", "moorage.report")


@cache
def code_hash(*modules: str) -> str:
    """Of these modules and all that they import from moorage, but for the methods."""
    own = tuple(".".join(module.split(".")[:2]) for module in modules)

    def wanted(name: str) -> bool:
        return name == "moorage.methods.base" or name.startswith(own) or not name.startswith(_REACHED_BY_NAME)

    return _digest(_closure(modules, wanted))


@cache
def method_hash(name: str) -> str:
    """Of one method's code and its line in the registry."""
    return _digest(method_modules(name), repr(find_method(name)))


@cache
def is_compiled(name: str) -> bool:
    """Whether the method has numba kernels."""
    return any("numba" in _imports(module) for module in method_modules(name))


def method_modules(name: str) -> set[str]:
    """The method's module, and all that it imports from moorage."""
    method = find_method(name)
    roots = (method.module, method.model.rpartition(".")[0])
    return _closure(tuple(f"moorage.methods.{root}" for root in roots), lambda _: True)


def _digest(modules: set[str], extra: str = "") -> str:
    contents = [path.read_bytes() for path in map(_file, sorted(modules)) if path]
    return hashlib.sha256(b"\0".join([*contents, extra.encode()])).hexdigest()[:16]


def _closure(roots: tuple[str, ...], wanted: Callable[[str], bool]) -> set[str]:
    found, pending = set(), list(roots)
    while pending:
        name = pending.pop()
        # The registry is left out, or adding a method would rerun the others.
        if name not in found and name != "moorage.methods" and _file(name) and wanted(name):
            found.add(name)
            pending += _imports(name)
    return found


@cache
def _file(module: str) -> Path | None:
    top, *inside = module.split(".")
    base = PACKAGE.joinpath(*inside)
    candidates = (base.with_name(f"{base.name}.py"), base / "__init__.py") if top == "moorage" else ()
    return next((path for path in candidates if path.is_file()), None)


@cache
def _imports(module: str) -> frozenset[str]:
    path = _file(module)
    return frozenset(_imported(ast.parse(path.read_bytes())) if path else ())


def _imported(node: ast.AST) -> Iterator[str]:
    """What the statements under `node` import when they run."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    elif not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _imported(child)
