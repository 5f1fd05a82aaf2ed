"""`moorage compare`: several designs on one field."""

from __future__ import annotations

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from moorage.cli import options, values
from moorage.cli.manners import Commands, add_command, add_force, check_outputs
from moorage.cli.options import one_or_all
from moorage.cli.use import add_index_option, indices_of
from moorage.errors import InputError
from moorage.report import comparison_files

_EXAMPLES = [
    "moorage compare today/ cut/ later.nc",
    "moorage compare today=plan/design.nc theirs=other/design.nc ersst.nc --start 1998 --out comparison/",
    "moorage compare today/ cut/ sst.nc --readings 'tao/*.cdf'",
]


def add_commands(commands: Commands) -> None:
    summary = "score several designs on one field, and say whether they really differ"
    compare = add_command(commands, "compare", summary, _EXAMPLES, run_compare)
    compare.add_argument(
        "designs",
        nargs=2,
        metavar="DESIGN",
        help="a design.nc or its folder, or NAME=either; two or more, of which the first is the reference",
    )
    options.add_field_options(compare, training=False)
    compare.add_argument(
        "--readings", nargs="+", metavar="FILE", help="real ones, in place of samples of the field"
    )
    add_index_option(compare)
    text = "the folder for scores.csv, maps.nc and report.html (default: %(default)s)"
    compare.add_argument("--out", type=Path, default=Path("comparison"), metavar="DIR", help=text)
    add_force(compare)
    options.add_own_method_option(compare)
    options.add_scheduler_option(compare)


def run_compare(args: Namespace) -> None:
    from moorage.design.sample import open_later
    from moorage.design.store import load
    from moorage.report.comparison import write_comparison

    words, files = list(args.designs), list(args.files)
    while files and _is_design(_split(files[0])[1]):
        words.append(files.pop(0))
    if not files:
        raise InputError("all of these are designs; give the field to score them on after them")
    paths = _named(words)
    check_outputs(
        comparison_files(args.out), [*paths.values(), *files, args.mask, *(args.readings or ())], args.force
    )
    designs = {name: load(path) for name, path in paths.items()}
    with options.scheduler_of(args):
        field = open_later(next(iter(designs.values())), files, **options.selection_of(args))
        table = write_comparison(designs, field, args.out, one_or_all(args.readings), indices_of(args))
    print(table.drop(columns="in_training").to_string(float_format="{:.4g}".format, na_rep="-"))
    print(f"Wrote {', '.join(path.name for path in comparison_files(args.out))} to {args.out}")


def _split(word: str) -> tuple[str | None, str]:
    """`NAME=PATH`, unless a file really has that name."""
    name, equals, path = word.partition("=")
    return (
        (name, values.design_file(path))
        if equals and not Path(word).exists()
        else (None, values.design_file(word))
    )


def _named(words: list[str]) -> dict[str, str]:
    """A design with no name takes its file's, or its folder's if the file is a plan's design.nc."""
    paths: dict[str, str] = {}
    for name, path in map(_split, words):
        file = Path(path).absolute()
        name = name or (file.parent.name if file.name == "design.nc" else file.stem)
        if name in paths:
            raise InputError(f"two designs are called {name!r}; give each a name, as in first={paths[name]}")
        paths[name] = path
    return paths


def _is_design(path: str) -> bool:
    import netCDF4

    if not Path(path).is_file():
        return False
    with suppress(OSError), netCDF4.Dataset(path) as file:
        return getattr(file, "moorage_format", None) == "design"
    return False
