"""An earlier fit as a guide: its curves, their errors, and its classes."""

from dataclasses import dataclass, replace

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.axis import Axis
from flavormix_core.data.binning import Binning
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import share_passing
from flavormix_core.data.events import GuideTally, Sample, WorkingPoint
from flavormix_core.data.guides import HistogramGuide
from flavormix_core.errors import InputError, quoted
from flavormix_core.model.posterior import Posterior
from flavormix_core.storage import packing
from flavormix_core.storage.archive import opened_bundle

NOTE = (
    "The guide is an earlier fit. Scale factors refer to its efficiencies, and include their "
    "errors."
)


@dataclass(frozen=True)
class FittedGuide(HistogramGuide):
    axis: Axis
    class_list: Classes
    merged_flavors: str
    working_points: tuple[WorkingPoint, ...]
    errors: Floats  # of the share that passes each of its edges

    @classmethod
    def of(
        cls,
        name: str,
        sample: Sample,
        classes: Classes,
        points: tuple[WorkingPoint, ...],
        posterior: Posterior,
    ) -> "FittedGuide":
        if not posterior.diagnostics.converged:
            raise InputError(
                f"The fit {quoted(name)} did not converge, so it cannot guide. Use another."
            )
        fractions, curves = posterior.fractions.mean(axis=0), posterior.curves.mean(axis=0)
        axis = sample.axis
        errors = share_passing(posterior.curves).std(axis=0)
        if not (
            curves.shape[1] == axis.n_bins
            and (np.diff(axis.edges) > 0).all()
            and (curves >= 0).all()
        ):
            raise ValueError("not the curves of a fit")
        jets = (fractions @ classes.content)[:, None] * curves
        contents = dict(zip(classes.flavors, jets, strict=True))
        fitted = axis, classes, sample.merged_flavors, points, errors
        return cls(quoted(name), (NOTE,), axis.edges, contents, False, *fitted)

    @classmethod
    def of_bundle(cls, path: str) -> "FittedGuide":
        with opened_bundle(path) as (manifest, events, draws):
            sample, of_problem = packing.unpack_sample(events)
            points = of_problem["working_points"]
            classes = Classes(tuple(manifest["run"]["classes"]))
            return cls.of(
                path.rpartition("/")[2], sample, classes, points, packing.unpack_posterior(draws)
            )

    @property
    def _has_amounts(self) -> bool:
        return True

    def flavors(self) -> str:
        return super().flavors() + self.merged_flavors

    def binning(self, given: Binning) -> Binning:
        """Its own bins and working points, unless the user wants others."""
        if given.bins or given.range or given.edges or given.transform != "auto":
            return given
        scores = self.axis.raw_edges
        own = [f"{p.name * p.name[0].isalnum()}={scores[p.edge]}" for p in self.working_points]
        return given.changed(
            thresholds=given.thresholds or own,
            edges=self.edges.tolist(),
            transform="logit" if self.axis.in_logit else "none",
        )

    def classes(self, jets: int) -> tuple[str, ...]:
        return self.class_list.names if self.class_list.jets == jets else ()

    def _edges_on(self, axis: Axis) -> tuple[Floats, Floats]:
        same_scale = axis.in_logit == self.axis.in_logit
        return self.edges, axis.edges if same_scale else self.axis.binned(axis.raw_edges).clip(
            -50, 50
        )

    def scores_at(self, efficiencies: Floats, axis: Axis, flavor: str) -> Floats:
        own = super().scores_at(efficiencies, self.axis, flavor)
        return axis.binned(self.axis.with_edges(own).raw_edges)

    def tally(self, axis: Axis, classes: Classes) -> GuideTally:
        exact, (edges, wanted) = super().tally(axis, classes), self._edges_on(axis)
        own = (self.errors[self.class_list.flavors.index(flavor)] for flavor in classes.flavors)
        errors = [np.interp(wanted[:-1], edges, np.append(each, 0)) for each in own]
        return replace(exact, errors=np.hypot(exact.errors, errors))
