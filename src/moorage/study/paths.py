"""Paths as a config spells them."""

import hashlib
import os
import re
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from moorage.data.sources import find_files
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


def stamp(paths: Iterable[str]) -> str:
    """Changes when one of these files does, or any file inside one that is a folder, as a Zarr store is."""
    digest = hashlib.sha256()
    for path in map(Path, paths):
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            state = file.stat()
            digest.update(os.fsencode(f"{file} {state.st_size} {state.st_mtime_ns}\0"))
    return digest.hexdigest()[:16]
