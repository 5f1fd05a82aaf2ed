"""A model's file: JSON with a version and a fingerprint. docs/reference/packets.md describes it."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from moorage.codec.paper.baselines import Basis
from moorage.codec.paper.sensing import SensedSsae
from moorage.codec.paper.ssae import Ssae
from moorage.codec.paper.wire import SnapshotCodec
from moorage.codec.predictive.streams import Grouping, PredictiveCodec
from moorage.codec.schema import Schema
from moorage.errors import InputError
from moorage.files import atomic_path

FORMAT = "moorage codec model"
VERSION = 2

# Each stored type: its class, and its keys in the order of that class's arguments.
_TYPES: dict[str, tuple[type, str]] = {
    "Schema": (Schema, "headings units time_name time_kind"),
    "Predictive": (
        PredictiveCodec,
        "max_error ticks_a_unit step grid centre change_limit epoch interval groupings",
    ),
    "Grouping": (Grouping, "group inputs weights usual_spread tables"),
    "SnapshotCodec": (SnapshotCodec, "coder offsets mean_step code_step"),
    "Basis": (Basis, "k choice offset atoms"),
    "Ssae": (Ssae, "k gamma sigma w1 b1 w2 b2"),
    "SensedSsae": (SensedSsae, "network phi penalty"),
}


def write_model(content: dict[str, Any], version: int, path: str | os.PathLike[str]) -> None:
    whole = {"format": FORMAT, "version": version, "id": fingerprint(content).hex(), "model": content}
    with atomic_path(path) as draft:
        draft.write_text(json.dumps(whole, separators=(",", ":")) + "\n")


def read_model(path: str | os.PathLike[str]) -> tuple[dict[str, Any], int]:
    """The stored model and its version."""
    try:
        whole = json.loads(Path(path).read_bytes())
    except ValueError:
        whole = None
    if not isinstance(whole, dict) or whole.get("format") != FORMAT:
        raise InputError(f"{path} is not a codec model, or is cut short; give a file that `train` wrote")
    if whole.get("version") not in range(1, VERSION + 1):
        raise InputError(
            f"{path} has format version {whole.get('version')}, and this moorage reads versions up to "
            f"{VERSION}; upgrade moorage"
        )
    content = whole.get("model", {})
    # Version 1 had no error, so the content shows if the version, which the id leaves out, was edited.
    if fingerprint(content).hex() != whole.get("id") or ("error" in content) != (whole["version"] > 1):
        raise InputError(f"{path} has been changed since it was trained; use a sound copy")
    return content, whole["version"]


def fingerprint(content: Any) -> bytes:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).digest()[:4]


def to_json(value: Any) -> Any:
    for name, (kind, keys) in _TYPES.items():
        if isinstance(value, kind):
            parts = (getattr(value, field) for field in kind.__match_args__)  # type: ignore[attr-defined]
            return {"type": name} | dict(zip(keys.split(), map(to_json, parts), strict=True))
    if isinstance(value, np.ndarray):
        return {"type": "int64" if value.dtype.kind == "i" else "float64", "values": value.tolist()}
    if isinstance(value, list):
        return [to_json(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [from_json(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value["type"] == "Predictor":
        value = _from_version_1(value)
    if value["type"] not in _TYPES:
        return np.array(value["values"], value["type"])
    kind, keys = _TYPES[value["type"]]
    return kind(*(from_json(value[key]) for key in keys.split()))


def _from_version_1(predictor: dict[str, Any]) -> dict[str, Any]:
    """All its stations are in one group, and none has a grid."""
    zeros = {"type": "int64", "values": [0] * len(predictor["step"]["values"])}
    grouping = predictor | {"type": "Grouping", "group": zeros}
    return predictor | {"type": "Predictive", "grid": zeros, "groupings": [grouping]}
