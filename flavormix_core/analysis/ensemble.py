"""Bias, error, pulls and coverage over toys."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from flavormix_core.analysis.estimates import Estimate
from flavormix_core.arrays import Floats
from flavormix_core.data.classes import Classes

Method = Literal["fit", "templates", "oracle"]


@dataclass(frozen=True)
class Toy:
    """Estimates in the order of the ensemble's names. If `fit` is None, `failure` says why."""

    seed: int
    fit: tuple[Estimate, ...] | None = None
    templates: tuple[Estimate, ...] | None = None
    oracle: tuple[Estimate, ...] | None = None
    failed_checks: tuple[str, ...] = ()
    failure: str | None = None

    @classmethod
    def of_json(cls, stored: dict[str, Any]) -> "Toy":
        fit, templates, oracle = (
            stored[method] and tuple(map(Estimate.of_json, stored[method]))
            for method in ("fit", "templates", "oracle")
        )
        return cls(
            stored["seed"],
            fit,
            templates,
            oracle,
            tuple(stored["failed_checks"]),
            stored["failure"],
        )


@dataclass(frozen=True)
class Performance:
    """A failed fit counts as an interval that missed; the other figures use the fits that ended."""

    bias: float
    rmse: float
    pull_mean: float
    pull_sd: float
    coverage68: float
    coverage95: float
    coverage68_error: float
    coverage95_error: float
    upper_limit95: float  # the median: the expected limit, if the truth is zero


@dataclass(frozen=True)
class Ensemble:
    classes: Classes
    truth: Floats
    toys: tuple[Toy, ...]
    regions: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        """The classes over all events, then in each region."""
        in_regions = (
            f"{name} in {region}" for region in self.regions for name in self.classes.names
        )
        return [*self.classes.names, *in_regions]

    @property
    def shown(self) -> range:
        """The indices of the classes in the first region, or else over all events."""
        first = len(self.classes) * bool(self.regions)
        return range(first, first + len(self.classes))

    @property
    def failed(self) -> list[Toy]:
        return [toy for toy in self.toys if toy.fit is None]

    @property
    def flagged(self) -> int:
        return sum(bool(toy.failed_checks) for toy in self.toys)

    def estimates(self, index: int, method: Method = "fit") -> list[Estimate]:
        return [found[index] for toy in self.toys if (found := getattr(toy, method))]

    def pulls(self, index: int, method: Method = "fit") -> Floats:
        return np.array(
            [(e.mean - self.truth[index]) / e.sd for e in self.estimates(index, method)]
        )

    def covers(self, index: int, interval: tuple[float, float]) -> bool:
        """No central interval holds 0 or 1; there the one-sided interval, which does, counts."""
        truth = self.truth[index]
        return bool(truth in (0, 1) or interval[0] <= truth <= interval[1])

    def performance(self, index: int, method: Method = "fit") -> Performance | None:
        if not (estimates := self.estimates(index, method)):
            return None
        errors = np.array([estimate.mean for estimate in estimates]) - self.truth[index]
        pulls, count = self.pulls(index, method), len(self.toys)
        covered68 = sum(self.covers(index, estimate.interval68) for estimate in estimates) / count
        covered95 = sum(self.covers(index, estimate.interval95) for estimate in estimates) / count
        return Performance(
            float(errors.mean()),
            float(np.sqrt(np.mean(errors**2))),
            float(pulls.mean()),
            float(pulls.std()),
            covered68,
            covered95,
            _binomial_error(covered68, count),
            _binomial_error(covered95, count),
            float(np.median([estimate.upper_limit95 for estimate in estimates])),
        )

    def to_json(self) -> dict[str, Any]:
        def by_class(method: Method) -> dict[str, Any]:
            found = {name: self.performance(i, method) for i, name in enumerate(self.names)}
            return {
                name: performance and asdict(performance) for name, performance in found.items()
            }

        return {
            "count": len(self.toys),
            "failed": len(self.failed),
            "failures": [{"seed": toy.seed, "reason": toy.failure} for toy in self.failed],
            "flagged_by_checks": self.flagged,
            "fractions": by_class("fit"),
            "templates": by_class("templates"),
            "oracle": by_class("oracle"),
        }

    def rows(self, method: Method = "fit") -> list[dict[str, str]]:
        """For reading."""
        return [
            {
                "Class": name,
                "Truth": f"{self.truth[index]:.3f}",
                "Bias": f"{p.bias:+.4f}",
                "RMS error": f"{p.rmse:.4f}",
                "Pull mean, width": f"{p.pull_mean:+.2f}, {p.pull_sd:.2f}",
                "68% coverage": f"{p.coverage68:.2f} ± {p.coverage68_error:.2f}"
                if 0 < self.truth[index] < 1
                else "at the edge",
                "95% coverage": f"{p.coverage95:.2f} ± {p.coverage95_error:.2f}"
                if 0 < self.truth[index] < 1
                else "at the edge",
                "Median 95% upper limit": f"{p.upper_limit95:.4f}",
            }
            for index, name in enumerate(self.names)
            if (p := self.performance(index, method))
        ]

    def headline(self) -> str:
        return (
            f"{len(self.toys):,} toys: {len(self.failed)} failed fits, which count as misses; "
            f"{self.flagged} flagged by a model check."
        ) + "".join(
            f" The 95% intervals of {name} miss more often than chance explains."
            for name in self.undercovered
        )

    @property
    def undercovered(self) -> list[str]:
        count = len(self.toys)
        least = 0.95 - 3 * math.sqrt(0.95 * 0.05 / max(count, 1)) - 1 / max(count, 1)
        found = {name: self.performance(i) for i, name in enumerate(self.names)}
        return [name for name, each in found.items() if each and each.coverage95 < least]


def _binomial_error(share: float, count: int) -> float:
    """Half the width of the 68% Wilson interval, which stays above zero at 0 and 1."""
    return math.sqrt(count * share * (1 - share) + 0.25) / (count + 1)
