"""`moorage codec train | encode | decode | compare`."""

import argparse
from pathlib import Path

from moorage import codec
from moorage.cli.manners import Commands, add_command, add_force, check_outputs
from moorage.cli.values import count, names, number

_TABLE = "a table with a column a station, a mooring's file, or a folder or quoted glob of them"
_VAR = "the variables to read, from files that hold several"
_MODEL = "the file that `train` wrote"
_EXAMPLES = [
    "moorage codec train past.csv --max-error 0.1 --out model.json",
    "moorage codec encode model.json today.csv --max-bytes 340 --out packets.bin",
    "moorage codec decode model.json packets.bin --out decoded.csv",
    "moorage codec compare past.csv --out comparison/",
]


def add_commands(commands: Commands) -> None:
    group = commands.add_parser(
        "codec",
        help="compress readings for a link that charges by the byte",
        description="Compress readings for a link that charges by the byte.",
        epilog="\n  ".join(["examples:", *_EXAMPLES]),
    )
    actions = group.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for add in (_add_train, _add_encode, _add_decode, _add_compare):
        add_force(add(actions))


def _add_train(actions: Commands) -> argparse.ArgumentParser:
    examples = [
        _EXAMPLES[0],
        "moorage codec train past.csv --max-error 0.1 --max-error salinity=0.01 --out model.json",
        "moorage codec train past.csv --method ssae_cs --k 5 --out model.json",
    ]
    parser = add_command(actions, "train", "learn a codec from past readings", examples, _train)
    parser.add_argument("table", help=_TABLE)
    parser.add_argument("--out", required=True, help="the model to write, as JSON")
    parser.add_argument("--var", type=names, help=_VAR)
    parser.add_argument(
        "--method",
        choices=codec.METHODS,
        default="predictive",
        metavar="NAME",
        help="one of %(choices)s (default: %(default)s)",
    )
    parser.add_argument(
        "--max-error",
        type=_bound,
        action="append",
        metavar="[STATION=]ERROR",
        help="predictive: no decoded value is further than this from its reading; may be repeated",
    )
    parser.add_argument("--k", type=count, help="other methods: the non-zero values in a snapshot's code")
    parser.add_argument("--size", type=count, help="the code's length L (default: the number of stations)")
    parser.add_argument("--gamma", type=number, help="the SSAE's sparsity penalty (default: searched)")
    parser.add_argument("--measurements", type=count, help="M for ssae_cs (default: searched)")
    parser.add_argument("--seed", type=count, default=0, help="for the other methods' random draws")
    return parser


def _add_encode(actions: Commands) -> argparse.ArgumentParser:
    examples = [_EXAMPLES[1], "moorage codec encode model.json latest.csv --out packets.hex --append"]
    parser = add_command(actions, "encode", "turn readings into packets", examples, _encode)
    parser.add_argument("model", help=_MODEL)
    parser.add_argument("table", help=_TABLE)
    parser.add_argument("--out", required=True, help="the packets: a line each in .hex or .txt, else binary")
    parser.add_argument("--var", type=names, help=_VAR)
    parser.add_argument(
        "--max-bytes",
        type=count,
        metavar="N",
        help=f"no packet is longer (default: fill {codec.PACKET_BYTES}, "
        "unless --batch or --key-interval is given)",
    )
    parser.add_argument("--batch", type=count, metavar="N", help="the most snapshots in a packet")
    parser.add_argument(
        "--key-interval",
        type=count,
        metavar="N",
        help=f"after N snapshots, a packet needs no earlier one (default: {codec.KEY_INTERVAL}); "
        "given alone, it sends one snapshot a packet",
    )
    parser.add_argument("--append", action="store_true", help="add to --out the readings that it lacks")
    return parser


def _add_decode(actions: Commands) -> argparse.ArgumentParser:
    parser = add_command(actions, "decode", "turn packets into readings", [_EXAMPLES[2]], _decode)
    parser.add_argument("model", help=_MODEL)
    parser.add_argument("packets", nargs="+", help="files of packets, of any moorings and in any order")
    parser.add_argument("--out", required=True, help="the CSV to write")
    parser.add_argument(
        "--skip-damaged", action="store_true", help="treat a damaged packet as lost, and go on"
    )
    return parser


def _add_compare(actions: Commands) -> argparse.ArgumentParser:
    summary = "measure each codec's error against its bytes"
    parser = add_command(actions, "compare", summary, [_EXAMPLES[3]], _compare)
    parser.add_argument("table", help=_TABLE)
    parser.add_argument("--out", required=True, help="the folder for compare.csv and compare.png")
    parser.add_argument("--k", type=count, nargs="+", help="the sparsities to try (default: 3 5 9)")
    parser.add_argument("--seed", type=count, default=0, help="for the shuffle and the methods' random draws")
    return parser


def _bound(text: str) -> tuple[str, float]:
    station, _, error = text.rpartition("=")
    return station or "*", number(error)


def _train(args: argparse.Namespace) -> None:
    check_outputs([args.out], [args.table], args.force)
    options = {name: getattr(args, name) for name in ("k", "size", "gamma", "measurements", "seed", "var")}
    model = codec.train(args.table, args.method, max_error=args.max_error and dict(args.max_error), **options)
    model.save(args.out)
    print(f"{args.out}: {model.method} model {model.id.hex()} for {len(model.schema.headings)} stations")


def _encode(args: argparse.Namespace) -> None:
    check_outputs([args.out], [args.model, args.table], args.force or args.append)
    settings = {name: getattr(args, name) for name in ("key_interval", "batch", "max_bytes", "var")}
    if args.append:
        packets = codec.append(args.model, args.table, args.out, **settings)
    else:
        codec.write_packets(packets := codec.encode(args.model, args.table, **settings), args.out)
    sizes = [len(packet) for packet in packets]
    if sizes:
        number_sent = f"{len(sizes)} packet{'s' * (len(sizes) > 1)}"
        print(f"{args.out}: {number_sent}, {sum(sizes)} bytes to send, the longest {max(sizes)}")
    else:
        print(f"{args.out}: nothing to send, since it holds all these readings already")


def _decode(args: argparse.Namespace) -> None:
    from moorage.codec.schema import with_units_in_headings
    from moorage.data.tables import write_table

    check_outputs([args.out], [args.model, *args.packets], args.force)
    table = codec.decode(args.model, args.packets, args.skip_damaged)
    write_table(with_units_in_headings(table), args.out)
    print(f"{args.out}: {len(table)} snapshots of {table.shape[1]} stations")


def _compare(args: argparse.Namespace) -> None:
    from moorage.codec.comparison import OUTPUTS

    outputs = [Path(args.out, name) for name in OUTPUTS]
    check_outputs(outputs, [args.table], args.force)
    result = codec.compare(args.table, args.out, args.k, args.seed)
    shown = result.query("split == 'chronological' and batch == 1").dropna(subset="k")
    columns = ["k", "method", "bytes", "rmse", "worst_error"]
    print(
        f"Chronological split: {shown['snapshots'].iloc[0]} snapshots of {shown['stations'].iloc[0]} stations"
    )
    print(shown[columns].to_string(index=False, float_format="{:.3g}".format))
    print("Only `predictive` pays for times and checks, about 6 bytes a packet. See the table for batches.")
    print(f"Wrote {outputs[0]} and {outputs[1]}")
