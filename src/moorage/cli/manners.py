"""What every command shares: help, one-line usage errors, and care for existing files."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

from moorage.data.sources import PathLike, find_files, is_zarr
from moorage.errors import InputError
from moorage.files import must_be_new

Commands: TypeAlias = "argparse._SubParsersAction[Any]"

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?"
_NUMBERS = re.compile(rf"{_NUMBER}([,;/ ]+{_NUMBER})*[,;]?", re.IGNORECASE)
_NUMBER_LISTS = ("--region", "--depth", "--target", "--index", "--existing", "--candidates", "--exclude")


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"moorage: error: {message}; see `{self.prog} --help`\n")


def add_command(
    commands: Commands,
    name: str,
    summary: str,
    examples: list[str],
    run: Callable[[argparse.Namespace], None],
) -> Parser:
    """A subcommand that calls `run(args)`, with `examples` under its help."""
    epilog = "\n  ".join(["examples:", *examples])
    description = f"{summary[0].upper()}{summary[1:]}."
    parser = commands.add_parser(name, help=summary, description=description, epilog=epilog)
    parser.set_defaults(run=run)
    return parser


def add_force(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--force", action="store_true", help="overwrite outputs that exist")


def dask_progress(label: str) -> AbstractContextManager[Any]:
    """A bar for whatever Dask computes for more than a second, on a terminal only."""
    if not sys.stderr.isatty():
        return nullcontext()
    from tqdm.dask import TqdmCallback

    return TqdmCallback(desc=label, delay=1.0, leave=False)


def join_numbers(words: list[str]) -> list[str]:
    """Turn `--region -10 65 99 -78` into one word, or argparse would take `-10,65` for an option."""
    joined: list[str] = []
    for word in words:
        option, _, value = joined[-1].partition("=") if joined else ("", "", "")
        if option in _NUMBER_LISTS and _NUMBERS.fullmatch(word) and _NUMBERS.fullmatch(value or "0"):
            joined[-1] = f"{option}={value},{word}" if value else f"{option}={word}"
        else:
            joined.append(word)
    return joined


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[Any], force: bool) -> None:
    """Refuse, before any work, outputs that cannot or must not be written.

    `inputs` may hold globs and folders, and values that are not paths, which are skipped.
    """
    names = [os.fspath(name) for name in inputs if isinstance(name, str | os.PathLike)]
    sources = []
    for name in names:
        with suppress(InputError, OSError):  # the reader will say what is wrong with it
            sources += [source.resolve() for source in find_files(name)]
    for output in map(Path, outputs):
        for source in sources:
            if _would_harm(output.resolve(), source):
                raise InputError(f"{output} would overwrite the input {source}; choose another --out")
        if output.is_dir() and not is_zarr(output):
            raise InputError(f"{output} is a folder; give --out a file's name")
        if os.path.lexists(output) and not force:
            raise InputError(f"{output} exists; add --force to overwrite it, or choose another --out")
        folder = next(parent for parent in output.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise InputError(f"cannot write {output}: {folder} is a file, not a folder; choose another --out")
        if not os.access(folder, os.W_OK):
            raise InputError(f"cannot write {output}: no permission in {folder}; choose another --out")
        if not force:
            must_be_new.add(output.absolute())


def _would_harm(output: Path, source: Path) -> bool:
    same = output.exists() and output.samefile(source)
    return (
        same
        or (is_zarr(output) and output in source.parents)
        or (is_zarr(source) and source in output.parents)
    )
