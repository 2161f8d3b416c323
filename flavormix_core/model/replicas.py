"""New events from the model itself, in the groups of a sample."""

import itertools

import numpy as np

from flavormix_core.arrays import Floats, Ints
from flavormix_core.data.curves import normalised
from flavormix_core.data.events import class_indices
from flavormix_core.data.patterns import Patterns, count_patterns
from flavormix_core.model.draws import Draws
from flavormix_core.model.likelihood import Likelihood


def replicate(
    likelihood: Likelihood, draw: Draws, events: Ints, rng: np.random.Generator
) -> Patterns:
    """With so many events in each group. Flavors, sides and tags come first, so none is wasted."""
    classes, groups, chosen = likelihood.classes, likelihood.groups, likelihood.preselection
    n_bins, jets = draw.curves.shape[-1], np.arange(classes.jets)[:, None]
    is_tagged = np.arange(n_bins) >= (chosen.edge if chosen else 0)
    parts = draw.heights[..., None, :] * np.array([~is_tagged, is_tagged])
    masses = parts.sum(axis=-1)  # (sides, flavors, pT bins, tagged)
    choices = itertools.product(range(len(classes.flavors)), (0, 1)[not chosen :])
    flavors, tags = np.array(list(itertools.product(choices, repeat=classes.jets))).T
    of_class = class_indices(flavors, classes)
    kept = (of_class < len(classes)) & (tags.sum(axis=0) >= (chosen.jets if chosen else 0))
    flavors, tags, of_class = flavors[:, kept], tags[:, kept], of_class[kept]

    sources = []  # for each jet, the row of `parts` that its bin is drawn from
    for pt, fractions, count in zip(groups.pt.T, draw.fractions, events, strict=True):
        odds = masses[:, flavors, pt[jets], tags].prod(axis=1)
        odds *= (fractions / np.bincount(of_class, odds.sum(axis=0)))[of_class]
        side, way = np.divmod(
            rng.choice(odds.size, count, p=normalised(odds.ravel())), len(of_class)
        )
        sources.append(
            np.ravel_multi_index((side, flavors[:, way], pt[jets], tags[:, way]), masses.shape)
        )
    source = np.hstack(sources)
    bins = np.empty(source.shape, np.uint8)
    for index, heights in enumerate(parts.reshape(-1, n_bins)):
        if count := np.count_nonzero(own := source == index):
            bins[own] = rng.choice(n_bins, count, p=normalised(heights))
    return count_patterns(bins, n_bins, np.repeat(np.arange(len(groups)), events), groups)[0]


def replicate_labelled(
    likelihood: Likelihood, draws: Draws, events: int, rng: np.random.Generator
) -> Floats:
    """One new labelled sample, weighted to follow each draw: (draws, classes, patterns).

    Each class gets as many events, so a rare signal is as smooth as a common one.
    """
    typical = draws.mean()
    level = Draws(normalised(typical.fractions**0), typical.curves, typical.tilts, typical.sway)
    patterns = replicate(
        likelihood, level, rng.multinomial(events, normalised(likelihood.events)), rng
    )
    weights = patterns.counts / likelihood.probabilities(level, patterns)
    shapes = normalised(likelihood.joint(draws, patterns) * weights)
    return likelihood.overall(draws.fractions)[..., None] * shapes
