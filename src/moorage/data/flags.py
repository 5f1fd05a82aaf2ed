"""What a file declares to be no data: quality flags beside a variable, and limits and codes within it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from moorage.errors import InputError
from moorage.field.fills import without_fills

Attrs = Mapping[str, Any]

LIMIT_ATTRS = ("valid_range", "valid_min", "valid_max", "flag_values", "flag_meanings")
_BAD_MEANING = re.compile(
    r"(^|_)(bad|fail(ed)?|missing|worst|invalid|rejected|erroneous|unusable|no_data)(_|$)"
)
_DEFAULT_FILLS = {"i2": -32767, "u2": 65535, "i4": -2147483647, "u4": 4294967295}  # netCDF's own


@dataclass(frozen=True)
class Scheme:
    """Which of a flag's codes condemn a value."""

    codes: tuple[float, ...]
    are_good: bool = False  # the codes are those to keep
    bits: int = 0

    def condemns(self, flags: np.ndarray) -> np.ndarray:
        listed = np.zeros(flags.shape, bool)
        for code in self.codes:
            listed |= flags == code
        if self.bits:
            listed |= np.nan_to_num(flags).astype(np.int64) & self.bits > 0
        return listed != self.are_good


PMEL = Scheme((1, 2, 3), are_good=True)  # highest quality, default quality, and adjusted
OCEANSITES = Scheme((3, 4, 9))  # potentially correctable, bad, and missing; Argo and IMOS use the same
QARTOD = Scheme((4, 9))  # fail, and missing. 3 is "suspect or of high interest", which may well be real


def flags_of(name: str, variables: Mapping[str, Attrs]) -> dict[str, Scheme]:
    """The flags that speak for a variable, among its file's variables or its table's columns."""
    if code := re.fullmatch(r"[A-Z]+_(\d{1,4})", name):
        # PMEL numbers a variable's quality 5000 above it. Components go by their speed's and direction's.
        quality = [other for other in variables if re.fullmatch(r"Q[A-Z]*_5\d{3}", other)]
        if quality:
            own = [other for other in quality if other.endswith(f"_{5000 + int(code[1])}")]
            return dict.fromkeys(own or quality, PMEL)
    declared = str(variables[name].get("ancillary_variables", "")).replace(",", " ").split()
    beside = [
        other
        for other in variables
        if re.fullmatch(rf"{re.escape(name)}_(qc.*|qartod.*|quality.*|flags?)", other, re.I)
    ]
    schemes = {flag: _scheme(flag, variables[flag]) for flag in (*declared, *beside) if flag in variables}
    return {flag: scheme for flag, scheme in schemes.items() if scheme}


def _scheme(name: str, attrs: Attrs) -> Scheme | None:
    meanings = str(attrs.get("flag_meanings", "")).lower().replace(",", " ").split()
    bad = [bool(_BAD_MEANING.search(meaning)) for meaning in meanings]
    codes, masks = numbers(attrs.get("flag_values")), numbers(attrs.get("flag_masks"))
    if meanings and len(codes) == len(meanings):
        return Scheme(tuple(codes[bad].tolist())) if any(bad) and not len(masks) else None
    if meanings and len(masks) == len(meanings):
        return Scheme((), bits=int(masks[bad].sum())) if any(bad) else None
    said = " ".join(
        map(str, [name, *(attrs.get(key) for key in ("standard_name", "long_name", "conventions"))])
    )
    if re.search("qartod|_qc_agg|aggregate_quality_flag", said, re.I):
        return QARTOD
    return OCEANSITES if re.search(r"OceanSITES|Argo|^[A-Z_\d]+_(QC|quality_control) ", said) else None


def numbers(attribute: Any) -> np.ndarray:
    """An attribute's numbers, which some files write as text."""
    if isinstance(attribute, str):
        attribute = re.findall(r"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?", attribute)
    return np.array(() if attribute is None else attribute, float).ravel()


@dataclass(frozen=True)
class Limits:
    """A variable's valid range, and the values in it that are codes, both in unpacked units."""

    low: float
    high: float
    codes: tuple[float, ...]
    step: float  # of the packing

    @classmethod
    def of(cls, attrs: Attrs, stored: np.dtype) -> "Limits | None":
        """`attrs` includes the packing, and `stored` is the type in the file."""
        scale, offset = (numbers(attrs.get(k, n))[0] for k, n in (("scale_factor", 1), ("add_offset", 0)))

        def declared(key: str) -> np.ndarray:
            own, values = np.asarray(attrs.get(key, ())), numbers(attrs.get(key))
            if str(attrs.get("_Unsigned")).lower() == "true" and own.dtype.kind == "i":
                values %= 256.0**stored.itemsize
            # CF gives limits in the packed type. NOAA PSL's small floats beside packed integers are unpacked.
            unpacked = own.dtype.kind == "f" and stored.kind != "f" and np.abs(values).max(initial=0) < 2000
            return values if unpacked and key != "flag_values" else values * scale + offset

        ends = declared("valid_range")
        if len(ends) != 2:
            least, most = (
                np.r_[declared("valid_min"), -np.inf * scale],
                np.r_[declared("valid_max"), np.inf * scale],
            )
            ends = np.array([least[0], most[0]])
        # A variable with no units whose every value is a code is a map of classes, and stays as it is.
        measured = "units" in attrs or np.isfinite(ends).any() or "scale_factor" in attrs
        codes = declared("flag_values").tolist() if measured else []
        if "_FillValue" not in attrs and stored.str[1:] in _DEFAULT_FILLS and "_Unsigned" not in attrs:
            codes.append(_DEFAULT_FILLS[stored.str[1:]] * scale + offset)
        if not codes and not np.isfinite(ends).any():
            return None
        return cls(float(min(ends)), float(max(ends)), tuple(codes), abs(scale) if stored.kind in "iu" else 0)

    def apply(self, values: np.ndarray, name: object) -> np.ndarray:
        """`values` with NaN for the codes, and beyond the range."""
        gaps = np.zeros(values.shape, bool)
        for code in self.codes:
            gaps |= np.abs(values - code) <= max(self.step / 2, 1e-7 * abs(code))
        low, high = (
            end + sign * max(self.step / 2, 1e-7 * abs(end)) for sign, end in ((-1, self.low), (1, self.high))
        )
        beyond = ((values < low) | (values > high)) & ~gaps
        if beyond.any():
            self._check_not_stale(values[beyond], int((~(np.isnan(values) | gaps | beyond)).sum()), name)
        return np.where(gaps | beyond, np.float32(np.nan), values) if gaps.any() or beyond.any() else values

    def _check_not_stale(self, beyond: np.ndarray, within: int, name: object) -> None:
        """A range goes stale when a field's units change. Land beyond it holds one or two values only."""
        if beyond.size <= within:
            return
        beyond = without_fills(beyond[:: beyond.size // 4096 + 1])
        distinct = np.unique(beyond[~np.isnan(beyond) & (beyond != 0)])
        if distinct.size > 3 or (distinct.size and not within):
            raise InputError(
                f"the valid_range of {name} (valid_min {self.low:g}, valid_max {self.high:g}) would blank "
                f"most of its values, which are about {np.median(distinct):.4g}; correct or delete it"
            )
