"""The building blocks of the config's model."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

NAME_PATTERN = r"\w[\w.+\-]*"
Item = TypeVar("Item")


class Section(BaseModel):
    """A part of the config. An unknown key is an error, and a key with no value counts as absent."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        return {
            key: value for key, value in given.items() if value is not None or key not in cls.model_fields
        }


def _safe_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name) or len(name) > 80:
        raise ValueError(f"{name!r} becomes a folder's name, so use up to 80 letters, digits and _ . + -")
    return name


def _as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _no_yes_or_no(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"needs a number, not {str(value).lower()}")
    return value


def _as_number(value: Any) -> Any:
    """YAML 1.1 takes 1e6 and 1e-4 for text."""
    is_number = isinstance(value, str) and re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+", value)
    return float(value) if is_number else value


Text = Annotated[str, BeforeValidator(_as_text)]
Name = Annotated[Text, AfterValidator(_safe_name)]
Whole = Annotated[int, BeforeValidator(_no_yes_or_no)]
Number = Annotated[float, BeforeValidator(_no_yes_or_no)]
OptionValue = Annotated[Any, BeforeValidator(_as_number)]
OneOrMore = Annotated[list[Item], BeforeValidator(_as_list), Field(min_length=1)]
Box = tuple[Number, Number, Number, Number]
