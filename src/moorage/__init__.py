"""Choose where to put a few ocean sensors, and rebuild the whole field from them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moorage.data.open import open_field
    from moorage.design.design import Design
    from moorage.design.fit import fit
    from moorage.design.store import load
    from moorage.errors import InputError
    from moorage.scoring.evaluate import evaluate
    from moorage.scoring.verify import verify

__version__ = "0.1.0"
__all__ = ["Design", "InputError", "evaluate", "fit", "load", "open_field", "verify"]

# Imported on first use, so that `moorage --help` and short jobs pay only for what they call.
_HOMES = {
    "Design": "moorage.design.design",
    "InputError": "moorage.errors",
    "evaluate": "moorage.scoring.evaluate",
    "fit": "moorage.design.fit",
    "load": "moorage.design.store",
    "verify": "moorage.scoring.verify",
    "open_field": "moorage.data.open",
}


def __getattr__(name: str) -> Any:
    if name == "codec":
        return import_module("moorage.codec")
    if name not in _HOMES:
        raise AttributeError(f"module 'moorage' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "codec"]
