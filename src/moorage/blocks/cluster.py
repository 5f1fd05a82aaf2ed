"""Reaching a `dask.distributed` cluster. Moorage starts none of its own."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from moorage.errors import InputError

CONNECT_SECONDS = 10


@contextmanager
def use_scheduler(address: str | None) -> Iterator[None]:
    """Within this, passes over a lazy field run on that scheduler's workers. None changes nothing."""
    if not address:
        yield
        return
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except ValueError as error:
        raise InputError(f"{address!r} is not a scheduler's address; write it as tcp://HOST:PORT") from error
    except OSError as error:
        raise OSError(f"no Dask scheduler answers at {address}; check the address, or start one") from error
    with client:
        yield


def active_client() -> Any:
    """The client that Dask would use now, if any."""
    if "distributed" not in sys.modules:
        return None
    from dask.base import get_scheduler
    from distributed import Client

    owner = getattr(get_scheduler(), "__self__", None)
    return owner if isinstance(owner, Client) else None
