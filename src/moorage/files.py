"""Writing files and folders so that a failure leaves nothing half-written."""

import errno
import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import locket

from moorage.errors import InputError

# Outputs that a command found absent, and may not overwrite should another command write them first.
must_be_new: set[Path] = set()

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PROBE_BYTES = 2**20  # more than a library leaves free when its own write has failed


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write a file or folder to; it replaces `path` only on success."""
    final = Path(path).absolute()
    final.parent.mkdir(parents=True, exist_ok=True)
    with _scratch_beside(final) as scratch:
        draft = scratch / final.name
        try:
            yield draft
        except (OSError, RuntimeError) as error:  # netCDF4 reports a full disk as "HDF error"
            if cause := _lack_of_room(error, draft):
                raise OSError(cause, os.strerror(cause), os.fspath(path)) from error
            raise
        if final in must_be_new:
            _claim(final, draft.is_dir())
        if draft.is_dir() and final.is_dir():
            # A rename cannot replace a folder, so the old one leaves with the scratch folder.
            final.rename(scratch / f"{final.name[:100]}.old")
        draft.replace(final)


@contextmanager
def held(lock: Path) -> Iterator[None]:
    """Hold a lock on this file, which the system releases however the process ends."""
    with ExitStack() as stack:
        with suppress(OSError):  # some cluster file systems have no locks; `is_abandoned` then says no
            stack.enter_context(locket.lock_file(lock))
        yield


def is_abandoned(lock: Path) -> bool:
    """Whether it is certain that no process is inside `held(lock)`."""
    with suppress(OSError, locket.LockError), locket.lock_file(lock, timeout=0):
        return True
    return False


@contextmanager
def _scratch_beside(final: Path) -> Iterator[Path]:
    """A hidden folder next to `final`. Those that killed writers of `final` left behind are removed."""
    prefix = f".{final.name[:100]}."
    for other in final.parent.glob(f"{glob.escape(prefix)}{'?' * 8}.partial"):
        # A writer takes its lock before it makes anything else.
        if any(part.name != "lock" for part in other.glob("*")) and is_abandoned(other / "lock"):
            shutil.rmtree(other, ignore_errors=True)
    scratch = Path(tempfile.mkdtemp(prefix=prefix, suffix=".partial", dir=final.parent))
    try:
        with held(scratch / "lock"):
            (scratch / "draft").mkdir()
            yield scratch / "draft"
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _lack_of_room(error: Exception, draft: Path) -> int | None:
    """The system's error number, if the disk or the user's quota is full."""
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        return None if error.filename and not str(error.filename).startswith(str(draft)) else error.errno
    try:
        with open(draft if draft.is_file() else draft.with_name(".probe"), "ab") as probe:
            probe.write(os.urandom(_PROBE_BYTES))
    except OSError as refusal:
        return refusal.errno if refusal.errno in _NO_ROOM else None
    return None


def _claim(final: Path, is_folder: bool) -> None:
    """Creating a name is the one step that every file system lets only one process win."""
    must_be_new.discard(final)
    try:
        final.mkdir() if is_folder else final.touch(exist_ok=False)
    except FileExistsError:
        raise InputError(
            f"another command wrote {final} meanwhile; add --force to overwrite it, or choose another --out"
        ) from None
