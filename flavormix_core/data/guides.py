"""Guides from files: labelled simulation, or a table of histograms."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from flavormix_core.arrays import Bools, Floats
from flavormix_core.data import screening
from flavormix_core.data.axis import Axis
from flavormix_core.data.binning import find_markers
from flavormix_core.data.classes import FLAVORS, Classes, every_class
from flavormix_core.data.curves import as_curves, normalised, share_passing
from flavormix_core.data.events import GuideTally, Jets, class_indices, fitted_flavors
from flavormix_core.data.patterns import Groups, Patterns, count_patterns, event_codes, probes
from flavormix_core.data.smoothing import smooth
from flavormix_core.data.structure import Pretag
from flavormix_core.errors import InputError, quoted

# Heights that are not whole numbers carry no statistics; they are smoothed like this many jets.
JETS_IN_A_DENSITY = 100_000
OUTSIDE_RANGE_LIMIT = 0.5
MOST_BINS_SPANNED = 3.5  # by a guide's bin with a fifth of its flavor; its inside would be invented
NEGLIGIBLE_CLASSES = 0.005  # of the guide's events, for the rarest classes together
SURVEYED_JETS = 200_000
NORMALISED = 0.02  # room for rounded heights
PRESELECTED = 0.95  # of a guide's events pass, if it was chosen like the sample
PROBES = (
    "The guide is preselected too, so its curves come from the jets whose event passes without "
    "them."
)


@dataclass(frozen=True)
class Guide(ABC):
    title: str
    notes: tuple[str, ...]

    @abstractmethod
    def counts(self, axis: Axis, flavors: str) -> Floats:
        """(flavors, bins), scaled to the unweighted jets that would be as precise."""

    @abstractmethod
    def tally(self, axis: Axis, classes: Classes) -> GuideTally: ...

    @abstractmethod
    def scores_at(self, efficiencies: Floats, axis: Axis, flavor: str) -> Floats:
        """Binned scores above which the flavor has these shares, as nearly as is known exactly."""

    def classes(self, jets: int) -> tuple[str, ...]:
        """Those of its events, if it has events."""
        return ()

    def in_pt_bins(self, count: int) -> list["Guide"]:
        """Empty if it cannot tell them apart."""
        return []

    def preselected(self, pretag: Pretag) -> "Guide":
        """Its classes are then those of the events that pass. Its curves stay those of all jets."""
        return self

    def composition(self, classes: Classes, groups: Groups) -> Patterns | None:
        """Its events in the sample's groups, with their flavors for bins, if it has such events."""
        return None

    def flavors(self) -> str:
        """Those that its jets may have."""
        return FLAVORS

    def curves(self, axis: Axis, flavors: str, pooled: Floats) -> Floats:
        """(flavors, bins), smoothed. They have to suit `pooled`, the sample's histogram."""
        self._check_not_mirrored(axis, flavors, pooled)
        self._check_range(axis)
        counts = self.counts(axis, flavors)
        for flavor, jets in zip(flavors, counts.sum(axis=1), strict=True):
            if not jets > 0:
                raise InputError(
                    f"The guide {self.title} has no {flavor} jets. Use a guide that has some, "
                    f"or classes without {flavor} (--classes)."
                )
        screening.check_direction(f"the guide {self.title}", counts[0], counts[-1])
        curves = np.array([smooth(histogram, axis.edges) for histogram in counts])
        screening.check_same_scale(curves, pooled, axis.edges)
        return curves

    @abstractmethod
    def _check_range(self, axis: Axis) -> None: ...

    def _check_not_mirrored(self, axis: Axis, flavors: str, pooled: Floats) -> None:
        wrong = screening.misfit(as_curves(self.counts(axis, flavors) + 0.1), pooled)
        if wrong > 0.2:
            mirrored = self.counts(axis.mirrored(), flavors)[:, ::-1]
            if screening.misfit(as_curves(mirrored + 0.1), pooled) < wrong / 2.5:
                raise screening.reversed_score(
                    f"the sample's scores are the mirror image of the guide {self.title}"
                )


