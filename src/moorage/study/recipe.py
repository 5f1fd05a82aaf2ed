"""How one entry of the config's `methods` makes its designs, in a trial, a search or a plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from moorage.design.design import Design
from moorage.design.fit import fit_many
from moorage.field.layout import Field
from moorage.study.config.datasets import Moorings


@dataclass(frozen=True)
class Recipe:
    name: str
    weights: str
    options: dict[str, Any]
    constraints: dict[str, Any]
    reduce: dict[str, Any] = field(default_factory=dict)
    moorings: dict[str, Any] = field(default_factory=dict)  # the dataset's real array, if it has one
    indices: dict[str, Any] = field(default_factory=dict)  # the dataset's, which are scored

    def with_options(self, options: dict[str, Any]) -> "Recipe":
        return replace(self, options=self.options | options)

    def designs(self, train: Field, requests: Sequence[tuple[int, int]]) -> Iterator[Design]:
        """One for each (sensor count, seed)."""
        existing = {"existing": Moorings(**self.moorings).table()} if self.moorings else {}
        constraints = self.constraints | existing
        for design in fit_many(train, requests, self.name, self.weights, self.options, **constraints):
            yield design.reduce(**self.reduce) if self.reduce else design
