"""Splitting a record into training and test snapshots. A time series is never shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moorage.errors import InputError

FEWEST_TRAINING = 2
FOLD_PATTERN = r"holdout\d+|holdout[\d.]+pc|until[\d-]+|block\d+of\d+"


@dataclass(frozen=True)
class Holdout:
    """The first `train` snapshots train, and the rest test."""

    train: int

    @property
    def name(self) -> str:
        return f"holdout{self.train}"

    def test_span(self, count: int, dates: Sequence[str]) -> slice:
        return slice(self.train, count)


@dataclass(frozen=True)
class Share:
    """The first `percent` of the snapshots train, and the rest test."""

    percent: float

    @property
    def name(self) -> str:
        return f"holdout{self.percent:g}pc"

    def test_span(self, count: int, dates: Sequence[str]) -> slice:
        return slice(int(count * self.percent / 100), count)


@dataclass(frozen=True)
class Until:
    """The snapshots to the end of a year, a month or a day train, and the rest test."""

    date: str

    @property
    def name(self) -> str:
        return f"until{self.date}"

    def test_span(self, count: int, dates: Sequence[str]) -> slice:
        return slice(sum(date[: len(self.date)] <= self.date for date in dates), count)


@dataclass(frozen=True)
class Block:
    """Contiguous block `number` (from 1) of `blocks` tests, and the others train."""

    number: int
    blocks: int

    @property
    def name(self) -> str:
        return f"block{self.number}of{self.blocks}"

    def test_span(self, count: int, dates: Sequence[str]) -> slice:
        return slice((self.number - 1) * count // self.blocks, self.number * count // self.blocks)


Fold = Holdout | Share | Until | Block


def blocked(blocks: int) -> list[Block]:
    return [Block(number, blocks) for number in range(1, blocks + 1)]


def parse_fold(name: str) -> Fold:
    """The fold whose `name` this is."""
    if name.startswith("until"):
        return Until(name.removeprefix("until"))
    if name.endswith("pc"):
        return Share(float(name.removeprefix("holdout").removesuffix("pc")))
    if name.startswith("holdout"):
        return Holdout(int(name.removeprefix("holdout")))
    return Block(*map(int, name.removeprefix("block").split("of")))


def split(fold: Fold, count: int, dates: Sequence[str] = ()) -> tuple[np.ndarray, np.ndarray]:
    """Positions of the training and of the test snapshots, in a record of `count` with these ISO dates."""
    steps = np.arange(count)
    test = steps[fold.test_span(count, dates)]
    train = np.setdiff1d(steps, test)
    if not len(test) or len(train) < FEWEST_TRAINING:
        raise InputError(
            f"fold {fold.name} leaves {len(train)} of the {count} snapshots to train and {len(test)} to "
            f"test; it needs at least {FEWEST_TRAINING} and 1"
        )
    return train, test
