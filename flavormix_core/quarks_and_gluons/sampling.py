"""The posterior of the two-Poisson mixture."""

import numpy as np

from flavormix_core.arrays import Floats, Ints
from flavormix_core.engine import programs
from flavormix_core.engine.effort import CHAINS, Effort
from flavormix_core.engine.nuts import Plan
from flavormix_core.engine.schedule import Target, sample
from flavormix_core.model.approximation.transport import Transport
from flavormix_core.model.convergence import Diagnostics
from flavormix_core.quarks_and_gluons.poisson import MAX_RATE, BestFit, from_logits


def fit_poisson(jets: Ints, best: BestFit, seed: int, effort: Effort) -> tuple[Floats, Diagnostics]:
    """Draws (draws, 3), and their diagnostics."""
    programs.build(effort.progress)
    values = np.flatnonzero(jets)
    data = {"n_values": len(values), "values": values, "jets": jets[values], "max_rate": MAX_RATE}
    # The priors' curvature bounds the metric where the likelihood is flat, as at a rate of zero.
    metric = np.linalg.inv(np.linalg.inv(best.in_logits.covariance) + 0.3 * np.eye(3))
    starts = np.random.default_rng([seed, 3]).multivariate_normal(
        best.in_logits.mean, metric / 4, CHAINS
    )
    target = Target(
        "poisson", data | {"n_coordinates": 3}, lambda logits: (from_logits(logits), None)
    )
    plan = Plan(Transport.of(best.in_logits.mean, metric), draws=1000)
    chains, diagnostics = sample(target, starts, plan, seed, effort)
    return from_logits(chains.points).reshape(-1, 3), diagnostics
