"""From scores to bins: markers, the transform, the range and the edges."""

import itertools
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from flavormix_core.basics import Floats, Ints, Settings
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import SCORE_RANGE, bin_centres
from flavormix_core.data.events import Jets, Sample, tally_truth
from flavormix_core.data.patterns import count_patterns
from flavormix_core.errors import InputError, quoted
from flavormix_core.limits import MAX_BINS, MAX_PATTERNS

DEFAULT_BINS = 24
SURVEYED_SCORES = 200_000
# Scores with this few distinct values, such as working-point numbers, get one bin each.
MOST_DISCRETE_VALUES = 16
NINES = (99, 999, 9999, 99999)
CACHED_BLOCK = 2**16


class Binning(Settings):
    """What is left out is chosen from the scores."""

    bins: int | None = Field(default=None, ge=2, le=MAX_BINS)
    range: tuple[float, float] | None = None
    edges: tuple[float, ...] | None = Field(default=None, min_length=3, max_length=MAX_BINS + 1)
    transform: Literal["auto", "none", "logit"] = "auto"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.edges and (self.range or self.bins):
            raise InputError("Give either edges, or bins and a range, not both.")
        given = self.edges or self.range or ()
        if any(low >= high for low, high in itertools.pairwise(given)):
            raise InputError(f"The range or edges {quoted(given)} must rise from left to right.")
        return self

    def axis_for(self, jets: Jets) -> "Axis":
        step = -(-jets.scores.size // SURVEYED_SCORES)
        survey = jets.scores[:, ::step]
        markers = find_markers(survey.ravel())
        usable = ~(np.isnan(survey) | np.isin(survey, markers))
        _require_usable(survey, usable, jets.names)
        scores = survey[usable].astype(float)
        given = self.edges or self.range
        in_logit = self._in_logit(scores, given)
        if in_logit:
            scores = logit(scores)
        if self.edges:
            return Axis(np.array(self.edges), in_logit, markers)
        scores = scores[np.isfinite(scores)]
        distinct = np.unique(scores)
        if (
            not given
            and not self.bins
            and len(distinct) <= min(MOST_DISCRETE_VALUES, len(scores) / 5)
        ):
            outer = 1.5 * distinct[[0, -1]] - 0.5 * distinct[[1, -2]]
            return Axis(np.r_[outer[0], bin_centres(distinct), outer[1]], in_logit, markers)
        low, high = self.range or _default_range(scores, in_logit)
        return Axis(np.linspace(low, high, (self.bins or DEFAULT_BINS) + 1), in_logit, markers)

    def _in_logit(self, scores: Floats, given: tuple[float, ...] | None) -> bool:
        low, high = robust_range(scores)
        probabilities = low >= 0 and high <= 1
        has_interior = len(np.unique(scores[(scores > 0) & (scores < 1)])) > 1
        if self.transform == "logit" and not (probabilities and has_interior):
            raise InputError(
                f"The logit needs scores between 0 and 1, but these run from {low:g} to {high:g}. "
                "Set the transform to none."
            )
        # Working points, or a range of about 0 to 1, speak of the probability itself.
        inner = given[1:-1] if given else ()
        given_in_logit = not given or not (
            (min(inner) >= 0 and max(inner) <= 1 and any(inner))
            if inner
            else (given[0] >= -1 and given[-1] <= 1.5)
        )
        automatic = probabilities and has_interior and given_in_logit
        return self.transform == "logit" or (self.transform == "auto" and automatic)


def from_logit(logits: ArrayLike) -> Floats:
    return 1 / (1 + np.exp(-np.asarray(logits)))


@dataclass(frozen=True)
class Axis:
    edges: Floats  # in the logit if `in_logit`
    in_logit: bool = False
    markers: tuple[float, ...] = ()

    @property
    def n_bins(self) -> int:
        return len(self.edges) - 1

    @property
    def raw_edges(self) -> Floats:
        return from_logit(self.edges) if self.in_logit else self.edges

    def assign(self, scores: Floats) -> tuple[Ints, dict[str, int]]:
        """The bin of each score, and how many were folded into an outer bin."""
        # Edges take the scores' precision, so that a float32 0.7 is on the edge 0.7.
        low, *inner, high = self.raw_edges.astype(scores.dtype)
        bins = np.zeros(scores.shape, np.uint8)
        folded = dict.fromkeys(("no_score", "underflow", "overflow"), 0)
        flat_scores, flat_bins = scores.ravel(), bins.ravel()
        # Counting edges passed, in blocks that stay in cache, beats a binary search.
        for start in range(0, scores.size, CACHED_BLOCK):
            block, out = (array[start : start + CACHED_BLOCK] for array in (flat_scores, flat_bins))
            # Most blocks need no count of one kind or another, and their extremes tell.
            lowest, highest = block.min(), block.max()
            if np.isnan(lowest) or any(lowest <= marker <= highest for marker in self.markers):
                missing = np.isnan(block) | np.isin(block, np.array(self.markers, block.dtype))
                folded["no_score"] += int(np.count_nonzero(missing))
                block = np.where(missing, low, block)
            passed = np.empty(len(block), bool)
            for edge in inner:
                out += np.greater_equal(block, edge, out=passed).view(np.uint8)
            folded["underflow"] += 0 if lowest >= low else int(np.count_nonzero(block < low))
            folded["overflow"] += 0 if highest <= high else int(np.count_nonzero(block > high))
        return bins, folded

    def bin(self, jets: Jets, classes: Classes) -> Sample:
        bins, folded = self.assign(jets.scores)
        patterns, index = count_patterns(bins, self.n_bins)
        if len(patterns) > MAX_PATTERNS:
            raise InputError(
                f"The events fall in {len(patterns):,} distinct patterns of bins; the limit is "
                f"{MAX_PATTERNS:,}. Use fewer than {self.n_bins} bins, or fewer jets."
            )
        if np.count_nonzero(patterns.pooled()) < 2:
            raise InputError(
                f"Every score falls in one bin of the range {self.edges[0]:g} to "
                f"{self.edges[-1]:g}. Choose a range that fits the scores."
            )
        truth = (
            None
            if jets.flavors is None
            else tally_truth(jets.flavors, bins, index, patterns, classes)
        )
        return Sample(
            patterns,
            self.edges,
            self.in_logit,
            jets.cut_flow,
            jets.rows,
            index,
            truth,
            folded,
            jets.notes,
        )


def logit(probabilities: Floats) -> Floats:
    clipped = np.clip(probabilities, 0, 1)
    with np.errstate(divide="ignore"):
        return np.log(clipped) - np.log1p(-clipped)


def find_markers(scores: Floats) -> tuple[float, ...]:
    """Values that mean "no score"; docs/own-data.md gives the rules."""
    values, counts = np.unique(scores[np.isfinite(scores)], return_counts=True)
    whole = values == np.round(values)
    suspect = whole & (values < 0)
    if suspect.all() and len(values) <= 2:
        return tuple(values.tolist())
    if whole.all():  # whole-numbered scores: only a gap sets a marker apart
        return tuple(values[:-1][suspect[:-1] & (np.diff(values) > 5)].tolist())
    below = values < values[~suspect][0]
    nearby = [counts[~suspect & (np.abs(values - v) < 1)].max(initial=0) for v in values[suspect]]
    spike = np.zeros(len(values), bool)
    spike[suspect] = counts[suspect] >= 5 * np.maximum(nearby, 1)
    low, high = robust_range(values[~suspect])
    repeated_outlier = (counts >= 3) & (
        (values < 2 * low - high) | np.isin(values, NINES) & (values > 2 * high - low)
    )
    return tuple(values[suspect & (below | spike) | repeated_outlier].tolist())


def robust_range(scores: Floats) -> tuple[float, float]:
    """The span of the scores without outliers, and without their thinnest tails."""
    # Each value counts once in the fence, so a marker in many jets is still an outlier.
    ordered, distinct = np.sort(scores), np.unique(scores)
    skipped = min(max(2, len(distinct) // 100), len(distinct) // 4)
    low, high = distinct[skipped], distinct[-1 - skipped]
    margin = (high - low) / 2 or np.inf
    inliers = ordered[(ordered >= low - margin) & (ordered <= high + margin)]
    tail = len(inliers) // 2000
    return float(inliers[tail]), float(inliers[-1 - tail])


def _default_range(scores: Floats, in_logit: bool) -> tuple[float, float]:
    low, high = robust_range(scores)
    if low == high:
        return float(scores.min()), float(scores.max())
    # GN1-like scores keep the paper's range, on which its guides are drawn.
    inside = (
        SCORE_RANGE[0] <= low < SCORE_RANGE[0] + 4 and SCORE_RANGE[1] - 4 < high <= SCORE_RANGE[1]
    )
    return SCORE_RANGE if inside and not in_logit else (low, high)


def _require_usable(scores: Floats, usable: np.ndarray, names: tuple[str, ...]) -> None:
    for name in dict.fromkeys(names):
        column = np.array(names) == name
        distinct = np.unique(scores[column][usable[column]])
        distinct = distinct[np.isfinite(distinct)]
        if len(distinct) == 0:
            raise InputError(
                f"Column {quoted(name)} has no usable score: it holds only values such as "
                f'{scores[column].flat[0]:g}, which mean "no score". Choose another column.'
            )
        if len(distinct) == 1:
            raise InputError(
                f"Column {quoted(name)} is constant: every score is {distinct[0]:g}, so it says "
                "nothing about flavor. Choose another column."
            )
