"""Events before and after binning, and the truth that travels beside them."""

from dataclasses import dataclass, field

import numpy as np

from flavormix_core.basics import Floats, Ints
from flavormix_core.data.classes import FLAVORS, Classes
from flavormix_core.data.patterns import Patterns


@dataclass(frozen=True)
class Jets:
    """Selected events. Arrays of jets are (jets, events)."""

    scores: Floats
    flavors: Ints | None  # indices into FLAVORS
    rows: Ints  # each event's place in its source, counted from 0
    cut_flow: tuple[tuple[str, int], ...]  # events left after each step
    weights: Floats | None = None
    names: tuple[str, ...] = ()  # of the score columns, one for each jet
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Truth:
    class_counts: Floats  # (classes + 1, patterns); the last row is every unlisted class
    histograms: Floats  # (flavors, bins), of the sampled jets
    fractions: Floats  # those that generated the events, or else those of the sample
    curves: Floats | None = None  # known only for simulation


@dataclass(frozen=True)
class Sample:
    """Binned events."""

    patterns: Patterns
    edges: Floats
    in_logit: bool
    cut_flow: tuple[tuple[str, int], ...]
    rows: Ints
    pattern_of_event: Ints
    truth: Truth | None = None
    folded: dict[str, int] = field(default_factory=dict)
    """Jets put in an outer bin: `no_score`, `underflow` and `overflow`."""
    notes: tuple[str, ...] = ()

    @property
    def dropped(self) -> int:
        return self.cut_flow[0][1] - self.patterns.events

    @property
    def score_name(self) -> str:
        return "logit of the score" if self.in_logit else "score"


def fitted_flavors(flavors: Ints, classes: Classes) -> Ints:
    """Indices into the classes' flavors. Others count as light, or else go one past the end."""
    named = classes.flavors
    fallback = named.index("l") if "l" in named else len(named)
    indices = [named.index(flavor) if flavor in named else fallback for flavor in FLAVORS]
    return np.array(indices, np.uint8).take(flavors)


def tally_truth(
    flavors: Ints, bins: Ints, pattern_of_event: Ints, patterns: Patterns, classes: Classes
) -> Truth:
    fitted = fitted_flavors(flavors, classes)
    n_flavors = len(classes.flavors)
    digits = (classes.jets + 1) ** np.arange(n_flavors + 1, dtype=np.int16)
    class_of_code = np.full(classes.jets * digits[-1] + 1, len(classes))
    class_of_code[classes.content @ digits[:-1]] = np.arange(len(classes))
    class_of_event = class_of_code[digits.take(fitted).sum(axis=0, dtype=np.int16)]
    class_counts = np.bincount(
        class_of_event * len(patterns) + pattern_of_event,
        minlength=(len(classes) + 1) * len(patterns),
    ).reshape(-1, len(patterns))
    cells = (fitted.astype(np.int16) * patterns.n_bins + bins).ravel()
    histograms = np.bincount(cells, minlength=(n_flavors + 1) * patterns.n_bins)
    return Truth(
        class_counts.astype(float),
        histograms.reshape(-1, patterns.n_bins)[:-1].astype(float),
        class_counts[:-1].sum(axis=1) / patterns.events,
    )
