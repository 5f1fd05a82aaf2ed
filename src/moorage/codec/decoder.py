"""The shore's end of the link: packets in, readings out."""

from __future__ import annotations

import os
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from moorage.codec.link import PacketError, Receiver
from moorage.codec.model import Model, as_model
from moorage.codec.packet_files import read_packets
from moorage.codec.packets_v1 import Version1, WaryReceiver
from moorage.codec.paper.payloads import read_payloads
from moorage.codec.predictive.predictor import Rows
from moorage.codec.predictive.streams import PredictiveCodec, as_values

PathLike = str | os.PathLike[str]
ROUNDING = 1e-9  # the share by which two decodings of one reading may differ, beyond the bound


class Decoder:
    """Decodes packets as they arrive, from any number of moorings and in any order.

    Repeats are ignored, and a packet waits for the one that it depends on, however long that takes.

    Args:
        model: what `train` gave, or the path of its file.
        skip_damaged: whether a damaged packet is only counted, in `refused`. If not, it raises
            `PacketError`. The decoder stays usable, and its next call returns the sound rows.
    """

    def __init__(self, model: Model | PathLike, skip_damaged: bool = False) -> None:
        self.model, self.skip_damaged = as_model(model), skip_damaged
        self.refused = 0
        form = self.model.packet_format
        self.receiver = WaryReceiver(form) if isinstance(form, Version1) else Receiver(form)

    @property
    def waiting(self) -> int:
        """How many packets came that cannot be decoded, for want of an earlier one."""
        return len(self.receiver.waiting)

    def decode(self, packets: bytes | Iterable[bytes]) -> pd.DataFrame:
        """The readings that one packet or several make known, with a row a time, in time order."""
        for packet in [packets] if isinstance(packets, bytes | bytearray) else packets:
            self.receiver.receive(bytes(packet))
        self.receiver.settle()
        damaged, self.receiver.damaged = self.receiver.damaged, []
        self.refused += len(damaged)
        if damaged and not self.skip_damaged:
            arrival, reason = min(damaged)
            raise PacketError(
                f"packet {arrival} is damaged, or was encoded with a model other than this one "
                f"({self.model.id.hex()}): {reason}; "
                "to decode the rest, use --skip-damaged (skip_damaged=True)"
            )
        return self.model.table(*self._merge(list(self._take_streams())))

    def _take_streams(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The times, values and stations of each stream's new rows."""
        by_stream: dict[Any, list[Any]] = defaultdict(list)
        for stream, rows in self.receiver.decoded:
            by_stream[stream].append(rows)
        self.receiver.decoded = []
        coder = self.model.coder
        for stream, parts in by_stream.items():
            if isinstance(coder, PredictiveCodec):
                rows = Rows(*map(np.concatenate, zip(*parts, strict=True)))
                yield rows.times, as_values(rows, coder.ticks_a_unit[stream.stations]), stream.stations
            else:
                yield *read_payloads(coder, parts), np.arange(len(coder.offsets))

    def _merge(
        self, streams: list[tuple[np.ndarray, np.ndarray, np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """One row for each time. Of a reading that was sent twice, the first copy is kept."""
        times = np.unique(np.concatenate([np.empty(0, np.int64), *(own for own, _, _ in streams)]))
        merged = np.full((len(times), len(self.model.schema.headings)), np.nan)
        if len(streams) == 1 and len(streams[0][0]) == len(times):
            own, values, stations = streams[0]
            merged[np.ix_(times.searchsorted(own), stations)] = values
            return times, merged

        readings = []
        for own, values, stations in streams:
            row, column = np.nonzero(~np.isnan(values))
            readings.append((times.searchsorted(own)[row], stations[column], values[row, column]))
        for row, station, value in reversed(readings):
            merged[row[::-1], station[::-1]] = value[::-1]
        for row, station, value in readings:
            allowed = 2 * self.model.max_error[station]
            clash = ~np.isclose(value, merged[row, station], ROUNDING, allowed)
            if clash.any():
                self._refuse_clash(times[row[clash]], station[clash])
                merged[row[clash], station[clash]] = np.nan
        return times, merged

    def _refuse_clash(self, times: np.ndarray, stations: np.ndarray) -> None:
        message = (
            f"the packets give two different readings for {self.model.schema.name(times[0], stations[0])}"
        )
        if not self.skip_damaged:
            raise PacketError(
                f"{message}; if they are from two instruments, decode them apart, or use --skip-damaged "
                "(skip_damaged=True) to leave such readings out"
            )
        warnings.warn(f"{message}; {len(times)} such readings are left out", stacklevel=4)


def decode(
    model: Model | PathLike,
    packets: bytes | PathLike | Iterable[bytes | PathLike],
    skip_damaged: bool = False,
) -> pd.DataFrame:
    """The readings in packets, which may be of several moorings and in any order.

    Args:
        model: what `train` gave, or the path of its file.
        packets: packets, or files of them.
        skip_damaged: whether to treat a damaged packet as lost.

    Returns:
        A row for each time that arrived, and a column for each of the model's stations. `attrs["error"]` has
        the standard deviation of the codec's error, which `Design.reconstruct` adds to its error bars.
    """
    decoder, received = Decoder(model, skip_damaged), []
    for item in [packets] if isinstance(packets, bytes | bytearray | str | os.PathLike) else packets:
        received += read_packets(item) if isinstance(item, str | os.PathLike) else [item]
    table = decoder.decode(received)
    if not len(table):
        raise PacketError(
            "there is no sound key frame of this model to start from; "
            "check that these are its packets, and include earlier ones"
        )
    if decoder.refused or decoder.waiting:
        warnings.warn(
            f"{len(table)} snapshots are decoded. Left out: {decoder.refused} damaged packets, and "
            f"{decoder.waiting} that follow a lost or damaged one before the next key frame",
            stacklevel=2,
        )
    return table
