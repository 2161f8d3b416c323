"""Simulated events with a known truth."""

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, cast

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from flavormix_core.arrays import Bools, Floats, Ints
from flavormix_core.data.classes import FLAVORS, Classes
from flavormix_core.data.curves import GRID, SCORE_RANGE, Curve
from flavormix_core.data.events import Jets
from flavormix_core.data.kinematics import (
    LOWEST_PT,
    MASSES,
    correlated_normals,
    draw_pt,
    mass_distribution,
    score_shift,
    typical_pts,
)
from flavormix_core.data.structure import Pretag, Structure
from flavormix_core.errors import InputError, quoted
from flavormix_core.limits import MAX_SIMULATED_EVENTS
from flavormix_core.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

Flavor = Literal["l", "c", "b"]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
# Room for fractions rounded to two digits, such as 0.33 three times.
ROUNDING = 0.0101
MOST_TRIED_EVENTS = 20_000_000  # to find those that pass a preselection
# How a table of simulated events is parted, and so how a run asks for the control events.
CONTROL_REGIONS = ("SR=control == 0", "CR=control == 1")
MASS = "mass"


class Simulation(Settings):
    kind: Literal["simulation"] = "simulation"
    events: int = Field(default=500, ge=10, le=MAX_SIMULATED_EVENTS)
    fractions: tuple[Annotated[float, Field(ge=0)], ...] = (0.3, 0.6, 0.1)
    curves: dict[Flavor, Curve] = Field(default_factory=dict)
    """True curves; a flavor that is left out is GN1-like."""
    correlation: float = Field(default=0.0, ge=0, le=0.95)
    """Of the Gaussian copula that joins the scores of an event."""
    unknown_class: str = ""
    """A class that the fit does not know, making up `unknown_fraction` of the events."""
    unknown_fraction: float = Field(default=0.0, ge=0, le=0.9)
    pt_dependence: float = Field(default=0.0, ge=0, le=3)
    """How far a b jet's score rises, about, with one standard deviation of log pT."""
    control_events: int = Field(default=0, ge=0, le=MAX_SIMULATED_EVENTS)
    """Further events, of the background classes alone."""
    mass_peak: bool = False
    """The signal's events peak at a mass of 125, over a smooth background."""
    pretag: Annotated[Pretag | None, BeforeValidator(Pretag.read)] = None
    """Only events that pass are kept, and `events` and `fractions` are theirs."""
    seed: Seed = 1

    @field_validator("fractions")
    @classmethod
    def _sum_to_one(cls, fractions: tuple[float, ...]) -> tuple[float, ...]:
        if abs(sum(fractions) - 1) > ROUNDING:
            typed = ", ".join(f"{fraction:g}" for fraction in fractions)
            raise InputError(
                f"The fractions {typed} sum to {sum(fractions):g}. Make them sum to 1."
            )
        return fractions

    @model_validator(mode="after")
    def _check_unknown_class(self) -> Self:
        if self.unknown_fraction and (
            not self.unknown_class or set(self.unknown_class) - set(FLAVORS)
        ):
            raise InputError(
                f"The unknown class is {quoted(self.unknown_class)}. Spell it with l, c and b."
            )
        return self

    def check_fits(self, classes: Classes, structure: Structure) -> None:
        if len(self.fractions) != len(classes):
            raise InputError(
                f"There are {len(self.fractions)} fractions for the {len(classes)} classes "
                f"{','.join(classes.names)}. Give one for each class."
            )
        if self.unknown_fraction and len(self.unknown_class) != classes.jets:
            raise InputError(
                f"The unknown class {quoted(self.unknown_class)} needs {classes.jets} letters, "
                "one for each jet."
            )

        if self.pretag and self.pretag.count > classes.jets:
            raise InputError(
                f"The events have {classes.jets} jets. Ask for no more tags than that."
            )
        if structure.pt_bins and structure.pt_bins[0] > LOWEST_PT:
            raise InputError(
                f"Simulated jets begin at a pT of {LOWEST_PT:g}. Begin the bins there."
            )
        if structure.regions and not (structure.regions == CONTROL_REGIONS and self.control_events):
            raise InputError(
                f"Simulation has the regions {' and '.join(CONTROL_REGIONS)}, once it has control "
                "events. Give those, or no regions."
            )
        spectrum, (low, high) = structure.spectrum, MASSES[[0, -1]]
        if spectrum and not (
            spectrum.column == MASS and spectrum.edges[0] <= low and spectrum.edges[-1] >= high
        ):
            raise InputError(
                f"Simulated events have a {MASS} from {low:g} to {high:g}. Let the spectrum span "
                "it."
            )

    def _shares(self, classes: Classes, is_control: bool) -> Floats:
        """Of the listed classes, then of the unknown one."""
        shares = np.array(self.fractions, float)
        if is_control:
            shares = (shares + 1e-12) * (np.arange(len(shares)) != classes.signal)
        return np.append(shares / shares.sum() * (1 - self.unknown_fraction), self.unknown_fraction)

    def _region_sizes(self, structure: Structure) -> list[int]:
        return [self.events, self.control_events] if structure.regions else [self.events]

    def true_yields(self, classes: Classes, structure: Structure) -> Floats:
        """(strata, classes), as shares of all events.

        The unknown class adds to a listed one that it counts as.
        """
        counted = self.unknown_class
        if "l" in classes.flavors:
            counted = "".join(flavor if flavor in classes.flavors else "l" for flavor in counted)
        is_listed = [sorted(name) == sorted(counted) for name in classes.names]
        edges = structure.spectrum.edges if structure.spectrum else MASSES[[0, -1]]
        shapes = np.array(
            [
                np.diff(np.interp(edges, MASSES, mass_distribution(peaked)))
                for peaked in self._peaked(classes)
            ]
        )
        sizes = self._region_sizes(structure)
        yields = np.vstack(
            [
                size / sum(sizes) * self._shares(classes, bool(region)) * shapes.T
                for region, size in enumerate(sizes)
            ]
        )
        return yields[:, :-1] + yields[:, -1:] * is_listed

    def _peaked(self, classes: Classes) -> Bools:
        return self.mass_peak & (np.arange(len(classes) + 1) == classes.signal)

    def curve(self, flavor: str) -> Curve:
        return self.curves.get(cast(Flavor, flavor), Curve())

    def true_curves(self, classes: Classes, edges: Floats, pt_bins: Sequence[float]) -> Floats:
        """(flavors, pT bins, bins)."""

        def in_bins(flavor: str, low: float, high: float) -> Floats:
            index = FLAVORS.index(flavor)
            shifts = np.unique(
                self.pt_dependence * score_shift(index, typical_pts(index, low, high))
            )
            return self.curve(flavor).in_bins(flavor, edges - shifts[:, None]).mean(axis=0)

        ends = list(itertools.pairwise([*(pt_bins or [0]), np.inf]))
        return np.array([[in_bins(flavor, *each) for each in ends] for flavor in classes.flavors])

    def generate(self, classes: Classes, structure: Structure) -> Jets:
        scores, flavors, pt, mass, region = self._events(classes, structure)
        strata = region * structure.spectrum_bins
        if structure.spectrum:
            strata += structure.spectrum.bin_of(mass)
        return Jets(
            scores,
            flavors,
            np.arange(len(region)),
            (("simulated", len(region)),),
            names=tuple(f"score_{jet + 1}" for jet in range(classes.jets)),
            pt_bins=structure.pt_bin_of(pt) if structure.pt_bins else None,
            strata=strata,
        )

    def table(self, classes: Classes) -> "pd.DataFrame":
        """The events as score_1, ..., flavor_1, ..., and what the other settings add."""
        import pandas as pd

        structure = Structure(regions=CONTROL_REGIONS * bool(self.control_events))
        scores, flavors, pt, mass, region = self._events(classes, structure)
        per_jet = {"score": scores, "flavor": np.array(list(FLAVORS))[flavors], "pt": pt}
        columns = {
            f"{name}_{number}": jet
            for name, jets in per_jet.items()
            for number, jet in enumerate(jets, 1)
        }
        columns |= {MASS: mass} if self.mass_peak else {}
        return pd.DataFrame(columns | ({"control": region} if self.control_events else {}))

    def _events(self, classes: Classes, structure: Structure) -> tuple[Any, ...]:
        """Scores, flavors, pT, mass and region. What nothing asks for has no entries."""
        rng, of_kinematics = (np.random.default_rng([self.seed, stream]) for stream in (0, 11))
        names = [*classes.names, self.unknown_class if self.unknown_fraction else classes.names[0]]
        letters = np.array([[FLAVORS.index(letter) for letter in name] for name in names], np.uint8)
        sizes = self._region_sizes(structure)
        chosen = np.concatenate(
            [
                rng.choice(len(names), size, p=self._shares(classes, bool(region)))
                for region, size in enumerate(sizes)
            ]
        )
        flavors = np.ascontiguousarray(rng.permuted(letters[chosen], axis=1).T)

        def jets_of(own: Ints) -> tuple[Floats, Floats]:
            has_pt = self.pt_dependence or structure.pt_bins
            pt = draw_pt(own, of_kinematics) if has_pt else np.empty((0, own.shape[1]))
            return self._scores(own, pt, rng), pt

        scores, pt = self._passing(flavors, jets_of) if self.pretag else jets_of(flavors)
        mass = np.empty(0)
        if self.mass_peak or structure.spectrum:
            quantiles = of_kinematics.random(len(chosen))
            smooth, peak = (
                np.interp(quantiles, mass_distribution(p), MASSES) for p in (False, True)
            )
            mass = np.where(self._peaked(classes)[chosen], peak, smooth)
        return scores, flavors, pt, mass, np.repeat(np.arange(len(sizes)), sizes)

    def _passing(
        self, flavors: Ints, jets_of: Callable[[Ints], tuple[Floats, Floats]]
    ) -> tuple[Floats, Floats]:
        """An event that fails is drawn again, with the same flavors."""
        assert self.pretag
        (scores, pt), tried = jets_of(flavors), 0
        failing = np.flatnonzero((scores >= self.pretag.score).sum(axis=0) < self.pretag.count)
        while len(failing):
            again = np.tile(failing, 10_000 // len(failing) + 1)
            if (tried := tried + len(again)) > MOST_TRIED_EVENTS:
                raise InputError(
                    "Too few simulated events of some class pass the preselection. Loosen it, or "
                    "simulate fewer events."
                )
            new_scores, new_pt = jets_of(flavors[:, again])
            passes = np.flatnonzero((new_scores >= self.pretag.score).sum(0) >= self.pretag.count)
            mended, first = np.unique(again[passes], return_index=True)
            scores[:, mended], pt[:, mended] = (
                new_scores[:, passes[first]],
                new_pt[:, passes[first]],
            )
            failing = np.setdiff1d(failing, mended, assume_unique=True)
        return scores, pt

    def _scores(self, flavors: Ints, pt: Floats, rng: np.random.Generator) -> Floats:
        if self.correlation:
            from scipy.special import ndtr

            quantiles = ndtr(correlated_normals(rng, flavors.shape, self.correlation))
        else:
            quantiles = rng.random(flavors.shape)
        scores = np.empty(flavors.shape)
        for index, flavor in enumerate(FLAVORS):
            if (chosen := flavors == index).any():
                below = self.curve(flavor).cumulative(flavor)
                scores[chosen] = np.interp(quantiles[chosen], below, GRID)
        if self.pt_dependence:
            return (scores + self.pt_dependence * score_shift(flavors, pt)).clip(*SCORE_RANGE)
        return scores
