"""A trained codec: what both ends of the link must hold."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from moorage.codec import METHODS
from moorage.codec.model_file import VERSION, fingerprint, from_json, read_model, to_json, write_model
from moorage.codec.packets import Version2
from moorage.codec.packets_v1 import Version1
from moorage.codec.paper.fit import Trainer
from moorage.codec.paper.wire import SnapshotCodec
from moorage.codec.predictive.learn import learn_codec
from moorage.codec.predictive.streams import PredictiveCodec
from moorage.codec.rows import complete_rows
from moorage.codec.schema import Schema, table_of
from moorage.data.request import Var
from moorage.errors import InputError

ERROR_RANGE = (1e-30, 1e30)
OPTIONS = {
    "predictive": ("max_error",),
    "ssae": ("k", "size", "gamma"),
    "ssae_cs": ("k", "size", "gamma", "measurements"),
    "dictionary": ("k", "size"),
}


class Model:
    """What both ends of the link must hold. `train` and `load` make one.

    Attributes:
        id: four bytes that every packet is tied to, so that no other model will decode it.
        max_error: each station's bound; zeros for a method that has none.
        error: the standard deviation of each station's error. A version 1 model of the paper's methods has
            None.
    """

    def __init__(self, content: dict[str, Any], version: int = VERSION) -> None:
        self._content, self.version, self.id = content, version, fingerprint(content)
        self.method: str = content["method"]
        self.schema: Schema = from_json(content["schema"])
        self.coder: PredictiveCodec | SnapshotCodec = from_json(content["coder"])
        self.error: np.ndarray | None = from_json(content.get("error"))
        self.max_error = np.zeros(len(self.schema.headings))
        if isinstance(self.coder, PredictiveCodec):
            self.max_error = self.coder.max_error
            self.error = self.max_error / np.sqrt(3)  # of errors that are spread evenly within the bound

    @cached_property
    def packet_format(self) -> Version1 | Version2:
        if isinstance(self.coder, PredictiveCodec) and self.version > 1:
            return Version2(self.id, self.coder)
        return Version1(self.id, self.coder)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON."""
        write_model(self._content, self.version, path)

    def table(self, times: np.ndarray, values: np.ndarray) -> pd.DataFrame:
        """Decoded readings, which carry their error."""
        table = self.schema.table(times, values)
        if self.error is not None:
            errors = {name: float(f"{each:.3g}") for name, each in zip(table, self.error, strict=True)}
            alike = set(errors.values())
            table.attrs["error"] = alike.pop() if len(alike) == 1 else errors
        return table

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._content, self.version)

    def __repr__(self) -> str:
        return f"<moorage.codec.Model {self.id.hex()}: {self.method}, {len(self.schema.headings)} stations>"


def train(
    readings: Any,
    method: str = "predictive",
    *,
    max_error: float | Mapping[str, float] | None = None,
    k: int | None = None,
    size: int | None = None,
    gamma: float | None = None,
    measurements: int | None = None,
    seed: int = 0,
    var: Var = None,
) -> Model:
    """Learn a codec from past readings. One model serves a whole array, and each of its moorings alone.

    Args:
        readings: a table or mooring file, a folder or glob of them, a DataFrame, a DataArray (time, sensor)
            or an array. Columns such as `papa:10m` and `papa:50m` are taken for the depths of one mooring.
        method: `predictive`, or one of the paper's methods.
        max_error: for `predictive`, the bound on each error in the readings' units. A number, or one for
            each station by id, where "*" stands for the rest.
        k: for the other methods, the count of non-zero values in a code.
        size: the code's length L; by default the number of stations.
        gamma: the autoencoder's sparsity penalty; searched unless given.
        measurements: M for `ssae_cs`; searched unless given.
        seed: for the other methods' random draws.
        var: the variable or variables to read, from files that hold several.
    """
    if method not in METHODS:
        raise InputError(f"there is no codec {method!r}; choose among {', '.join(METHODS)}")
    given = {"max_error": max_error, "k": k, "size": size, "gamma": gamma, "measurements": measurements}
    allowed = OPTIONS.get(method, ("k",))
    for name, value in given.items():
        if value is not None and name not in allowed:
            raise InputError(f"{method} takes no {name}, only {', '.join(allowed)}; or choose another method")
    if given[allowed[0]] is None:
        need = "the largest error to allow, in the readings' units" if method == "predictive" else "such as 5"
        raise InputError(f"{method} needs --{allowed[0].replace('_', '-')} ({allowed[0]}=), {need}")

    table = table_of(readings, var)
    schema = Schema.of(table)
    ticks, values = schema.ticks(table.index), schema.values(table)
    coder: PredictiveCodec | SnapshotCodec
    if max_error is not None:
        order = np.argsort(ticks)
        coder, error = (
            learn_codec(ticks[order], values[order], _bounds(max_error, schema), schema.moorings),
            None,
        )
    else:
        trainer = Trainer(complete_rows(table).to_numpy(), seed)
        coder = trainer.fit(method, k or 0, size, gamma, measurements)
        misses = coder.unpack(coder.pack(trainer.validation)) - trainer.validation
        error = np.sqrt(np.mean(misses**2, axis=0))
    parts = {"type": "Model", "method": method, "schema": schema, "coder": coder, "error": error}
    return Model({name: to_json(part) for name, part in parts.items()})


def load(path: str | os.PathLike[str]) -> Model:
    """The model in a file that `Model.save` wrote, in this release or an earlier one."""
    return Model(*read_model(path))


def as_model(model: Model | str | os.PathLike[str]) -> Model:
    return model if isinstance(model, Model) else load(model)


def _bounds(max_error: float | Mapping[str, float], schema: Schema) -> np.ndarray:
    pairs = max_error.items() if hasattr(max_error, "items") else [("*", max_error)]
    named = {str(name): error for name, error in pairs}
    for error in named.values():
        if not isinstance(error, float | int | np.number):
            raise InputError(
                f"max_error must be a number, or a number for each station id, not {type(error).__name__}"
            )
        if not ERROR_RANGE[0] <= error <= ERROR_RANGE[1]:
            raise InputError(
                f"the maximum error is {error}, but must be from {ERROR_RANGE[0]} to {ERROR_RANGE[1]}; "
                "to lose nothing that was measured, give under half the instruments' resolution"
            )
    bounds = np.full(len(schema.headings), named.pop("*", np.nan), float)
    bounds[schema.places(list(named))] = list(named.values())
    if np.isnan(bounds).any():
        station = schema.headings[np.isnan(bounds).argmax()]
        raise InputError(f"station {station} has no maximum error; give it one, or give one for the rest")
    return bounds
