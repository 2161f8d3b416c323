"""Tagging and mistag efficiencies at working points, and scale factors against the guide."""

from dataclasses import dataclass, replace

import numpy as np

from flavormix_core.analysis.estimates import Estimate, merged_bins
from flavormix_core.arrays import Floats
from flavormix_core.data.axis import Axis
from flavormix_core.data.curves import normalised
from flavormix_core.data.events import GuideTally, WorkingPoint
from flavormix_core.model.convergence import diagnose
from flavormix_core.model.likelihood import Draws
from flavormix_core.model.posterior import Posterior
from flavormix_core.model.problem import Problem

BINS_ON_EACH_SIDE = 4
# A simulated efficiency with a larger relative error than one jet's says nothing.
LARGEST_GUIDE_ERROR = 1.001


@dataclass(frozen=True)
class Efficiency:
    working_point: str
    score: float  # the threshold, on the file's own scale
    threshold: float  # on the binned scale
    flavor: str
    measured: Estimate | None
    """None if its own draws did not converge."""
    bound: bool
    """The error is the least that these events allow, since the posterior's is the prior's."""
    of_guide: float | None
    guide_jets: int | None  # that pass
    scale_factor: Estimate | None


def _least_errors(problem: Problem, posterior: Posterior, edge: int) -> Floats:
    """The Cramer-Rao error on each flavor's efficiency, if all else were known."""
    fractions, curves = posterior.mean
    below, above = (
        merged_bins(side + 1e-30, BINS_ON_EACH_SIDE)[0] for side in np.split(curves, [edge], axis=1)
    )
    sides = np.hstack([below, above])
    shift = np.hstack([-normalised(below), normalised(above)])
    step = 1e-7
    moved = sides + step * np.eye(len(curves) + 1, len(curves), -1)[..., None] * shift
    _, found = problem.likelihood.expected(Draws(fractions, moved))
    information = np.sum(((found[1:] - found[0]) / step) ** 2 / found[0], axis=-1)
    return 1 / np.sqrt(problem.patterns.events * information)


def efficiencies(
    problem: Problem,
    posterior: Posterior,
    axis: Axis,
    guide: GuideTally | None,
    point: WorkingPoint,
) -> tuple[list[Efficiency], list[Floats]]:
    """One row for each flavor, and the draws of those scale factors that exist.

    In a tail that holds hardly a jet, a narrow posterior is the prior's alone, and may lie far from
    the truth. So no error is smaller than the events themselves could give.
    """
    edge, factors = point.edge, []
    chains = posterior.curve_chains[..., edge:].sum(axis=-1)
    found = []
    for index, least_error in enumerate(_least_errors(problem, posterior, edge)):
        draws = chains[..., index].ravel()
        if bound := bool(draws.std(ddof=1) < least_error):
            measured = Estimate.of_fitted_fraction(draws.mean(), least_error)
        else:
            measured = Estimate.of_draws(draws)
        converged = diagnose(chains[..., [index]]).converged
        of_guide = jets = factor = None
        if guide:
            of_guide, error = float(guide.passing[index, edge]), guide.errors[index, edge]
            jets = None if guide.jets is None else round(guide.jets[index, edge])
            if converged and of_guide > 0 and error <= LARGEST_GUIDE_ERROR * of_guide:
                own, of_simulation = _counting_noise(problem, index, edge, len(draws))
                ratio = draws.mean() / of_guide
                draws = draws.mean() + least_error * own if bound else draws
                spread = np.exp(error / of_guide * of_simulation)
                ratios = draws / of_guide * spread / spread.mean()
                factors.append(ratios - ratios.mean() + ratio)
                factor = _not_negative(factors[-1])
        found.append(
            Efficiency(
                point.name,
                float(axis.raw_edges[edge]),
                float(axis.edges[edge]),
                problem.classes.flavors[index],
                measured if converged else None,
                bound,
                of_guide,
                jets,
                factor,
            )
        )
    return found, factors


def _not_negative(draws: Floats) -> Estimate:
    """Only the intervals stop at zero: clipped draws would raise the mean."""
    clipped = Estimate.of_draws(draws.clip(0))
    return replace(clipped, mean=float(draws.mean()), sd=float(draws.std(ddof=1)))


def _counting_noise(problem: Problem, flavor: int, edge: int, count: int) -> Floats:
    """Two rows of standard normals. Between edges they are correlated as nested counts are."""
    curve, rng = problem.guides[flavor], np.random.default_rng([problem.seed, 10, flavor])
    by_bin = rng.standard_normal((2, count, len(curve))) * np.sqrt(curve)
    noise = by_bin[..., edge:].sum(axis=-1) - curve[edge:].sum() * by_bin.sum(axis=-1)
    return (noise - noise.mean(axis=1, keepdims=True)) / noise.std(axis=1, keepdims=True)
