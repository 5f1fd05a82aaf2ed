"""`moorage clean`: write a record with its faults repaired and its gaps filled."""

from argparse import Namespace
from functools import partial

from moorage.cli import options, values
from moorage.cli.manners import Commands, add_command, add_force, check_outputs, dask_progress
from moorage.data.sources import is_table
from moorage.errors import InputError

_EXAMPLES = [
    "moorage clean sst.nc --var sst --out clean.nc",
    "moorage clean stations.csv --stations where.csv --out clean.csv",
]


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands, "clean", "repair a record's faults and fill its gaps", _EXAMPLES, run_clean
    )
    parser.add_argument(
        "--out",
        type=partial(values.output_file, usual_name="clean.nc"),
        default="clean.nc",
        metavar="FILE",
        help="NetCDF; or a .zarr store; or, for stations, a .csv (default: %(default)s)",
    )
    add_force(parser)
    options.add_scheduler_option(parser)
    options.add_field_options(parser, training=True)


def run_clean(args: Namespace) -> None:
    # A table holds the record alone, so that it can be read again as one.
    outputs = (
        [args.out, args.out.with_stem(f"{args.out.stem}_distrust")] if is_table(args.out) else [args.out]
    )
    check_outputs(outputs, [*args.files, args.mask, args.stations], args.force)
    from moorage.cleaning.record import clean
    from moorage.data.open import open_field
    from moorage.data.tables import write_table
    from moorage.data.zarr_store import write_field
    from moorage.field.axes import time_dim

    field = open_field(args.files, **options.selection_of(args))
    if is_table(args.out) and getattr(field, "ndim", None) != 2:
        raise InputError(
            f"only one variable at stations fits a table, so end --out in .nc, not {args.out.suffix}"
        )
    with options.scheduler_of(args):
        cleaned = clean(field)
    with dask_progress("Writing"):
        if is_table(args.out):
            for variable, path in zip(cleaned.values(), outputs, strict=True):
                write_table(variable.transpose(time_dim(variable), ...).to_pandas(), path)
        else:
            write_field(cleaned, args.out)
    for name, variable in cleaned.items():
        if "values_replaced" in variable.attrs:
            print(
                f"{name}: replaced {variable.values_replaced:,} values, filled {variable.gaps_filled:,} gaps"
            )
    print(f"Wrote the clean record, and what was distrusted, to {' and '.join(map(str, outputs))}")
