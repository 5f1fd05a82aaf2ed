"""A user's own method: an object, an installed entry point, or a file."""

from __future__ import annotations

import os
import sys
import traceback
from dataclasses import is_dataclass
from functools import lru_cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from moorage.errors import InputError
from moorage.methods import METHODS, Method, NoOptions

ENTRY_POINTS = "moorage.methods"


def find_own(given: Any) -> Method:
    if not isinstance(given, str | os.PathLike):
        return _described(given, _name_of(given))
    if Path(given).suffix == ".py":
        file = Path(given).expanduser().absolute()
        if not file.is_file():
            raise InputError(f"there is no method file {given}; check the path")
        return _described(_run_file(file, file.read_bytes()), file.name, file=file)
    if method := find_installed(os.fspath(given)):
        return method
    known = ", ".join([*METHODS, *sorted(entry_points(group=ENTRY_POINTS).names)])
    raise InputError(f"unknown method {given!r}; choose one of {known}, or give a .py file of your own")


def find_installed(name: str) -> Method | None:
    """The method that an installed package offers under this name."""
    for entry in entry_points(group=ENTRY_POINTS, name=name):
        try:
            code = entry.load()
        except (ImportError, AttributeError) as error:
            raise InputError(f"the installed method {name} cannot be loaded: {error}") from error
        return _described(code, name, module=entry.module)
    return None


def _name_of(code: Any) -> str:
    name = str(getattr(code, "name", None) or getattr(code, "__name__", type(code).__name__))
    return f"own {name}" if name in METHODS else name  # its designs must not pass for the built-in's


def _described(code: Any, name: str, module: str | None = None, file: Path | None = None) -> Method:
    if not callable(getattr(code, "fit", None)):
        raise InputError(
            f"the method {name} has no fit(problem, options); give a method's name, or see the manual's "
            "page on writing one"
        )
    if not is_dataclass(getattr(code, "Options", NoOptions)):
        raise InputError(f"the Options of the method {name} must be a dataclass")
    honoured: Any = getattr(code, "constraints", ())
    return Method(
        name,
        module,
        file,
        random_sites=getattr(code, "random_sites", False),
        constraints=(honoured,) if isinstance(honoured, str) else honoured,
        layers=getattr(code, "layers", False),
        out_of_core=getattr(code, "out_of_core", False),
        code=code() if isinstance(code, type) else code,
    )


@lru_cache
def _run_file(file: Path, source: bytes) -> ModuleType:
    """Once for each version of the file, and never from stale bytecode."""
    module = ModuleType(f"{__name__}.{file.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module  # dataclasses look their module up there
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == str(file)]
        place = f", line {lines[-1]}" if lines else ""
        raise InputError(f"{file}{place}: {type(error).__name__}: {error}") from error
    return module
