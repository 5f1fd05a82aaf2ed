"""A job's threads, memory, time and group, from the size of its data."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

from moorage.study.config.checks import Extent
from moorage.study.config.study import Study

INTERPRETER_MB = 600
STREAMING_MB = 2200  # past this, a job works block by block and needs no more for its data
VALUES_A_THREAD = 2**25
MOST_THREADS = 8
COPIES = 8  # of the record as float32, at a job's peak
MODEL_BYTES_A_CELL = 1000  # a model's modes, which stay in memory
LEAST_MINUTES = 5
VALUES_A_MINUTE = 2 * 10**7  # for one fit, on a core a few times slower than the one measured
SMALL_MB = 930  # for a job that reads tables and no field


def is_short(values: int) -> bool:
    """Whether a job on so many values is over in seconds, and not worth a place of its own in a queue."""
    return values <= VALUES_A_THREAD


def small_memory(wildcards: Any, attempt: int) -> int:
    return _on_retry(SMALL_MB, attempt)


def small_minutes(wildcards: Any, attempt: int) -> int:
    return _on_retry(LEAST_MINUTES, attempt)


@dataclass(frozen=True)
class Needs:
    """Snakemake calls these with a job's wildcards. Memory is in MB."""

    study: Study
    extents: Mapping[str, Extent]
    on_cluster: bool

    def threads(self, wildcards: Any) -> int:
        return min(MOST_THREADS, ceil(self.extents[wildcards.dataset].values / VALUES_A_THREAD)) or 1

    def memory(self, wildcards: Any, attempt: int) -> int:
        extent = self.extents[wildcards.dataset]
        data = min(COPIES * 4 * extent.values / 1e6, STREAMING_MB)
        model = MODEL_BYTES_A_CELL * extent.values / max(extent.snapshots, 1) / 1e6
        return _on_retry(INTERPRETER_MB + data + model, attempt)

    def minutes(self, wildcards: Any, attempt: int) -> int:
        return self._minutes(wildcards, 1, attempt)

    def trial_minutes(self, wildcards: Any, attempt: int) -> int:
        return self._minutes(wildcards, len(self.study.counts(wildcards.fold)), attempt)

    def search_minutes(self, wildcards: Any, attempt: int) -> int:
        search = self.study.entries[wildcards.method].search
        return self._minutes(wildcards, search.fits if search else 0, attempt)

    def preparation_group(self, wildcards: Any) -> str | None:
        return self._group("preparation", wildcards)

    def method_group(self, wildcards: Any) -> str | None:
        """A job that fails takes its submission with it, so methods are kept apart."""
        return self._group(self.study.entries[wildcards.method].short_name, wildcards)

    def output_group(self, wildcards: Any) -> str | None:
        return self._group("outputs", wildcards)

    def _minutes(self, wildcards: Any, fits: int, attempt: int) -> int:
        values = self.extents[wildcards.dataset].values
        return _on_retry(LEAST_MINUTES + fits * values / VALUES_A_MINUTE, attempt)

    def _group(self, name: str, wildcards: Any) -> str | None:
        """On a cluster, short jobs with the same name here share a submission."""
        dataset = wildcards.get("dataset")
        short = dataset is None or is_short(self.extents[dataset].values)
        return name if short and self.on_cluster else None


def _on_retry(amount: float, attempt: int) -> int:
    """A request doubles each time that its job has failed."""
    return ceil(amount) * 2 ** (attempt - 1)
