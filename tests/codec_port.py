"""A decoder and an encoder written from docs/reference/packets.md, with nothing of moorage's.

Both directions walk through a packet in the same way. `Writer` gives each number to the range coder and
`Reader` takes it from there, ignoring the number offered.
"""

import json
import struct
from itertools import accumulate
from math import isnan, isqrt, nan
from types import SimpleNamespace

UNITS = [86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000, 1000, 1]
CLASS_BITS = [0, 0, 1, 2, 3, 4, 5, 6, 7, 9, 12, 16, 24, 40]
CLASS_STARTS = list(accumulate([1] + [2**bits for bits in CLASS_BITS]))
TIME_BITS = [4, 10, 18, 30, 64]


def load(path):
    def unwrap(part):
        return part["values"] if "values" in part else SimpleNamespace(**part)

    stored = json.loads(path.read_text(), object_hook=unwrap)
    stored.model.coder.id = bytes.fromhex(stored.id)
    return stored.model.coder


def clip(x, m):
    return max(-m, min(m, x))


def near(x, m):
    return (x + m // 2) // m


def fold(x):
    return 2 * x if x >= 0 else -2 * x - 1


def unfold(x):
    return -(x + 1) // 2 if x % 2 else x // 2


def wrap(model, prefix, payload):
    crc = 0xFFFF
    for byte in prefix + payload:
        crc ^= byte << 8
        for _ in range(8):
            crc = (crc << 1 ^ 0x1021 * (crc >> 15)) & 0xFFFF
    check = (crc ^ 0xFFFF).to_bytes(2)
    return check + bytes([(model.id[0] - sum(check + payload)) % 256]) + payload


class Writer:
    low, width, length = 0, 2**64 - 1, 8

    def narrow(self, start, size):
        scale = self.width >> 24
        self.low, self.width = self.low + scale * start, scale * size
        if self.width < 2**32:
            self.low, self.width, self.length = self.low << 32, self.width << 32, self.length + 4

    def symbol(self, table, s):
        self.narrow(sum(table[:s]) + s, table[s] + 1)
        return s

    def piece(self, b, p):
        self.narrow(p << 24 - b, 1 << 24 - b)
        return p

    def bits(self, count, value=0):
        return sum(self.piece(min(16, count - at), value >> at & 0xFFFF) << at for at in range(0, count, 16))

    def choice(self, n, value=0):
        return self.bits((n - 1).bit_length(), value)

    def end(self):
        for n in range(1, self.length + 1):
            unit = 256 ** (self.length - n)
            if ((point := -(-self.low // unit)) + 1) * unit <= self.low + self.width:
                return point.to_bytes(n)


class Reader(Writer):
    def __init__(self, payload):
        self.payload = payload

    def share(self):
        x = int.from_bytes(self.payload[: self.length].ljust(self.length, b"\0"))
        return (x - self.low) // (self.width >> 24)

    def symbol(self, table, _):
        share = self.share()
        return super().symbol(table, sum(end <= share for end in accumulate(size + 1 for size in table)))

    def piece(self, b, _):
        return super().piece(b, self.share() >> 24 - b)


def split(residual):
    """A symbol and its plain bits."""
    if not residual:
        return 0, 0
    c = sum(start <= abs(residual) for start in CLASS_STARTS) - 1
    return 2 * c + 1 + (residual < 0), abs(residual) - CLASS_STARTS[c]


def join(symbol, bits):
    return symbol and (CLASS_STARTS[(symbol - 1) // 2] + bits) * (1 if symbol % 2 else -1)


def bit_count(entry, symbol):
    if entry == "more" or symbol == 0:
        return 0
    if entry == "time":
        return TIME_BITS[(symbol - 1) % 5]
    return CLASS_BITS[(symbol - 1) // 2] if symbol < 29 else 64 * (symbol == 30)


class Stream:
    """The state of some stations from a key packet on."""

    def __init__(self, model, grouping, groups, time):
        self.model, self.grouping, self.K = model, grouping, 1
        self.last, self.rhythm, self.previous = time - model.interval, model.interval, 0
        zeros = dict.fromkeys(["change", "missed", "off", "exact"], 0)
        self.stations = {
            j: SimpleNamespace(value=model.centre[j], spread=grouping.usual_spread[0][j], **zeros)
            for j, group in enumerate(grouping.group)
            if group in groups
        }

    def tables(self, first):
        usual, states = self.grouping.usual_spread[self.K], self.stations.items()
        unrest = sum(min(256 * it.spread // usual[j], 2048) for j, it in states) // len(states)
        tables = {"more": 162 if first else 163, "time": 160 + self.K}
        for j, it in states:
            s = usual[j] if self.K else (it.spread + usual[j] * unrest // 256) // 2
            tables[j] = 40 * (3 if self.K else it.missed) + sum(isqrt(2**p) < s for p in range(6, 45))
        return tables | {("remainder", j): 164 + it.off for j, it in states if self.model.grid[j]}

    def transfer(self, coder, tables, frame):
        """The frame's symbols and then its plain bits go through the coder. Entries are (symbol, bits)."""
        symbols = {}
        for entry, table in tables.items():
            if not isinstance(entry, tuple) or symbols[entry[1]] < 29:
                symbols[entry] = coder.symbol(self.grouping.tables[table], frame.get(entry, (0, 0))[0])
        return {e: (s, coder.bits(bit_count(e, s), frame.get(e, (0, 0))[1])) for e, s in symbols.items()}

    def step(self, frame, time=None, readings=None):
        """Fills the frame from the readings if there are any. Gives the decoded time and readings."""
        m, K, N = self.model, self.K, len(self.model.step)
        f, decoded = {3 * N: 0}, {}
        for j, it in self.stations.items():
            f[N + j], f[2 * N + j] = it.change, clip(it.value - m.centre[j], m.change_limit[1][j])
        for j, it in self.stations.items():
            terms = zip(self.grouping.weights[K][j], self.grouping.inputs[j], strict=True)
            v, grid = it.value + (8192 + sum(weight * f[i] for weight, i in terms) >> 14), m.grid[j]
            if readings and isnan(readings[j]):
                frame[j] = 29, 0
            elif readings and (abs(readings[j]) * m.ticks_a_unit[j] >= 2**44 or readings[j] == 999.9):
                exact = int.from_bytes(struct.pack(">d", readings[j]))
                frame[j] = (31, 0) if exact == it.exact else (30, exact)
            if frame.get(j, (0, 0))[0] < 29:
                v = m.centre[j] + near(v - m.centre[j], grid) * grid if grid else v
                for entry, unit in [(j, grid), (("remainder", j), m.step[j])] if grid else [(j, m.step[j])]:
                    if readings:
                        frame[entry] = split(near(round(readings[j] * m.ticks_a_unit[j]) - v, unit))
                    v += join(*frame[entry]) * unit
                it.off = bool(grid and frame["remainder", j][0])
                if not K and it.missed == 0:
                    it.spread += (
                        min(256 * abs(join(*frame[j])), 16 * it.spread + 1024, 2**30) - it.spread >> 2
                    )
                it.missed, decoded[j] = 0, clip(v, 2**45) / m.ticks_a_unit[j]
            else:
                it.missed, it.exact = (
                    min(it.missed + 1 + K, 2),
                    frame[j][1] if frame[j][0] == 30 else it.exact,
                )
                decoded[j] = nan if frame[j][0] == 29 else struct.unpack(">d", it.exact.to_bytes(8))[0]
            f[j] = clip(v - it.value, m.change_limit[K][j])
            it.change, it.value = 0 if K else f[j], clip(v, 2**45)

        if readings:
            delay = time - self.last - self.rhythm
            u = next(u for u, unit in enumerate(UNITS) if delay % unit == 0)
            w = next(w for w, count in enumerate(TIME_BITS) if fold(delay // UNITS[u]) < 2**count)
            frame["time"] = delay and 1 + 5 * u + w, fold(delay // UNITS[u])
        symbol, bits = frame["time"]
        t = self.last + self.rhythm + (symbol and unfold(bits) * UNITS[(symbol - 1) // 5])
        if not K:
            self.rhythm = self.previous if t - self.last == self.previous else self.rhythm
            self.previous = t - self.last
        self.last, self.K = t, 0
        return t, decoded


def decode(model, packets):
    """Each snapshot's time and readings by station number, from packets in the order they were sent."""
    ends = {}
    for packet in packets:
        coder = Reader(packet[3:])
        key, level = coder.bits(1), coder.choice(len(model.groupings))
        count = max(model.groupings[level].group) + 1
        groups, more = ((0,), 0) if count == 1 else ((), 1)
        while more:
            first = coder.choice(count)
            groups += tuple(range(first, (coder.choice(count) if coder.bits(1) else first) + 1))
            more = coder.bits(1)
        unit = UNITS[coder.bits(3)] if coder.bits(1) else model.interval
        time = model.epoch + unit * unfold(coder.bits([12, 16, 32, 64][coder.bits(2)]))
        if key:
            stream, prefix = Stream(model, model.groupings[level], groups, time), b"\2" + model.id
        else:
            stream, prefix = ends[level, groups, time]
        frame = {}
        while not frame or frame["more"][0]:
            frame = stream.transfer(coder, stream.tables(first=not frame), {})
            yield stream.step(frame)
        assert packet.startswith(wrap(model, prefix, coder.end()))
        ends[level, groups, stream.last] = stream, packet[:2]


def encode_key_packet(model, level, group, times, rows):
    """One mooring's snapshots as a packet that stands alone, as a logger would send them."""
    coder, grouping = Writer(), model.groupings[level]
    coder.bits(1, 1), coder.choice(len(model.groupings), level)
    if max(grouping.group):
        coder.choice(max(grouping.group) + 1, group), coder.bits(1, 0), coder.bits(1, 0)
    folded = fold((times[0] - model.epoch) // model.interval)
    coder.bits(1, 0), coder.bits(2, 0), coder.bits(12, folded)
    stream = Stream(model, grouping, [group], times[0])
    for place, (time, readings) in enumerate(zip(times, rows, strict=True)):
        tables, frame = stream.tables(first=not place), {"more": (int(place + 1 < len(rows)), 0)}
        stream.step(frame, time, readings)
        stream.transfer(coder, tables, frame)
    return wrap(model, b"\2" + model.id, coder.end())
