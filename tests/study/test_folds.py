import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moorage.errors import InputError
from moorage.study.config.study import FoldEntry
from moorage.study.folds import Holdout, blocked, parse_fold, split


@given(st.integers(2, 12), st.integers(12, 200))
def test_blocks_test_each_snapshot_once_in_order_and_never_train_on_it(blocks, count):
    splits = [split(parse_fold(fold.name), count) for fold in blocked(blocks)]
    assert list(np.concatenate([test for _, test in splits])) == list(range(count))
    assert np.ptp([len(test) for _, test in splits]) <= 1
    for train, test in splits:
        assert list(train) == [step for step in range(count) if step not in test]


def test_a_holdout_trains_on_the_first_snapshots():
    train, test = split(parse_fold(Holdout(3).name), 5)
    assert (list(train), list(test)) == ([0, 1, 2], [3, 4])


@pytest.mark.parametrize(
    ("entry", "trained"), [({"holdout": 0.7}, 21), ({"until": 1997}, 12), ({"until": "1998-02"}, 14)]
)
def test_a_share_or_a_date_ends_the_training(entry, trained):
    dates = [f"{1997 + month // 12}-{month % 12 + 1:02}-15" for month in range(30)]
    (fold,) = FoldEntry(**entry).folds
    train, test = split(parse_fold(fold.name), 30, dates)
    assert (list(train), list(test)) == (list(range(trained)), list(range(trained, 30)))


def test_a_fold_with_nothing_to_test_gives_both_numbers():
    with pytest.raises(InputError, match="holdout60 leaves 54 of the 54"):
        split(Holdout(60), 54)
