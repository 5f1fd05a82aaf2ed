"""Packets in a file: a line of hexadecimal each (.hex, .txt), or else each after its length."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import locket

from moorage.errors import InputError
from moorage.files import atomic_path

TEXT_SUFFIXES = (".hex", ".txt")
LONG = 255  # in place of a length, says that four bytes of length follow


def write_packets(packets: Iterable[bytes], path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() in TEXT_SUFFIXES:
        content = "".join(f"{packet.hex()}\n" for packet in packets).encode()
    else:
        content = b"".join(_length(len(packet)) + packet for packet in packets)
    with atomic_path(path) as draft:
        draft.write_bytes(content)


def read_packets(path: str | os.PathLike[str]) -> list[bytes]:
    """A file that is cut short ends in a short packet, which the decoder refuses."""
    if Path(path).suffix.lower() in TEXT_SUFFIXES:
        lines = Path(path).read_text("utf-8-sig", "replace").splitlines()
        packets = [_from_hex(line) for line in lines if line.strip()]
        if packets and not any(packets):
            raise InputError(f"{path} has no lines of hexadecimal; give a file that `encode` wrote")
        return packets
    content, packets, start = Path(path).read_bytes(), [], 0
    while start < len(content):
        length, start = content[start], start + 1
        if length == LONG:
            length, start = int.from_bytes(content[start : start + 4]), start + 4
        packets.append(content[start : start + length] if start + length <= len(content) else b"")
        start += length
    return packets


def taking_turns(path: Path) -> AbstractContextManager[Any]:
    """Keeps other appends out. Where the file system has no locks this fails, which beats losing readings."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return locket.lock_file(path.with_name(f".{path.name[:100]}.lock"))


def _length(size: int) -> bytes:
    return size.to_bytes() if size < LONG else LONG.to_bytes() + size.to_bytes(4)


def _from_hex(line: str) -> bytes:
    try:
        return bytes.fromhex(line)
    except ValueError:
        return b""  # a damaged packet like any other
