"""The one list of constraints. `model` checks them by it, and the command line makes its options from it."""

from typing import Literal, NamedTuple


class Constraint(NamedTuple):
    form: Literal["places", "area", "map", "number", "by variable"]
    meaning: str


CONSTRAINTS = {
    "existing": Constraint("places", "the places of sensors that are already in the water"),
    "candidates": Constraint("places", "the only places where a new sensor may go"),
    "snap_km": Constraint("number", "how far such a place may be from a sea cell (default: two cell widths)"),
    "exclude": Constraint("area", "an area where no new sensor may go"),
    "min_spacing_km": Constraint("number", "the least distance from a new sensor to any other"),
    "cost": Constraint("map", "a map of what a new sensor costs"),
    "budget": Constraint("number", "the most to spend on new sensors, whose count is then the most to place"),
    "target": Constraint("area", "the area whose error matters, or a map of weights"),
    "index": Constraint("area", "an area whose mean is the goal"),
    "outage": Constraint("number", "the chance that a sensor is down, such as 0.1"),
    "instrument_noise": Constraint("by variable", "a reading's standard deviation, in the field's units"),
}

# (south, north, west, east)
NAMED_BOXES = {
    "nino12": (-10, 0, 270, 280),
    "nino3": (-5, 5, 210, 270),
    "nino34": (-5, 5, 190, 240),
    "nino4": (-5, 5, 160, 210),
}
