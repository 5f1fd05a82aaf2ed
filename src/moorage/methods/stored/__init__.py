"""A model as named arrays, and back. A file states the *kind* of its model, and never code to import."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import numpy as np

from moorage.cleaning.cycle import Cycle
from moorage.cleaning.modes import Modes
from moorage.field.clock import Clock
from moorage.gaussian.covariance import Locality
from moorage.gaussian.dynamics import Dynamics
from moorage.gaussian.learning import Tuning
from moorage.gaussian.prior import Calibration, Prior
from moorage.gaussian.transform import Transform
from moorage.methods.base import Model
from moorage.methods.stored import names
from moorage.methods.stored.names import Arrays, Stored, pack, unpack
from moorage.methods.stored.own import StoredModel, own_kind, pack_own
from moorage.placement.plan import Plan
from moorage.placement.siting import Siting

GAUSSIAN = "gaussian"
# The built-in models, by kind: the module, the class, and the stored names of its own fields.
KINDS = {
    "linear": ("moorage.methods.linear", "LinearModel", names.LINEAR),
    "library": ("moorage.methods.sr", "LibraryModel", names.LIBRARY),
    "seasonal": ("moorage.methods.climatology", "SeasonalModel", names.SEASONAL),
    GAUSSIAN: ("moorage.methods.robust.model", "RobustModel", {}),
}


def pack_model(model: Model) -> tuple[str, dict[str, Stored]]:
    """Its kind and its arrays, but for its history and its siting, which a design stores apart."""
    arrays, where = pack(model, names.SENSORS), (type(model).__module__, type(model).__name__)
    for kind, (module, name, own) in KINDS.items():
        if where == (module, name):
            return kind, arrays | (_pack_gaussian(model) if kind == GAUSSIAN else pack(model, own))
    return own_kind(model), arrays | pack_own(model)


def unpack_model(
    kind: str, method: str, arrays: Arrays, history: Arrays, siting: Siting, points: np.ndarray
) -> Model:
    """`points` are the sites' positions on the unit sphere."""
    common = {**unpack(arrays, names.SENSORS), "history": dict(history)}
    if kind not in KINDS:
        return StoredModel(**common, kind=kind, method=method, arrays=arrays).made_if_defined()
    module, name, own = KINDS[kind]
    parts = _unpack_gaussian(arrays, siting, points) if kind == GAUSSIAN else unpack(arrays, own)
    return getattr(import_module(module), name)(**common, **parts)


def unpack_modes(arrays: Arrays) -> Modes:
    return Modes(**unpack(arrays, names.MODES), clock=Clock(**unpack(arrays, names.CLOCK)))


def _pack_gaussian(model: Any) -> dict[str, Stored]:
    prior = model.prior
    return (
        pack(prior.modes, names.MODES)
        | pack(prior.modes.clock, names.CLOCK)
        | pack(prior.transform, names.TRANSFORM)
        | pack(prior.cycle, names.CYCLE)
        | pack(prior.locality, names.LOCALITY)
        | pack(prior.dynamics, names.DYNAMICS)
        | pack(prior.calibration, names.CALIBRATION)
        | pack(model.tuning, names.TUNING)
        | pack(prior, names.PRIOR)
        | pack(model.plan, names.PLAN)
    )


def _unpack_gaussian(arrays: Arrays, siting: Siting, points: np.ndarray) -> dict[str, Any]:
    locality = Locality(**unpack(arrays, names.LOCALITY))
    prior = Prior(
        **unpack(arrays, names.PRIOR),
        modes=unpack_modes(arrays),
        points=points[siting.site],
        transform=Transform(**unpack(arrays, names.TRANSFORM)),
        cycle=Cycle(**unpack(arrays, names.CYCLE)),
        locality=locality,
        dynamics=Dynamics(**unpack(arrays, names.DYNAMICS)),
        calibration=Calibration(**unpack(arrays, names.CALIBRATION)),
    )
    return {
        "prior": prior,
        "tuning": Tuning(**unpack(arrays, names.TUNING), locality=locality),
        "plan": Plan(siting, **unpack(arrays, names.PLAN)),
    }
