"""The description of a run, which the dashboard, the command line and Python share."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self, cast

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from flavormix_core.basics import Floats, Settings
from flavormix_core.data.axis import Axis
from flavormix_core.data.binning import DEFAULT_BINS, Binning, Threshold
from flavormix_core.data.classes import FLAVORS, PAPER_CLASSES, Classes, every_class
from flavormix_core.data.columns import EventFile
from flavormix_core.data.curves import PAPER_GUIDES, SCORE_RANGE, Curve, even_edges
from flavormix_core.data.patterns import possible_patterns
from flavormix_core.data.simulation import Flavor, Seed, Simulation
from flavormix_core.errors import InputError
from flavormix_core.limits import MAX_JETS
from flavormix_core.model.priors import Prior

# Up to this many patterns, a fit with a Gaussian prior takes a few seconds at most.
QUICK_PATTERNS = 3000
ALL_CLASSES = ("all",)


class Run(Settings):
    source: Annotated[Simulation | EventFile, Field(discriminator="kind")] = Simulation()
    jets: int | None = Field(default=None, ge=1, le=MAX_JETS, exclude=True)
    """In an event, where the classes are not spelled out."""
    classes: tuple[str, ...] = Field(default=(), validate_default=True)
    """Left out, simulation has the paper's, and a file has its guide's. "all" is every class."""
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
    def _read_class_list(cls, classes: object, info: ValidationInfo) -> object:
        names = cls.class_names(classes) if isinstance(classes, str) else _as_list(classes)
        if not isinstance(info.data.get("source"), Simulation) or names not in (
            (),
            [],
            ALL_CLASSES,
        ):
            return names
        return every_class(FLAVORS, info.data.get("jets") or 4) if names else PAPER_CLASSES

    @staticmethod
    def class_names(text: str) -> tuple[str, ...]:
        return tuple(text.lower().replace(",", " ").split())

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.names_its_classes and self.class_list.jets != (self.jets or self.class_list.jets):
            raise InputError(
                f"The classes have {self.class_list.jets} jets, not {self.jets}. Leave the number "
                "of jets out (--jets), or change the classes (--classes)."
            )
        if isinstance(self.source, Simulation):
            classes = self.class_list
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
    def names_its_classes(self) -> bool:
        return self.classes not in ((), ALL_CLASSES)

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
        return (
            Axis(np.array(self.binning.edges), movable=False) if self.binning.edges else Axis(even)
        )

    @property
    def true_fractions(self) -> Floats:
        return self.simulation.true_fractions(self.class_list)

    @property
    def true_curves(self) -> Floats:
        return self.simulation.true_curves(self.class_list, self.simulation_axis.edges)

    def guide(self, flavor: str) -> Curve:
        return self.guides.get(cast(Flavor, flavor), PAPER_GUIDES[flavor])

    @property
    def has_generic_guides(self) -> bool:
        """The paper's shapes stand in for a simulation, and no scale factor can refer to them."""
        is_the_papers = (self.guide(f) == PAPER_GUIDES[f] for f in self.class_list.flavors)
        return not self.guide_file and self.guide_error > 0 and any(is_the_papers)

    def drawn_guides(self, axis: Axis) -> Floats:
        """The guides when there is no guide file: (flavors, bins)."""
        classes, edges = self.class_list, axis.edges
        if isinstance(self.source, EventFile):
            edges = self._edges_for_drawn_guides(axis)
        guides = np.array([self.guide(f).as_guide(f, edges) for f in classes.flavors])
        if self.guide_error == 1:
            return guides
        true_curves = self.simulation.true_curves(classes, edges)
        return self.guide_error * guides + (1 - self.guide_error) * true_curves

    def _edges_for_drawn_guides(self, axis: Axis) -> Floats:
        """A file's scores have a scale of their own, which the generic shapes cannot know."""
        if self.has_generic_guides and not axis.movable:
            return even_edges(axis.n_bins)
        if self.has_generic_guides or np.ptp(axis.edges) < np.ptp(SCORE_RANGE) / 4:
            return np.interp(axis.edges, axis.edges[[0, -1]], SCORE_RANGE)
        return axis.edges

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


def _as_list(values: Any) -> Any:
    """What is no collection goes on, to be refused with its setting's name."""
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else values


def _names(columns: str | Sequence[str] | None) -> Any:
    """Text is a line of CSV, so a name with a comma is quoted."""
    if isinstance(columns, str):
        return [name.strip() for name in next(csv.reader([columns.replace("\n", " ")]), [])]
    return _as_list(columns)


Thresholds = float | str | Sequence[float | str] | Mapping[str, float]


def _thresholds(given: Thresholds | None) -> list[Threshold]:
    if isinstance(given, Mapping):
        return [Threshold(name=name, score=score) for name, score in given.items()]
    listed = _as_list(given)
    return [
        Threshold.read(str(each)) for each in (listed if isinstance(listed, list) else [listed])
    ]


def file_run(
    path: str | Path,
    *,
    classes: str | Sequence[str] | None = None,
    jets: int | None = None,
    prior: str | Prior = "adaptive",
    modes: Sequence[int] | None = None,
    bins: int | None = None,
    range: Sequence[float] | None = None,
    edges: Sequence[float] | None = None,
    transform: str = "auto",
    threshold: Thresholds | None = None,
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
            "The guide's columns are named, but there is no guide. Give its file (--guide)."
        )
    if eta and max_eta is None:
        raise InputError("The eta columns are named, but not cut on. Give the cut (--max-eta).")
    prior = prior if isinstance(prior, Prior) else Prior(name=prior)
    prior.check_settings_are_its_own()
    return Run(
        source=EventFile(path=path, tree=tree, weight=weight, **columns, **cuts),
        classes=classes,
        jets=jets,
        binning=Binning(
            bins=bins,
            range=range,
            edges=edges,
            transform=transform,
            thresholds=_thresholds(threshold),
        ),
        prior=prior if modes is None else prior.changed(modes=_as_list(modes)),
        guide_file=guide_file,
        seed=seed,
    )
