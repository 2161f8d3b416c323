"""The paper's Dirichlet prior about the guide."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.model.layout import Blocks
from flavormix_core.model.priors.base import CurvePrior, PriorKind, Tuning, setting, softmax
from flavormix_core.model.priors.log_gammas import LogGammas

SLOPE = 0.3
UNIT = 2.0


@dataclass(frozen=True)
class Gammas(CurvePrior):
    """Each bin's gamma variable is exp(baseline + coefficient)."""

    gammas: LogGammas

    def coefficients(self, x: Blocks) -> Floats:
        return self.gammas.logs(x["shape"])

    def log_density(self, x: Blocks) -> Floats:
        return self.gammas.log_density(x["shape"]) - np.sum(
            np.exp(self.baseline + self.coefficients(x)), axis=(-2, -1)
        )

    def suited_to(self, pooled: Floats) -> "Gammas":
        """The events hold an empty bin below about this height, and there its map turns linear."""
        total = self.gammas.concentration.sum(axis=1, keepdims=True)
        unit = UNIT * total * np.sqrt(1 + pooled) / pooled.sum()
        return replace(self, baseline=np.log(np.minimum(unit, 1)))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return softmax(self.gammas.draw_logs(rng, count))

    def start(self) -> Blocks:
        # Every bin starts open: a search can empty a bin, but cannot find one that is shut.
        return {
            "shape": self.gammas.coordinates(
                np.log(self.gammas.concentration + 0.05) - self.baseline
            )
        }

    def stan_data(self) -> dict[str, Any]:
        return {
            "uses_gammas": 1,
            "bin_unit": np.exp(self.baseline).T,
            **self.gammas.stan_data("bin"),
        }


class Dirichlet(PriorKind):
    name, rank, summary = "dirichlet", 1, "independent bins"
    equation = r"\mu \sim \text{Dirichlet}(50 \times \text{guide})"
    belief = (
        "Each bin wanders alone, so draws are jagged, and a bin that the guide leaves empty stays "
        "empty."
    )
    thinnest_tail = 0.01  # nearly empty bins may never mix

    concentration: float = setting(
        50.0, "Concentration", "The guide counts as this many jets.", 10.0, ge=1, le=1e5
    )

    def build(self, guides: Floats) -> CurvePrior:
        basis = np.stack([np.eye(guides.shape[1])] * len(guides))
        return Gammas(np.zeros_like(guides), basis, LogGammas(self.concentration * guides, SLOPE))

    def tuning(self, events: int) -> Tuning:
        return Tuning(pilots=1)


KIND = Dirichlet
