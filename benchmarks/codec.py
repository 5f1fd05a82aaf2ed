"""The codec's bytes and speed on real records, each beside its peers in the same run.

MOORAGE_DATA=folder python benchmarks/codec.py [sizes] [moorings] [speed] [paper_speed]
python benchmarks/codec.py verdicts [results/codec/codec_verdicts.csv]
"""

import os
import sys
import tempfile
import time
import warnings
from bisect import bisect_right
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Lasso
from tables import FOLDER, write_table

from moorage import codec
from moorage.codec import peers
from moorage.codec.paper.fit import Trainer
from moorage.codec.paper.sensing import lasso
from moorage.codec.paper.wire import deviations_of
from moorage.codec.rows import rows_to_compare
from moorage.data import tables
from moorage.study.judging import brief_table

NETWORKS = {"Berlin": "berlin_airT_hourly.csv", "Sensorscope": "sensorscope_surface_temp_2min.csv"}
BOUNDS = (0.5, 0.1, 0.01)
BATCH = 256
LOOPED_ROWS = 500


def real(name):
    return Path(os.environ["MOORAGE_DATA"], name)


def read(name):
    return pd.read_csv(real(name), index_col=0, parse_dates=True)


def timed(work, repeats=3):
    """The least CPU time, and the result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def size(packets):
    return sum(map(len, packets))


def sizes():
    """Bytes a snapshot on the last fifth of the complete rows."""
    lines = []
    for network, name in NETWORKS.items():
        rows = rows_to_compare(read(name))
        past, later = rows.iloc[: -len(rows) // 5], rows.iloc[-len(rows) // 5 :]
        for bound in BOUNDS:
            model = codec.train(past, max_error=bound)
            found = [size(codec.encode(model, later, batch=BATCH))]
            found += [
                peers.best_of(peer, past.to_numpy(), later.to_numpy(), bound, BATCH)[0]
                for peer in peers.PEERS
            ]
            found += [size(codec.encode(model, later, batch=batch)) for batch in (None, 1)]
            lines.append([f"{network}, ±{bound}", *(f"{total / len(later):.1f}" for total in found)])
    ours = ["`predictive`, 340-byte packets", "`predictive`, a snapshot a packet"]
    write_table("codec_sizes", ["bytes a snapshot", "`predictive`", "zstd", "pcodec", "SZ3", *ours], lines)


def filled(pack, rows):
    """A peer's bytes, in packets that each stand alone and hold as many rows as fit."""
    total = 0
    while len(rows):

        def length(count, rows=rows):
            return peers.HEADER_BYTES + len(pack(rows[:count], np.zeros(1))[0])

        count = bisect_right(range(1, len(rows) + 1), codec.PACKET_BYTES, key=length)
        total, rows = total + length(count), rows[count:]
    return total


def moorings(bound=0.02):
    """Each TAO mooring sends its own daily SST. The peers are spared its gaps and its times."""
    daily = read("tao_sst_daily.csv")
    past, later = daily[:"1997"], daily["1998":"2009"].dropna(axis=1, how="all")
    model, names = codec.train(past, max_error=bound), ["delta_zstd", "pcodec"]
    totals = pd.DataFrame(index=later.columns, columns=["predictive", *names], dtype=float)
    for name in later:
        totals.loc[name, "predictive"] = size(
            codec.encode(model, later[[name]], max_bytes=codec.PACKET_BYTES)
        )
        train, test = (part[[name]].dropna().to_numpy() for part in (past, later))
        centre = np.median(train if len(train) else test)
        for peer in names:
            packers = peers.PEERS[peer][0](train - centre, bound, BATCH, BATCH)
            totals.loc[name, peer] = min(filled(pack, test - centre) for pack in packers)
    wins = totals.idxmin(axis=1).value_counts().reindex(totals.columns, fill_value=0)
    lines = [
        ["bytes a reading", *(f"{total / later.count().sum():.3f}" for total in totals.sum())],
        [f"smallest at how many of {len(totals)}", *wins],
    ]
    write_table(
        "codec_moorings", [f"lone TAO moorings, ±{bound} °C", "`predictive`", "zstd", "pcodec"], lines
    )


def speed(bound=0.1):
    """On the whole Sensorscope table, once the code is compiled."""
    path, table = real(NETWORKS["Sensorscope"]), read(NETWORKS["Sensorscope"])
    with tempfile.TemporaryDirectory() as folder:
        out, packet_file = Path(folder, "out.csv"), Path(folder, "packets.bin")
        peer, _ = timed(lambda: pd.read_csv(path, index_col=0, parse_dates=True).to_csv(out), 5)
        training, model = timed(partial(codec.train, table, max_error=bound), 2)

        def round_trip(batch):
            return codec.decode(model, codec.encode(model, table, batch=batch))

        def through_files():
            codec.write_packets(codec.encode(model, path), packet_file)
            tables.write_table(codec.decode(model, packet_file), out)

        found = {
            "train": training,
            "encode and decode": timed(partial(round_trip, None))[0],
            "the same, a snapshot a packet": timed(partial(round_trip, 1))[0],
            "from CSV through a packet file to CSV": timed(through_files)[0],
        }
    header = [
        f"{len(table):,} × {table.shape[1]} readings",
        "CPU time",
        "× pandas reading and writing the CSV",
    ]
    write_table(
        "codec_speed", header, [[work, f"{took:.2f} s", f"{took / peer:.1f}"] for work, took in found.items()]
    )


def paper_speed():
    """Recovery of sensed codes. The peer skips its checks, with the loosest tolerance that is as accurate."""
    rows = np.random.default_rng(0).permutation(read(NETWORKS["Sensorscope"]).dropna().to_numpy())
    trainer, lines = Trainer(rows), []
    for k in (3, 5, 9):
        sensed = trainer.fit("ssae_cs", k, gamma=0.01).coder
        phi, measured = np.asfortranarray(sensed.phi), sensed.code(deviations_of(rows))
        some = measured[:LOOPED_ROWS]

        def objective(codes, phi=phi, some=some, penalty=sensed.penalty):
            return 0.5 * ((codes @ phi.T - some) ** 2).sum() + penalty * np.abs(codes).sum()

        def loop(peer, phi=phi, some=some):
            return np.array([peer.fit(phi, row, check_input=False).coef_ for row in some])

        ours, codes = timed(partial(lasso, phi, measured, sensed.penalty))
        for tolerance in (1e-3, 1e-4, 1e-5, 1e-6):
            peer = Lasso(sensed.penalty / len(phi), fit_intercept=False, tol=tolerance, max_iter=100_000)
            theirs, looped = timed(partial(loop, peer), 2)
            if objective(looped) / objective(codes[:LOOPED_ROWS]) - 1 < 1e-4:
                break
        lines.append([k, *(f"{1e6 * took:.0f} µs" for took in (ours / len(measured), theirs / len(some)))])
    write_table("codec_recovery", ["K", "recovering a sensed code", "scikit-learn's `Lasso`"], lines)


def verdicts(path="results/codec/codec_verdicts.csv"):
    print(text := brief_table(pd.read_csv(path)))
    (FOLDER / "alsheikh_verdicts.md").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (sizes, moorings, speed, paper_speed)}
    if sys.argv[1:2] == ["verdicts"]:
        verdicts(*sys.argv[2:])
    else:
        for name in sys.argv[1:] or parts:
            parts[name]()
