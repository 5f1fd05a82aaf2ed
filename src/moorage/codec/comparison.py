"""Every codec on one table: error against the bytes that are really sent."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from moorage.codec import KEY_INTERVAL, PAPER_METHODS, peers
from moorage.codec.decoder import decode
from moorage.codec.encoder import encode
from moorage.codec.model import Model, train
from moorage.codec.paper.fit import Trainer, snapshot_errors
from moorage.codec.paper.packed import packed
from moorage.codec.paper.wire import LARGEST_WORD, WORD_BITS
from moorage.codec.rows import SPLITS, rows_to_compare, split_rows
from moorage.codec.schema import Schema, table_of
from moorage.data.tables import write_table
from moorage.errors import InputError
from moorage.field.units import split_units
from moorage.files import atomic_path
from moorage.progress import track

DEFAULT_K = (3, 5, 9)
BATCH = 256
MOST_STATIONS = 200
MOST_VALUES = 500_000  # a longer table is compared on its last rows, to keep the wait short
FINER = (2, 4, 8)  # predictive also runs at these fractions of its smallest matched error
OUTPUTS = ("compare.csv", "compare.png")
COLUMNS = ["method", "split", "k", "values_sent", "bytes", "rmse", "max_error", "worst_error", "batch"]

Row = dict[str, Any]


def compare(
    readings: Any, out: str | os.PathLike[str] | None = None, k: Sequence[int] | None = None, seed: int = 0
) -> pd.DataFrame:
    """A row for each method, split and K. With `out`, writes compare.csv and compare.png in that folder.

    A `predictive` row at some K has the maximum error at which its RMSE is at most that of `ssae_cs` there.
    It is charged for whole packets, with their times and checksums. The paper's methods are charged for their
    values alone: at 16 bits, and in the `_packed` rows at the fewest `bits` that add at most 5% to the error.
    The peers zstd, pcodec and SZ3 have the same bound as `predictive`, a header of 3 bytes and no times.

    Args:
        readings: anything that `train` takes, with 2 to 200 stations. Only complete rows are compared.
        out: a folder for the table and its figure.
        k: the sparsities to try; by default 3, 5 and 9.
        seed: for the shuffled split and the methods' random draws.
    """
    table = table_of(readings)
    Schema.of(table).ticks(table.index)
    if table.shape[1] > MOST_STATIONS:
        raise InputError(
            f"a comparison takes up to {MOST_STATIONS} stations, not {table.shape[1]}; compare a part of them"
        )
    rows = rows_to_compare(table)
    if rows.size > MOST_VALUES:
        rows = rows.iloc[-MOST_VALUES // rows.shape[1] :]
        warnings.warn(f"the table is long, so its last {len(rows)} complete rows are compared", stacklevel=2)
    sparsities = _sparsities(k, rows)

    found: list[Row] = []
    with threadpool_limits(1):  # the products are too small to share
        for split in SPLITS:
            past, later = (rows.iloc[part] for part in split_rows(len(rows), split, seed))
            scores = track(_score_split(past, later, sparsities, seed), split)
            found += [row | {"split": split} for row in scores]
    result = pd.DataFrame(found, columns=[*COLUMNS, "stations", "snapshots", "bits"])
    result = result.astype({"k": "Int64", "bits": "Int64"}).assign(
        stations=rows.shape[1], snapshots=len(later)
    )
    if out is not None:
        from moorage.plots.codec import plot_bytes
        from moorage.plots.style import save_figure

        figure = plot_bytes(result, table.attrs.get("units") or split_units(rows.columns[0])[1])
        with atomic_path(Path(out, OUTPUTS[0])) as draft:
            write_table(result, draft, index=False)
            save_figure(figure, Path(out, OUTPUTS[1]))
    return result


def _sparsities(asked: Sequence[int] | None, rows: pd.DataFrame) -> list[int]:
    most = min(rows.shape[1] - 1, len(rows) // 2)
    if asked is not None:
        if not len(asked) or not all(1 <= k <= most for k in asked):
            raise InputError(f"each k must be from 1 to {most} for this table, not {list(asked)}")
        return sorted(set(asked))
    if most >= max(DEFAULT_K):
        return list(DEFAULT_K)
    warnings.warn(f"K must stay below the {rows.shape[1]} stations, so it stops at {most}", stacklevel=3)
    return sorted({1, most, *(k for k in DEFAULT_K if k <= most)})


def _score_split(past: pd.DataFrame, later: pd.DataFrame, sparsities: list[int], seed: int) -> Iterator[Row]:
    truth, trainer = later.to_numpy(), Trainer(past.to_numpy(), seed)
    yield _raw(truth)
    bounds = []
    for k in sparsities:
        rmse = {}
        for method in PAPER_METHODS:
            codec = trainer.fit(method, k)
            payloads = codec.pack(truth)
            row = _score(method, sum(map(len, payloads)), codec.unpack(payloads), truth)
            rmse[method] = row["rmse"]
            yield row | {"k": k, "values_sent": codec.values_sent, "bits": WORD_BITS}
            bits, size, decoded = packed(codec.coder, trainer, truth)
            row = _score(f"{method}_packed", size * len(truth), decoded, truth)
            yield row | {"k": k, "values_sent": codec.values_sent, "bits": bits}
        model, bound = _matched(past, later, rmse["ssae_cs"])
        bounds.append(bound)
        yield from (row | {"k": k} for row in _bounded(model, bound, past, later))
    for bound in min(bounds) / np.array(FINER):
        yield from _bounded(train(past, max_error=bound), bound, past, later)


def _matched(past: pd.DataFrame, later: pd.DataFrame, target: float) -> tuple[Model, float]:
    """A predictive model whose RMSE is at most `target` and close to it, and its maximum error.

    Only that one setting is matched to the test rows. The model learns from the training rows alone.
    """
    target = max(target, 1e-12)
    met: list[tuple[float, Model]] = []
    bound = np.sqrt(3) * target  # right for errors that are spread evenly
    for _ in range(4):
        bound = float(f"{bound:.3g}")
        model = train(past, max_error=bound)
        rmse = _score_predictive(model, later, 1)["rmse"]
        if rmse <= target:
            met.append((bound, model))
            if rmse > 0.98 * target:
                break
        bound *= 0.99 * target / max(rmse, target / 2)
    bound, model = max(met, key=lambda pair: pair[0]) if met else (target, train(past, max_error=target))
    return model, bound


def _bounded(model: Model, bound: float, past: pd.DataFrame, later: pd.DataFrame) -> Iterator[Row]:
    """`predictive` and its peers at one maximum error, snapshot by snapshot and in batches."""
    truth = later.to_numpy()
    for batch, suffix, names in ((1, "", ["delta_zstd"]), (BATCH, "_batch", peers.installed())):
        rows = [_score_predictive(model, later, batch)]
        for name in names:
            rows.append(
                _score(name, *peers.best_of(name, past.to_numpy(), truth, bound, batch, KEY_INTERVAL), truth)
            )
        yield from (
            row | {"method": row["method"] + suffix, "max_error": bound, "batch": batch} for row in rows
        )


def _score_predictive(model: Model, later: pd.DataFrame, batch: int) -> Row:
    packets = encode(model, later, batch=batch)
    return _score("predictive", sum(map(len, packets)), decode(model, packets).to_numpy(), later.to_numpy())


def _raw(truth: np.ndarray) -> Row:
    centre, step = (truth.max() + truth.min()) / 2, np.ptp(truth) / (2 * LARGEST_WORD) or 1.0
    words = np.rint((truth - centre) / step).astype(np.int16)
    return _score("raw", words.nbytes, words * step + centre, truth)


def _score(method: str, sent: int, decoded: np.ndarray, truth: np.ndarray) -> Row:
    return {
        "method": method,
        "values_sent": truth.shape[1],
        "bytes": sent / len(truth),
        "rmse": float(snapshot_errors(decoded, truth).mean()),
        "worst_error": float(np.abs(decoded - truth).max()),
        "batch": 1,
    }
