"""The names that design format 3 gives to the parts of each built-in model.

Each line is: the attribute in the code, then its stored name, its dimensions and its description. The
attribute may be renamed freely. A change to anything after it is a new format version, with a migration.
Format 2 lacks `usual_surprise`, `last_map_persistence`, `shift_variance` and `upper_tail`: those are off.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np


class Stored(NamedTuple):
    """One array of a file."""

    dims: tuple[str, ...]
    values: np.ndarray
    description: str


Names = dict[str, tuple[str, str, str]]
Arrays = Mapping[str, np.ndarray]

SENSORS: Names = {"sensors": ("channel_cell", "channel", "the cell that each channel reads")}

LINEAR: Names = {
    "gain": ("gain", "cell channel", "change in the field for each unit of a reading"),
    "offset": ("offset", "cell", "the field about which the gain acts"),
    "mean": ("mean", "cell", "mean of the training record"),
    "covariance": ("channel_covariance", "channel other_channel", "covariance of the training readings"),
}
LIBRARY: Names = {
    "mean": LINEAR["mean"],
    "library": ("anomalies", "cell snapshot", "training snapshots less their mean"),
}
SEASONAL: Names = {"medians": ("medians", "cell month", "median of each month, and then of the whole record")}

MODES: Names = {
    "offset": ("mean", "cell", "mean of the clean record, after any transform"),
    "layer": ("layer", "cell", "variable and depth of each cell, numbered from 0"),
    "scale": ("anomaly_scale", "cell", "usual size of the anomalies in the layer of each cell"),
    "loadings": ("loadings", "cell mode", "pattern of each mode, in units of anomaly_scale"),
    "scores": ("amplitudes", "usable_snapshot mode", "amplitude of each mode in the clean record"),
    "shifts": ("shift_modes", "", "how many of the last modes shift one whole layer each"),
    "unresolved": ("unresolved_variance", "cell", "variance that the modes miss"),
    "cell_distrust": ("cell_distrust", "cell", "share of the values present that were distrusted"),
    "snapshot_distrust": (
        "snapshot_distrust",
        "snapshot",
        "share of the values present that were distrusted",
    ),
    "cell_guessed": ("cell_filled_share", "cell", "share of the record that was filled in or replaced"),
    "tails": ("upper_tail", "layers", "factor on the upper half of the interval of a logged layer"),
}
CLOCK: Names = {
    "years": ("year", "usable_snapshot", "decimal year"),
    "day_phase": ("time_of_day", "usable_snapshot", "fraction of the day"),
    "step_days": ("step_days", "", "usual time step, in days"),
}
TRANSFORM: Names = {
    "log_shift": ("log_shift", "layers", "c where the model is of log(x + c), and else NaN"),
    "lower": ("lower_bound", "layers", "least value of the field"),
    "upper": ("upper_bound", "layers", "greatest value of the field"),
}
CYCLE: Names = {
    "yearly": ("yearly_harmonics", "", "number of harmonics of the year"),
    "daily": ("daily_harmonics", "", "number of harmonics of the day"),
    "start": ("trend_start", "", "decimal year before which the trend is level"),
    "end": ("trend_end", "", "decimal year after which the trend is level"),
}
LOCALITY: Names = {
    "taper_share": ("taper_share", "", "share of the covariance that is tapered with distance"),
    "taper_km": ("taper_km", "", "length scale of the taper"),
    "kernel_share": ("kernel_share", "", "share of the variance that is local"),
    "kernel_km": ("kernel_km", "", "length scale of the local variance"),
    "kernel_deep": ("kernel_deep_share", "", "share of the local variance that spans the layers"),
}
DYNAMICS: Names = {
    "patterns": ("eof_patterns", "mode eof", "each EOF as a combination of the modes"),
    "transition": ("eof_transition", "eof other_eof", "linear inverse model, from one step to the next"),
    "tracked": ("tracked_eofs", "", "how many EOFs the smoother carries"),
    "local_memory": ("local_persistence", "", "persistence of all that the EOFs miss"),
}
CALIBRATION: Names = {
    "variance": ("variance_factor", "layers", "factor on the whole covariance"),
    "unseen": ("unseen_variance_factor", "layers", "further factor on what perfect readings would leave"),
    "surprise": ("usual_surprise", "layers", "mean squared leave-one-out surprise of the readings"),
}
PRIOR: Names = {
    "coefficients": ("mean_coefficients", "term mode", "constant, trend, cosines and sines of the mean"),
    "covariance": ("mode_covariance", "season mode other_mode", "covariance of the anomalous amplitudes"),
    "nugget": ("nugget", "", "further unresolved variance under each sensor"),
    "representation": ("representation_error", "", "usual error of a reading, as a share of the anomalies"),
    "persistence": ("last_map_persistence", "", "share of the record's last anomaly that outlasts a step"),
}
TUNING: Names = {
    "ridge": ("harmonic_ridge", "", "penalty on the harmonics"),
    "nugget": PRIOR["nugget"],
    "seasonality": ("seasonal_share", "", "share of the covariance that is the season's own"),
    "shift": ("shift_variance", "", "further variance of each layer as a whole"),
}
PLAN: Names = {
    "slots": ("existing_order", "existing", "place of each existing sensor in the list that was given"),
    "sites": ("planned_site", "planned", "existing, new and further sites; candidates are numbered last"),
    "expected_error": ("expected_error", "count", "expected error with the first 0, 1, 2... planned sites"),
    "ideal_error": ("ideal_error", "", "expected error of the array if its readings were perfect"),
    "loss": ("loss", "sensor", "rise in the expected error without each sensor"),
}
SITING: Names = {
    "site": ("cell_site", "cell", "the site of each cell, numbered from 0"),
    "existing": ("existing_site", "existing", "nearest site to each existing sensor"),
    "existing_points": ("existing_position", "existing xyz", "true position, on the unit sphere"),
    "existing_stencil": ("existing_neighbours", "existing neighbour", "sites that it is interpolated from"),
    "existing_weights": ("existing_weights", "existing neighbour", "weights of those sites"),
    "candidates": ("candidate_site", "candidate", "nearest site to each candidate"),
    "candidate_points": ("candidate_position", "candidate xyz", "true position, on the unit sphere"),
    "candidate_stencil": (
        "candidate_neighbours",
        "candidate neighbour",
        "sites that it is interpolated from",
    ),
    "candidate_weights": ("candidate_weights", "candidate neighbour", "weights of those sites"),
    "allowed": ("allowed", "site", "whether a new sensor may go there"),
    "points": ("site_position", "site xyz", "position on the unit sphere"),
    "min_spacing_km": ("min_spacing_km", "", "least distance from a new sensor to any other"),
    "cost": ("cost", "site", "cost of a new sensor"),
    "budget": ("budget", "", "the most that new sensors may cost in all"),
    "target": ("target_weight", "cell", "share of the error that counts"),
    "index": ("index_weight", "cell", "weight in the index"),
    "outage": ("outage", "", "chance that a sensor is down"),
    "instrument_std": ("instrument_noise", "cell", "standard deviation of a reading, in the field's units"),
}


def pack(part: Any, names: Names) -> dict[str, Stored]:
    """The attributes of `part` that are set, under their stored names."""
    return {
        name: Stored(tuple(dims.split()), np.asarray(value), description)
        for attribute, (name, dims, description) in names.items()
        if (value := getattr(part, attribute)) is not None
    }


def unpack(arrays: Arrays, names: Names) -> dict[str, Any]:
    """The keywords that make that part again."""
    return {attribute: plain(arrays[name]) for attribute, (name, _, _) in names.items() if name in arrays}


def plain(values: np.ndarray) -> Any:
    return values if values.ndim else values.item()
