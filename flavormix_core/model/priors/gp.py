"""The paper's Gaussian process about the log guide."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from flavormix_core.arrays import Floats
from flavormix_core.model.layout import Blocks
from flavormix_core.model.priors.base import (
    CurvePrior,
    PriorKind,
    Tuning,
    centred_basis,
    setting,
)


@dataclass(frozen=True)
class StandardNormal(CurvePrior):
    is_linear = True

    def log_density(self, x: Blocks) -> Floats:
        return -0.5 * np.sum(x["shape"] ** 2, axis=(-2, -1))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return self.of_coefficients(rng.standard_normal((count, *self.shape)))

    def stan_data(self) -> dict[str, Any]:
        return {"uses_standard_normal": 1}


class Gp(PriorKind):
    name, rank, summary = "gp", 2, "smooth"
    equation = (
        r"\log \mu \sim \mathcal{N}(\log \text{guide},\, K), \quad K_{ij} = 0.25\, e^{-(i-j)^2/9}"
    )
    belief = "Neighbouring bins move together, but never far from the guide."

    gp_variance: float = setting(0.25, "Variance", "Of the log heights.", 0.05, ge=1e-4, le=25)
    gp_length: float = setting(
        3.0, "Length, in bins", "Closer bins move together.", 0.5, ge=0.1, le=100
    )
    gp_variances: tuple[Annotated[float, Field(ge=1e-4, le=25)], ...] | None = setting(
        None, "Variance of each flavor", "In the order l, c, b. If empty, all have the one above."
    )
    gp_lengths: tuple[Annotated[float, Field(ge=0.1, le=100)], ...] | None = setting(
        None, "Length of each flavor", "In the order l, c, b. If empty, all have the one above."
    )
    gp_zero_mean: bool = setting(False, "Zero mean", "Ignore the guides.")

    @property
    def uses_guides(self) -> bool:
        return not self.gp_zero_mean

    def build(self, guides: Floats) -> CurvePrior:
        bins = np.arange(guides.shape[1])
        variances, lengths = (
            np.broadcast_to(each, len(guides))[:, None, None]
            for each in (self.gp_variances or self.gp_variance, self.gp_lengths or self.gp_length)
        )
        bases = list(
            map(centred_basis, variances * np.exp(-(((bins[:, None] - bins) / lengths) ** 2)))
        )
        size = max(own.shape[1] for own in bases)
        basis = np.stack([np.pad(own, ((0, 0), (size - own.shape[1], 0))) for own in bases])
        return StandardNormal(np.log(guides) * self.uses_guides, basis)

    def tuning(self, events: int) -> Tuning:
        # The longest step that a Gaussian takes well. Adapting it would only add noise.
        return Tuning(step_size=0.65, acceptance=None, warmup=15, draws=700)


KIND = Gp
