"""`moorage reduce`: the best smaller array."""

from argparse import Namespace
from pathlib import Path

from moorage.cli import values
from moorage.cli.manners import Commands, add_command, add_force, check_outputs
from moorage.report import cut_files

_EXAMPLES = [
    "moorage reduce today/design.nc --remove 20 --keep 0n110w,0n140w --out cut/",
    "moorage reduce today/design.nc --budget 30 --running-cost costs.csv --out cut/",
]


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "reduce", "choose which sensors of an array to give up", _EXAMPLES, run)
    add = parser.add_argument
    add(
        "design",
        type=values.design_file,
        help="a design.nc fitted by robust; its target or index is the goal",
    )
    add("--remove", type=values.count, metavar="N", help="how many sensors must go")
    add("--budget", type=values.number, metavar="SUM", help="the most that the rest may cost to run")
    add(
        "--running-cost",
        type=_costs,
        metavar="CSV|ID=COST",
        help="a table of name and cost, or 0n110w=2,0n95w=1.5; a sensor that is not named costs 1",
    )
    add("--keep", type=values.names, action="extend", metavar="A,B", help="the sensors that must stay")
    add(
        "--field", nargs="+", metavar="FILE", help="the record that was learnt, if it has moved; for the test"
    )
    text = "the folder for the smaller design, removed.csv and report.html (default: %(default)s)"
    add("--out", type=Path, default=Path("cut"), metavar="DIR", help=text)
    add_force(parser)


def run(args: Namespace) -> None:
    files = cut_files(args.out)
    check_outputs(files, [args.design, args.running_cost, *(args.field or ())], args.force)
    from moorage.data.open import open_field
    from moorage.design.store import load
    from moorage.report.cut import write_cut

    whole = load(args.design)
    arguments = {name: getattr(args, name) for name in ("remove", "keep", "budget", "running_cost")}
    smaller = whole.reduce(**arguments)
    field = open_field(args.field, **whole.provenance["selection"] or {}) if args.field else None
    write_cut(whole, smaller, args.out, field, **arguments)

    before, after = (design.sensors["expected_error"].iloc[-1] for design in (whole, smaller))
    if len(smaller.removed):
        print(smaller.removed.dropna(axis="columns", how="all").to_string(float_format="{:.4g}".format))
    print(
        f"{len(smaller.sensors)} of the {len(whole.sensors)} sensors remain, "
        f"and the expected error goes from {before:.4g} to {after:.4g}"
    )
    print(f"Wrote {', '.join(path.name for path in files)} to {args.out}")


def _costs(text: str) -> str | float | dict[str, float]:
    return values.number_or_named(text) if "=" in text and not Path(text).exists() else text
