"""Simulated events with a known truth."""

import math
from typing import TYPE_CHECKING, Annotated, Literal, Self, cast

import numpy as np
from pydantic import Field, field_validator, model_validator

from flavormix_core.arrays import Floats, Ints
from flavormix_core.data.classes import FLAVORS, Classes
from flavormix_core.data.curves import GRID, Curve
from flavormix_core.data.events import Jets
from flavormix_core.errors import InputError, quoted
from flavormix_core.limits import MAX_SIMULATED_EVENTS
from flavormix_core.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

Flavor = Literal["l", "c", "b"]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
# Room for fractions rounded to two digits, such as 0.33 three times.
ROUNDING = 0.0101


class Simulation(Settings):
    kind: Literal["simulation"] = "simulation"
    events: int = Field(default=500, ge=10, le=MAX_SIMULATED_EVENTS)
    fractions: tuple[Annotated[float, Field(ge=0)], ...] = (0.3, 0.6, 0.1)
    curves: dict[Flavor, Curve] = Field(default_factory=dict)
    """True curves; a flavor that is left out is GN1-like."""
    correlation: float = Field(default=0.0, ge=0, le=0.95)
    """Of the Gaussian copula that joins the scores of an event. The fit assumes 0."""
    unknown_class: str = ""
    """A class that the fit does not know, making up `unknown_fraction` of the events."""
    unknown_fraction: float = Field(default=0.0, ge=0, le=0.9)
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

    def check_fits(self, classes: Classes) -> None:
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

    @property
    def _known_shares(self) -> Floats:
        return np.array(self.fractions) / sum(self.fractions) * (1 - self.unknown_fraction)

    def true_fractions(self, classes: Classes) -> Floats:
        """Shares of all events. The unknown class adds to a listed one that it counts as."""
        counted = self.unknown_class
        if "l" in classes.flavors:
            counted = "".join(flavor if flavor in classes.flavors else "l" for flavor in counted)
        is_listed = [sorted(name) == sorted(counted) for name in classes.names]
        return self._known_shares + self.unknown_fraction * np.array(is_listed)

    def curve(self, flavor: str) -> Curve:
        return self.curves.get(cast(Flavor, flavor), Curve())

    def true_curves(self, classes: Classes, edges: Floats) -> Floats:
        return np.array([self.curve(flavor).in_bins(flavor, edges) for flavor in classes.flavors])

    def generate(self, classes: Classes) -> Jets:
        rng = np.random.default_rng([self.seed, 0])
        flavors = self._flavors(classes, rng)
        quantiles = self._quantiles(rng, flavors.shape)
        scores = np.empty(flavors.shape)
        for index, flavor in enumerate(FLAVORS):
            if (chosen := flavors == index).any():
                scores[chosen] = np.interp(
                    quantiles[chosen], self.curve(flavor).cumulative(flavor), GRID
                )
        names = tuple(f"score_{jet + 1}" for jet in range(classes.jets))
        return Jets(
            scores, flavors, np.arange(self.events), (("simulated", self.events),), names=names
        )

    def table(self, classes: Classes) -> "pd.DataFrame":
        """The events as score_1, ..., flavor_1, ...."""
        import pandas as pd

        jets = self.generate(classes)
        assert jets.flavors is not None
        flavors = {
            f"flavor_{i}": np.array(list(FLAVORS))[codes] for i, codes in enumerate(jets.flavors, 1)
        }
        return pd.DataFrame(dict(zip(jets.names, jets.scores, strict=True)) | flavors)

    def _flavors(self, classes: Classes, rng: np.random.Generator) -> Ints:
        names = [*classes.names, self.unknown_class if self.unknown_fraction else classes.names[0]]
        letters = np.array([[FLAVORS.index(letter) for letter in name] for name in names], np.uint8)
        chosen = rng.choice(len(names), self.events, p=[*self._known_shares, self.unknown_fraction])
        return np.ascontiguousarray(rng.permuted(letters[chosen], axis=1).T)

    def _quantiles(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        if not self.correlation:
            return rng.random(shape)
        from scipy.special import ndtr

        shared, own = rng.standard_normal(shape[1]), rng.standard_normal(shape)
        return ndtr(math.sqrt(self.correlation) * shared + math.sqrt(1 - self.correlation) * own)
