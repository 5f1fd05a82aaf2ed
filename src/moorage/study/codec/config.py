"""The `codec` section of a study's config, and the trials that it asks for."""

# ruff: noqa: RUF012 (pydantic copies its defaults)

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from moorage.errors import InputError
from moorage.study.config.base import Number, OneOrMore, Section, Whole
from moorage.study.paths import expand

Method = Literal["ssae", "ssae_cs", "ssae_random", "pca", "pca_largest", "dft", "dct", "dictionary"]
Positive = Annotated[Whole, Field(ge=1)]
Amount = Annotated[Number, Field(ge=0)]
SLOW_DICTIONARY = "dictionary_full"


class Trial(NamedTuple):
    experiment: str  # sparsity, gamma, overcomplete, trace or timing
    method: str
    k: int
    fold: int
    size: int | None = None
    gamma: float | None = None
    noise: float = 0.0

    @property
    def name(self) -> str:
        settings = {"k": self.k, "L": self.size, "gamma": self.gamma, "noise": self.noise or None}
        label = "_".join(f"{key}{value}" for key, value in settings.items() if value is not None)
        return f"{self.experiment}/{self.method}/{label}/fold{self.fold + 1}"


class CodecStudy(Section):
    """The experiments of Abu Alsheikh et al. 2015 on a table of stations."""

    table: str
    """A CSV with a time column and a column a station."""
    folds: Annotated[Whole, Field(ge=2, le=25)] = 10
    """Of the shuffled complete rows."""
    methods: OneOrMore[Method] = [
        "ssae",
        "ssae_cs",
        "ssae_random",
        "pca",
        "pca_largest",
        "dft",
        "dct",
        "dictionary",
    ]
    """`ssae_random` starts from random weights, where `ssae` starts from the principal axes."""
    k: OneOrMore[Positive] = [3, 5, 9]
    """Each method runs at each of these sparsities."""
    detail_k: Positive = 9
    """The sparsity of the learning curve, the activations, the γ sweep and the timing."""
    gammas: list[Amount] = [0.0001, 0.001, 0.01, 0.1, 1.0]
    sizes: list[Positive] = []
    """Code lengths L for the overcomplete table, each with and without noise. L = N is always among them."""
    overcomplete_k: Positive = 5
    noise: Annotated[Number, Field(gt=0)] = 1.0
    """The standard deviation of the Gaussian noise added there, in the table's units."""
    timing: bool = True
    """Time the paper's dictionary learner too, which is the slowest job."""

    def check(self) -> None:
        from moorage.codec.rows import rows_to_compare
        from moorage.codec.schema import as_table

        stations = rows_to_compare(as_table(expand(self.table))).shape[1]
        if (most := max(*self.k, self.detail_k, self.overcomplete_k)) >= stations:
            raise InputError(
                f"a k of {most} is too many for {stations} stations; lower k, detail_k or overcomplete_k"
            )
        if self.sizes and min(self.sizes) <= stations:
            raise InputError(f"sizes must be above the {stations} stations; remove {min(self.sizes)}")

    def trials(self) -> dict[str, Trial]:
        trials = [Trial("trace", "ssae", self.detail_k, 0)]
        if self.timing:
            trials += [Trial("timing", name, self.detail_k, 0) for name in ("ssae", SLOW_DICTIONARY)]
        for fold in range(self.folds):
            trials += [Trial("sparsity", method, k, fold) for method in self.methods for k in self.k]
            trials += [Trial("gamma", "ssae", self.detail_k, fold, gamma=gamma) for gamma in self.gammas]
            trials += [
                Trial("overcomplete", "ssae", self.overcomplete_k, fold, size, noise=noise)
                for size in (None, *self.sizes)
                for noise in (0.0, self.noise)
            ]
        return {trial.name: trial for trial in trials}
