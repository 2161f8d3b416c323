"""Events before and after binning, and the truth that travels beside them."""

from dataclasses import dataclass, field

import numpy as np

from flavormix_core.arrays import Floats, Ints
from flavormix_core.data.axis import Axis
from flavormix_core.data.classes import FLAVORS, Classes
from flavormix_core.data.curves import share_passing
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

    @property
    def known_flavors(self) -> str | None:
        if self.flavors is None:
            return None
        return "".join(flavor for i, flavor in enumerate(FLAVORS) if (self.flavors == i).any())


@dataclass(frozen=True)
class Truth:
    class_counts: Floats  # (classes + 1, patterns); the last row is every unlisted class
    histograms: Floats  # (flavors, bins), of the sampled jets
    fractions: Floats  # those that generated the events, or else those of the sample
    curves: Floats | None = None  # known only for simulation

    @property
    def unlisted(self) -> float:
        """The share of the events in no listed class."""
        return float(self.class_counts[-1].sum() / self.class_counts.sum())


@dataclass(frozen=True)
class GuideTally:
    """A guide's efficiencies before smoothing. Arrays are (flavors, bins), from each bin on."""

    passing: Floats
    errors: Floats
    jets: Floats | None = None  # that pass; None where the guide does not count jets
    unlisted: float | None = None  # the share of its events in no listed class, if it has events

    @classmethod
    def of_sums(
        cls, jets: Floats, weights: Floats, squares: Floats, unlisted: float | None
    ) -> "GuideTally":
        passing, total = share_passing(weights), weights.sum(axis=1, keepdims=True)
        above, jets_above = (np.cumsum(each[:, ::-1], axis=1)[:, ::-1] for each in (squares, jets))
        variance = (1 - passing) ** 2 * above + passing**2 * (above[:, :1] - above)
        return cls(passing, np.sqrt(variance.clip(0)) / total, jets_above, unlisted)

    @classmethod
    def of_curves(cls, curves: Floats) -> "GuideTally":
        return cls(share_passing(curves), np.zeros_like(curves))


@dataclass(frozen=True)
class WorkingPoint:
    name: str
    edge: int  # jets pass from this bin on


@dataclass(frozen=True)
class Sample:
    """Binned events."""

    patterns: Patterns
    axis: Axis
    cut_flow: tuple[tuple[str, int], ...]
    rows: Ints
    pattern_of_event: Ints
    truth: Truth | None = None
    folded: dict[str, int] = field(default_factory=dict)
    """Jets put in an outer bin: `no_score`, `underflow` and `overflow`."""
    notes: tuple[str, ...] = ()
    guide: GuideTally | None = None  # None beside generic guides, which simulate no tagger
    merged_flavors: str = ""  # those that no class names, and that count as light

    @property
    def edges(self) -> Floats:
        return self.axis.edges

    @property
    def in_logit(self) -> bool:
        return self.axis.in_logit

    def flavor_label(self, flavor: str) -> str:
        return "+".join(flavor + self.merged_flavors * (flavor == "l"))

    @property
    def dropped(self) -> int:
        return self.cut_flow[0][1] - self.patterns.events

    @property
    def score_name(self) -> str:
        return "logit of the score" if self.in_logit else "score"


def fitted_flavors(flavors: Ints, named: str) -> Ints:
    """Indices into the named flavors. Others count as light, or else go one past the end."""
    fallback = named.index("l") if "l" in named else len(named)
    indices = [named.index(flavor) if flavor in named else fallback for flavor in FLAVORS]
    return np.array(indices, np.uint8).take(flavors)


def class_indices(fitted: Ints, classes: Classes) -> Ints:
    """Each event's class, from its jets' fitted flavors; one past the end if it is not listed."""
    digits = (classes.jets + 1) ** np.arange(len(classes.flavors) + 1, dtype=np.int16)
    class_of_code = np.full(classes.jets * digits[-1] + 1, len(classes))
    class_of_code[classes.content @ digits[:-1]] = np.arange(len(classes))
    return class_of_code[digits.take(fitted).sum(axis=0, dtype=np.int16)]


def tally_truth(
    flavors: Ints, bins: Ints, pattern_of_event: Ints, patterns: Patterns, classes: Classes
) -> Truth:
    fitted = fitted_flavors(flavors, classes.flavors)
    n_flavors, class_of_event = len(classes.flavors), class_indices(fitted, classes)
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
