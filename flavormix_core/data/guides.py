"""Smooth guides from labelled simulation, or from a table of histograms."""

from pathlib import Path

import numpy as np

from flavormix_core.basics import Floats
from flavormix_core.data.binning import Axis, find_markers
from flavormix_core.data.classes import Classes
from flavormix_core.data.columns import EventFile, propose_flavors
from flavormix_core.data.curves import as_curves, bin_centres, normalised
from flavormix_core.data.events import fitted_flavors
from flavormix_core.data.readers.formats import open_table
from flavormix_core.data.readers.table import Table
from flavormix_core.data.selection import read_jets
from flavormix_core.errors import InputError, quoted

STIFFNESSES = np.geomspace(0.1, 1e4, 11)
# Heights that are not whole numbers carry no statistics; they are smoothed like this many jets.
JETS_IN_A_DENSITY = 100_000
OUTSIDE_RANGE_LIMIT = 0.5
MOST_BINS_SPANNED = 3.5  # by a guide's bin with a fifth of its flavor; its inside would be invented


def read_guides(
    source: EventFile, classes: Classes, axis: Axis, fitted: EventFile | None
) -> Floats:
    """(flavors, bins). Labelled events contribute every jet that passes the cuts.

    Columns that are not named for the guide are those of the `fitted` file, where it has them.
    """
    table = open_table(
        Path(source.path).expanduser(),
        source.tree,
        source.scores or (fitted.scores if fitted else ()),
    )
    for group in ("scores", "flavors", "pt", "eta") if fitted else ():
        names = getattr(fitted, group)
        if not getattr(source, group) and all(map(table.find, names)):
            source = source.changed(**{group: names})
    if not source.flavors and not propose_flavors(table) and (table.find("b") or table.find("c")):
        if source.weight is not None:
            raise InputError(
                f"{table.title} holds histograms, which take no weight. Drop the guide's weight."
            )
        counts = _from_histograms(table, classes, axis)
    else:
        counts = _from_jets(source, table, classes, axis)
    for flavor, jets in zip(classes.flavors, counts.sum(axis=1), strict=True):
        if not jets > 0:
            raise InputError(
                f"The guide {table.title} has no {flavor} jets. Use a guide that has some, "
                f"or classes without {flavor}."
            )
    return np.array([smooth(histogram) for histogram in counts])


def check_same_scale(guides: Floats, pooled: Floats) -> None:
    """A guide of probabilities lies wholly inside the range of a discriminant, in a few bins."""

    def width(heights: Floats) -> int:
        return int(np.ptp(np.searchsorted(np.cumsum(normalised(heights)), (0.01, 0.99)))) + 1

    if 4 * width(guides.sum(axis=0)) <= width(pooled):
        raise InputError(
            f"The guide fills {width(guides.sum(axis=0))} bins where the sample fills "
            f"{width(pooled)}, so their scores are on different scales. Use a guide scored by the "
            "same tagger."
        )


