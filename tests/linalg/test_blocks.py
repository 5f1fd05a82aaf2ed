import tracemalloc

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from moorage.blocks.passes import row_blocks, stack_rows, sum_rows
from moorage.blocks.threads import map_threads, serial_blas

DATA = np.random.default_rng(0).normal(size=(5000, 300)).astype("f")


@pytest.fixture(autouse=True)
def several_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")


def test_sums_are_the_same_to_the_bit_on_any_number_of_cores(monkeypatch):
    (many,) = sum_rows(lambda block: (block.T @ block,), DATA)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    np.testing.assert_array_equal(sum_rows(lambda block: (block.T @ block,), DATA)[0], many)
    np.testing.assert_allclose(many, DATA.T.astype(float) @ DATA, atol=0.01)


def test_outputs_of_any_length_are_joined_in_order():
    index = np.arange(len(DATA))
    late, firsts = stack_rows(lambda block, at: (at[at > 3000], block[:1]), DATA, index)
    starts = [rows.start for rows in row_blocks(*DATA.shape)]
    np.testing.assert_array_equal(late, index[3001:])
    np.testing.assert_array_equal(firsts, DATA[starts])
    (shifted,) = stack_rows(lambda block, at, add: (at[:1] + add,), DATA, index, add=1)
    assert shifted.tolist() == [start + 1 for start in starts]


def test_stacking_holds_no_second_copy(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    tracemalloc.start()
    stack_rows(lambda block: (block + 1,), DATA)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * DATA.nbytes


def test_a_failure_in_any_thread_is_raised():
    with pytest.raises(ZeroDivisionError):
        map_threads(lambda item: 1 / (item - 37), range(100))


def test_passes_may_be_nested():
    assert map_threads(lambda count: sum(map_threads(abs, range(count))), range(20))[-1] == 171


def test_blas_gets_its_threads_back():
    def counts():
        return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]

    before = counts()
    with serial_blas(), serial_blas():
        pass
    assert counts() == before
