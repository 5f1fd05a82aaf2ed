"""Each rule's files, and its own slice of the config. A job reruns when its slice or its code changes.

A user's files are never a rule's `input`: Snakemake takes braces in a name for wildcards, and does not look
inside a Zarr store. They go into `params`, with a stamp that changes when they do.
"""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from moorage.study.config.study import Study
from moorage.study.draws import derive_seed
from moorage.study.paths import expand, files_at, stamp
from moorage.workflow.code import is_compiled, method_hash

TRIAL = "{dataset}/{method}/{noise}/{fold}"
_PAPERS_PAIR = ("mcc_rss", "mse_rss")


def settings(**values: Any) -> str:
    """A job's keyword arguments, as its command takes them."""
    return json.dumps(values)


@dataclass(frozen=True)
class Wiring:
    """Snakemake calls most of these with a job's wildcards."""

    study: Study

    @property
    def out(self) -> str:
        return f"results/{self.study.name}"

    @property
    def main_fold(self) -> str:
        return self.study.main_folds[0]

    def final_files(self) -> list[str]:
        study = self.study
        files = [f"plans/{name}/{label}/design.nc" for name in study.datasets for label in study.plans]
        files += [f"checksums/{name}.csv" for name, dataset in study.datasets.items() if dataset.iap]
        if study.trials():
            files += ["summary.csv", "timings.csv", "versions.csv", *["verdicts.csv"] * bool(study.paper)]
            noises = study.noises_by_fold[self.main_fold]
            files += [f"comparisons/{name}/{n}" for name in study.datasets for n in noises if study.compare]
            figures = [*self._charts(), *(f"maps_{noise}" for noise in noises)] if study.figures else []
            files += [f"figures/{name}/{figure}.png" for name in study.datasets for figure in figures]
        return [f"{self.out}/{file}" for file in files]

    def trials(self) -> list[str]:
        return [f"{self.out}/trials/{'/'.join(trial)}" for trial in self.study.trials()]

    # Data

    def downloads(self, wildcards: Any) -> list[str]:
        """In a folder named for what is kept of each file, which studies and mirrors can then share."""
        dataset = self.study.datasets[wildcards.dataset]
        if not dataset.iap:
            return []
        kept = [dataset.iap.pattern, dataset.var, dataset.depth, dataset.region, bool(dataset.iap.keep)]
        folder = (
            f"resources/iap/{wildcards.dataset}/{hashlib.sha256(json.dumps(kept).encode()).hexdigest()[:8]}"
        )
        return [f"{folder}/{month}.nc" for month in dataset.iap.months]

    def sources(self, wildcards: Any) -> list[str]:
        paths = self.study.datasets[wildcards.dataset].path
        return files_at(paths) if paths else self.downloads(wildcards)

    def source_stamp(self, wildcards: Any) -> str:
        return self.study.datasets[wildcards.dataset].stamp()

    def download(self, wildcards: Any, output: Any) -> str:
        """It takes `output`, which tells Snakemake not to rerun a job when the value changes."""
        dataset = self.study.datasets[wildcards.dataset]
        assert dataset.iap is not None
        archive = dataset.iap.model_dump(exclude={"first", "last"}, exclude_none=True)
        return settings(
            **archive | {key: expand(archive[key]) for key in {"folder", "keep"} & set(archive)},
            **dataset.model_dump(include={"var", "depth", "region"}),
            month=wildcards.month,
            config_key=f"datasets.{wildcards.dataset}.iap",
        )

    def conversion(self, wildcards: Any) -> str:
        return settings(selection=self.study.datasets[wildcards.dataset].selection())

    def baseline(self, wildcards: Any) -> str:
        indices = self._scoring(wildcards)["indices"]
        return settings(fold=wildcards.fold, weights=self.study.weights, indices=indices)

    def noise(self, wildcards: Any) -> str:
        seed = derive_seed(self.study.seed, wildcards.dataset, wildcards.noise, wildcards.fold)
        return settings(fold=wildcards.fold, noise=self.study.noises[wildcards.noise].model_dump(), seed=seed)

    # Methods

    def compiled(self, wildcards: Any) -> list[str]:
        """The sign that the method's kernels are compiled, if it has any."""
        name = self.study.entries[wildcards.method].name
        return [f"{self.out}/compiled/{name}"] * is_compiled(name)

    def method_stamp(self, wildcards: Any) -> tuple[str, str, str]:
        """Of the method's code, of the files that it is given, and of those that it is scored with."""
        entry = self.study.entries[wildcards.method]
        return method_hash(entry.name), stamp(entry.files()), self.scoring_stamp(wildcards)

    def scoring_stamp(self, wildcards: Any) -> str:
        return stamp(self.study.datasets[wildcards.dataset].scoring_files())

    def searched(self, wildcards: Any) -> list[str]:
        searched = self.study.entries[wildcards.method].search
        return [f"{self.out}/searches/{TRIAL.format(**wildcards)}.json"] if searched else []

    def search(self, wildcards: Any) -> str:
        search = self.study.entries[wildcards.method].model_dump(include={"search"})
        return settings(method=self._method(wildcards), **search, count=self.study.sensors[0])

    def trial(self, wildcards: Any) -> str:
        return settings(
            method=self._method(wildcards),
            counts=self.study.counts(wildcards.fold),
            draws=self.study.draws_of(wildcards.method),
            keep_design=wildcards.fold in self.study.main_folds,
        )

    def reconstruction(self, wildcards: Any) -> str:
        return settings(method=self._method(wildcards), snapshot=self.study.snapshot)

    def compared(self, wildcards: Any) -> list[str]:
        trials = (TRIAL.format(**wildcards, method=m, fold=self.main_fold) for m in self.study.compare)
        return [f"{self.out}/trials/{trial}" for trial in trials]

    def comparison(self, wildcards: Any) -> str:
        methods = {label: self.study.entries[label].name for label in self.study.compare}
        return settings(fold=self.main_fold, methods=methods, **self._scoring(wildcards))

    def plan(self, wildcards: Any) -> str:
        return settings(
            selection=self.study.datasets[wildcards.dataset].selection(),
            method=self._method(wildcards),
            count=self.study.sensors[0],
            seed=self.study.seed,
        )

    def _method(self, wildcards: Any) -> dict[str, Any]:
        entry = self.study.entries[wildcards.method]
        return entry.arguments() | {"weights": self.study.weights} | self._scoring(wildcards)

    def _scoring(self, wildcards: Any) -> dict[str, Any]:
        return self.study.datasets[wildcards.dataset].scoring()

    # Tables and figures

    def verdicts(self, wildcards: Any) -> str:
        study = self.study.model_dump(include={"paper", "noises"})
        return settings(
            variables=study["paper"],
            noises=study["noises"],
            methods={m.label: m.model_dump(include={"name", "options"}) for m in self.study.methods},
            count=self.study.sensors[0],
            main_fold=self.main_fold,
        )

    def chart_table(self, wildcards: Any) -> str:
        return f"{self.out}/{self._charts()[wildcards.chart][0]}.csv"

    def chart(self, wildcards: Any) -> str:
        return settings(
            chart=wildcards.chart,
            where={"dataset": [wildcards.dataset]} | self._charts()[wildcards.chart][1],
            methods=list(self.study.entries),
            noises={name: noise.caption for name, noise in self.study.noises.items()},
            title=self._title(wildcards),
        )

    def map_files(self, wildcards: Any) -> list[str]:
        labels = self.study.methods_by_fold[self.main_fold]
        return [
            f"{self.out}/maps/{wildcards.dataset}/{label}/{wildcards.noise}/{self.main_fold}.nc"
            for label in labels
        ]

    def maps(self, wildcards: Any) -> str:
        title = f"{self._title(wildcards)}, {self.study.noises[wildcards.noise].caption}"
        return settings(methods=self.study.methods_by_fold[self.main_fold], title=title)

    def _title(self, wildcards: Any) -> str:
        return self.study.datasets[wildcards.dataset].title or wildcards.dataset

    def _charts(self) -> dict[str, tuple[str, dict[str, list[Any]]]]:
        """Each chart's table, and the rows of it that it draws."""
        study = self.study
        first: dict[str, list[Any]] = {"sensors": study.sensors[:1]}
        main = {"fold": [self.main_fold]}
        blocks = [fold for fold in study.noises_by_fold if fold.startswith("block")]
        labels = study.methods_by_fold[self.main_fold]
        pair = [label for label in labels if study.entries[label].name in _PAPERS_PAIR]
        found = {
            "snapshots": ("snapshots", main | first),
            "folds": ("summary", {"fold": blocks or list(study.noises_by_fold)} | first),
            "sensors": ("summary", main),
        }
        if pair:
            found["objective"] = ("history", main | first | {"method": pair})
        if len({study.entries[label].name for label in pair}) == len(_PAPERS_PAIR):
            found["mcc_vs_mse"] = ("snapshots", main | first | {"method": pair})
        return found
