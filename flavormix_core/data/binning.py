"""From scores to bins: markers, the transform, the range and the edges."""

import itertools
import re
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from flavormix_core.arrays import Floats
from flavormix_core.data.axis import Axis, logit
from flavormix_core.data.curves import SCORE_RANGE, bin_centres
from flavormix_core.data.events import Jets
from flavormix_core.data.screening import DISCRETE
from flavormix_core.errors import InputError, quoted
from flavormix_core.limits import MAX_BINS
from flavormix_core.settings import Settings

DEFAULT_BINS = 24
SURVEYED_SCORES = 200_000
NINES = (99, 999, 9999, 99999)
MOST_THRESHOLDS = 20


class Threshold(Settings):
    """Jets pass at this score or above. It is on the file's own scale."""

    score: float
    name: str = ""

    @model_validator(mode="after")
    def _check_name(self) -> Self:
        # It heads rows of spreadsheets, where a leading = or - would start a formula.
        if not re.fullmatch(r"([^\W_][\w.%+ -]{0,29})?", self.name):
            raise InputError(
                f"The threshold's name is {quoted(self.name)}. Use up to 30 letters, digits, "
                "spaces and . % + - _, starting with a letter or a digit."
            )
        return self

    @classmethod
    def read(cls, given: object) -> object:
        """Text and numbers are SCORE or NAME=SCORE."""
        if isinstance(given, cls | dict):
            return given
        name, _, score = (text := str(given)).rpartition("=")
        try:
            return {"score": float(score), "name": name.strip()}
        except ValueError:
            raise InputError(
                f"The threshold {quoted(text)} is not a number. Give one such as 0.277, or "
                "medium=0.277."
            ) from None

    def __str__(self) -> str:
        return f"{self.name}={self.score!r}".removeprefix("=")


class Binning(Settings):
    """What is left out is chosen from the scores."""

    bins: int | None = Field(default=None, ge=2, le=MAX_BINS)
    range: tuple[float, float] | None = None
    edges: tuple[float, ...] | None = Field(default=None, min_length=3, max_length=MAX_BINS + 1)
    transform: Literal["auto", "none", "logit"] = "auto"
    thresholds: tuple[Annotated[Threshold, BeforeValidator(Threshold.read)], ...] = Field(
        default=(), max_length=MOST_THRESHOLDS
    )
    """Working points. Each becomes an edge."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.edges and (self.range or self.bins):
            raise InputError("Give either edges, or bins and a range, not both.")
        names = [threshold.name or threshold.score for threshold in self.thresholds]
        if len(set(names)) < len(names):
            raise InputError("Two thresholds have the same name. Give each its own.")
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
            return Axis(np.array(self.edges), in_logit, markers, movable=False)
        scores = scores[np.isfinite(scores)]
        distinct = np.unique(scores)
        if not given and not self.bins and len(distinct) <= min(DISCRETE, len(scores) / 5):
            outer = 1.5 * distinct[[0, -1]] - 0.5 * distinct[[1, -2]]
            edges = np.r_[outer[0], bin_centres(distinct), outer[1]]
            return Axis(edges, in_logit, markers, movable=False)
        low, high = self.range or _default_range(scores, in_logit)
        return Axis(np.linspace(low, high, (self.bins or DEFAULT_BINS) + 1), in_logit, markers)

    def _in_logit(self, scores: Floats, given: tuple[float, ...] | None) -> bool:
        low, high = robust_range(scores)
        probabilities = low >= 0 and high <= 1
        has_interior = len(np.unique(scores[(scores > 0) & (scores < 1)])) > 1
        if self.transform == "logit" and not (probabilities and has_interior):
            raise InputError(
                f"The logit needs scores between 0 and 1, but these run from {low:g} to {high:g}. "
                "Set the transform to none (--transform)."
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
                f'{scores[column].flat[0]:g}, which mean "no score". Choose another column '
                "(--scores)."
            )
        if len(distinct) == 1:
            raise InputError(
                f"Column {quoted(name)} is constant: every score is {distinct[0]:g}, so it says "
                "nothing about flavor. Choose another column (--scores)."
            )
