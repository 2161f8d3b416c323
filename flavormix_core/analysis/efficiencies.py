"""Tagging and mistag efficiencies at working points, and scale factors against the guide."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from flavormix_core.analysis.estimates import Estimate
from flavormix_core.arrays import Floats
from flavormix_core.data.axis import Axis
from flavormix_core.data.curves import normalised
from flavormix_core.data.events import GuideTally, WorkingPoint
from flavormix_core.model.convergence import diagnose
from flavormix_core.model.draws import Draws
from flavormix_core.model.information import affordable_bins, coarse_bins, slopes_of
from flavormix_core.model.likelihood import Likelihood
from flavormix_core.model.posterior import Posterior
from flavormix_core.model.problem import Problem

BINS_ON_EACH_SIDE, MOST_PATTERNS = 4, 20_000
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
    pt_bin: int | None = None  # counted from 0; None for all pT

    @property
    def place(self) -> str:
        return self.working_point + f" in pT bin {self.pt_bin}" * (self.pt_bin is not None)


def _least_errors(likelihood: Likelihood, draw: Draws, edge: int) -> Floats:
    """The Cramer-Rao error on each efficiency, if all else were known: (flavors, 1 + pT bins).

    The first is for all pT at once.
    """
    count = affordable_bins(likelihood, 2 * BINS_ON_EACH_SIDE, MOST_PATTERNS) // 2
    below, above = (coarse_bins(side + 1e-30, count) for side in np.split(draw.curves, [edge], -1))
    coarse = np.append(below, below[-1] + 1 + above)
    if likelihood.preselection:
        coarse += np.arange(len(coarse)) >= likelihood.preselection.edge
        coarse = np.unique(coarse, return_inverse=True)[1]
    likelihood, draw = likelihood.merged(coarse), draw.merged(coarse)
    fails, passes = np.split(draw.curves + 1e-30, [coarse[edge]], -1)
    shift, shape = np.dstack([-normalised(fails), normalised(passes)]), draw.curves.shape[:2]

    def natural(steps: Floats) -> Floats:
        copies = draw.each(lambda part: np.broadcast_to(part, (len(steps), *part.shape)))
        moved = draw.curves + steps.reshape(-1, *shape, 1) * shift
        return likelihood.natural(replace(copies, curves=moved))

    slopes = slopes_of(natural, math.prod(shape))
    _, information = likelihood.moments(draw, *likelihood.expected(draw), slopes)
    own = np.einsum("fpfq->fpq", information.reshape(*shape, *shape))
    return 1 / np.sqrt(np.c_[own.sum(axis=(1, 2)), own.diagonal(0, 1, 2)] + 1e-300)


def efficiencies(
    problem: Problem,
    posterior: Posterior,
    axis: Axis,
    guide: GuideTally | None,
    point: WorkingPoint,
) -> tuple[list[Efficiency], list[Floats]]:
    """A row for each flavor, for all pT and then by pT bin; and the draws of its scale factor.

    In a tail that holds hardly a jet, a narrow posterior is the prior's alone, and may lie far from
    the truth. So no error is smaller than the events themselves could give.
    """
    edge, mean, n_pt = point.edge, posterior.mean, problem.grid.pt_bins
    least_errors = _least_errors(problem.likelihood, mean, edge)
    shares, rows, factors = problem.likelihood.pt_shares(mean), [], []
    for pt_bin, flavor in itertools.product(
        [None, *range(n_pt * (n_pt > 1))], range(len(problem.classes.flavors))
    ):
        curves = (
            posterior.curve_chains if pt_bin is None else posterior.pt_curve_chains[:, :, :, pt_bin]
        )
        chains = curves[:, :, flavor, edge:].sum(axis=-1)
        draws, least_error = (
            chains.ravel(),
            least_errors[flavor, 0 if pt_bin is None else 1 + pt_bin],
        )
        bound = bool(draws.std(ddof=1) < least_error)
        if bound:
            measured = Estimate.of_fitted_fraction(draws.mean(), min(least_error, 1))
        else:
            measured = Estimate.of_draws(draws)
        converged = diagnose(chains[..., None]).converged
        of_guide = jets = factor = None
        if parts := _guides_parts(guide, pt_bin, shares[flavor]):
            of_guide = sum(w * float(tally.passing[flavor, edge]) for _, tally, w in parts)
            errors = np.array([w * tally.errors[flavor, edge] for _, tally, w in parts])
            counted = [tally.jets[flavor, edge] for _, tally, _ in parts if tally.jets is not None]
            jets = round(sum(counted)) if counted else None
            if converged and np.linalg.norm(errors) < LARGEST_GUIDE_ERROR * of_guide:
                noise = np.array(
                    [_counting_noise(problem, flavor, p, edge, len(draws)) for p, _, _ in parts]
                )
                own, ratio = noise[:, 0].sum(axis=0) / np.sqrt(len(parts)), draws.mean() / of_guide
                draws = draws.mean() + measured.sd * own if bound else draws
                spread = np.exp(errors @ noise[:, 1] / of_guide)
                ratios = draws / of_guide * spread / spread.mean()
                factors.append(ratios - ratios.mean() + ratio)
                factor = _not_negative(factors[-1])
        rows.append(
            Efficiency(
                point.name,
                float(axis.raw_edges[edge]),
                float(axis.edges[edge]),
                problem.classes.flavors[flavor],
                measured if converged else None,
                bound,
                of_guide,
                jets,
                factor,
                pt_bin,
            )
        )
    return rows, factors


def _guides_parts(
    guide: GuideTally | None, pt_bin: int | None, shares: Floats
) -> list[tuple[int, GuideTally, float]]:
    """Its pT bins with their weights. For all pT, the guide takes the sample's own spectrum."""
    if guide is None or not guide.by_pt:
        return [(0, guide, 1.0)] if guide and pt_bin is None else []
    if pt_bin is None:
        return list(zip(range(len(shares)), guide.by_pt, shares.tolist(), strict=True))
    return [(pt_bin, guide.by_pt[pt_bin], 1.0)]


def _not_negative(draws: Floats) -> Estimate:
    """Only the intervals stop at zero: clipped draws would raise the mean."""
    clipped = Estimate.of_draws(draws.clip(0))
    return replace(clipped, mean=float(draws.mean()), sd=float(draws.std(ddof=1)))


def _counting_noise(problem: Problem, flavor: int, pt_bin: int, edge: int, count: int) -> Floats:
    """Two rows of standard normals. Between edges they are correlated as nested counts are."""
    curve = problem.guides_by_pt[flavor, pt_bin]
    rng = np.random.default_rng([problem.seed, 10, flavor, pt_bin])
    by_bin = rng.standard_normal((2, count, len(curve))) * np.sqrt(curve)
    noise = by_bin[..., edge:].sum(axis=-1) - curve[edge:].sum() * by_bin.sum(axis=-1)
    return (noise - noise.mean(axis=1, keepdims=True)) / noise.std(axis=1, keepdims=True)
