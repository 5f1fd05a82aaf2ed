"""The one way in which moorage compiles a loop with numba."""

import ast
import hashlib
import logging
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit

log = logging.getLogger(__name__)

PACKAGE = Path(__file__).parents[1]
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,  # nothing calls a kernel from C, and the wrapper takes time to compile
    "error_model": "numpy",
    # Sums may be reordered, which lets them be vectorised. NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    # A kernel holds its own, re-optimised copy of each kernel that it calls. A call that is not inlined
    # reaches the original after compiling, but the copy after loading the cache, and they round differently.
    "forceinline": True,
}


def compiled(function: Callable[..., Any]) -> Any:
    """Compile `function` at its first call, and keep the machine code on disk if a folder can be written."""
    # numba names its cache files after the function, and watches only the function's own file.
    function.__qualname__ += f"_{_source_digest(Path(str(sys.modules[function.__module__].__file__)))}"
    try:
        return njit(cache=True, **OPTIONS)(function)
    except RuntimeError:  # neither the installation nor the home folder can be written to
        _report_no_cache()
        return njit(**OPTIONS)(function)


@cache
def _report_no_cache() -> None:
    log.info("compiling afresh in each run; set NUMBA_CACHE_DIR to a writable folder to keep the result")


@cache
def _source_digest(file: Path) -> str:
    """Changes with the file, and with every moorage module that it imports, however indirectly."""
    files = [file]
    for known in files:
        files += sorted(_imported_files(known).difference(files))
    return hashlib.sha256(b"".join(known.read_bytes() for known in files)).hexdigest()[:12]


@cache
def _imported_files(file: Path) -> set[Path]:
    names = []
    for node in ast.parse(file.read_bytes()).body:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    paths = (PACKAGE.parent.joinpath(*name.split(".")).with_suffix(".py") for name in names)
    return {path for path in paths if path.is_relative_to(PACKAGE) and path.is_file()}
