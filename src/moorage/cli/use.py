"""`moorage sample`, `reconstruct` and `evaluate`: the commands that use a design."""

from __future__ import annotations

import warnings
from argparse import ArgumentParser, Namespace
from functools import partial
from typing import TYPE_CHECKING

from moorage.cli import options, values
from moorage.cli.manners import Commands, add_command, add_force, check_outputs, dask_progress

if TYPE_CHECKING:
    from moorage.design.design import Design
    from moorage.field.layout import Field

_SAMPLE_EXAMPLES = [
    "moorage sample plan/design.nc later.nc --out readings.csv",
    "moorage sample plan/design.nc 'sst/*.nc' --start 2010 --out readings.csv",
]
_RECONSTRUCT_EXAMPLES = [
    "moorage reconstruct plan/design.nc readings.csv --out field.nc",
    "moorage reconstruct plan/design.nc logger.csv --units degC --reading-error 0.2 --out field.zarr",
]
_EVALUATE_EXAMPLES = [
    "moorage evaluate plan/design.nc later.nc",
    "moorage evaluate plan/design.nc sst.nc --start 2010 --out scores.csv",
]


def add_commands(commands: Commands) -> None:
    summary = "write what a design's sensors would have read in a field"
    sample = add_command(commands, "sample", summary, _SAMPLE_EXAMPLES, run_sample)
    _add_design_and_out(sample, "readings.csv", "CSV, or NetCDF if it ends in .nc (default: %(default)s)")
    options.add_field_options(sample, training=False)
    options.add_scheduler_option(sample)

    summary = "rebuild the whole field from the sensors' readings"
    rebuild = add_command(commands, "reconstruct", summary, _RECONSTRUCT_EXAMPLES, run_reconstruct)
    _add_design_and_out(
        rebuild, "field.nc", "NetCDF; or a .zarr store; or, for stations, a .csv (default: %(default)s)"
    )
    rebuild.add_argument("readings", help="a CSV with a time column and a column for each sensor's id")
    rebuild.add_argument("--units", help="of the readings, if they are not the design's: K, degC, degF")
    rebuild.add_argument(
        "--reading-error",
        type=values.number_or_named,
        metavar="STD",
        help="a reading's own error, in the design's units: 0.2, or temp=0.2,salt=0.05",
    )

    summary = "score a design on a field that it has not seen"
    evaluate = add_command(commands, "evaluate", summary, _EVALUATE_EXAMPLES, run_evaluate)
    _add_design_and_out(evaluate, None, "also write the scores, as CSV, or as JSON if it ends in .json")
    options.add_field_options(evaluate, training=False)
    options.add_scheduler_option(evaluate)


def _add_design_and_out(parser: ArgumentParser, default: str | None, text: str) -> None:
    parser.add_argument(
        "design", type=values.design_file, help="the design.nc of `moorage fit`, or its folder"
    )
    place = partial(values.output_file, usual_name=default or "scores.csv")
    parser.add_argument("--out", type=place, default=default, metavar="FILE", help=text)
    add_force(parser)


def run_sample(args: Namespace) -> None:
    check_outputs([args.out], [args.design, *args.files, args.mask], args.force)
    from moorage.data.tables import write_table
    from moorage.data.zarr_store import write_field
    from moorage.design.store import load

    design = load(args.design)
    with options.scheduler_of(args), dask_progress("Sampling"):
        readings = design.sample(_later_field(design, args))
    if args.out.suffix.lower() in (".nc", ".zarr"):
        write_field(readings, args.out)
    else:
        write_table(readings.to_pandas(), args.out)
    print(f"Wrote {len(readings):,} rows of {readings.shape[1]} readings to {args.out}")


def run_reconstruct(args: Namespace) -> None:
    check_outputs([args.out], [args.design, args.readings], args.force)
    from moorage.design.store import load
    from moorage.report.exports import write_rebuilt

    design = load(args.design)
    field = design.reconstruct(args.readings, reading_error=args.reading_error, units=args.units)
    with dask_progress("Rebuilding"):
        write_rebuilt(design, field, args.out)
    count = field.sizes[design.grid.time_dim]
    print(f"Wrote {count:,} snapshots of {', '.join(design.grid.variables)} to {args.out}")
    if flagged := int(field["flagged"].sum()):
        print(f"Set aside {flagged:,} of the readings as not credible; the variable `flagged` says which")


def run_evaluate(args: Namespace) -> None:
    check_outputs([args.out] if args.out else [], [args.design, *args.files, args.mask], args.force)
    from moorage.design.store import load
    from moorage.scoring.evaluate import evaluate, write_scores

    design = load(args.design)
    with options.scheduler_of(args):
        scores = evaluate(design, _later_field(design, args))
    if args.out:
        write_scores(scores, args.out)
    for name, row in scores.iterrows():
        print(f"{name}: {row['snapshots']:,} snapshots")
        for score, value in row.drop(["units", "snapshots", "in_training"]).dropna().items():
            units = row["units"] if score in ("rmse", "median_error", "rmse_no_sensors") else ""
            print(f"  {score:<16}{value:.4g} {units}".rstrip())
    if seen := scores["in_training"].max():
        warnings.warn(
            f"{seen:,} of these snapshots lie within the training record, which flatters the design; "
            "use --start to score later ones alone",
            stacklevel=1,
        )


def _later_field(design: Design, args: Namespace) -> Field:
    from moorage.design.sample import open_later

    return open_later(design, args.files, **options.selection_of(args))
