"""Hashes of the code that a job runs, so that Snakemake reruns a job when its code changes, and no other.

The code is found by reading import statements, since importing it would cost every run seconds.
"""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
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
    return _digest(found.values(), method_hash("climatology") if _BASELINE in found else "")


@cache
def method_hash(name: str) -> str:
    """Of one method's code and its line in the registry."""
    return _digest(method_modules(name).values(), repr(find_method(name)))


def is_compiled(name: str) -> bool:
    """Whether the method is built in, and has numba kernels."""
    return find_method(name).code is None and "moorage.blocks.compiled" in method_modules(name)


@cache
def method_modules(name: str) -> dict[str, Path]:
    """The method's own code, and what that imports from moorage, its own package or its own folder."""
    method = find_method(name)
    if method.file:
        imported = reached_from(*_imports(method.file, ""), home=method.file.parent)
        return {method.file.name: method.file} | imported
    top = str(method.module).partition(".")[0]
    file = Path(str(sys.modules[top].__file__))
    home = (file.parent if file.name == "__init__.py" else file).parent
    return reached_from(str(method.module), home=home, only=top)


def imported_by(name: str) -> list[str]:
    """What a method's jobs import. A user's file is not among them, but the libraries that it uses are."""
    method = find_method(name)
    return sorted(_imports(method.file, "")) if method.file else list(method_modules(name))


def reached_from(*roots: str, home: Path | None = None, only: str | None = None) -> dict[str, Path]:
    """These modules, and those that running them may import from moorage or from the folder `home`.

    `only` limits `home` to one package, since an installed method lies among all the libraries.
    """
    found, pending = {}, list(roots)
    while pending:
        name = pending.pop()
        top, package = name.partition(".")[0], name.rpartition(".")[0]
        folder = PACKAGE.parent if top == "moorage" else home if only in (None, top) else None
        # The registry is left out, or adding a method would rerun the others.
        if name not in found and name != _REGISTRY and folder and (file := _file(name, folder)):
            found[name] = file
            imports = _imports(file, name if file.name == "__init__.py" else package)
            pending += [other for other in (*imports, package) if other and _matters(name, other)]
    return dict(sorted(found.items()))


def _matters(importer: str, imported: str) -> bool:
    """No job calls `Design.plot`."""
    return not (importer.startswith("moorage.design.") and imported.startswith("moorage.plots"))


def _digest(files: Iterable[Path], extra: str) -> str:
    return hashlib.sha256(b"\0".join([*map(Path.read_bytes, files), extra.encode()])).hexdigest()[:16]


@cache
def _file(module: str, folder: Path) -> Path | None:
    base = folder.joinpath(*module.split("."))
    return next((path for path in (base.with_suffix(".py"), base / "__init__.py") if path.is_file()), None)


@cache
def _imports(file: Path, package: str) -> frozenset[str]:
    return frozenset(_imported(ast.parse(file.read_bytes()), package))


def _imported(node: ast.AST, package: str) -> Iterator[str]:
    """What the statements under `node` import when they run."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and (package or not node.level):
        module = resolve_name("." * node.level + (node.module or ""), package)
        yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
    elif not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _imported(child, package)