@dataclass(frozen=True)
class LabelledGuide(Guide):
    jets: Jets
    whole_events: bool  # selected like the sample's
    counted: Bools | bool = True  # (jets, events): for the curves
    passing: Bools | bool = True  # (events): for the classes

    @property
    def _weights(self) -> Floats:
        return np.ones(len(self.jets.rows)) if self.jets.weights is None else self.jets.weights

    def _bins(self, axis: Axis) -> tuple[np.ndarray, dict[str, int]]:
        scores = self.jets.scores
        markers = find_markers(scores[:, :: scores.size // SURVEYED_JETS + 1].ravel())
        return Axis(axis.edges, axis.in_logit, markers).assign(scores)

    def _sums(self, axis: Axis, flavors: str) -> Floats:
        """(3, flavors, bins): the jets, their weights, and their squared weights."""
        assert self.jets.flavors is not None
        cells = fitted_flavors(self.jets.flavors, flavors) * np.int16(axis.n_bins)
        cells += self._bins(axis)[0]
        size = (len(flavors) + 1) * axis.n_bins
        cells = np.where(self.counted, cells, size - 1)
        sums = [
            np.sum([np.bincount(jet, weights, size) for jet in cells], axis=0)
            for weights in (None, self._weights, self._weights**2)
        ]
        return np.reshape(sums, (3, -1, axis.n_bins))[:, :-1]

    def counts(self, axis: Axis, flavors: str) -> Floats:
        _, weights, squares = self._sums(axis, flavors)
        precision = weights.sum(axis=1).clip(0) / np.maximum(squares.sum(axis=1), 1e-300)
        return np.maximum(weights * precision[:, None], 0)

    def tally(self, axis: Axis, classes: Classes) -> GuideTally:
        unlisted = self._class_shares(classes)[-1] if self.whole_events else None
        jets, weights, squares = self._sums(axis, classes.flavors)
        return GuideTally.of_sums(jets, weights, squares, unlisted)

    def _class_shares(self, classes: Classes) -> Floats:
        assert self.jets.flavors is not None
        indices = class_indices(fitted_flavors(self.jets.flavors, classes.flavors), classes)
        sums = np.bincount(indices, self._weights * self.passing, len(classes) + 1)
        return normalised(sums.clip(0))

    def in_pt_bins(self, count: int) -> list[Guide]:
        if (pt_bins := self.jets.pt_bins) is None:
            return []
        return [replace(self, counted=self.counted & (pt_bins == each)) for each in range(count)]

    def preselected(self, pretag: Pretag) -> Guide:
        if not self.whole_events:
            return self
        tagged = self.jets.scores >= self.jets.scores.dtype.type(pretag.score)
        passing = tagged.sum(axis=0) >= pretag.count
        if not passing.any():
            raise InputError(
                f"No event of the guide {self.title} passes the preselection (--pretag). Use a "
                "guide scored by the same tagger."
            )
        if passing.mean() < PRESELECTED or pretag.count == len(tagged):
            return replace(self, passing=passing)
        counted = probes(tagged, pretag.count)
        return replace(self, notes=(*self.notes, PROBES), counted=counted, passing=passing)

    def composition(self, classes: Classes, groups: Groups) -> Patterns | None:
        jets, grid, n_flavors = self.jets, groups.grid, len(classes.flavors)
        if not self.whole_events or (grid.pt_bins > 1 and jets.pt_bins is None):
            return None
        assert jets.flavors is not None
        fitted = fitted_flavors(jets.flavors, classes.flavors)
        pt = np.zeros_like(fitted) if jets.pt_bins is None else jets.pt_bins
        own, known = (
            event_codes(bins, grid.pt_bins, strata, grid.strata)
            for bins, strata in ((pt, jets.strata), (groups.pt, groups.stratum))
        )
        used = self.passing & np.isin(own, known) & (class_indices(fitted, classes) < len(classes))
        if not (weights := self._weights[used]).sum() > 0:
            return None
        by_pt = np.take_along_axis(fitted[:, used], pt[:, used].argsort(axis=0), axis=0)
        found, index = count_patterns(by_pt, n_flavors, np.searchsorted(known, own[used]), groups)
        effective = np.bincount(index, weights).clip(0) * weights.sum() / np.sum(weights**2)
        return replace(found, counts=effective)

    def classes(self, jets: int) -> tuple[str, ...]:
        if not self.whole_events:
            return ()
        names = every_class(FLAVORS, jets)
        shares = self._class_shares(Classes(names))[:-1]
        rarest_first = np.argsort(shares)
        kept = np.sort(rarest_first[np.cumsum(shares[rarest_first]) > NEGLIGIBLE_CLASSES])
        found = [names[index] for index in kept]
        flavors = "".join(flavor for flavor in FLAVORS if flavor in "".join(found))
        spelled = every_class(flavors, jets)
        return tuple(name for name in spelled if sorted(name) in map(sorted, found))

    def flavors(self) -> str:
        return self.jets.known_flavors or FLAVORS

    def scores_at(self, efficiencies: Floats, axis: Axis, flavor: str) -> Floats:
        assert self.jets.flavors is not None
        step = self.jets.scores.size // (5 * SURVEYED_JETS) + 1
        own = (self.counted & (self.jets.flavors == FLAVORS.index(flavor)))[:, ::step]
        weights = np.broadcast_to(self._weights[::step], own.shape)[own]
        scores = np.nan_to_num(
            axis.binned(self.jets.scores[:, ::step][own].astype(float)), nan=-1e9
        )
        distinct, index = np.unique(scores.clip(*axis.edges[[0, -1]]), return_inverse=True)
        if len(distinct) < 2:
            return np.empty(0)
        passing = share_passing(np.bincount(index, weights).astype(float))[1:]
        nearest = np.abs(passing - efficiencies[:, None]).argmin(axis=1)
        return (distinct[nearest] + distinct[nearest + 1]) / 2

    def _check_range(self, axis: Axis) -> None:
        bins, folded = self._bins(axis)
        if (
            folded["no_score"] == bins.size
            or folded["underflow"] + folded["overflow"] > OUTSIDE_RANGE_LIMIT * bins.size
            or np.ptp(bins) == 0
        ):
            raise InputError(
                f"Column {quoted(self.jets.names[0])} of the guide {self.title} has no usable "
                "score in the sample's range. Use a guide scored by the same tagger."
            )


@dataclass(frozen=True)
class HistogramGuide(Guide):
    edges: Floats
    contents: dict[str, Floats]  # by flavor
    counted: bool  # the contents are numbers of jets

    def _edges_on(self, axis: Axis) -> tuple[Floats, Floats]:
        """The guide's edges, and the axis's on the guide's scale."""
        # A histogram of a probability is on the raw scale, whatever scale the sample is binned in.
        is_raw = self.edges[0] >= -0.05 and self.edges[-1] <= 1.05
        return self.edges, axis.raw_edges if is_raw else axis.edges

    def _own(self, flavors: str) -> Floats:
        if missing := [flavor for flavor in flavors if flavor not in self.contents]:
            raise InputError(
                f"The guide {self.title} has no column {missing[0]}. Add it, or use classes "
                f"without {missing[0]} (--classes)."
            )
        unnamed = [
            self.contents[f] for f in self.contents if f not in flavors and self._has_amounts
        ]
        return np.array([sum(unnamed * (f == "l"), self.contents[f]) for f in flavors])

    @property
    def _has_amounts(self) -> bool:
        """Flavors that were normalised alike do not say how many jets each has."""
        totals = [each.sum() for each in self.contents.values()]
        return self.counted or bool(np.ptp(totals) > NORMALISED * max(totals))

    def counts(self, axis: Axis, flavors: str) -> Floats:
        edges, wanted = self._edges_on(axis)
        below = np.cumsum(np.pad(self._own(flavors), ((0, 0), (1, 0))), axis=1)
        counts = np.diff([[0, *np.interp(wanted[1:-1], edges, each), each[-1]] for each in below])
        return counts if self.counted else JETS_IN_A_DENSITY * counts / (below[:, -1:] + 1e-300)

    def tally(self, axis: Axis, classes: Classes) -> GuideTally:
        counts = self.counts(axis, classes.flavors)
        exact = GuideTally.of_sums(counts, counts, counts * self.counted, None)
        # Inside one of the guide's bins, the share that passes is known only roughly.
        edges, wanted = self._edges_on(axis)
        place = np.interp(wanted[:-1], edges, np.arange(len(edges)))
        straddled = normalised(self._own(classes.flavors))[
            :, place.astype(int).clip(0, len(edges) - 2)
        ]
        guessed = straddled * np.abs(place - place.round()) / np.sqrt(3)
        if "l" in classes.flavors and set(self.contents) - set(classes.flavors):
            guessed[0] += not self._has_amounts  # then l+c is unknown, and gets no scale factor
        jets = exact.jets if self.counted else None
        return GuideTally(exact.passing, np.hypot(exact.errors, guessed), jets)

    def flavors(self) -> str:
        return "".join(self.contents)

    def scores_at(self, efficiencies: Floats, axis: Axis, flavor: str) -> Floats:
        edges, wanted = self._edges_on(axis)
        passing = share_passing(self._own(flavor)[0] + 1e-300)
        scores = edges[np.abs(passing - efficiencies[:, None]).argmin(axis=1)]
        return scores if wanted is axis.edges else axis.binned(scores)

    def _check_range(self, axis: Axis) -> None:
        edges, wanted = self._edges_on(axis)
        spanned = np.diff(np.interp(edges, wanted, np.arange(len(wanted))))
        for heights in self.contents.values():
            if (blurred := (spanned > MOST_BINS_SPANNED) & (heights > heights.sum() / 5)).any():
                low, high = edges[blurred.argmax() :][:2]
                raise InputError(
                    f"The guide {self.title} is too coarse: its well-filled bin from {low:g} to "
                    f"{high:g} covers {spanned[blurred][0]:.0f} of the sample's. Give a finer "
                    "histogram (for probabilities, of their logit), or fit in the guide's own bins "
                    "(--edges)."
                )
            inside = np.ptp(np.interp(wanted[[0, -1]], edges, np.cumsum(np.append(0, heights))))
            if inside < (1 - OUTSIDE_RANGE_LIMIT) * heights.sum():
                raise InputError(
                    f"The guide {self.title} runs from {edges[0]:g} to {edges[-1]:g}, mostly "
                    "outside the sample's range. Use a guide of the same tagger, or set the range "
                    "(--range)."
                )
