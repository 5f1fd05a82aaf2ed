"""A model whose class is a user's own. It is stored by its fields' names, and made again only from a class
that the user has imported, or that belongs to a method which they installed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from moorage.errors import InputError
from moorage.field.clock import Clock
from moorage.methods.base import Estimate, Model
from moorage.methods.stored.names import Arrays, Stored, plain

PREFIX = "own_"  # keeps a user's names apart from the format's
_COMMON = {part.name for part in fields(Model)}


@dataclass(frozen=True, kw_only=True)
class StoredModel(Model):
    """Stands in for a model whose class was not defined at loading. Only rebuilding needs that class."""

    kind: str
    method: str
    arrays: Arrays

    def estimate(self, readings: np.ndarray, clock: Clock, reading_std: np.ndarray | None = None) -> Estimate:
        return self._made.estimate(readings, clock, reading_std)

    @cached_property
    def _made(self) -> Model:
        from moorage.methods.own import find_installed

        find_installed(self.method)
        if (model := self.made_if_defined()) is self:
            raise InputError(
                f"this design is by your own method {self.method}, and rebuilding needs its class "
                f"{self.kind}; import that first, or name its file: "
                "moorage.load(path, method=FILE), or --method FILE"
            )
        return model

    @property
    def values(self) -> dict[str, np.ndarray]:
        return {
            name.removeprefix(PREFIX): own for name, own in self.arrays.items() if name.startswith(PREFIX)
        }

    def made_if_defined(self) -> Model:
        # A class from a script or notebook may since have moved to any module.
        name = self.kind.removeprefix("__main__.")
        classes = [own for own in _subclasses(Model) if name in (_kind_of(own), own.__name__)]
        if not classes:
            return self
        given = {name: plain(values) for name, values in self.values.items()}
        try:
            return classes[-1](sensors=self.sensors, history=self.history, **given)
        except TypeError as error:
            raise InputError(
                f"the class {self.kind} has other fields than when the design was saved ({error}); fit again"
            ) from error


def own_kind(model: Model) -> str:
    return model.kind if isinstance(model, StoredModel) else _kind_of(type(model))


def pack_own(model: Model) -> dict[str, Stored]:
    arrays = model.values if isinstance(model, StoredModel) else _arrays_of(model)
    return {
        PREFIX + name: Stored(_dims(name, values.ndim), values, f"the field {name} of {own_kind(model)}")
        for name, values in arrays.items()
    }


def _arrays_of(model: Model) -> dict[str, np.ndarray]:
    kind, declared = type(model).__name__, {part.name: part for part in fields(model)}
    if loose := [name for name in vars(model) if name not in declared and not hasattr(type(model), name)]:
        raise InputError(f"{kind}.{loose[0]} cannot be saved; make it a field of the dataclass")
    arrays = {}
    for name, part in declared.items():
        value = getattr(model, name)
        if name in _COMMON or not part.init or value is part.default is None:
            continue
        is_plain = isinstance(value, np.ndarray | np.generic | int | float | str)
        if not is_plain or np.asarray(value).dtype.kind not in "biufU":
            raise InputError(
                f"{kind}.{name} cannot be saved: a model's fields must be NumPy arrays of real numbers, "
                f"numbers or text, not {type(value).__name__}"
            )
        arrays[name] = np.asarray(value)
    return arrays


def _dims(name: str, count: int) -> tuple[str, ...]:
    return tuple(f"{PREFIX}{name}_axis{axis}" for axis in range(count))


def _kind_of(model_class: type) -> str:
    """Such as kriging.Kriged: the same whether kriging.py was imported, installed or named as a file."""
    return f"{model_class.__module__.rpartition('.')[2]}.{model_class.__name__}"


def _subclasses(parent: Any) -> Iterator[type[Model]]:
    for child in parent.__subclasses__():
        yield child
        yield from _subclasses(child)
