"""Checks on plain arguments. They import nothing heavy."""

import inspect
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from functools import wraps
from math import inf
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar

from moorage.errors import InputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def number(value: Any, name: str, below: float = inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < below:
        limit = "" if below == inf else f" and below {below:g}"
        raise InputError(f"{name} must be a number, at least 0{limit}, not {value!r}")
    return float(value)


def whole_number(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"{name} must be a whole number, at least 0, not {value!r}")
    return int(value)


def check_names(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            close = get_close_matches(name, known, 1)
            advice = f"did you mean {close[0]}?" if close else f"choose among {', '.join(known)}"
            raise InputError(f"unknown argument {name!r}; {advice}")


def checking_names(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a misspelt keyword an `InputError`, like any other mistake in the input."""
    known = list(inspect.signature(function).parameters)

    @wraps(function)
    def checked(*args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        check_names(keywords, known)
        return function(*args, **keywords)

    return checked
