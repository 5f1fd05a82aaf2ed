"""The settings of `mse_rss`, and the further one of `mcc_rss`. docs/reference/mcc-rss.md explains them."""

import logging
from dataclasses import dataclass
from typing import ClassVar

from moorage.errors import InputError
from moorage.methods.checks import check_choice, check_count, checked_number

log = logging.getLogger(__name__)

PRINTED_ONLY = ("alpha", "beta", "gamma", "lipschitz", "normalise", "rank", "screen")
CHOICES = {
    "solver": ("binary", "printed"),
    "start": ("qr", "random"),
    "lipschitz": ("tight", "printed"),
    "normalise": ("affine", "snapshots"),
}


@dataclass(frozen=True)
class MseOptions:
    solver: str | None = None  # "binary", unless an option below needs "printed"
    start: str = "qr"  # C starts on the QR pivots of the leading modes, or is "random"
    max_iter: int = 400
    tol: float = 1e-4  # the relative change of the objective that still counts
    # The rest belong to the printed algorithm.
    alpha: float | None = None  # the ℓ2,1 penalty. This and the next two are scaled to the data by default
    beta: float | None = None  # an entry with r²/2 above it weighs under a half
    gamma: float | None = None  # how softly the weight falls there
    lipschitz: str | None = None  # "tight" by default; "printed" is the paper's Eq. 19
    normalise: str | None = None  # by default one "affine" map; "snapshots" gives each a norm of 1
    rank: int | None = None  # rows of C: by default one a sensor. When set, one fit serves every count
    screen: int | None = None  # iterate on only this many candidate cells

    correntropy: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_count("max_iter", self.max_iter)
        self._make_number("tol")
        given = [name for name in PRINTED_ONLY if getattr(self, name) is not None]
        for name in given:
            if name in ("rank", "screen"):
                check_count(name, getattr(self, name))
            elif name not in CHOICES:
                self._make_number(name, positive=name == "gamma")
        if self.solver is None:
            object.__setattr__(self, "solver", "printed" if given else "binary")
            if given:
                log.info("using the printed algorithm, which alone takes %s", ", ".join(given))
        for name in CHOICES.keys() & {"solver", "start", *given}:
            check_choice(name, getattr(self, name), CHOICES[name])
        if given and self.solver != "printed":
            raise InputError(f"the option {given[0]} belongs to the solver printed, not {self.solver}")

    @property
    def laplacian_penalty(self) -> float:
        return 0.0

    def _make_number(self, name: str, positive: bool = False) -> None:
        object.__setattr__(self, name, checked_number(name, getattr(self, name), positive))


@dataclass(frozen=True)
class MccOptions(MseOptions):
    mu: float = 1e-4

    correntropy: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._make_number("mu")

    @property
    def laplacian_penalty(self) -> float:
        return self.mu
