"""General-purpose compressors under the same bound, as yardsticks. Each is tried with several settings.

They get complete rows, and send no times. pcodec and SZ3 take part if they are installed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from itertools import product

import numpy as np
import zstandard

HEADER_BYTES = 3  # charged for each packet: a counter and a checksum
ZSTD_LEVEL, PCODEC_LEVEL = 19, 12
DICTIONARY_BYTES = 16_384
DICTIONARY_SAMPLES = 4000
FLOAT32_MARGIN = 1 - 1e-3  # of SZ3's bound, for rounding the readings to single precision

# From a packet's rows, less each station's median, and the row before them (zeros in a key frame), to its
# payload and the rows as they decode.
Packer = Callable[[np.ndarray, np.ndarray], tuple[bytes, np.ndarray]]


def delta_zstd(train: np.ndarray, max_error: float, batch: int, chain: int) -> Iterator[Packer]:
    """Quantise, take differences in time, and apply zstd with no frame header to speak of."""
    settings = zstandard.ZstdCompressionParameters.from_level(
        ZSTD_LEVEL, format=zstandard.FORMAT_ZSTD1_MAGICLESS, write_content_size=0, write_dict_id=0
    )

    def plain(rows: np.ndarray, before: np.ndarray) -> bytes:
        """Station by station. The high bytes of all values come after the low ones, and only where needed."""
        deltas = np.diff(_levels(rows, max_error), axis=0, prepend=_levels(before[None], max_error))
        folded = ((deltas << 1) ^ (deltas >> 63)).T.ravel()
        width = max(1, -(-int(folded.max()).bit_length() // 8))
        return folded.astype("<i8").view(np.uint8).reshape(-1, 8).T[:width].tobytes()

    def pack(compressor: zstandard.ZstdCompressor, rows: np.ndarray, before: np.ndarray) -> tuple:
        raw = plain(rows, before)
        return min(raw, compressor.compress(raw), key=len), 2 * max_error * _levels(rows, max_error)

    yield partial(pack, zstandard.ZstdCompressor(compression_params=settings))
    samples: list = [plain(*block) for block in _blocks(train[-DICTIONARY_SAMPLES * batch :], batch, chain)]
    with suppress(zstandard.ZstdError):  # too few samples
        learnt = zstandard.train_dictionary(DICTIONARY_BYTES, samples, k=200, d=6, level=ZSTD_LEVEL)
        yield partial(pack, zstandard.ZstdCompressor(dict_data=learnt, compression_params=settings))


def pcodec(train: np.ndarray, max_error: float, batch: int, chain: int) -> Iterator[Packer]:
    """On quantised values, as one bare chunk with no file header."""
    from pcodec import ChunkConfig, DeltaSpec, wrapped

    def pack(differences: bool, delta: DeltaSpec, rows: np.ndarray, before: np.ndarray) -> tuple:
        numbers = levels = _levels(rows, max_error)
        if differences:
            numbers = np.diff(levels, axis=0, prepend=_levels(before[None], max_error))
        kind = next(
            kind for kind in (np.int16, np.int32, np.int64) if abs(numbers).max() < np.iinfo(kind).max
        )
        settings = ChunkConfig(compression_level=PCODEC_LEVEL, delta_spec=delta)
        chunk = wrapped.FileCompressor().chunk_compressor(numbers.T.ravel().astype(kind), settings)
        return chunk.write_meta() + chunk.write_page(0), 2 * max_error * levels

    for differences, delta in product((False, True), (DeltaSpec.auto(), DeltaSpec.try_consecutive(1))):
        yield partial(pack, differences, delta)


def sz3(train: np.ndarray, max_error: float, batch: int, chain: int) -> Iterator[Packer]:
    """With each of its predictors, on the table as it is, transposed, and station after station."""
    from pysz import sz, szAlgorithm, szConfig

    def pack(algorithm: int, layout: str, rows: np.ndarray, before: np.ndarray) -> tuple:
        settings = szConfig()
        settings.absErrorBound, settings.cmprAlgo = FLOAT32_MARGIN * max_error, algorithm
        table = {"rows": rows, "columns": rows.T, "series": rows.T.ravel()}[layout].astype(np.float32, "C")
        payload, _ = sz.compress(table, settings)
        decoded, _ = sz.decompress(payload, np.float32, table.shape)
        return payload.tobytes(), decoded if layout == "rows" else decoded.reshape(rows.T.shape).T

    algorithms = szAlgorithm.LORENZO_REG, szAlgorithm.INTERP_LORENZO
    for algorithm, layout in product(algorithms, ("rows", "columns", "series")):
        yield partial(pack, algorithm, layout)


PEERS = {"delta_zstd": (delta_zstd, "zstandard"), "pcodec": (pcodec, "pcodec"), "sz3": (sz3, "pysz")}


def installed() -> list[str]:
    return [name for name, (_, package) in PEERS.items() if find_spec(package)]


def best_of(
    peer: str, train: np.ndarray, test: np.ndarray, max_error: float, batch: int, key_interval: int = 1
) -> tuple[int, np.ndarray]:
    """The bytes of the rows `test` under the peer's best settings for them, and what they decode to."""
    centre, chain = np.median(train, axis=0), -(-key_interval // batch) * batch
    attempts = []
    for pack in PEERS[peer][0](train - centre, max_error, batch, chain):
        payloads, decoded = zip(
            *(pack(*block) for block in _blocks(test - centre, batch, chain)), strict=True
        )
        attempts.append(
            (sum(HEADER_BYTES + len(payload) for payload in payloads), np.vstack(decoded) + centre)
        )
    return min(attempts, key=lambda attempt: attempt[0])


def _blocks(rows: np.ndarray, batch: int, chain: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for first in range(0, len(rows), batch):
        yield rows[first : first + batch], rows[first - 1] * (first % chain > 0)


def _levels(rows: np.ndarray, max_error: float) -> np.ndarray:
    return np.rint(rows / (2 * max_error)).astype(np.int64)
