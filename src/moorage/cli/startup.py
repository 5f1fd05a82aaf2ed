"""A shortcut for a process that runs one command and ends. It is not for anyone else's process."""

import atexit
import gc


def spare_collections() -> None:
    """Do not scan the libraries' many objects for garbage while they are imported, nor again at exit."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
