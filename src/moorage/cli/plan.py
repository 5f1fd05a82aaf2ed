"""`moorage fit` and `moorage replan`: the commands that write a plan."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moorage.cli import options, values
from moorage.cli.manners import Commands, add_command, add_force, check_outputs
from moorage.design.constraints.listing import CONSTRAINTS
from moorage.errors import InputError
from moorage.methods import DEFAULT_METHOD, METHODS
from moorage.report import plan_files

if TYPE_CHECKING:
    from moorage.design.design import Design

_FIT_EXAMPLES = [
    "moorage fit sst.nc --var sst --sensors 10 --out plan/",
    "moorage fit 'en4/*.nc' --var temperature --depth 5 --region -10,65,99,-78 --start 1980",
    "moorage fit stations.csv --stations where.csv --sensors 5",
    "moorage fit sst.nc --existing tao.csv --exclude eez.geojson --min-spacing-km 500 --index nino34",
    "moorage fit sst.nc --existing tao/ --candidates ship_stations.csv --sensors 4",
    "moorage fit chl.nc --option transform=log --option bounds=0,",
    "moorage fit sst.nc --method mcc_rss --option max_iter=100",
]
_REPLAN_EXAMPLES = [
    "moorage replan plan/design.nc --sensors 6 --out smaller/",
    "moorage replan plan/design.nc --cost ship_days.nc --budget 40 --without exclude --out cheaper/",
]


def add_commands(commands: Commands) -> None:
    fit = add_command(commands, "fit", "learn a field and choose where sensors go", _FIT_EXAMPLES, run_fit)
    fit.add_argument(
        "--sensors", type=values.count, default=10, metavar="N", help="new sensors (default: 10)"
    )
    _add_plan_options(fit, "plan")
    options.add_scheduler_option(fit)
    options.add_field_options(fit, training=True)
    add = fit.add_argument_group("the method").add_argument
    add(
        "--method",
        default=DEFAULT_METHOD,
        type=values.method,
        metavar="NAME|FILE",
        help=f"{', '.join(METHODS)}; or your own, installed or as a .py file (default: %(default)s)",
    )
    add(
        "--option",
        type=values.setting,
        action="append",
        metavar="NAME=VALUE",
        help="one of its settings: clean=false, transform=log, bounds=0,",
    )
    add("--seed", type=values.count, default=0, metavar="N", help="of every random choice (default: 0)")
    add("--weights", default="area", metavar="area|equal|FILE", help="each cell's importance (default: area)")
    options.add_constraint_options(fit)

    summary = "choose again under other constraints, without learning the field again"
    replan = add_command(commands, "replan", summary, _REPLAN_EXAMPLES, run_replan)
    replan.add_argument(
        "design",
        type=values.design_file,
        help="a design.nc fitted by robust; its constraints stay unless changed here",
    )
    replan.add_argument("--sensors", type=values.count, metavar="N", help="new sensors (default: as before)")
    text = "the record that was learnt, for the report's test (default: the files that the design names)"
    replan.add_argument("--field", nargs="+", metavar="FILE", help=text)
    replan.add_argument(
        "--without",
        action="append",
        choices=[name.replace("_", "-") for name in CONSTRAINTS],
        metavar="CONSTRAINT",
        help="lift one of the design's constraints, such as exclude",
    )
    _add_plan_options(replan, "replan")
    options.add_constraint_options(replan)


def _add_plan_options(parser: ArgumentParser, folder: str) -> None:
    text = "the folder for design.nc, sensors.csv, sensors.geojson and report.html (default: %(default)s)"
    parser.add_argument("--out", type=Path, default=Path(folder), metavar="DIR", help=text)
    add_force(parser)


def run_fit(args: Namespace) -> None:
    constraints = options.constraints_of(args)
    inputs = [*args.files, args.mask, args.stations, args.weights, *_files_in(constraints)]
    check_outputs(plan_files(args.out), inputs, args.force)
    from moorage.data.open import open_field
    from moorage.report.plan import make_plan

    with options.scheduler_of(args):
        design = make_plan(
            open_field(args.files, **options.selection_of(args)),
            args.out,
            sensors=args.sensors,
            method=args.method,
            seed=args.seed,
            weights=_weights(args.weights),
            options=dict(args.option or ()),
            **constraints,
        )
    _announce(design, args.out)


def run_replan(args: Namespace) -> None:
    changes = options.constraints_of(args)
    check_outputs(plan_files(args.out), [args.design, *(args.field or ()), *_files_in(changes)], args.force)
    for flag in args.without or ():
        if changes.setdefault(flag.replace("-", "_"), None) is not None:
            raise InputError(f"--{flag} and --without {flag} contradict each other; give one of them")
    from moorage.design.sample import open_later
    from moorage.design.store import load
    from moorage.report.plan import write_plan

    design = load(args.design).replan(sensors=args.sensors, **changes)
    write_plan(design, args.out, open_later(design, args.field) if args.field else None)
    _announce(design, args.out)


def _files_in(constraints: dict[str, Any]) -> list[Any]:
    """With other values among them, which `check_outputs` skips."""
    return [
        item for value in constraints.values() for item in (value if isinstance(value, list) else [value])
    ]


def _weights(text: str) -> Any:
    from moorage.data.open import open_map

    if text in ("area", "equal"):
        return text
    if not Path(text).exists():
        raise InputError(f"--weights takes area, equal or a NetCDF map, and there is no file {text!r}")
    return open_map(text)


def _announce(design: Design, folder: Path) -> None:
    print(repr(design))
    print(f"Wrote {', '.join(path.name for path in plan_files(folder))} to {folder}")
