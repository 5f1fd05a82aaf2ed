"""`moorage init`."""

import shlex
from argparse import Namespace
from pathlib import Path

from moorage.cli.manners import Commands, add_command, add_force
from moorage.errors import InputError
from moorage.template import BACKUP, template_files, upgrade_study, write_template


def add_commands(commands: Commands) -> None:
    examples = ["moorage init my-study/", "cd my-study && snakemake --cores 2"]
    parser = add_command(commands, "init", "make a workflow folder, ready to run", examples, run_init)
    parser.add_argument("folder", type=Path, help="where the study goes; it is made if need be")
    choice = parser.add_mutually_exclusive_group()
    add_force(choice)
    text = "bring a folder of an earlier moorage up to date; its config and results stay"
    choice.add_argument("--upgrade", action="store_true", help=text)


def run_init(args: Namespace) -> None:
    if args.folder.is_file():
        raise InputError(f"{args.folder} is a file; name a folder for the study")
    if args.upgrade:
        moved = upgrade_study(args.folder)
        print(f"{args.folder} is up to date, and uses the rules of the installed moorage.")
        if moved:
            print(f"Moved to {args.folder / BACKUP}, in case you had edited them: {', '.join(sorted(moved))}")
        return
    taken = [args.folder / name for name in template_files() if (args.folder / name).exists()]
    if taken and not args.force:
        raise InputError(
            f"{taken[0]} exists; add --upgrade to keep the study's config, --force to overwrite it, "
            "or choose another folder"
        )
    write_template(args.folder)
    print(f"Wrote a study to {args.folder}. Its settings are in config/config.yaml. To run the demo:")
    print(f"  cd {shlex.quote(str(args.folder))} && snakemake --cores 2")
