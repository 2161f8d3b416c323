"""Slow and obvious twins of the fast code."""

import functools
import itertools

import numpy as np


def event_probability(names, flavors, fractions, curves, bins):
    """Eq. 7, by enumerating permutations."""
    total = 0.0
    for name, fraction in zip(names, fractions, strict=True):
        orders = set(itertools.permutations(name))
        for order in orders:
            heights = [curves[flavors.index(f), b] for f, b in zip(order, bins, strict=True)]
            total += fraction * np.prod(heights) / len(orders)
    return total


def conditional_probability(classes, draw, group, pt, bins, preselection):
    """Given the jets' pT bins and the preselection, by enumerating sides, orders and all scores."""
    sides = [draw.curves] if draw.sway is None else [draw.curves + each for each in draw.sway]
    tilts = np.ones(draw.curves.shape[:2]) if draw.tilts is None else draw.tilts
    passes = True
    if preselection:
        every = np.indices((draw.curves.shape[-1],) * len(bins))
        passes = (every >= preselection.edge).sum(axis=0) >= preselection.jets
    total = 0.0
    for name, fraction in zip(classes.names, draw.fractions[group], strict=True):
        table = 0.0
        for curves, order in itertools.product(sides, set(itertools.permutations(name))):
            jets = [(classes.flavors.index(f), p) for f, p in zip(order, pt, strict=True)]
            table = table + functools.reduce(
                np.multiply.outer, [tilts[j] * curves[j] for j in jets]
            )
        total += fraction * table[tuple(bins)] / np.sum(table * passes)
    return total


def all_classes(flavors, jets):
    return tuple(map("".join, itertools.combinations_with_replacement(flavors, jets)))


def pairwise_auc(signal, background):
    differences = np.subtract.outer(signal, background)
    return np.mean(differences > 0) + 0.5 * np.mean(differences == 0)
