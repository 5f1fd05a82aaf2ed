"""Snakemake leaves its locks behind when it is killed, and then refuses to start. This takes them away.

Each run notes the locks that it took, in a file that it holds until it ends. Only the locks in the note of
a run that has ended on this machine are ever removed.
"""

import atexit
import json
import os
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

from moorage.files import held, is_abandoned

_LOCKS = Path(".snakemake", "locks")
_RUNS = Path(".snakemake", "moorage", "live")
Lock = tuple[str, int]  # Snakemake reuses the names, so a lock is known by its name and its time


def present_locks() -> set[Lock]:
    found = set()
    for lock in _LOCKS.glob("*.lock"):
        with suppress(FileNotFoundError):  # its run has just ended
            found.add((lock.name, lock.stat().st_mtime_ns))
    return found


def clear_dead_locks() -> None:
    notes = list(_RUNS.glob("*.json"))
    # A file lock may not show on another machine, and two runs that start together note each other's locks.
    here = socket.gethostname()
    if not all(note.stem.rpartition("@")[0] == here and is_abandoned(_holder(note)) for note in notes):
        return
    for note in notes:
        with suppress(FileNotFoundError, json.JSONDecodeError):
            for name, _ in present_locks() & set(map(tuple, json.loads(note.read_bytes()))):
                (_LOCKS / name).unlink()
        _forget(note)


def note_run(locks: set[Lock]) -> None:
    """Say that this process holds `locks`, until it exits."""
    note = (_RUNS / f"{socket.gethostname()}@{os.urandom(8).hex()}.json").absolute()
    note.parent.mkdir(parents=True, exist_ok=True)
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    until_exit.callback(_forget, note)
    until_exit.enter_context(held(_holder(note)))
    note.write_text(json.dumps(sorted(locks)))


def _holder(note: Path) -> Path:
    return note.with_suffix(".held")


def _forget(note: Path) -> None:
    note.unlink(missing_ok=True)
    _holder(note).unlink(missing_ok=True)
