"""The registry of methods. docs/how-to/own-method.md shows how to write one.

A method is a module, or any other object, with `fit(problem, options) -> Model`. It may have a frozen
dataclass `Options` of its settings, which checks its values. To share work among many fits it may add
`sweep(problem, requests, options)`, which yields one model for each (sensor count, seed), as `fit` would.
"""

from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from importlib import import_module
from pathlib import Path
from typing import Any

from moorage.errors import InputError

DEFAULT_METHOD = "robust"


@dataclass(frozen=True)
class NoOptions:
    """The settings of a method that has none."""


@dataclass(frozen=True)
class Method:
    """What can be known of a method without running it. A user's own states these as attributes."""

    name: str
    module: str | None = None  # the dotted name of the module that holds its code
    file: Path | None = None  # or else the user's file that does
    random_sites: bool = False  # a study runs several draws and reports the median
    constraints: bool | tuple[str, ...] = ()  # the names of those that it honours; True for all
    layers: bool = False  # takes several variables or depths
    out_of_core: bool = True  # takes a matrix that is not in memory
    plans: bool = False  # gives a `GaussianModel`, which can be replanned and reduced
    code: Any = field(default=None, repr=False, compare=False)  # a user's module or object

    def load(self) -> Any:
        return import_module(str(self.module)) if self.code is None else self.code

    def check_constraints(self, names: Iterable[str]) -> None:
        if self.constraints is True:
            return
        honoured = {*self.constraints, "snap_km"} if self.constraints else set()
        if refused := [name for name in names if name not in honoured]:
            raise InputError(f"{self.name} cannot honour {', '.join(refused)}; use the method robust")

    def parse_options(self, given: Mapping[str, Any] | None) -> Any:
        """The method's `Options`, from a user's mapping."""
        options, given = getattr(self.load(), "Options", NoOptions), given or {}
        known = [option.name for option in fields(options)]
        if unknown := [key for key in given if key not in known]:
            raise InputError(
                f"{self.name} has no option {unknown[0]!r}; it takes {', '.join(known) or 'none'}"
            )
        for option in fields(options):
            if option.name not in given and option.default is option.default_factory is MISSING:
                raise InputError(f"{self.name} needs the option {option.name}")
        types = {option.name: str(option.type) for option in fields(options)}
        return options(**{name: _as_meant(value, types[name]) for name, value in given.items()})


def _as_meant(value: Any, annotation: str) -> Any:
    """What the command line and YAML cannot spell: `0,` is the pair (0, None), and `none` may be a word."""
    if "tuple" in annotation:
        items = value.strip("()[] ").split(",") if isinstance(value, str) and "," in value else value
        return tuple(map(_as_item, items)) if isinstance(items, list | tuple) else value
    is_none = isinstance(value, str) and value.lower() == "none"
    return ("none" if "str" in annotation else None) if is_none else value


def _as_item(item: Any) -> Any:
    if not isinstance(item, str):
        return item
    try:
        return float(item)
    except ValueError:
        return None if item.strip().lower() in ("", "none", "null") else item.strip()


def _built_in(name: str, module: str | None = None, **traits: Any) -> Method:
    return Method(name, f"{__name__}.{module or name}", **traits)


METHODS = {
    method.name: method
    for method in (
        _built_in("robust", "robust.fit", constraints=True, layers=True, plans=True),
        _built_in("mcc_rss"),
        _built_in("mse_rss"),
        _built_in("qr"),
        _built_in("pod", random_sites=True),
        _built_in("rs", random_sites=True),
        _built_in("sr", random_sites=True, out_of_core=False),
        _built_in("climatology", layers=True),
        _built_in("random_regression", random_sites=True),
    )
}


def find_method(given: Any) -> Method:
    """From the name of a built-in or installed method, the path of a `.py` file, or an object."""
    if isinstance(given, Method):
        return given
    if isinstance(given, str) and given in METHODS:
        return METHODS[given]
    from moorage.methods.own import find_own

    return find_own(given)


def parse_options(method: Any, given: Mapping[str, Any] | None) -> Any:
    return find_method(method).parse_options(given)
