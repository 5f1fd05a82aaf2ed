"""An entry of the config's `datasets`."""

import datetime
import os
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from moorage.data import iap
from moorage.design.constraints.model import Area
from moorage.errors import InputError
from moorage.study.config.base import Box, Number, OneOrMore, Section, Text, Whole
from moorage.study.paths import expand, files_at, files_in, stamp, with_paths

if TYPE_CHECKING:
    import pandas as pd


def _date_as_text(value: Any) -> Any:
    """YAML takes 1950 for a number and 1950-01-01 for a date."""
    return str(value) if isinstance(value, int | datetime.date) else value


def _by_name(areas: Any) -> Any:
    """`[nino34]` is short for `{nino34: nino34}`."""
    areas = [areas] if isinstance(areas, str) else areas
    return {str(name): name for name in areas} if isinstance(areas, list) else areas


Date = Annotated[str, BeforeValidator(_date_as_text)]
Month = Annotated[Date, Field(pattern=r"^\d{4}-(0[1-9]|1[0-2])$")]


class Archive(Section):
    """Monthly files from the Institute of Atmospheric Physics, downloaded one job a file."""

    root: str = iap.ROOT
    pattern: str
    """A file's path under the root, with YYYY and MM for its year and month."""
    first: Month
    last: Month
    folder: str | None = None
    """A folder that has some or all of the files already. It is only read."""
    keep: str | None = None
    """A folder in which to keep each whole file, with all its levels."""
    retries: Annotated[Whole, Field(ge=0)] = 5
    timeout: Annotated[Number, Field(gt=0)] = 60.0
    """Seconds without a byte before a try is given up."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.last < self.first:
            raise ValueError(f"`last` ({self.last}) comes before `first` ({self.first})")
        return self

    @property
    def months(self) -> list[str]:
        return iap.months(self.first, self.last)


class Moorings(Section):
    """An array that is in the water. Every method uses it, and is scored on its real readings."""

    positions: str
    """A table with each mooring's name, lat and lon, or the moorings' own files."""
    readings: OneOrMore[str]
    """Their readings: a table, or the moorings' own files."""
    var: str | None = None
    """The variable in those files, if they have several."""
    only: OneOrMore[Text] | None = None
    """The moorings to use, by name; by default, all."""

    def table(self) -> "pd.DataFrame":
        """The positions of the moorings that are used, by name."""
        from moorage.data.sites import read_sites

        positions = read_sites(expand(self.positions))
        if unknown := [name for name in self.only or () if name not in positions.index]:
            raise InputError(f"moorings.only: {self.positions} has no mooring {unknown[0]!r}")
        return positions.loc[self.only] if self.only else positions

    def files(self) -> list[str]:
        return files_in(self.positions, *self.readings)


class Dataset(Section):
    """A record to study: files at `path`, or an `iap` download. The rest is as in `moorage.open_field`."""

    path: OneOrMore[str] | None = None
    """A file, a folder, a glob, a Zarr store, or a list of them."""
    iap: Archive | None = None
    title: str | None = None
    """What the figures call it; by default, its name."""
    var: str | list[str] | None = None
    depth: Number | list[Number] | Literal["all"] | None = None
    region: Box | None = None
    """[south, north, west, east], edges included."""
    time: tuple[Date | None, Date | None] | None = None
    mask: str | None = None
    mask_var: str | None = None
    stations: str | None = None
    units: str | None = None
    moorings: Moorings | None = None
    indices: Annotated[dict[Text, Area], BeforeValidator(_by_name)] = Field(default_factory=dict)
    """Areas whose means are scored too: names such as nino34, or boxes and files by name."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.iap is None):
            raise ValueError("give either `path` or `iap`")
        if self.iap and not isinstance(self.var, str):
            raise ValueError("an `iap` dataset needs `var`, such as temp or salinity")
        return self

    def side_files(self) -> dict[str, str]:
        """The mask and the station list, where they are files."""
        in_the_field = self.mask and self.mask.isidentifier() and not os.path.exists(expand(self.mask))
        named = {"mask": None if in_the_field else self.mask, "stations": self.stations}
        return {key: files_at([path])[0] for key, path in named.items() if path}

    def stamp(self) -> str:
        """Changes when one of the user's files does."""
        return stamp([*(files_at(self.path) if self.path else ()), *self.side_files().values()])

    def scoring(self) -> dict[str, Any]:
        """Its real array and its indices, as the jobs take them."""
        return {
            "moorings": self.moorings.model_dump(exclude_none=True) if self.moorings else {},
            "indices": {name: with_paths(area) for name, area in self.indices.items()},
        }

    def scoring_files(self) -> list[str]:
        return files_in(*self.indices.values()) + (self.moorings.files() if self.moorings else [])

    def selection(self) -> dict[str, Any]:
        """The arguments of `open_field`, but for the paths."""
        return (
            self.model_dump(exclude={"path", "iap", "title", "moorings", "indices"}, exclude_none=True)
            | self.side_files()
        )
