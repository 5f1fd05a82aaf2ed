import weakref
from threading import Barrier

import numpy as np

from moorage.blocks.threads import map_threads


def test_a_nested_map_keeps_nothing_while_every_thread_is_busy(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    both = Barrier(2, timeout=30)

    def watched_array():
        values = np.zeros(3)
        map_threads(values.__getitem__, range(3))
        return weakref.ref(values)

    def is_freed(_):
        both.wait()
        freed = watched_array()() is None
        both.wait()
        return freed

    assert map_threads(is_freed, range(2)) == [True, True]
