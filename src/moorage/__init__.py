"""Choose where to put a few ocean sensors, and rebuild the whole field from them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moorage.cleaning.record import clean
    from moorage.data.open import open_field
    from moorage.data.zarr_store import write_field
    from moorage.design.constraints.model import Constraints
    from moorage.design.design import Design
    from moorage.design.fit import fit
    from moorage.design.store import load
    from moorage.errors import InputError
    from moorage.report.plan import make_plan
    from moorage.scoring.compare import compare
    from moorage.scoring.evaluate import evaluate
    from moorage.scoring.verify import verify

__version__ = "0.2.0"
__all__ = [
    "Constraints",
    "Design",
    "InputError",
    "clean",
    "compare",
    "evaluate",
    "fit",
    "load",
    "make_plan",
    "open_field",
    "verify",
    "write_field",
]

# Imported on first use, so that `moorage --help` and short jobs pay only for what they call.
_HOMES = {
    "Constraints": "moorage.design.constraints.model",
    "Design": "moorage.design.design",
    "InputError": "moorage.errors",
    "clean": "moorage.cleaning.record",
    "compare": "moorage.scoring.compare",
    "evaluate": "moorage.scoring.evaluate",
    "fit": "moorage.design.fit",
    "load": "moorage.design.store",
    "make_plan": "moorage.report.plan",
    "open_field": "moorage.data.open",
    "verify": "moorage.scoring.verify",
    "write_field": "moorage.data.zarr_store",
}


def __getattr__(name: str) -> Any:
    if name == "codec":
        return import_module("moorage.codec")
    if name not in _HOMES:
        raise AttributeError(f"module 'moorage' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "codec"]
