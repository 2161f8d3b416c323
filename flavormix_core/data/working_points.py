"""Working points: the bin edges at which efficiencies are quoted."""

from collections.abc import Sequence

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.axis import Axis
from flavormix_core.data.binning import Binning
from flavormix_core.data.events import WorkingPoint
from flavormix_core.data.guides import Guide
from flavormix_core.data.patterns import Preselection
from flavormix_core.data.structure import Pretag
from flavormix_core.errors import InputError

USUAL_EFFICIENCIES = np.array([0.60, 0.70, 0.77, 0.85])
# With more edges than this, the user meant a binning, and not a list of working points.
MOST_OWN_EDGES = 8


def with_working_points(
    axis: Axis, binning: Binning, guide: Guide | None, flavor: str, pretag: Pretag | None = None
) -> tuple[Axis, tuple[WorkingPoint, ...], Preselection | None]:
    """The axis with an edge on each and on the preselection, and those that the user chose."""
    if pretag:
        axis = _reaching_below(axis, pretag.score)
    scores: Floats = np.empty(0)
    names = []
    if binning.thresholds:
        scores = np.array([_binned(axis, threshold.score) for threshold in binning.thresholds])
        names = [threshold.name or f"{threshold.score:g}" for threshold in binning.thresholds]
    elif not axis.movable and axis.n_bins <= MOST_OWN_EDGES + 1:
        scores, names = axis.edges[1:-1], [f"{score:g}" for score in axis.raw_edges[1:-1]]
    elif guide and axis.movable and axis.n_bins >= 2 * len(USUAL_EFFICIENCIES):
        scores = guide.scores_at(USUAL_EFFICIENCIES, axis, flavor)
        scores = scores[(scores > axis.edges[0]) & (scores < axis.edges[-1])]
    if pretag:
        scores = np.append(scores, _binned(axis, pretag.score, "--pretag"))
    axis, edges = _with_edges(axis, scores)
    preselection = Preselection(pretag.count, edges[-1]) if pretag else None
    return axis, tuple(map(WorkingPoint, names, edges)), preselection


def _reaching_below(axis: Axis, score: float) -> Axis:
    """If every jet had to pass, the scores begin at the threshold, but the curves do not."""
    low, threshold = axis.edges[0], float(axis.binned(np.array(score)))
    if not -np.inf < threshold <= low:
        return axis
    return axis.with_edges(np.append(threshold - np.diff(axis.edges).mean(), axis.edges[1:]))


def usual_points(passing: Floats) -> tuple[WorkingPoint, ...]:
    """The edges nearest to the usual efficiencies, named by the share that passes each."""
    edges = dict.fromkeys(nearest_edge(passing, each) for each in USUAL_EFFICIENCIES)
    named = {f"{passing[edge]:.0%}": edge for edge in edges}
    return tuple(map(WorkingPoint, named, named.values()))


def nearest_edge(passing: Floats, efficiency: float) -> int:
    return 1 + int(np.abs(passing[1:] - efficiency).argmin())


def _binned(axis: Axis, score: float, option: str = "--threshold") -> float:
    low, high = axis.raw_edges[[0, -1]]
    if not low < score < high:
        scale = " Thresholds are probabilities here, as the scores are." * axis.in_logit
        raise InputError(
            f"The threshold {score:g} is outside the binned scores. Give one between {low:g} and "
            f"{high:g} ({option}), or widen the range (--range).{scale}"
        )
    return float(axis.binned(np.array(score)))


def _with_edges(axis: Axis, scores: Floats) -> tuple[Axis, Sequence[int]]:
    """With the index of each score's edge. Even bins give way; any others gain an edge."""
    wanted, edges = np.unique(scores), axis.edges
    if axis.movable and len(wanted):
        n_bins, steps = max(axis.n_bins, len(wanted) + 1), np.arange(len(wanted))
        nearest = np.interp(wanted, edges[[0, -1]], [0, n_bins]).round()
        # Strictly rising, and inside the range.
        places = np.maximum.accumulate(nearest - steps).clip(1, n_bins - len(wanted)) + steps
        anchors = [edges[0], *wanted, edges[-1]]
        edges = np.interp(np.arange(n_bins + 1), [0, *places, n_bins], anchors)
    else:
        is_taken = np.isclose(edges[:, None], wanted, rtol=1e-9, atol=0).any(axis=1)
        edges = np.union1d(edges[~is_taken], wanted)
    return axis.with_edges(edges), np.searchsorted(edges, scores).tolist()
