"""One pool of threads for all passes, with results taken in a fixed order."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar
from weakref import proxy

import numpy as np
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")
LARGEST_HEAP_BYTES = 2**25 - 2**16


def thread_count() -> int:
    """The cores to use. Snakemake and SLURM users state them in OMP_NUM_THREADS."""
    stated = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if stated.isdecimal() and int(stated):
        return int(stated)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _BlasLimit:
    """The limit is the whole process's, so it is lifted only when its last user leaves."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.users = 0
        self.limits = ExitStack()
        self.limited: set[bool] = set()

    @contextmanager
    def held(self) -> Iterator[None]:
        with_scipy = "scipy.linalg" in sys.modules  # it brings a second BLAS
        with self.lock:
            self.users += 1
            if with_scipy not in self.limited:
                self.limited.add(with_scipy)
                self.limits.enter_context(_libraries(with_scipy).limit(limits=1, user_api="blas"))
        try:
            yield
        finally:
            with self.lock:
                self.users -= 1
                if not self.users:
                    self.limited.clear()
                    self.limits.close()


@cache
def _libraries(with_scipy: bool) -> ThreadpoolController:
    return ThreadpoolController()


# Threads work on blocks instead of within BLAS, which keeps results the same on any number of cores.
serial_blas = _BlasLimit().held


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """The caller is one of the `threads`. A spare one would only keep a heap of freed memory of its own."""
    return ThreadPoolExecutor(threads - 1, "moorage")


@cache
def _keep_freed_memory() -> None:
    """glibc hands freed memory back to the system, until it has once seen a larger piece freed (mallopt(3)).

    Each block's work arrays would then be paged in afresh, which takes longer than the work itself.
    """
    np.empty(LARGEST_HEAP_BYTES, np.uint8)


def run_in_order(
    work: Callable[[Any], Result], items: Iterable[Any], take: Callable[[Result], None], threads: int = 0
) -> None:
    """`take(work(item))` for each item. `work` runs on all cores; `take` runs one at a time, in order."""
    waiting, lock = enumerate(items), Lock()
    finished: dict[int, Result] = {}
    turn, failed = 0, False

    def serve() -> None:
        nonlocal turn, failed
        try:
            while not failed:
                with lock:
                    while turn in finished:
                        take(finished.pop(turn))
                        turn += 1
                    job = next(waiting, None)
                if job is None:
                    return
                finished[job[0]] = work(job[1])
        except BaseException:
            failed = True
            raise

    cores = thread_count()
    _keep_freed_memory()
    with serial_blas():
        # By proxy, since a cancelled task stays in a busy pool's queue, and would keep the work's arrays.
        helpers = [
            _pool(cores, os.getpid()).submit(proxy(serve)) for _ in range(min(threads or cores, cores) - 1)
        ]
        try:
            serve()
        finally:
            for helper in [helper for helper in helpers if not helper.cancel()]:
                helper.result()


def map_threads(work: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
    """`work(item)` for each item, in order, on all cores."""
    results: list[Result] = []
    run_in_order(work, items, results.append)
    return results
