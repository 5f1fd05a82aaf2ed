"""`moorage sample`, `reconstruct`, `verify` and `evaluate`: the commands that use a design."""

from __future__ import annotations

import os
import warnings
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moorage.cli import options, values
from moorage.cli.manners import Commands, add_command, add_force, check_outputs, dask_progress
from moorage.cli.options import one_or_all
from moorage.errors import InputError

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
    "moorage reconstruct plan/ tao/ --index nino34 --index warm_pool=-5,5,140,170 --report",
    "moorage reconstruct plan/ 'tao/*.cdf' --memory past --until 2010-06 --members 20",
]
_VERIFY_EXAMPLES = [
    "moorage verify plan/ tao/",
    "moorage verify plan/design.nc readings.csv --out health.csv",
]
_EVALUATE_EXAMPLES = [
    "moorage evaluate plan/design.nc later.nc",
    "moorage evaluate plan/design.nc sst.nc --start 2010 --out scores.csv",
    "moorage evaluate plan/ sst.nc --start 1998 --index nino34 --readings tao/",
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
    _add_readings(rebuild)
    add_index_option(rebuild)
    add = rebuild.add_argument
    add(
        "--memory",
        choices=("both", "past", "none"),
        default="both",
        help="use earlier and later readings (the default), only earlier ones, or each snapshot alone",
    )
    add("--no-screen", dest="screen", action="store_false", help="believe every reading")
    add("--until", metavar="DATE", help="carry on past the last reading, as a forecast: 2010-06")
    add(
        "--members",
        type=values.count,
        default=0,
        metavar="N",
        help="also draw this many samples of the field",
    )
    add("--seed", type=values.count, default=0, help="of the members (default: %(default)s)")
    add(
        "--report",
        nargs="?",
        const="",
        metavar="PAGE",
        help="also write a page of maps, indices and the loggers' health (default: beside --out, as .html)",
    )

    summary = "withhold each mooring in turn, to see how far the maps and the loggers can be trusted"
    verify = add_command(commands, "verify", summary, _VERIFY_EXAMPLES, run_verify)
    _add_design_and_out(verify, None, "also write the table, as CSV, or as JSON if it ends in .json")
    _add_readings(verify)

    summary = "score a design on a field that it has not seen"
    evaluate = add_command(commands, "evaluate", summary, _EVALUATE_EXAMPLES, run_evaluate)
    _add_design_and_out(evaluate, None, "also write the scores, as CSV, or as JSON if it ends in .json")
    options.add_field_options(evaluate, training=False)
    evaluate.add_argument(
        "--readings", nargs="+", metavar="FILE", help="real ones, in place of samples of the field"
    )
    add_index_option(evaluate)
    options.add_scheduler_option(evaluate)


def _add_readings(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "readings",
        nargs="+",
        help="mooring files, a folder or glob of them, or a table with a column a sensor",
    )
    add("--var", type=values.names, help="the variable, if the files hold several")
    add("--units", help="of the readings, if they are not the design's: K, degC, degF")
    add(
        "--reading-error",
        type=values.number_or_named,
        metavar="STD",
        help="in the design's units, in place of an estimate: 0.2, or by variable or sensor: temp=0.2",
    )


def add_index_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--index",
        action="append",
        default=[],
        type=_index,
        metavar="[NAME=]AREA",
        help="nino12, nino3, nino34, nino4, S,N,W,E, GeoJSON, or NetCDF weights; repeat it for more",
    )


def _index(text: str) -> tuple[str, Any]:
    name, equals, rest = text.partition("=")
    if equals and not os.path.exists(text):
        return name.strip(), values.box_or_name(rest.strip())
    area = values.box_or_name(text)
    return Path(area).stem if isinstance(area, str) else "box", area


def indices_of(args: Namespace) -> dict[str, Any]:
    if len(indices := dict(args.index)) < len(args.index):
        raise InputError("two indices have one name; give each its own, as in --index north=10,20,150,170")
    return indices


def _add_design_and_out(parser: ArgumentParser, default: str | None, text: str) -> None:
    options.add_own_method_option(parser)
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
    page = None if args.report is None else Path(args.report or args.out.with_suffix(".html"))
    indices = indices_of(args)
    check_outputs(
        [args.out, *([page] if page else [])], [args.design, *args.readings, *indices.values()], args.force
    )
    from moorage.design.readings import read_readings
    from moorage.design.store import load
    from moorage.report.exports import write_rebuilt

    design = load(args.design)
    readings = read_readings(design, one_or_all(args.readings), one_or_all(args.var), args.units)
    choices = {name: getattr(args, name) for name in ("memory", "screen", "until", "members", "seed")}
    field = design.reconstruct(readings, args.reading_error, indices=indices, **choices)
    with dask_progress("Rebuilding"):
        write_rebuilt(design, field, args.out)
    count = field.sizes[design.grid.time_dim]
    print(f"Wrote {count:,} snapshots of {', '.join(design.grid.variables)} to {args.out}")
    if flagged := int(field["flagged"].sum()):
        print(f"Set aside {flagged:,} of the readings as not credible; the variable `flagged` says which")
    if "status" in field:
        status = field["status"].to_series()
        for trouble, names in status[~status.isin(["ok", "silent"])].groupby(status).groups.items():
            print(f"{str(trouble).capitalize()}: {', '.join(names)}")
    if page:
        from moorage.report.rebuilt import write_rebuilt_page
        from moorage.scoring.verify import withheld

        series = withheld(design, readings, args.reading_error) if design.has_error_model else None
        write_rebuilt_page(design, field, series, page)
        print(f"Wrote the report to {page}")


def run_verify(args: Namespace) -> None:
    check_outputs([args.out] if args.out else [], [args.design, *args.readings], args.force)
    from moorage.design.store import load
    from moorage.scoring.evaluate import write_scores
    from moorage.scoring.verify import verify

    readings, var = one_or_all(args.readings), one_or_all(args.var)
    table = verify(load(args.design), readings, args.reading_error, args.units, var=var)
    if args.out:
        write_scores(table, args.out)
    print(table.to_string(float_format="{:.3g}".format, na_rep="-"))
    if total := table["readings"].sum():
        covered = (table["coverage"] * table["readings"]).sum() / total
        print(f"{covered:.0%} of the withheld readings lie within their 95% error bars")


def run_evaluate(args: Namespace) -> None:
    check_outputs(
        [args.out] if args.out else [],
        [args.design, *args.files, args.mask, *(args.readings or ())],
        args.force,
    )
    from moorage.design.store import load
    from moorage.scoring.evaluate import evaluate, write_scores

    design = load(args.design)
    with options.scheduler_of(args):
        scores = evaluate(
            design, _later_field(design, args), one_or_all(args.readings), indices=indices_of(args)
        )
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
