"""Turn the results of the studies tao, scoreboard, unseen and cobe into the manual's tables.

    snakemake --cores 2 --configfile config/tao.yaml    # and likewise for the others
    python benchmarks/study_tables.py [RESULTS]

A study that has not been run keeps its table.
"""

import sys
from pathlib import Path

import numpy as np
import yaml
from tables import write_table

from moorage.study.config.reader import read_study
from moorage.study.tables import read_results

ROOT = Path(__file__).parents[1]


def figure(value):
    return "–" if np.isnan(value) else f"{value:#.3g}".rstrip(".")


def percent(value):
    return "–" if np.isnan(value) else f"{value:.0%}"


def without_sensors(row):
    return figure(row.rmse / np.sqrt(1 - row.skill))


def tao(study, summary, parts):
    for name, dataset in study.datasets.items():
        own, peer = (summary.loc[name, method, "clean"] for method in ("robust", "pysensors"))
        yield {
            "analysis": dataset.title,
            "moorings": f"{own.placed:.0f}",
            "RMSE, °C": figure(own.rmse),
            "promised": figure(own.promised),
            "coverage": percent(own.coverage),
            "Niño-3.4 coverage": percent(parts.loc[name, "robust", "clean"].coverage),
            "PySensors' best": figure(peer.rmse),
            "climatology": without_sensors(own),
        }


def scoreboard(study, summary, parts):
    for name, dataset in study.datasets.items():
        for sensors in study.sensors:
            rows, levels = (table[table["sensors"] == sensors] for table in (summary, parts))
            own, faulty = (rows.loc[name, "robust", noise] for noise in study.noises)
            peer, faulty_peer = (rows.loc[name, "pysensors", noise] for noise in study.noises)
            coverage = percent(own.coverage)
            if (name, "robust", "clean") in levels.index:
                covered = levels.loc[[(name, "robust", "clean")], "coverage"]
                coverage = f"{100 * covered.min():.0f}–{percent(covered.max())}"
            is_first = sensors == study.sensors[0]
            yield {
                "field": dataset.title if is_first else "",
                "sensors": sensors,
                "RMSE": figure(own.rmse),
                "promised": figure(own.promised),
                "coverage": coverage,
                "PySensors' best": figure(peer.rmse),
                "climatology": without_sensors(own) if is_first else "",
                "RMSE, 20% faults": figure(faulty.rmse),
                "coverage, 20% faults": percent(faulty.coverage),
                "PySensors, 20% faults": figure(faulty_peer.rmse),
            }


def cobe(study, summary, parts):
    for label in study.entries:
        errors = {
            noise.caption.split(",")[0]: figure(summary.loc["cobe", label, name].rel_error)
            for name, noise in study.noises.items()
        }
        yield {"relative error": f"`{label}`", **errors}


def main(results=ROOT / "results"):
    for name, rows_of in {"tao": tao, "scoreboard": scoreboard, "unseen": scoreboard, "cobe": cobe}.items():
        if not Path(results, name, "summary.csv").exists():
            print(f"{name} has not been run")
            continue
        study = read_study(yaml.safe_load((ROOT / f"config/{name}.yaml").read_bytes()))
        summary, parts = (
            read_results(Path(results, name, f"{table}.csv"))
            .set_index(["dataset", "method", "noise"])
            .sort_index()
            for table in ("summary", "parts")
        )
        rows = list(rows_of(study, summary, parts))
        write_table(f"study_{name}", list(rows[0]), [row.values() for row in rows])


if __name__ == "__main__":
    main(*sys.argv[1:])
