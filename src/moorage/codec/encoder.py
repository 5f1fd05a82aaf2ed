"""The buoy's end of the link: readings in, packets out."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from moorage.codec import KEY_INTERVAL, LONGEST_BATCH, PACKET_BYTES
from moorage.codec.decoder import Decoder
from moorage.codec.link import Link
from moorage.codec.model import Model, as_model
from moorage.codec.packet_files import read_packets, taking_turns, write_packets
from moorage.codec.packets_v1 import Version1
from moorage.codec.paper.payloads import write_payloads
from moorage.codec.paper.wire import SnapshotCodec
from moorage.codec.predictive.predictor import AGE
from moorage.codec.predictive.streams import PredictiveCodec, Stream, as_rows
from moorage.codec.rows import fills_as_gaps
from moorage.codec.schema import is_array, is_unlabelled, table_of
from moorage.data.request import Var
from moorage.errors import InputError

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
NO_LIMIT = sys.maxsize


class Encoder:
    """Encodes readings in as many calls as you like. It holds none back.

    A table with the columns of one mooring makes a stream of that mooring alone. With no settings, the rows
    of a call fill packets of 340 bytes, which is what a small Iridium modem takes.

    Args:
        model: what `train` gave, or the path of its file.
        key_interval: once this many snapshots have gone since a key frame, the next packet is one, and
            needs no earlier packet. The default is 4. Given alone, it sends one snapshot a packet.
        batch: the most snapshots in a packet.
        after: the packets already sent, to continue in a new process. `encode` leaves their readings out.
        max_bytes: no packet is longer. A snapshot that is too long for one is split by station.
    """

    def __init__(
        self,
        model: Model | PathLike,
        key_interval: int | None = None,
        batch: int | None = None,
        after: Sequence[bytes] = (),
        max_bytes: int | None = None,
    ) -> None:
        self.model, self.max_bytes = as_model(model), max_bytes
        _check_count("key interval", key_interval, LONGEST_BATCH)
        _check_count("batch", batch, LONGEST_BATCH)
        _check_count("packets' size", max_bytes, NO_LIMIT)
        if (batch or 1) > 1 and not isinstance(self.model.coder, PredictiveCodec):
            raise InputError(f"{self.model.method} sends one snapshot a packet; only predictive has batches")
        self.key_interval = int(key_interval or KEY_INTERVAL)
        self.batch = int(batch or (1 if key_interval and not max_bytes else LONGEST_BATCH))
        self._room = int(max_bytes or (NO_LIMIT if batch or key_interval else PACKET_BYTES))
        self._last: dict[Stream | None, Link] = {}
        self._restarted: set[Stream | None] = set()
        self._next_row = 0  # the time of readings that bring none
        self._sent: tuple[np.ndarray, np.ndarray] | None = None  # times, ascending, and values
        if len(after):
            self._resume(after)

    def encode(self, readings: Any, var: Var = None) -> list[bytes]:
        """Packets for readings: anything that `train` takes."""
        schema = self.model.schema
        if is_array(readings):
            readings = schema.label(readings)
        times, values, stations = self._unpack(table_of(readings, var, schema.calendar))
        return self._packets(*self._unsent(times, values), stations)

    def encode_snapshot(self, values: Any, time: Any = None) -> bytes:
        """The packet for one snapshot: values by station id, or a list in the model's order."""
        if time is None and isinstance(values, pd.Series):
            time = values.name
        if isinstance(values, Mapping | pd.Series):
            table = pd.DataFrame([dict(values) or dict.fromkeys(self.model.schema.headings)])
        else:
            table = self.model.schema.label([values])
        packets = self._packets(*self._unpack(table_of(table if time is None else table.set_axis([time]))))
        if len(packets) > 1:
            self.restart()  # no later packet may depend on these
            raise InputError(
                f"this snapshot needs {len(packets)} packets of {self.max_bytes} bytes; use encode"
            )
        return packets[0]

    def restart(self) -> None:
        """Make the next packet a key frame, as is wise when the modem reports a failed transfer."""
        self._restarted = set(self._last)

    def _unpack(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, list[int]]:
        schema = self.model.schema
        index = table.index + self._next_row if is_unlabelled(table.index) else table.index
        times, values = schema.ticks(index), schema.values(table)
        self._next_row = int(times[-1]) + 1
        return times, values, schema.places(list(table.columns))

    def _packets(self, times: np.ndarray, values: np.ndarray, stations: list[int]) -> list[bytes]:
        """Nothing is remembered unless all the rows could be sent."""
        coder = self.model.coder
        if not len(times):
            return []
        if isinstance(coder, SnapshotCodec):
            links = list(self._wrap(coder, times, values))
        else:
            links = list(self._predict(coder, coder.stream_for(stations), times, values))
        self._last |= {link.stream: link for link in links}
        self._restarted -= {link.stream for link in links}
        return [link.packet for link in links]

    def _predict(
        self, codec: PredictiveCodec, stream: Stream, times: np.ndarray, values: np.ndarray
    ) -> Iterator[Link]:
        rows = as_rows(times, values[:, stream.stations], codec.ticks_a_unit[stream.stations])
        write, before, first = self.model.packet_format.write, self._last.get(stream), 0
        fresh = stream in self._restarted
        while first < len(times):
            key = fresh or before is None or before.state[-1, AGE] >= self.key_interval
            link, count = write(
                stream, before, key, rows, first, min(self.batch, len(times) - first), self._room
            )
            if not count and not self.max_bytes:  # the default size only says how far to fill a packet
                link, count = write(stream, before, key, rows, first, 1, NO_LIMIT)
            if count:
                yield (before := link)
            else:
                yield from self._split(codec, stream.stations, times[[first]], values[[first]])
            first, fresh = first + max(count, 1), fresh and not count

    def _split(
        self, codec: PredictiveCodec, stations: np.ndarray, time: np.ndarray, values: np.ndarray
    ) -> Iterator[Link]:
        """One snapshot in several packets, each of some of its stations."""
        if len(stations) == 1 or len(codec.groupings) == 1:
            advice = "" if self.model.version > 1 else ", or train a new model, which can split a snapshot"
            raise InputError(
                f"the snapshot of {self.model.schema.name(time[0], stations[0])} does not fit in "
                f"{self.max_bytes} bytes; raise --max-bytes (max_bytes=){advice}"
            )
        for half in np.array_split(stations, 2):
            stream = codec.stream(len(codec.groupings) - 1, tuple(half.tolist()))
            yield from self._predict(codec, stream, time, values)

    def _wrap(self, codec: SnapshotCodec, times: np.ndarray, values: np.ndarray) -> Iterator[Link]:
        form, link = Version1(self.model.id, codec), self._last.get(None)
        for payload in write_payloads(codec, times, fills_as_gaps(values, self.model.schema.headings)):
            yield (link := form.wrap(payload, link))
            if len(link.packet) > (self.max_bytes or NO_LIMIT):
                raise InputError(f"a packet takes {len(link.packet)} bytes; raise --max-bytes, or lower --k")

    def _resume(self, packets: Sequence[bytes]) -> None:
        """Decoding leaves the states that the encoder had."""
        decoder = Decoder(self.model, skip_damaged=True)
        table = decoder.decode(packets)
        if not len(table):
            raise InputError(
                f"the stream to continue has no sound key frame of this model ({self.model.id.hex()}); "
                "use the model that began it, or start a new one"
            )
        times = self.model.schema.ticks(table.index)
        order = np.argsort(times)
        self._sent = times[order], table.to_numpy()[order]
        self._last, self._next_row = decoder.receiver.latest, int(times[-1]) + 1

    def _unsent(self, times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Without the readings that the earlier packets hold, and the rows that then bring nothing."""
        if self._sent is None:
            return times, values
        sent_times, sent_values = self._sent
        places = sent_times.searchsorted(times).clip(max=len(sent_times) - 1)
        known = sent_times[places] == times
        sent = np.where(known[:, None], sent_values[places], np.nan)
        again = ~np.isnan(sent) & ~np.isnan(values)
        if isinstance(self.model.coder, PredictiveCodec):
            for row, station in np.argwhere(again & ~np.isclose(values, sent, 0, self.model.max_error))[:1]:
                raise InputError(
                    f"{self.model.schema.name(times[row], station)} was sent as {sent[row, station]:g}, "
                    f"and is now {values[row, station]:g}; "
                    "leave that row out, or encode the corrected record to a new file"
                )
        values = np.where(again, np.nan, values)
        new = ~known | ~np.isnan(values).all(axis=1)
        if not new.all():
            log.info("%d snapshots were sent before, and are left out", np.count_nonzero(~new))
        return times[new], values[new]


def encode(
    model: Model | PathLike,
    readings: Any,
    key_interval: int | None = None,
    batch: int | None = None,
    max_bytes: int | None = None,
    var: Var = None,
) -> list[bytes]:
    """Readings as a new stream of packets. The settings are those of `Encoder`."""
    return Encoder(model, key_interval, batch, max_bytes=max_bytes).encode(readings, var)


def append(
    model: Model | PathLike, readings: Any, path: PathLike, var: Var = None, **settings: Any
) -> list[bytes]:
    """Add to a file of packets the readings that it lacks, and give the new packets.

    Processes that append to one file take turns. The settings are those of `Encoder`.
    """
    path = Path(path).resolve()
    with taking_turns(path):
        earlier = read_packets(path) if path.exists() else []
        packets = Encoder(model, after=earlier, **settings).encode(readings, var)
        if packets:
            write_packets(earlier + packets, path)
    return packets


def _check_count(name: str, value: Any, most: int) -> None:
    if value is not None and not (isinstance(value, int | np.integer) and 1 <= value <= most):
        span = "1 or more bytes" if most == NO_LIMIT else f"from 1 to {most} snapshots"
        raise InputError(f"the {name} is {value}, but must be {span}")
