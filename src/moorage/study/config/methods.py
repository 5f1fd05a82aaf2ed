"""An entry of the config's `methods`."""

from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from moorage.design.constraints.model import Constraints
from moorage.methods import find_method
from moorage.study.config.base import Name, Number, OneOrMore, OptionValue, Section, Text, Whole
from moorage.study.paths import expand, files_in, with_paths


class Search(Section):
    """Choose some of the method's options on validation blocks inside each fold's training data."""

    space: Annotated[dict[str, OneOrMore[OptionValue]], Field(min_length=1)]
    """Each option's values. `bayes` searches between the least and the greatest, on a log scale."""
    strategy: Literal["grid", "bayes"] = "grid"
    trials: Annotated[Whole, Field(ge=1)] = 20
    """How many settings `bayes` tries."""
    blocks: Annotated[Whole, Field(ge=1, le=5)] = 2
    """How many fifths of the training data validate, the last ones, one at a time."""
    hindsight: bool = False
    """Choose on the test snapshots themselves. This flatters a method, and shows a rival at its best."""

    @model_validator(mode="after")
    def _log_scale(self) -> Self:
        values = [value for values in self.space.values() for value in values]
        if self.strategy == "bayes" and not all(type(v) in (int, float) and v > 0 for v in values):
            raise ValueError(
                "bayes searches a log scale, so every value in `space` must be a positive number"
            )
        return self

    @property
    def fits(self) -> int:
        settings = self.trials if self.strategy == "bayes" else prod(map(len, self.space.values()))
        return (1 + settings) * (1 if self.hindsight else self.blocks)


class Reduce(Section):
    """Cut the fitted array, as `Design.reduce` does: give `remove` or `budget`."""

    remove: Annotated[Whole, Field(ge=1)] | None = None
    budget: Annotated[Number, Field(gt=0)] | None = None
    keep: OneOrMore[Text] | None = None
    """The sensors that must stay."""
    running_cost: dict[Text, Annotated[Number, Field(ge=0)]] | str | None = None
    """What each sensor costs, or a CSV file of that; 1 unless it is listed."""

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        if (self.remove is None) == (self.budget is None):
            raise ValueError("give either `remove` or `budget`")
        return self


class MethodEntry(Section):
    """A method's name alone, or with its settings."""

    name: str
    """A built-in or installed method, or a .py file of your own."""
    label: Name
    """What tables and figures call it; by default, its name, or its file's."""
    options: dict[str, OptionValue] = Field(default_factory=dict)
    constraints: Constraints = Constraints()
    search: Search | None = None
    reduce: Reduce | None = None

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = {"name": given}
        if isinstance(given, dict) and given.get("label") is None:
            return {**given, "label": Path(str(given.get("name"))).stem}
        return given

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        find_method(expand(name))
        return expand(name)

    def arguments(self) -> dict[str, Any]:
        """Its options, constraints and cut, as a `Recipe` takes them."""
        given = self.reduce.model_dump(exclude_none=True) if self.reduce else {}
        reduce = {
            name: with_paths(value) if name == "running_cost" else value for name, value in given.items()
        }
        constraints = {name: with_paths(value) for name, value in self.constraints.arguments().items()}
        options = dict(sorted(self.options.items()))
        return {"name": self.name, "options": options, "constraints": constraints, "reduce": reduce}

    def files(self) -> list[str]:
        """Those that its constraints and its cut name."""
        return files_in(*self.constraints.arguments().values(), self.reduce and self.reduce.running_cost)

    @property
    def short_name(self) -> str:
        """Without the folder and suffix of a method that is a file."""
        return Path(self.name).stem
