"""A finished run, and all that follows from it."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flavormix_core.analysis import classifiers, efficiencies, regions
from flavormix_core.analysis.estimates import Estimate, mean_and_sd
from flavormix_core.analysis.verdict import Verdict, judge
from flavormix_core.basics import Floats
from flavormix_core.data.columns import EventFile
from flavormix_core.data.events import Sample
from flavormix_core.errors import FitError
from flavormix_core.model.posterior import Posterior, Problem
from flavormix_core.workflow.run import Run

if TYPE_CHECKING:
    import pandas as pd

PRIOR_DRAWS = 400
# Past this share of the jets, what the outer bins took in is worth a warning.
NOTABLY_FOLDED = 0.02


@dataclass(frozen=True)
class Variation:
    """The fractions under another prior or binning; None if that fit failed."""

    label: str
    fractions: dict[str, Estimate] | None


@dataclass(frozen=True, repr=False)
class Result:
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
        return judge(self.problem, self.posterior)

    def as_cached(self) -> Result:
        """The same result, with what it has already worked out, marked as not newly fitted."""
        copy = replace(self)
        vars(copy).update(vars(self), cached=True)
        return copy

    @property
    def converged(self) -> bool:
        return self.posterior.diagnostics.converged

    @property
    def _usable(self) -> Posterior:
        if not self.converged:
            raise FitError(self.verdict.warnings[0])
        return self.posterior

    @cached_property
    def fractions(self) -> dict[str, Estimate]:
        return self._by_class(self._usable.fractions)

    @cached_property
    def counts(self) -> dict[str, Estimate]:
        """Expected events of each class in a sample of this size."""
        return self._by_class(self._usable.fractions * self.sample.patterns.events)

    def _by_class(self, draws: Floats) -> dict[str, Estimate]:
        return dict(zip(self.run.classes, map(Estimate.of_draws, draws.T), strict=True))

    @cached_property
    def rocs(self) -> classifiers.Rocs:
        return classifiers.roc_curves(self.problem, self._usable, self.sample.truth)

    @cached_property
    def regions(self) -> dict[float, list[Floats]]:
        """Outlines of the 95% and 68% regions; empty unless there are three classes."""
        return (
            regions.credible_regions(self._usable.fractions) if len(self.run.classes) == 3 else {}
        )

    @cached_property
    def prior_curves(self) -> Floats:
        return self.problem.with_modes(self.posterior.modes).prior_curves(PRIOR_DRAWS)

    @cached_property
    def pattern_probabilities(self) -> Floats:
        """Pr(class | pattern): (classes, patterns)."""
        return classifiers.posterior_class_probabilities(self.problem, self._usable)

    def event_probabilities(self, first: int | None = None) -> pd.DataFrame:
        """Pr(class | event), by a pandas table's own index, or by a file's row counted from 0."""
        import pandas as pd

        probabilities = self.pattern_probabilities.T[self.sample.pattern_of_event[:first]]
        rows = pd.Index(self.sample.rows[:first], name="row")
        rows = rows if self.row_labels is None else self.row_labels[rows]
        return pd.DataFrame(probabilities, rows, [f"p_{name}" for name in self.run.classes])

    def threshold(self, working_point: float) -> float:
        """The binned score at which the guide's b efficiency is `working_point`."""
        return efficiencies.threshold_for(working_point, self.problem.guides, self.sample.edges)

    def efficiencies(self, threshold: float) -> list[efficiencies.Efficiency]:
        """Of each flavor, above a threshold on the binned score."""
        return efficiencies.efficiencies(self.problem, self._usable, self.sample.edges, threshold)

    @property
    def warnings(self) -> list[str]:
        sample, notes = self.sample, []
        if isinstance(self.run.source, EventFile):
            if sample.dropped:
                notes.append(
                    f"{sample.dropped:,} of {sample.cut_flow[0][1]:,} events have too few jets "
                    "and are dropped."
                )
            if jets := sample.folded["no_score"]:
                notes.append(f"{jets:,} jets have no valid score, and count in the lowest bin.")
            jets = sample.folded["underflow"] + sample.folded["overflow"]
            if jets > NOTABLY_FOLDED * sample.patterns.pooled().sum():
                notes.append(f"{jets:,} jets lie outside the range, and count in the outer bins.")
            if self.run.prior.uses_guides and not self.run.guide_file and not self.run.guides:
                notes.append(
                    "The guides are the paper's generic shapes. Your own simulation as a guide "
                    "gives a tighter answer."
                )
        return [*self.verdict.warnings, *notes, *sample.notes]

    def to_json(self) -> dict[str, Any]:
        """The estimates are null when the fit did not converge."""
        sample, diagnostics, verdict = self.sample, self.posterior.diagnostics, self.verdict
        classes = self.problem.classes
        summary: dict[str, Any] = {
            "events": {"used": sample.patterns.events, "dropped": sample.dropped},
            "cut_flow": dict(sample.cut_flow),
            "folded_jets": sample.folded,
            "edges": sample.edges.tolist(),
            "transform": "logit" if sample.in_logit else "none",
            **dict.fromkeys(("fractions", "counts", "curves", "data_share", "checks", "modes")),
            "diagnostics": {
                "converged": self.converged,
                **{
                    name: value if math.isfinite(value) else None
                    for name, value in asdict(diagnostics).items()
                },
            },
            "flat_directions": verdict.flat_directions,
            "seconds": self.posterior.seconds,
            "cached": self.cached,
            "warnings": self.warnings,
        }
        if sample.truth:
            summary["truth"] = dict(
                zip(classes.names, sample.truth.fractions.tolist(), strict=True)
            )
        if verdict.checks and verdict.data_shares is not None:
            curves = self.posterior.curves.swapaxes(0, 1)
            summary |= {
                "fractions": {name: asdict(estimate) for name, estimate in self.fractions.items()},
                "counts": {name: asdict(estimate) for name, estimate in self.counts.items()},
                "curves": dict(zip(classes.flavors, map(mean_and_sd, curves), strict=True)),
                "data_share": dict(zip(classes.names, verdict.data_shares.tolist(), strict=True)),
                "checks": {check.name: check.p_value for check in verdict.checks.all},
                "modes": self.posterior.modes,
                "variations": [asdict(variation) for variation in self.variations],
            }
        return summary

    def to_arviz(self) -> Any:
        """The chains as ArviZ's data. It needs the `arviz` extra."""
        from arviz_base import from_dict

        classes = self.problem.classes
        return from_dict(
            {
                "posterior": {
                    "fractions": self.posterior.fraction_chains,
                    "curves": self.posterior.curve_chains,
                }
            },
            coords={"class": list(classes.names), "flavor": list(classes.flavors)},
            dims={"fractions": ["class"], "curves": ["flavor", "bin"]},
        )

    def save(self, path: str | Path) -> None:
        """Write the run bundle, a zip that `load` opens again."""
        from flavormix_core.workflow.bundle import bundle_bytes
        from flavormix_core.workflow.files import write_whole

        write_whole(Path(path), bundle_bytes(self))

    def __repr__(self) -> str:
        from flavormix_core.workflow.tables import describe

        return describe(self)
