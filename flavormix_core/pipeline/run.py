"""The description of a run, which the dashboard, the command line and Python share."""

from collections.abc import Sequence
from typing import Annotated, Self, cast

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from flavormix_core.arrays import Floats
from flavormix_core.data.axis import Axis
from flavormix_core.data.binning import DEFAULT_BINS, Binning
from flavormix_core.data.classes import FLAVORS, PAPER_CLASSES, Classes, every_class
from flavormix_core.data.curves import GRID, PAPER_GUIDES, SCORE_RANGE, Curve, even_edges
from flavormix_core.data.files.sources import EventFile
from flavormix_core.data.patterns import Grid, Groups, possible_patterns
from flavormix_core.data.simulation import Flavor, Seed, Simulation
from flavormix_core.data.structure import Structure
from flavormix_core.errors import InputError
from flavormix_core.limits import MAX_JETS
from flavormix_core.model.priors.catalogue import Prior
from flavormix_core.settings import Settings, as_list

# Up to this many patterns, a fit with a Gaussian prior takes a few seconds at most.
QUICK_PATTERNS = 3000
SATURATED = 0.02  # of the jets, outside the axis
ALL_CLASSES = ("all",)


class Run(Settings):
    source: Annotated[Simulation | EventFile, Field(discriminator="kind")] = Simulation()
    jets: int | None = Field(default=None, ge=1, le=MAX_JETS)
    """In an event, where the classes are not spelled out."""
    classes: tuple[str, ...] = Field(default=(), validate_default=True)
    """Left out, simulation has the paper's, and a file has its guide's. "all" is every class."""
    binning: Binning = Binning()
    structure: Structure = Structure()
    prior: Prior = Prior()
    guides: dict[Flavor, Curve] = Field(default_factory=dict)
    """A flavor that is left out has the paper's guide."""
    guide_error: float = Field(default=1.0, ge=0, le=1)
    """For simulation, a blend: 0 makes the true curves the guides, and 1 takes `guides`."""
    guide_file: EventFile | None = None
    other_guides: tuple[Annotated[str, BeforeValidator(str)], ...] = Field(
        default=(), max_length=20
    )
    """Paths that are read like `guide_file`, each for a shift."""
    seed: Seed = 1

    @field_validator("classes", mode="before")
    @classmethod
    def _read_class_list(cls, classes: object, info: ValidationInfo) -> object:
        names = cls.class_names(classes) if isinstance(classes, str) else as_list(classes)
        is_open = names in ((), [], ALL_CLASSES, [*ALL_CLASSES])
        if not (is_open and isinstance(info.data.get("source"), Simulation)):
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
        if self.other_guides and not self.guide_file:
            raise InputError("Other guides are compared with a first one. Give that too (--guide).")
        self._check_structure()
        if isinstance(self.source, Simulation):
            classes = self.class_list
            self.source.check_fits(classes, self.structure)
            if self.binning.transform == "logit":
                raise InputError(
                    "Simulated scores are not probabilities. Set the transform to none."
                )
            self.prior.check_fits(len(classes.flavors), self.simulation_axis.n_bins)
        elif self.guide_error != 1:
            raise InputError(
                "Only simulation has true curves to blend into the guides. Leave guide_error at 1."
            )
        return self

    def _check_structure(self) -> None:
        structure = self.structure
        self.prior.check_spans(structure.n_pt)
        if self.names_its_classes:
            structure.check_fits(self.class_list.jets)
        if not isinstance(self.source, EventFile):
            return
        if self.source.regions and structure.regions:
            raise InputError("The events come as regions already. Drop the others (--region).")
        if structure.composition and not self.guide_file:
            raise InputError("A composition comes from labelled events. Give them (--guide).")
        of_guide = self.guide_file.regions if self.guide_file else ()
        if structure.composition and [*dict.fromkeys(of_guide)] != [
            *dict.fromkeys(self.source.regions)
        ]:
            raise InputError(
                "A composition is taken region by region. Give the guide the same regions as the "
                "events, in the same order."
            )

    @property
    def region_names(self) -> tuple[str, ...]:
        of_files = self.source.regions if isinstance(self.source, EventFile) else ()
        return tuple(self.structure.region_cuts or dict.fromkeys(of_files))

    @property
    def grid(self) -> Grid:
        return Grid(self.structure.n_pt, len(self.region_names) or 1, self.structure.spectrum_bins)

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
    def true_yields(self) -> Floats:
        return self.simulation.true_yields(self.class_list, self.structure)

    @property
    def true_fractions(self) -> Floats:
        return self.true_yields.sum(axis=0)

    @property
    def true_curves(self) -> Floats:
        return self.simulation.true_curves(self.class_list, self.simulation_axis.edges, ())[:, 0]

    def guide(self, flavor: str) -> Curve:
        return self.guides.get(cast(Flavor, flavor), PAPER_GUIDES[flavor])

    @property
    def has_generic_guides(self) -> bool:
        """The paper's shapes stand in for a simulation, and no scale factor can refer to them."""
        is_the_papers = (self.guide(f) == PAPER_GUIDES[f] for f in self.class_list.flavors)
        return not self.guide_file and self.guide_error > 0 and any(is_the_papers)

    def drawn_guides(
        self, axis: Axis, pt_bins: Sequence[float] = (), outside: Sequence[float] = (0, 0)
    ) -> Floats:
        """The guides when there is no guide file: (flavors, pT bins, bins).

        `outside` holds the shares of the jets below and above the axis.
        """
        classes, edges = self.class_list, axis.edges
        if isinstance(self.source, EventFile):
            edges = self._edges_for_drawn_guides(axis, outside)
        guides = np.array([self.guide(f).as_guide(f, edges) for f in classes.flavors])
        guides = np.repeat(guides[:, None], len(pt_bins) or 1, axis=1)
        if self.guide_error == 1:
            return guides
        true_curves = self.simulation.true_curves(classes, edges, pt_bins)
        return self.guide_error * guides + (1 - self.guide_error) * true_curves

    def _edges_for_drawn_guides(self, axis: Axis, outside: Sequence[float]) -> Floats:
        """A file's scores have a scale of their own, which the generic shapes cannot know."""
        if self.has_generic_guides and not axis.movable:
            return even_edges(axis.n_bins)
        if self.has_generic_guides or np.ptp(axis.edges) < np.ptp(SCORE_RANGE) / 4:
            # Where scores saturate, as rounded probabilities do, so much of the guides lies beyond.
            below = np.mean([self.guide(f).cumulative(f) for f in self.class_list.flavors], axis=0)
            ends = np.interp([outside[0], 1 - outside[1]], below, GRID)
            ends = np.where(np.array(outside) > SATURATED, ends, SCORE_RANGE)
            return np.interp(axis.edges, axis.edges[[0, -1]], ends)
        return axis.edges

    @property
    def is_slow(self) -> bool:
        """A guess for the queue, which also notices a job that overstays."""
        if self.prior.kind.is_slow:
            return True
        if not isinstance(self.source, Simulation):
            return False
        cells = self.grid.pt_bins * self.simulation_axis.n_bins
        possible = self.grid.strata * possible_patterns(Groups.single(self.class_list.jets), cells)
        return min(self.source.events + self.source.control_events, possible) > QUICK_PATTERNS

    def simulating(self, **changes: object) -> Self:
        return self.changed(source=self.simulation.changed(**changes))

    def modelling(self, **changes: object) -> Self:
        return self.changed(structure=self.structure.changed(**changes))

    def with_seed(self, seed: int) -> Self:
        """New events and new draws."""
        return self.simulating(seed=seed).changed(seed=seed)

    def with_prior(self, name: str) -> Self:
        return self.changed(prior=self.prior.changed(name=name))