def _from_jets(source: EventFile, table: Table, classes: Classes, axis: Axis) -> Floats:
    flavors = source.flavors or propose_flavors(table)
    if not flavors:
        raise InputError(
            f"The guide {table.title} has no labels. Give flavor_1, flavor_2, ... beside its "
            "scores, name its true flavors (--guide-flavors), or give histograms with columns low, "
            "high, c and b."
        )
    jets = read_jets(source.changed(flavors=flavors), None)
    assert jets.flavors is not None
    scores = jets.scores[0]
    bins, folded = Axis(
        axis.edges, axis.in_logit, find_markers(scores[:: len(scores) // 200_000 + 1])
    ).assign(scores)
    if (
        folded["no_score"] == len(scores)
        or folded["underflow"] + folded["overflow"] > OUTSIDE_RANGE_LIMIT * len(scores)
        or np.ptp(bins) == 0
    ):
        raise InputError(
            f"Column {quoted(jets.names[0])} of the guide {table.title} has no usable score in the "
            "sample's range. Use a guide scored by the same tagger."
        )
    weights = np.ones(len(scores)) if jets.weights is None else jets.weights.astype(float)
    if not np.isfinite(weights).all():
        row = int(jets.rows[np.argmin(np.isfinite(weights))])
        raise InputError(
            f"{table.title}, {table.place(row)}: the weight is missing or infinite. Correct it."
        )
    fitted = fitted_flavors(jets.flavors[0], classes)
    counts = np.zeros((len(classes.flavors), axis.n_bins))
    for flavor, histogram in enumerate(counts):
        if (own := weights[fitted == flavor]).any():
            # Scaled to the number of unweighted jets that would be as precise.
            sums = np.bincount(bins[fitted == flavor], own, axis.n_bins)
            histogram[:] = np.maximum(sums * max(own.sum(), 0) / np.sum(own**2), 0)
    return counts


def _from_histograms(table: Table, classes: Classes, axis: Axis) -> Floats:
    has_edges = table.find("low") and table.find("high")
    position = [table.require(name) for name in (("low", "high") if has_edges else ("score",))]
    flavors = [table.require((f == "l" and table.find("light")) or f) for f in classes.flavors]
    chunks = list(table.chunks([*position, *flavors]))
    rows = np.concatenate([chunk.rows for chunk in chunks])
    cells = np.hstack(
        [[chunk.columns[name].values for name in (*position, *flavors)] for chunk in chunks]
    ).astype(float)
    if (bad := ~np.isfinite(cells).all(axis=0) | (cells[len(position) :] < 0).any(axis=0)).any():
        raise InputError(
            f"{table.title}, {table.place(int(rows[bad.argmax()]))}: a value is missing or "
            "negative. Give every bin a height of zero or more."
        )
    cells = cells[:, cells[0].argsort()]
    edges = _histogram_edges(table, cells[: len(position)])
    # A histogram of a probability is on the raw scale, whatever scale the sample is binned in.
    is_raw = cells[0, 0] >= 0 and cells[len(position) - 1, -1] <= 1
    wanted = axis.raw_edges if is_raw else axis.edges
    spanned = np.diff(np.interp(edges, wanted, np.arange(len(wanted))))
    counts = []
    for heights in cells[len(position) :]:
        if (blurred := (spanned > MOST_BINS_SPANNED) & (heights > heights.sum() / 5)).any():
            low, high = edges[blurred.argmax() :][:2]
            raise InputError(
                f"The guide {table.title} is too coarse: its well-filled bin from {low:g} to "
                f"{high:g} covers {spanned[blurred][0]:.0f} of the sample's. Give a finer "
                "histogram (for probabilities, of their logit), or fit in the guide's own bins "
                "with --edges."
            )
        below = np.concatenate([[0], np.cumsum(heights)])
        if np.ptp(np.interp(wanted[[0, -1]], edges, below)) < (1 - OUTSIDE_RANGE_LIMIT) * below[-1]:
            raise InputError(
                f"The guide {table.title} runs from {edges[0]:g} to {edges[-1]:g}, mostly outside "
                "the sample's range. Use a guide of the same tagger, or set the range."
            )
        scale = 1 if np.array_equal(heights, heights.round()) else JETS_IN_A_DENSITY / below[-1]
        counts.append(
            scale * np.diff(np.interp(wanted[1:-1], edges, below), prepend=0, append=below[-1])
        )
    return np.array(counts)


def _histogram_edges(table: Table, position: Floats) -> Floats:
    """From (low, high) of each bin, or from evenly spaced centres."""
    steps = np.diff(position[0])
    if (
        len(position) == 2
        and np.allclose(position[0, 1:], position[1, :-1])
        and (position[1] > position[0]).all()
    ):
        return np.append(position[0], position[1, -1])
    if len(position) == 1 and len(steps) and steps.min() > 0.9 * steps.max() > 0:
        return np.r_[
            position[0, 0] - steps[0] / 2, bin_centres(position[0]), position[0, -1] + steps[-1] / 2
        ]
    raise InputError(
        f"The bins of {table.title} are uneven or do not join. Give columns low and high, "
        "with each bin starting where the last one ends."
    )


def smooth(counts: Floats) -> Floats:
    """A Poisson fit of the log heights, with the penalty on curvature that has most evidence."""
    size = len(counts)
    counts = counts + 0.5 / size  # half a jet, so that no bin is ruled out
    if size < 6:
        return as_curves(counts + 0.25)
    bend = np.diff(np.eye(size), 2, axis=0)
    bend[[0, -1]] *= 0.2  # the outer bins hold overflow, and may stand out
    log_heights, best = np.log(counts + 0.5), []
    for stiffness in STIFFNESSES:
        penalty = stiffness * bend.T @ bend
        for _ in range(50):
            curvature = np.diag(np.exp(log_heights)) + penalty
            step = np.linalg.solve(curvature, counts - np.exp(log_heights) - penalty @ log_heights)
            log_heights = log_heights + step / max(1, np.abs(step).max())
            if np.abs(step).max() < 1e-6:
                break
        fit = (
            counts @ log_heights
            - np.exp(log_heights).sum()
            - log_heights @ penalty @ log_heights / 2
        )
        evidence = fit + ((size - 2) * np.log(stiffness) - np.linalg.slogdet(curvature)[1]) / 2
        best.append((evidence, log_heights))
    return as_curves(normalised(np.exp(max(best, key=lambda pair: pair[0])[1])))
