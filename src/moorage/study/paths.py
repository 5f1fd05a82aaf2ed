"""Paths as a config spells them."""

import hashlib
import os
import re
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from moorage.data.sources import find_files
from moorage.design.constraints.model import paths_in
from moorage.errors import InputError

PACKAGE_PREFIX = "package:"


def expand(text: str) -> str:
    """`text` with `~`, `$VARIABLES` and a leading `package:NAME/` filled in."""
    if os.path.exists(text):
        return text
    if text.startswith(PACKAGE_PREFIX):
        package, _, inside = text.removeprefix(PACKAGE_PREFIX).partition("/")
        spec = find_spec(package) if package.isidentifier() else None
        if spec is None or spec.origin is None:
            raise InputError(f"{text} needs the Python package {package}, which is not installed")
        return str(Path(spec.origin).parent / inside)
    for variable in re.findall(r"\$\{?(\w+)", text):
        if not os.environ.get(variable):
            raise InputError(
                f"{text} needs the environment variable {variable}; set it, or give the full path"
            )
    return os.path.expanduser(os.path.expandvars(text))


def files_at(paths: list[str]) -> list[str]:
    """The files that these paths, folders and globs name. Each must match something."""
    return [str(file) for file in find_files([expand(path) for path in paths])]


def with_paths(value: Any) -> Any:
    """A constraint or an area, with `expand` applied if it names files."""
    if not (paths := [expand(path) for path in paths_in(value)]):
        return value
    return paths[0] if isinstance(value, str) else paths


def files_in(*values: Any) -> list[str]:
    """The files that some constraints or areas name. Each must exist."""
    paths = [expand(path) for value in values for path in paths_in(value)]
    return [str(file) for file in find_files(paths, moorings=True)] if paths else []


def stamp(paths: Iterable[str]) -> str:
    """Changes when one of these files does, or any file inside one that is a folder, as a Zarr store is."""
    digest = hashlib.sha256()
    for path in map(Path, paths):
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            state = file.stat()
            digest.update(os.fsencode(f"{file} {state.st_size} {state.st_mtime_ns}\0"))
    return digest.hexdigest()[:16]
