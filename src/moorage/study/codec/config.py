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
# The method that runs for each reading of a choice that the paper leaves open.
STARTS = {"from the principal axes": "ssae", "from random weights": "ssae_random"}
DICTIONARIES = {"tuned": "dictionary", "default": "dictionary_default"}


class Trial(NamedTuple):
    experiment: str  # sparsity, gamma, overcomplete or trace
    method: str
    ks: tuple[int, ...]  # several only for a method that learns once for all K
    fold: int
    size: int | None = None
    gamma: float | None = None
    noise: float = 0.0

    @property
    def name(self) -> str:
        settings = {
            "k": "-".join(map(str, self.ks)),
            "L": self.size,
            "gamma": self.gamma,
            "noise": self.noise or None,
        }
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
    """`ssae_random` starts from random weights, where `ssae` starts from the principal axes. Each of the two
    that is listed also runs the γ sweep and the overcomplete codes."""
    dictionaries: OneOrMore[Literal["tuned", "default"]] = ["tuned", "default"]
    """Readings of the baseline `dictionary`. `tuned` sends the snapshot's mean and searches its penalty.
    `default` is scikit-learn's learner with its defaults, on z-scores, and is the slowest job."""
    k: OneOrMore[Positive] = [3, 5, 9]
    """Each method runs at each of these sparsities."""
    detail_k: Positive = 9
    """The sparsity of the learning curve, the activations and the γ sweep."""
    gammas: list[Amount] = [0.0001, 0.001, 0.01, 0.1, 1.0]
    sizes: list[Positive] = []
    """Code lengths L for the overcomplete table, each with and without noise. L = N is always among them."""
    overcomplete_k: Positive = 5
    noise: Annotated[Number, Field(gt=0)] = 1.0
    """The standard deviation of the Gaussian noise added there, in the table's units."""
    timing: bool = True
    """Judge the claim on training time, from the jobs' CPU seconds."""

    def check(self) -> None:
        from moorage.codec.rows import rows_to_compare
        from moorage.data.readings import as_table

        stations = rows_to_compare(as_table(expand(self.table))).shape[1]
        if (most := max(*self.k, self.detail_k, self.overcomplete_k)) >= stations:
            raise InputError(
                f"a k of {most} is too many for {stations} stations; lower k, detail_k or overcomplete_k"
            )
        if self.sizes and min(self.sizes) <= stations:
            raise InputError(f"sizes must be above the {stations} stations; remove {min(self.sizes)}")

    def trials(self) -> dict[str, Trial]:
        learners = [DICTIONARIES[way] for way in self.dictionaries if "dictionary" in self.methods]
        methods = [*(method for method in self.methods if method != "dictionary"), *learners]
        trials = [Trial("trace", "ssae", (self.detail_k,), 0)]
        for fold in range(self.folds):
            for method in methods:
                batches = [tuple(self.k)] if method == DICTIONARIES["default"] else [(k,) for k in self.k]
                trials += [Trial("sparsity", method, ks, fold) for ks in batches]
            for method in [method for method in STARTS.values() if method in methods] or ["ssae"]:
                trials += [Trial("gamma", method, (self.detail_k,), fold, gamma=each) for each in self.gammas]
                trials += [
                    Trial("overcomplete", method, (self.overcomplete_k,), fold, size, noise=noise)
                    for size in (None, *self.sizes)
                    for noise in (0.0, self.noise)
                ]
        return {trial.name: trial for trial in trials}
