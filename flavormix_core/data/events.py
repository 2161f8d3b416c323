"""Events before and after binning, and the truth that travels beside them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from flavormix_core.arrays import Bools, Floats, Ints
from flavormix_core.data.axis import Axis
from flavormix_core.data.classes import FLAVORS, Classes
from flavormix_core.data.curves import share_passing
from flavormix_core.data.patterns import Patterns

PER_EVENT = ("scores", "flavors", "rows", "weights", "pt_bins", "strata")


@dataclass(frozen=True)
class Jets:
    """Selected events. Arrays of jets are (jets, events)."""

    scores: Floats
    flavors: Ints | None  # indices into FLAVORS
    rows: Ints  # each event's place in its source, counted from 0
    cut_flow: tuple[tuple[str, int], ...]  # events left after each step
    weights: Floats | None = None
    names: tuple[str, ...] = ()  # of the score columns, one for each jet
    files: tuple[tuple[str, int], ...] = ()  # in order, each with the events that it gave
    pt_bins: Ints | None = None
    strata: Ints | None = None

    @classmethod
    def joined(cls, parts: Sequence["Jets"]) -> "Jets":
        first = parts[0]
        if len(parts) == 1:
            return first
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts], axis=-1)
            for name in PER_EVENT
            if getattr(first, name) is not None
        }
        left = np.sum([[events for _, events in part.cut_flow] for part in parts], axis=0)
        files: Counter[str] = Counter()
        for part in parts:
            files.update(dict(part.files))
        cut_flow = tuple(zip(dict(first.cut_flow), left.tolist(), strict=True))
        return replace(first, **arrays, cut_flow=cut_flow, files=tuple(files.items()))

    def kept(self, passes: Bools, step: str) -> "Jets":
        """After one more step of the cut flow."""
        arrays: dict[str, Any] = {
            name: array[..., passes]
            for name in PER_EVENT
            if (array := getattr(self, name)) is not None
        }
        by_file = np.split(passes, np.cumsum([events for _, events in self.files], dtype=int))
        files = [(n, int(own.sum())) for (n, _), own in zip(self.files, by_file, strict=False)]
        cut_flow = (*self.cut_flow, (step, int(passes.sum())))
        return replace(self, **arrays, cut_flow=cut_flow, files=tuple(files))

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
    yields: Floats | None = None  # (strata, classes), as shares of all events
    pt_curves: Floats | None = None  # (flavors, pT bins, bins); of a file, those of its jets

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
    by_pt: tuple["GuideTally", ...] = ()  # if the guide tells the pT bins apart

    @classmethod
    def of_sums(
        cls, jets: Floats, weights: Floats, squares: Floats, unlisted: float | None
    ) -> "GuideTally":
        weights = weights + 1e-300 * (
            np.arange(weights.shape[1]) == 0
        )  # a pT bin may lack a flavor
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
class Weights:
    total: float
    effective_events: float


@dataclass(frozen=True)
class Sample:
    """Binned events. With weights, the patterns count effective events."""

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
    files: tuple[tuple[str, int], ...] = ()  # in the events' order, each with its number of them
    weights: Weights | None = None

    @property
    def events(self) -> int:
        return len(self.rows)

    @property
    def region_events(self) -> Ints:
        groups, size = self.patterns.groups, len(self.patterns)
        by_pattern = np.bincount(self.pattern_of_event, minlength=size)
        return np.bincount(groups.region[self.patterns.group], by_pattern).astype(int)

    @property
    def total(self) -> float:
        """What the classes' yields add up to."""
        return self.weights.total if self.weights else self.events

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
        return self.cut_flow[0][1] - self.events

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
