"""The order of packets restored after a poor link, whichever format they have.

A key packet stands alone. A delta packet names the address at which the packet before it ends, and can be
decoded once that one has been.
"""

from __future__ import annotations

from binascii import crc_hqx
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from moorage.errors import InputError

if TYPE_CHECKING:
    from moorage.codec.predictive.predictor import Rows
    from moorage.codec.predictive.streams import Stream

ALL_ONES = 0xFFFF
MOST_ALIKE = 4  # of a packet's own last bytes, that may equal the padding after them


class PacketError(InputError):
    """A packet is damaged, and was refused."""


class Damaged(Exception):
    """Why a packet cannot be used."""


@dataclass(slots=True, eq=False)
class Link:
    """A packet that has been written or decoded, with all that the next one depends on."""

    packet: bytes  # without padding
    address: Hashable
    stream: Stream | None  # None for the paper's methods, which have no state
    state: Any
    arrival: int = 0  # from 1
    followers: tuple[bytes, ...] = ()


class Format(Protocol):
    def write(
        self, stream: Stream, before: Link | None, key: bool, rows: Rows, first: int, count: int, room: int
    ) -> tuple[Link, int]:
        """A packet of at most `count` rows and `room` bytes, and its count of rows, which may be 0."""

    def follows(self, packet: bytes) -> list[Hashable]:
        """The addresses that the packet may continue from: none for a key packet. Raises `Damaged`."""

    def read(self, packet: bytes, before: Link | None) -> tuple[Link, Any] | None:
        """The packet's link and its rows, or None if it does not follow `before`."""

    def check_alone(self, packet: bytes) -> None:
        """Raise `Damaged` if a delta packet is so, as far as it shows without the one before it."""


class Receiver:
    """Takes packets in any order, and decodes each once all that it depends on is there."""

    def __init__(self, form: Format) -> None:
        self.form = form
        self.arrivals = 0
        self.decoded: list[tuple[Stream | None, Any]] = []  # rows, for the owner to take away
        self.damaged: list[tuple[int, str]] = []  # arrivals and reasons, likewise
        self.latest: dict[Stream | None, Link] = {}
        self.waiting: dict[bytes, int] = {}  # packets that came, but not the one before them; their arrivals
        self._wanted: dict[Hashable, list[bytes]] = defaultdict(list)
        self._links: dict[Hashable, list[Link]] = defaultdict(list)
        self._known_keys: set[bytes] = set()

    def receive(self, packet: bytes) -> None:
        self.arrivals += 1
        try:
            if addresses := self.form.follows(packet):
                self._receive_delta(packet, addresses)
            elif found := self.form.read(packet, None):
                self._release(self._accept(*found, None, self.arrivals))
            else:
                raise Damaged("its checksum fails")
        except Damaged as reason:
            self.damaged.append((self.arrivals, str(reason)))

    def settle(self) -> None:
        """Decide whatever had to wait until all the packets at hand were seen."""

    def _receive_delta(self, packet: bytes, addresses: list[Hashable]) -> None:
        for address in addresses:
            for before in reversed(self._links.get(address, ())):
                if found := self._follow(packet, self.arrivals, before):
                    self._release(self._accept(*found, before, self.arrivals))
                    return
        if packet not in self.waiting:
            self._hold(packet, addresses)

    def _hold(self, packet: bytes, addresses: list[Hashable]) -> None:
        self.form.check_alone(packet)
        self.waiting[packet] = self.arrivals
        for address in addresses:
            self._wanted[address].append(packet)

    def _follow(self, packet: bytes, arrival: int, before: Link) -> tuple[Link, Any] | None:
        return self.form.read(packet, before)

    def _accept(self, link: Link, rows: Any, before: Link | None, arrival: int) -> list[Link]:
        """The link in a list, or no link if the packet is a repeat."""
        if link.packet in (before.followers if before else self._known_keys):
            return []
        if before:
            before.followers += (link.packet,)
        else:
            self._known_keys.add(link.packet)
        link.arrival = arrival
        self._links[link.address].append(link)
        self.decoded.append((link.stream, rows))
        self.latest[link.stream] = link
        return [link]

    def _release(self, links: list[Link]) -> None:
        """Decode the packets that were waiting for these, and those that were waiting for them in turn."""
        while links:
            before = links.pop()
            for packet in self._wanted.get(before.address, ()):
                if packet in self.waiting and (found := self._follow(packet, self.waiting[packet], before)):
                    links += self._accept(*found, before, self.waiting.pop(packet))


def checksum(content: bytes, start: int = ALL_ONES) -> int:
    """The CRC with polynomial 0x1021, inverted."""
    return crc_hqx(content, start) ^ ALL_ONES


def unpadded(packet: bytes) -> list[bytes]:
    """What the packet may have been, before a modem filled it up with copies of one byte."""
    least = len(packet.rstrip(packet[-1:]))
    if len(packet) - least == 1 and packet[-1] not in (0x00, 0xFF):
        return [packet]
    return [packet, *(packet[:end] for end in range(least, min(least + MOST_ALIKE + 1, len(packet))))]
