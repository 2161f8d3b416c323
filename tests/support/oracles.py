"""Slow and obvious twins of the fast code."""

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


def all_classes(flavors, jets):
    return tuple(map("".join, itertools.combinations_with_replacement(flavors, jets)))


def pairwise_auc(signal, background):
    differences = np.subtract.outer(signal, background)
    return np.mean(differences > 0) + 0.5 * np.mean(differences == 0)
