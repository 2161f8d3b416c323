"""The paper's single-peaked curves with their peaks fixed."""

from typing import Annotated

import numpy as np
from pydantic import Field

from flavormix_core.arrays import Floats
from flavormix_core.model.priors.base import CurvePrior, Tuning, setting
from flavormix_core.model.priors.unimodal import Increments, Unimodal


class Point(Unimodal):
    name, rank, summary = "point", 4, "one peak, fixed"
    equation = r"\log \mu_{m \pm 1} = \log \mu_m - \delta_m, \quad \delta_m \geq 0"
    belief = "One peak in a given bin, and a steady fall on each side."
    in_shifts = False

    modes: tuple[Annotated[int, Field(ge=1)], ...] | None = setting(
        None,
        "Modes",
        "Each flavor's peak bin, from 1, in the order l, c, b. If empty, those of the unimodal "
        "fit.",
    )

    @property
    def peaks(self) -> tuple[int, ...] | None:
        return self.modes

    @property
    def has_one_peak(self) -> bool:
        return not self.modes and super().has_one_peak

    @property
    def pilot(self) -> str | None:
        return None if self.modes else Unimodal.name

    def build(self, guides: Floats) -> CurvePrior:
        if not self.modes:
            return super().build(guides)
        sums = self.running_sums(guides.shape[1])
        falls = [-np.abs(sums - sums[mode - 1]) for mode in self.modes]
        return Increments(np.zeros_like(guides), np.stack(falls))

    def tuning(self, events: int) -> Tuning:
        return Tuning(pilots=1)


KIND = Point
