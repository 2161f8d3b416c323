"""A finished run, and all that follows from it."""

from __future__ import annotations

import numbers
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from flavormix_core.analysis import classifiers
from flavormix_core.analysis.baselines import cut_and_count, template_fit
from flavormix_core.analysis.credible_regions import credible_regions
from flavormix_core.analysis.efficiencies import Efficiency, efficiencies
from flavormix_core.analysis.estimates import Estimate, by_name
from flavormix_core.analysis.strata import FittedSpectrum, Region, by_region, region_of
from flavormix_core.analysis.verdict import Verdict, judge
from flavormix_core.arrays import Floats
from flavormix_core.data.curves import share_passing
from flavormix_core.data.events import Sample, WorkingPoint
from flavormix_core.data.working_points import nearest_edge
from flavormix_core.errors import FitError, InputError, quoted
from flavormix_core.model.correlation import correlation_of
from flavormix_core.model.posterior import Posterior
from flavormix_core.model.problem import Problem
from flavormix_core.pipeline.notes import input_notes
from flavormix_core.pipeline.run import Run

if TYPE_CHECKING:
    import pandas as pd

PRIOR_DRAWS = 400


@dataclass(frozen=True)
class Variation:
    """The fractions under another prior, class list, binning or guide; None if that fit failed."""

    label: str
    fractions: dict[str, Estimate] | None
    failure: str | None = None
    scale_factors: dict[str, dict[str, Estimate]] = field(
        default_factory=dict
    )  # by an efficiency's place and flavor
    regions: dict[str, dict[str, Estimate]] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class FitResult:
    """Asking an unconverged fit for an estimate raises FitError; `posterior` stays open."""

    run: Run
    sample: Sample
    problem: Problem
    posterior: Posterior
    cached: bool = False
    variations: tuple[Variation, ...] = ()
    row_labels: pd.Index | None = None  # of a fitted pandas table

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.problem, self.posterior, self.sample)

    @property
    def converged(self) -> bool:
        return self.posterior.diagnostics.converged

    @property
    def usable(self) -> Posterior:
        if not self.converged:
            raise FitError(self.verdict.notices[0].text)
        return self.posterior

    @cached_property
    def fractions(self) -> dict[str, Estimate]:
        return self._by_class(self.usable.fractions)

    @cached_property
    def counts(self) -> dict[str, Estimate]:
        """Expected events of each class in a sample of this size, or sums of weights."""
        return self._by_class(self.usable.fractions * self.sample.total)

    @cached_property
    def islands(self) -> list[tuple[float, dict[str, Estimate]]]:
        """The weight and the fractions of each of two separate answers; usually empty."""
        found = self.verdict.islands
        sides = (~found.in_second, found.in_second) if found else ()
        return [(float(side.mean()), self._by_class(self.usable.fractions[side])) for side in sides]

    def _by_class(self, draws: Floats) -> dict[str, Estimate]:
        return by_name(self.run.classes, draws)

    @property
    def _counts_by_stratum(self) -> Floats:
        return by_region(self.usable.yields * self.sample.total, self.problem.grid)

    @cached_property
    def regions(self) -> dict[str, Region]:
        """Each with its own fractions, counts and spectrum; empty without regions."""
        counts, run = self._counts_by_stratum, self.run
        return {
            name: region_of(int(events), run.classes, counts[:, index], run.structure.spectrum)
            for index, (name, events) in enumerate(
                zip(run.region_names, self.sample.region_events, strict=False)
            )
        }

    @property
    def true_region_fractions(self) -> Floats | None:
        """(regions, classes), as shares of each region's events."""
        if not (truth := self.sample.truth) or truth.yields is None:
            return None
        true, fitted = (
            by_region(yields, self.problem.grid).sum(axis=1)
            for yields in (truth.yields, self.usable.yields[0])
        )
        return true / fitted.sum(axis=1, keepdims=True)

    @cached_property
    def spectrum(self) -> FittedSpectrum | None:
        """Each class's events in the bins of a column, over all regions."""
        spectrum, counts = self.run.structure.spectrum, self._counts_by_stratum.sum(axis=1)
        return FittedSpectrum.of(spectrum, self.run.classes, counts) if spectrum else None

    @property
    def mode_probabilities(self) -> dict[str, list[float]] | None:
        """By flavor and bin, under a prior with exactly one peak."""
        if not self.run.prior.kind.has_one_peak or self.run.prior.kind.pilot:
            return None
        curves = self.usable.curves
        shares = np.eye(curves.shape[-1])[curves.argmax(axis=-1)].mean(axis=0)
        return dict(zip(self.problem.classes.flavors, shares.tolist(), strict=True))

    @cached_property
    def jet_correlation(self) -> Estimate | None:
        """Of two jets' normal scores, given their flavors; None if the fit took it as zero."""
        if (strength := self.usable.extras.get("strength")) is None:
            return None
        return Estimate.of_draws(correlation_of(strength.ravel(), self.problem.classes.jets))

    @property
    def true_curves(self) -> Floats:
        """Of simulated events, in the fitted bins."""
        return self.run.simulation.true_curves(self.problem.classes, self.sample.edges, ())[:, 0]

    @cached_property
    def baselines(self) -> dict[str, list[Estimate]]:
        """The fractions of simulated events by the methods that take the curves as known."""
        known, guides = (self.problem.likelihood, self.problem.patterns), self.problem.guides_by_pt
        truth = self.run.simulation.true_curves(
            self.problem.classes, self.sample.edges, self.run.structure.pt_bins
        )
        return {
            "cut and count": cut_and_count(*known, guides),
            "fixed templates": template_fit(*known, guides),
            "oracle": template_fit(*known, truth),
        }

    @cached_property
    def rocs(self) -> classifiers.Rocs:
        return classifiers.roc_curves(self.problem, self.usable, self.sample.truth)

    @cached_property
    def outlines(self) -> dict[float, list[Floats]]:
        """Of the 95% and 68% credible regions; empty unless there are three classes."""
        return credible_regions(self.usable.fractions) if len(self.run.classes) == 3 else {}

    @cached_property
    def prior_curves(self) -> Floats:
        return self.problem.as_fitted(self.posterior).prior_curves(PRIOR_DRAWS).mean(axis=2)

    @cached_property
    def class_given_pattern(self) -> Floats:
        """Pr(class | pattern): (classes, patterns)."""
        return classifiers.posterior_class_probabilities(self.problem, self.usable)

    def event_probabilities(self, first: int | None = None) -> pd.DataFrame:
        """Pr(class | event), by a pandas table's own index, or by the row counted from 0.

        With several files, the index is the file and the row. Their sums in bins of another
        column are no spectrum, and put signal where there is none: fit one with `spectrum=`.
        """
        import pandas as pd

        if first is not None and not (isinstance(first, numbers.Integral) and first >= 0):
            raise InputError(f"The number of events is {quoted(first)}. Give a whole number.")
        probabilities = self.class_given_pattern.T[self.sample.pattern_of_event[:first]]
        rows = pd.Index(self.sample.rows[:first], name="row")
        rows = rows if self.row_labels is None else self.row_labels[rows]
        if len(self.sample.files) > 1:
            names, events = zip(*self.sample.files, strict=True)
            codes = np.repeat(np.arange(len(names), dtype=np.int16), events)[:first]
            files = pd.CategoricalIndex(
                pd.Categorical.from_codes(codes, pd.Index(names)), name="file"
            )
            rows = pd.MultiIndex.from_arrays([files, rows])
        return pd.DataFrame(probabilities, rows, [f"p_{name}" for name in self.run.classes])

    def threshold(self, working_point: float) -> float:
        """The bin edge, on the file's scale, at which the b efficiency is nearest to this one.

        That is the guide's efficiency, or without a guide the fitted one.
        """
        if not (isinstance(working_point, numbers.Real) and 0 < working_point < 1):
            raise InputError(
                f"The working point is {quoted(working_point)}. Give an efficiency between 0 and 1."
            )
        guide = self.sample.guide
        passing = guide.passing if guide else share_passing(self.usable.curves.mean(axis=0))
        return float(self.sample.axis.raw_edges[nearest_edge(passing[-1], working_point)])

    @cached_property
    def working_points(self) -> tuple[WorkingPoint, ...]:
        return self.problem.quoted_points(self.usable.curve_chains)

    def efficiencies(self, threshold: float | str | None = None) -> list[Efficiency]:
        """Of each flavor: at every working point, at a named one, or at a score on a bin edge."""
        if threshold is None:
            return [row for rows, _ in self._at_working_points for row in rows]
        return self._at(self.point_at(threshold))[0]

    @cached_property
    def _at_working_points(self) -> list[tuple[list[Efficiency], list[Floats]]]:
        return list(map(self._at, self.working_points))

    def _at(self, point: WorkingPoint) -> tuple[list[Efficiency], list[Floats]]:
        return efficiencies(self.problem, self.usable, self.sample.axis, self.sample.guide, point)

    @property
    def scale_factor_covariance(self) -> Floats:
        """Between the rows of `efficiencies()` that have a scale factor, in their order."""
        draws = [each for _, factors in self._at_working_points for each in factors]
        return np.atleast_2d(np.cov(draws)) if draws else np.empty((0, 0))

    def point_at(self, threshold: float | str) -> WorkingPoint:
        scores = self.sample.axis.raw_edges
        known = {
            edge: WorkingPoint(f"{scores[edge]:g}", edge) for edge in range(1, len(scores) - 1)
        }
        known |= {point.edge: point for point in self.working_points}
        for point in (*self.working_points, *known.values()):
            if isinstance(threshold, numbers.Real):
                if np.isclose(scores[point.edge], float(threshold), rtol=1e-9, atol=1e-12):
                    return point
            elif point.name == str(threshold):
                return point
        raise InputError(
            f"{quoted(threshold)} is not a working point or a bin edge of this fit, and inside a "
            "bin the efficiency is not known. Choose from "
            f"{', '.join(point.name for point in self.working_points)}, or fit again with it "
            "(threshold=...)."
        )

    @property
    def quotes_efficiencies(self) -> bool:
        """Whether they were asked for, by a guide or by working points."""
        return self.converged and bool(
            self.run.guide_file or self.problem.working_points or self.run.structure.pt_bins
        )

    @property
    def doubts(self) -> list[str]:
        """Reasons not to quote the fractions as they stand."""
        return [notice.text for notice in self.verdict.notices if notice.kind != "note"]

    @property
    def notes(self) -> list[str]:
        notes = [notice.text for notice in self.verdict.notices if notice.kind == "note"]
        notes += input_notes(self.run, self.sample)
        notes += [
            f'The shift "{variation.label}" is missing. {variation.failure or "Its fit failed."}'
            for variation in self.variations
            if variation.fractions is None
        ]
        return [*notes, *self.sample.notes]

    @property
    def warnings(self) -> list[str]:
        return [*self.doubts, *self.notes]
