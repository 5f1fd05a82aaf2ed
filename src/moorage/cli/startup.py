"""A shortcut for a process that runs one command and ends. It is not for anyone else's process."""

import atexit
import gc


def spare_collections() -> None:
    """Do not scan the libraries' many objects for garbage while they are imported, nor again at exit."""
    gc.set_threshold(1_000_000)  # objects, which is three times what a small `fit` makes
    atexit.register(gc.freeze)
