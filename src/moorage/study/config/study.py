"""The model of a whole config. config/README.md describes it for users."""

# ruff: noqa: RUF012 (pydantic copies its defaults)

from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from moorage.methods import find_method
from moorage.study.codec.config import CodecStudy
from moorage.study.config.base import Name, Number, OneOrMore, Section, Whole
from moorage.study.config.datasets import Dataset, Date
from moorage.study.config.methods import MethodEntry
from moorage.study.config.noises import Noise
from moorage.study.folds import Fold, Holdout, Share, Until, blocked

Count = Annotated[Whole, Field(ge=0)]


class FoldEntry(Section):
    """One way to split the record: give `holdout`, `until` or `blocked`."""

    holdout: Annotated[Whole, Field(ge=2)] | Annotated[Number, Field(ge=0.01, lt=1)] | None = None
    """So many snapshots train, from the first, or this share of them; the rest test."""
    until: Annotated[Date, Field(pattern=r"^\d{4}(-\d\d){0,2}$")] | None = None
    """The snapshots to the end of this year, month or day train; the rest test."""
    blocked: Annotated[Whole, Field(ge=2, le=1000)] | None = None
    """So many contiguous blocks, each tested in turn."""
    noises: OneOrMore[Name] | None = None
    """The noises to run on these folds; by default, all."""
    methods: OneOrMore[Name] | None = None
    """The methods to run on these folds, by label; by default, all."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if [self.holdout, self.until, self.blocked].count(None) != 2:
            raise ValueError("give `holdout`, `until` or `blocked`, each on a line of its own: - holdout: 42")
        return self

    @property
    def folds(self) -> list[Fold]:
        if self.holdout:
            return [Holdout(int(self.holdout)) if self.holdout > 1 else Share(100 * self.holdout)]
        return [Until(self.until)] if self.until else list(blocked(self.blocked or 0))


class Paper(Section):
    """Judge the claims of Zhang et al. 2024 on these datasets. A variable left out is "not tested"."""

    temperature: Name | None = None
    salinity: Name | None = None


class Trial(NamedTuple):
    dataset: str
    method: str  # its label
    noise: str
    fold: str


class Study(Section):
    """A comparison of methods: each dataset × method × noise × fold is one trial."""

    name: Name
    """Results go to results/<name>/. By default, the config file's name."""
    seed: Count = 0
    datasets: dict[Name, Dataset] = {}
    methods: OneOrMore[MethodEntry] = []
    noises: Annotated[dict[Name, Noise], Field(min_length=1)] = {"clean": Noise()}
    folds: OneOrMore[FoldEntry] = []
    sensors: OneOrMore[Count] = [10]
    """Sensor counts to run on every fold. The figures show the first."""
    sweep: list[Count] = []
    """More counts, run on the holdout folds only."""
    draws: Annotated[Whole, Field(ge=1, le=1000)] = 10
    """How often a method with random sensors is run; tables give the median."""
    weights: Literal["area", "equal"] = "area"
    """How much each cell counts when the sensors are chosen, and in `rmse`."""
    snapshot: Whole = -1
    """The test snapshot that the maps show, from 0; -1 is the last."""
    plans: list[Name] = []
    """Methods, by label, to fit on each whole dataset too."""
    compare: list[Name] = []
    """Methods, by label, whose designs get a paired comparison with the first of them."""
    figures: bool = True
    """Whether to draw the figures, which take most of a small study's time."""
    paper: Paper | None = None
    warm_start: bool = True
    """Fork short local jobs from one process that has the libraries imported, which saves a second a job."""
    dask_scheduler: str | None = None
    """The address of a dask.distributed scheduler, for fields larger than memory."""
    codec: CodecStudy | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.codec is None or self.datasets or self.methods:
            wanted = {"datasets": self.datasets, "methods": self.methods, "folds": self.folds or self.plans}
            for key in (key for key, value in wanted.items() if not value):
                raise ValueError(f"`{key}` is missing; a config is a whole study, so copy config/config.yaml")
        labels = [method.label for method in self.methods]
        _no_repeats(labels, "methods", "give each entry its own `label`")
        _no_repeats([fold.name for entry in self.folds for fold in entry.folds], "folds", "remove one")
        _no_repeats(self.sensors, "sensors", "remove one")
        _all_known(self.plans, labels, "plans")
        _all_known(self.compare, self.methods_by_fold[self.main_folds[0]] if self.folds else (), "compare")
        _no_repeats(self.compare, "compare", "remove one")
        if len(self.compare) == 1:
            raise ValueError("compare: name at least two methods")
        _all_known([name for entry in self.folds for name in entry.noises or ()], self.noises, "folds.noises")
        _all_known([name for entry in self.folds for name in entry.methods or ()], labels, "folds.methods")
        _all_known([name for _, name in self.paper or () if name], self.datasets, "paper")
        return self

    @cached_property
    def entries(self) -> dict[str, MethodEntry]:
        return {method.label: method for method in self.methods}

    @cached_property
    def noises_by_fold(self) -> dict[str, list[str]]:
        return {fold.name: entry.noises or list(self.noises) for entry in self.folds for fold in entry.folds}

    @cached_property
    def methods_by_fold(self) -> dict[str, list[str]]:
        return {
            fold.name: entry.methods or list(self.entries) for entry in self.folds for fold in entry.folds
        }

    @cached_property
    def main_folds(self) -> list[str]:
        """The folds that run the sweep and keep their designs. The figures show the first."""
        holdouts = [entry.folds[0].name for entry in self.folds if not entry.blocked]
        return holdouts or list(self.noises_by_fold)[:1]

    def counts(self, fold: str) -> list[int]:
        return list(dict.fromkeys(self.sensors + self.sweep * (fold in self.main_folds)))

    def draws_of(self, label: str) -> int:
        return self.draws if find_method(self.entries[label].name).random_sites else 1

    def trials(self) -> list[Trial]:
        return [
            Trial(dataset, method, noise, fold)
            for dataset in self.datasets
            for method in self.entries
            for noise in self.noises
            for fold, noises in self.noises_by_fold.items()
            if noise in noises and method in self.methods_by_fold[fold]
        ]


def _no_repeats(values: list[Any], key: str, way_out: str) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"{key}: {value} is listed {count} times; {way_out}")


def _all_known(names: list[str], known: Any, key: str) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{key}: {name!r} is not in this study; choose among {', '.join(known)}")
