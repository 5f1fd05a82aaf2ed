"""What is wanted from a file, and which of its variables that is."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from moorage.errors import InputError
from moorage.field.names import measure
from moorage.field.units import quantity, split_units

Attrs: TypeAlias = Mapping[str, Any]
Var: TypeAlias = str | Sequence[str] | Mapping[str, str] | None


class LacksVariableError(InputError):
    """The file is sound, but holds nothing of what is wanted. Among several files it is skipped."""


@dataclass(frozen=True)
class Request:
    """Variables go by keys: a design's names for them, or else the names that the user gave."""

    names: Mapping[str, str] = field(default_factory=dict)  # key -> the user's name for it
    like: Mapping[str, Attrs] = field(default_factory=dict)  # key -> a design's attributes for it
    columns: Collection[str] = ()  # headings that are known to be a design's channels
    calendar: str | None = None  # a model calendar, such as "360_day", for dates that all fit it
    # With no variable wanted, and several on offer: ask for one, take any, or take all of a plain table's.
    otherwise: Literal["ask", "any", "all"] = "ask"

    @classmethod
    def of(cls, var: Var, like: Mapping[str, Attrs] | None = None, **rest: Any) -> "Request":
        """`var` is a name, a mapping from the keys of `like` to names, or a list of names.

        Listed names that do not tell which key is whose are taken in the order of `like`.
        """
        like = like or {}
        if isinstance(var, Mapping):
            names = dict(var)
        else:
            listed = [] if var is None else [var] if isinstance(var, str) else list(var)
            keys = [_key(name, like) for name in listed]
            if len(like) == len(listed) and set(keys) != set(like):
                keys = list(like)
            names = dict(zip(keys, listed, strict=True))
        if like and (unknown := names.keys() - like.keys()):
            raise InputError(
                f"var names {', '.join(sorted(unknown))}, but the design has {', '.join(like)}; "
                "give one name for each of those, in that order"
            )
        return cls(names, like, **rest)

    @property
    def keys(self) -> list[str]:
        return list(self.like or self.names)

    def choose(self, offered: Mapping[str, Attrs], owner: str = "this station's") -> dict[str, str]:
        """The wanted ones among a file's variables: {its name: the key}."""
        listed = ", ".join(offered)
        if not offered:
            raise LacksVariableError("there is no measured variable in it; check that this is the right file")
        if not self.keys:
            if len(offered) > 1 and self.otherwise != "any":
                raise InputError(f"choose one of {owner} variables with var (--var): {listed}")
            return {name: name for name in list(offered)[:1]}
        chosen: dict[str, str] = {}
        for key in self.keys:
            found = self._candidates(key, offered)
            if len(found) > 1:
                raise InputError(f"choose one of {owner} variables with var (--var): {', '.join(found)}")
            chosen |= dict.fromkeys(found, key)
        if not chosen:
            wanted = " or ".join(repr(self.names.get(key, key)) for key in self.keys)
            raise LacksVariableError(
                f"there is no variable {wanted}; choose with var (--var) among: {listed}"
            )
        return chosen

    def _candidates(self, key: str, offered: Mapping[str, Attrs]) -> list[str]:
        """By name; else by what they measure; else by part of a name that the user gave, or by units."""
        like = {} if key in self.names else self.like[key]
        wanted = split_units(self.names.get(key, key))[0]
        if wanted in offered:
            return [wanted]
        labels = {wanted.casefold(), like.get("standard_name", "")} - {""}
        what, kind = measure(wanted, like), quantity(like.get("units"))
        measures = {name: measure(name, attrs) for name, attrs in offered.items()}
        kinds = {name: quantity(attrs.get("units")) for name, attrs in offered.items()}
        agree = [name for name in offered if None in (what, measures[name]) or what == measures[name]]
        tests = [
            [name for name in offered if name.casefold() == wanted.casefold()],
            [name for name, attrs in offered.items() if attrs.get("standard_name") in labels],
            [name for name in offered if what and measures[name] == what],
        ]
        if key in self.names:
            tests.append([name for name in offered if wanted.casefold() in name.casefold()])
        elif len(self.keys) == 1:
            tests.append([name for name in agree if kind and kinds[name] == kind])
            tests.append([name for name in agree if len(offered) == 1 and None in (kind, kinds[name])])
        return next(filter(None, tests), [])


def _key(name: str, like: Mapping[str, Attrs]) -> str:
    """Which of a design's variables the user's name is for."""
    alike = [key for key, attrs in like.items() if measure(name) and measure(key, attrs) == measure(name)]
    return alike[0] if name not in like and len(alike) == 1 else split_units(name)[0]
