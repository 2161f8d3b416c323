"""What a prior on the curves has to provide. Curves are (..., flavors, cells)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from flavormix_core.arrays import Floats
from flavormix_core.data.curves import normalised
from flavormix_core.model.layout import Blocks
from flavormix_core.settings import Settings


def softmax(logits: Floats) -> Floats:
    return normalised(np.exp(logits - logits.max(axis=-1, keepdims=True)))


def centred_basis(kernel: Floats, negligible: float = 1e-6) -> Floats:
    """Scaled eigenvectors, without the constant that the softmax ignores and those near zero."""
    centring = np.eye(len(kernel)) - 1 / len(kernel)
    variances, vectors = np.linalg.eigh(centring @ kernel @ centring)
    kept = variances > negligible * variances[-1]
    kept[0] = False  # the constant
    return vectors[:, kept] * np.sqrt(variances[kept])


@dataclass(frozen=True)
class CurvePrior(ABC):
    """A map from unconstrained blocks to curves, which a folder of stan/priors repeats.

    The log curve of each flavor is baseline + basis @ coefficients.
    """

    baseline: Floats  # (flavors, cells)
    basis: Floats  # (flavors, cells, coefficients)
    n_pt: int = field(default=1, kw_only=True)
    is_linear: ClassVar[bool] = False  # the log curves are, in the sampled coordinates

    @property
    def shape(self) -> tuple[int, int]:
        return self.basis.shape[0], self.basis.shape[2]

    @abstractmethod
    def log_density(self, x: Blocks) -> Floats:
        """Up to a constant."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Curves drawn from the prior by its definition."""

    @abstractmethod
    def stan_data(self) -> dict[str, Any]: ...

    def suited_to(self, pooled: Floats) -> "CurvePrior":
        """The same prior, in coordinates that suit these numbers of jets in each bin."""
        return self

    def start(self) -> Blocks:
        return {"shape": np.zeros(self.shape)}

    def coefficients(self, x: Blocks) -> Floats:
        return x["shape"]

    def curves(self, x: Blocks) -> Floats:
        return self.of_coefficients(self.coefficients(x))

    def curves_by_pt(self, x: Blocks) -> Floats:
        """(..., flavors, pT bins, bins)."""
        curves = self.curves(x)
        return curves.reshape(*curves.shape[:-1], self.n_pt, -1)

    def of_coefficients(self, coefficients: Floats) -> Floats:
        logs = self.log_heights(coefficients)
        return softmax(logs.reshape(*logs.shape[:-1], self.n_pt, -1)).reshape(logs.shape)

    def log_heights(self, coefficients: Floats) -> Floats:
        by_flavor = [coefficients[..., f, :] @ basis.T for f, basis in enumerate(self.basis)]
        return self.baseline + np.stack(by_flavor, axis=-2)

    def peak_weights(self, x: Blocks) -> Floats | None:
        """The probability that each bin is its curve's peak, if the prior has such a notion."""
        return None


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """How NUTS starts."""

    step_size: float = 0.3
    acceptance: float | None = 0.85  # None keeps the step size as it is
    warmup: int = 40
    draws: int = 450
    max_depth: int = 9
    pilots: int = 0  # short runs that first replace a rough metric
    diagonal: bool = False


def setting(default: Any, label: str, help: str, step: float | None = None, **bounds: Any) -> Any:
    """A field that the pages show."""
    return Field(default, title=label, description=help, json_schema_extra={"step": step}, **bounds)


class PriorKind(Settings):
    """All that is particular to one prior. Its fields are its settings."""

    name: ClassVar[str]
    rank: ClassVar[int]  # in menus and tables
    summary: ClassVar[str]
    equation: ClassVar[str]  # LaTeX, for the lesson
    belief: ClassVar[str]
    covers: ClassVar[bool] = False  # in toys; otherwise a result says that it may not
    keeps_flavors_apart: ClassVar[bool] = False
    correlation_from: ClassVar[float] = 3.0
    """In standard deviations of its test. A stiff prior would mend its guide with a correlation."""
    spans_pt: ClassVar[bool] = False  # it has `build_by_pt`
    in_shifts: ClassVar[bool] = True
    thinnest_tail: ClassVar[float] = 1e-12  # an efficiency below this is not waited for

    @abstractmethod
    def build(self, guides: Floats) -> CurvePrior:
        """A prior without guides takes only its shape from them, and where to start."""

    def build_by_pt(
        self, guides: Floats, by_pt: Floats, guide_knows_pt: bool, events: int
    ) -> CurvePrior:
        raise NotImplementedError

    @abstractmethod
    def tuning(self, events: int) -> Tuning: ...

    @property
    def uses_guides(self) -> bool:
        return True

    @property
    def is_slow(self) -> bool:
        return False

    @property
    def has_one_peak(self) -> bool:
        """Each curve has, and the fit says in which bin."""
        return False

    @property
    def peaks(self) -> tuple[int, ...] | None:
        """Each flavor's peak bin, counted from 1, if the prior fixes it."""
        return None

    @property
    def pilot(self) -> str | None:
        """The prior whose fit has to come first, and give this one its peaks."""
        return None

    def plugged_in(self, guides: Floats, pooled: Floats) -> dict[str, float]:
        """The settings that are left to the events."""
        return {}
