"""The description of a run, which the dashboard, the command line and Python share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self, cast

import numpy as np
from pydantic import Field, field_validator, model_validator

from flavormix_core.basics import Floats, Settings
from flavormix_core.data.binning import DEFAULT_BINS, Axis, Binning
from flavormix_core.data.classes import PAPER_CLASSES, Classes
from flavormix_core.data.columns import EventFile
from flavormix_core.data.curves import PAPER_GUIDES, SCORE_RANGE, Curve
from flavormix_core.data.patterns import possible_patterns
from flavormix_core.data.simulation import Flavor, Seed, Simulation
from flavormix_core.errors import InputError
from flavormix_core.model.priors import Prior

# Up to this many patterns, a fit with a Gaussian prior takes a few seconds at most.
QUICK_PATTERNS = 3000


class Run(Settings):
    source: Annotated[Simulation | EventFile, Field(discriminator="kind")] = Simulation()
    classes: tuple[str, ...] = PAPER_CLASSES
    binning: Binning = Binning()
    prior: Prior = Prior()
    guides: dict[Flavor, Curve] = Field(default_factory=dict)
    """A flavor that is left out has the paper's guide."""
    guide_error: float = Field(default=1.0, ge=0, le=1)
    """For simulation, a blend: 0 makes the true curves the guides, and 1 takes `guides`."""
    guide_file: EventFile | None = None
    seed: Seed = 1

    @field_validator("classes", mode="before")
    @classmethod
    def _read_class_list(cls, classes: object) -> object:
        return cls.class_names(classes) if isinstance(classes, str) else classes

    @staticmethod
    def class_names(text: str) -> tuple[str, ...]:
        return tuple(text.lower().replace(",", " ").split())

    @model_validator(mode="after")
    def _check(self) -> Self:
        classes = self.class_list
        if isinstance(self.source, Simulation):
            self.source.check_fits(classes)
            if self.binning.transform == "logit":
                raise InputError(
                    "Simulated scores are not probabilities. Set the transform to none."
                )
            self.prior.check_fits(len(classes.flavors), self.simulation_axis.n_bins)
        elif self.source.weight is not None:
            raise InputError(
                "A weighted sample cannot be fitted: the likelihood counts events, and weights "
                "would make its intervals wrong. Fit unweighted events; only a guide takes a "
                "weight."
            )
        elif self.guide_error != 1:
            raise InputError(
                "Only simulation has true curves to blend into the guides. Leave guide_error at 1."
            )
        return self

    @property
    def class_list(self) -> Classes:
        return Classes(self.classes)

    @property
    def simulation(self) -> Simulation:
        if not isinstance(self.source, Simulation):
            raise InputError("This needs simulated events, whose truth is known, and not a file.")
        return self.source

    @property
    def simulation_axis(self) -> Axis:
        even = np.linspace(
            *(self.binning.range or SCORE_RANGE), (self.binning.bins or DEFAULT_BINS) + 1
        )
        return Axis(np.array(self.binning.edges) if self.binning.edges else even)

    @property
    def true_curves(self) -> Floats:
        return self.simulation.true_curves(self.class_list, self.simulation_axis.edges)

    def guide(self, flavor: str) -> Curve:
        return self.guides.get(cast(Flavor, flavor), PAPER_GUIDES[flavor])

    def drawn_guides(self, n_bins: int) -> Floats:
        """The guides when there is no guide file: (flavors, bins)."""
        guides = np.array([self.guide(f).as_guide(f, n_bins) for f in self.class_list.flavors])
        if self.guide_error == 1:
            return guides
        return self.guide_error * guides + (1 - self.guide_error) * self.true_curves

    @property
    def is_slow(self) -> bool:
        """A guess for the queue, which also notices a job that overstays."""
        if self.prior.name == "unimodal" or (self.prior.name == "point" and not self.prior.modes):
            return True
        if not isinstance(self.source, Simulation):
            return False
        possible = possible_patterns(self.class_list.jets, self.simulation_axis.n_bins)
        return min(self.source.events, possible) > QUICK_PATTERNS

    def simulating(self, **changes: object) -> Self:
        return self.changed(source=self.simulation.changed(**changes))

    def with_seed(self, seed: int) -> Self:
        """New events and new draws."""
        return self.simulating(seed=seed).changed(seed=seed)

    def with_prior(self, name: str) -> Self:
        return self.changed(
            prior=self.prior.changed(
                name=name, modes=self.prior.modes if name == self.prior.name else None
            )
        )


def _names(columns: str | Sequence[str] | None) -> tuple[str, ...]:
    names = columns.split(",") if isinstance(columns, str) else () if columns is None else columns
    return tuple(name.strip() for name in names)


def file_run(
    path: str | Path,
    *,
    classes: str | Sequence[str] = PAPER_CLASSES,
    prior: str | Prior = "adaptive",
    modes: Sequence[int] | None = None,
    bins: int | None = None,
    range: Sequence[float] | None = None,
    edges: Sequence[float] | None = None,
    transform: str = "auto",
    scores: str | Sequence[str] | None = None,
    flavors: str | Sequence[str] | None = None,
    pt: str | Sequence[str] | None = None,
    eta: str | Sequence[str] | None = None,
    min_pt: float | None = None,
    max_eta: float | None = None,
    tree: str | None = None,
    weight: str | None = None,
    guide: str | Path | None = None,
    guide_scores: str | Sequence[str] | None = None,
    guide_flavors: str | Sequence[str] | None = None,
    guide_weight: str | None = None,
    guide_tree: str | None = None,
    seed: int = 1,
) -> Run:
    """From the flat options of `flavormix fit`. A guide shares the sample's cuts."""
    cuts = {"min_pt": min_pt, "max_eta": max_eta}
    columns = {
        "scores": _names(scores),
        "flavors": _names(flavors),
        "pt": _names(pt),
        "eta": _names(eta),
    }
    guide_file = None
    if guide is not None:
        own = {"scores": _names(guide_scores), "flavors": _names(guide_flavors)}
        guide_file = EventFile(path=guide, tree=guide_tree, weight=guide_weight, **own, **cuts)
    elif guide_scores or guide_flavors or guide_weight or guide_tree:
        raise InputError(
            "The guide's columns are named, but there is no guide. Give its file with --guide."
        )
    prior = Prior(name=prior) if isinstance(prior, str) else prior
    return Run(
        source=EventFile(path=path, tree=tree, weight=weight, **columns, **cuts),
        classes=classes,
        binning=Binning(bins=bins, range=range, edges=edges, transform=transform),
        prior=prior if modes is None else prior.changed(modes=list(modes)),
        guide_file=guide_file,
        seed=seed,
    )
