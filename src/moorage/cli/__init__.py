"""The `moorage` command. This package only parses arguments; the work lives in the library.

Each module of commands has `add_commands(commands)`, and imports the library only when a command runs.
"""

import os
import sys
import warnings
from collections.abc import Sequence

from moorage import __version__
from moorage.cli import clean, codec, compare, init, plan, reduce, use
from moorage.cli.manners import Parser, join_numbers
from moorage.cli.startup import spare_collections
from moorage.files import must_be_new

_EXAMPLES = """\
examples:
  moorage fit sst.nc --var sst --sensors 10 --out plan/
  moorage sample plan/design.nc later.nc --out readings.csv
  moorage reconstruct plan/design.nc readings.csv --out field.nc
  moorage evaluate plan/design.nc later.nc
  moorage init my-study/

`moorage COMMAND --help` explains one command. Set MOORAGE_DEBUG=1 to see an error's traceback.
"""


def build_parser() -> Parser:
    parser = Parser(
        prog="moorage",
        description="Choose where to put a few ocean sensors, and rebuild the whole field from them.",
        epilog=_EXAMPLES,
    )
    parser.add_argument("--version", action="version", version=f"moorage {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (plan, reduce, use, compare, clean, init, codec):
        module.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    args = build_parser().parse_args(join_numbers(words) or ["--help"])
    if argv is None:  # the process is this command's own
        spare_collections()
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # a terminal may lack × or °
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            args.run(args)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `moorage ... | head`; keep Python from flushing into it at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, MemoryError) as error:
        if os.environ.get("MOORAGE_DEBUG"):
            raise
        print(f"moorage: error: {_one_line(error)}", file=sys.stderr)
        return 1
    finally:
        must_be_new.clear()
    return 0


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"moorage: warning: {' '.join(str(message).splitlines())}", file=sys.stderr)


def _one_line(error: Exception) -> str:
    text = str(error)
    if isinstance(error, OSError) and error.filename and error.strerror:
        text = f"{os.fsdecode(error.filename)}: {error.strerror}"
    elif isinstance(error, MemoryError):
        text = f"out of memory ({text or 'no size given'}); try a smaller --region or time span"
    return " ".join(text.splitlines())
