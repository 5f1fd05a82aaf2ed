"""Compress readings for a link that charges by the byte. docs/how-to/compress.md has the guide.

model = codec.train("past.csv", max_error=0.1)
packets = codec.encode(model, "today.csv")
readings = codec.decode(model, packets)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moorage.codec.comparison import compare
    from moorage.codec.decoder import Decoder, decode
    from moorage.codec.encoder import Encoder, append, encode
    from moorage.codec.link import PacketError
    from moorage.codec.model import Model, load, train
    from moorage.codec.packet_files import read_packets, write_packets

__all__ = [
    "Decoder",
    "Encoder",
    "Model",
    "PacketError",
    "append",
    "compare",
    "decode",
    "encode",
    "load",
    "read_packets",
    "train",
    "write_packets",
]

PAPER_METHODS = ("ssae", "ssae_cs", "pca", "pca_largest", "dft", "dct", "dictionary")
METHODS = ("predictive", *PAPER_METHODS)
# When 5% of packets are lost, and each holds one snapshot, 88% of the snapshots still arrive.
KEY_INTERVAL = 4
PACKET_BYTES = 340  # the longest message of Iridium's small SBD modems
LONGEST_BATCH = 1024  # snapshots in a packet

# Imported on first use: the command line and the workflow read the names above without NumPy.
_MODULES = {
    "comparison": ("compare",),
    "decoder": ("Decoder", "decode"),
    "encoder": ("Encoder", "append", "encode"),
    "link": ("PacketError",),
    "model": ("Model", "load", "train"),
    "packet_files": ("read_packets", "write_packets"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "METHODS"]
