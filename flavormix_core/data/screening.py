"""Refuses files that would read without an error and give a wrong number."""

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.curves import normalised
from flavormix_core.errors import InputError

SURVEYED_EVENTS = 200_000
MEV_LIKE = 3000  # a median pT; in GeV, no sample of jets comes near it
BEYOND_GEV = 9000  # a cut or an edge that can only be in MeV
DISCRETE = 16  # values at most, for scores such as the numbers of working points
SPIKE = 5
MOST_DUPLICATES = 0.01


def check_units(column: str, values: Floats, cuts: list[float], option: str) -> None:
    """Of a momentum, before one cut or the rising edges of bins."""
    cut = cuts[-1]

    def times(factor: float) -> str:
        return " ".join(f"{factor * each:g}" for each in cuts)

    typical = float(np.median(values[values > 0])) if (values > 0).any() else 0
    # Results name the unit of pT bins by their last edge, so that may not be ambiguous.
    least_in_mev = BEYOND_GEV if option == "--pt-bins" else 1000
    if typical > MEV_LIKE and 0 < cut < least_in_mev:
        raise InputError(
            f"Column {column} is in MeV (its median is {typical:,.0f}), so a cut at {cut:g} does "
            f"nothing. Cut at {times(1000)} ({option}), with all files in one unit."
        )
    if 0 < typical < MEV_LIKE and cut >= BEYOND_GEV:
        raise InputError(
            f"Column {column} is in GeV (its median is {typical:,.0f}), but the cut is at {cut:g}. "
            f"Cut at {times(0.001)} ({option}), with all files in one unit."
        )


def check_padding(title: str, scores: Floats) -> None:
    """A filler for missing jets is one whole number, and fills each event from its end."""
    scores = scores[:, :: scores.shape[1] // SURVEYED_EVENTS + 1]
    values, counts = np.unique(scores[-1], return_counts=True)
    if len(scores) == 1 or len(values) <= DISCRETE or (values == np.round(values)).mean() > 0.5:
        return
    for index in np.flatnonzero((values == np.round(values)) & (counts >= 5)):
        neighbours = np.r_[counts[max(index - 3, 0) : index], counts[index + 1 : index + 4]]
        filled = scores == values[index]
        trailing = ~(filled[:-1] & ~filled[1:]).any(axis=0)
        partly = filled.any(axis=0) & ~filled.all(axis=0)
        # A real score would be last in its event by chance, one time in two at the most.
        if (
            counts[index] >= SPIKE * neighbours.max()
            and trailing[partly].mean(dtype=float) > 0.9
            and len(scores) ** min(int(partly.sum()), 20) > 1000
        ):
            raise InputError(
                f"In {title}, {counts[index] / scores.shape[1]:.0%} of the events end in the score "
                f"{values[index]:g}, which looks like padding for missing jets. Leave those cells "
                "empty, or add the jets' pT, with 0 for a missing jet."
            )


def _repeats(scores: Floats) -> int:
    """Events with the scores of an earlier one, in any order."""
    codes = np.zeros(scores.shape[1], np.uint64)
    for jet in scores:
        mixed = jet.view(f"u{jet.itemsize}") * np.uint64(0x9E3779B97F4A7C15)
        codes += mixed * (mixed >> np.uint64(29))
    codes.sort()
    return int(np.count_nonzero(codes[1:] == codes[:-1]))


def check_duplicates(title: str, scores: Floats) -> None:
    """Coarse scores repeat by chance, as often as events do that are made of strangers' jets."""
    tolerated = max(MOST_DUPLICATES * scores.shape[1], 5)
    if len(scores) == 1 or _repeats(scores) < tolerated:
        return
    # Jets without tracks share one score, and come together in an event.
    values, counts = np.unique(scores, return_counts=True)
    spikes = values[counts > max(0.02 * scores.size, 10)]
    telling, rng = scores[:, ~np.isin(scores, spikes).all(axis=0)], np.random.default_rng(0)
    repeats = _repeats(telling)
    by_chance = _repeats(np.array([rng.permutation(jet) for jet in telling]))
    if repeats >= tolerated and repeats > 10 * by_chance + 4:
        raise InputError(
            f"In {title}, {repeats:,} of {scores.shape[1]:,} events are duplicates of others, and "
            "would make the errors too small. Keep one of each."
        )


def check_direction(title: str, lightest: Floats, heaviest: Floats) -> None:
    """Of two flavors' histograms, in jets."""
    fewest = min(lightest.sum(), heaviest.sum())
    if fewest < 1:
        return
    light, heavy = normalised(lightest), normalised(heaviest)
    auc = heavy @ (np.cumsum(light) - light / 2)
    if auc < 0.5 - max(1.2 / np.sqrt(fewest), 0.05):
        raise reversed_score(f"the labels of {title} put the heavy jets lowest")


def reversed_score(evidence: str) -> InputError:
    return InputError(
        f"The score is reversed: {evidence}. Give a score that rises for b jets, such as its "
        "negative, or 1 minus a probability."
    )


def misfit(guides: Floats, pooled: Floats) -> float:
    """How wrong the guides visibly are: about the RMS log ratio of the scores to their best mix.

    The best mix in Hellinger distance is a convex problem, so no search's start can change it.
    """
    jets, shares = pooled.sum(), np.full(len(guides), 1 / len(guides))
    for _ in range(100):
        shares = normalised(shares * (guides @ np.sqrt((pooled + 1e-9) / (shares @ guides))))
    expected = jets * shares @ guides
    distance = 4 * np.sum((np.sqrt(pooled + 0.375) - np.sqrt(expected + 0.375)) ** 2)
    noise = np.minimum(expected, 1).sum() - len(guides)
    # Without jets this is 0.2, for guides that are neither trusted nor known to be wrong.
    return float(np.sqrt((max(distance - max(noise, 0), 0) + 1) / (jets + 25)))


def check_same_scale(guides: Floats, pooled: Floats, edges: Floats) -> None:
    """A guide of probabilities lies wholly inside the range of a discriminant, in a few bins."""

    def span(heights: Floats) -> Floats:
        first, last = np.searchsorted(np.cumsum(normalised(heights)), (0.01, 0.99))
        return edges[[first, last + 1]]

    of_guide, of_sample = span(guides.sum(axis=0)), span(pooled)
    if 4 * np.ptp(of_guide) <= np.ptp(of_sample):
        raise InputError(
            f"The guide fills the bins from {of_guide[0]:.3g} to {of_guide[1]:.3g}, and the sample "
            f"those from {of_sample[0]:.3g} to {of_sample[1]:.3g}, so their scores are on "
            "different scales. Use a guide scored by the same tagger."
        )
