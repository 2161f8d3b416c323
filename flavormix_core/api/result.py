"""A result as Python users get it: it shows, plots, saves and converts itself."""

from dataclasses import dataclass, fields
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self, TypeVar

from flavormix_core.errors import InputError, quoted
from flavormix_core.pipeline.result import FitResult
from flavormix_core.reporting import markup, tables
from flavormix_core.reporting.summary import summary

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

Value = TypeVar("Value")


def _chosen(name: str, among: dict[str, Value], kind: str) -> Value:
    if not (isinstance(name, str) and name in among):
        raise InputError(
            f"This result has no {kind} {quoted(name)}. Choose from {', '.join(among)}."
        )
    return among[name]


def _plots() -> ModuleType:
    # Imported here, so that a fit does not wait for plotly.
    from flavormix_core.reporting import plots

    return plots


@dataclass(frozen=True, repr=False)
class Result(FitResult):
    """A fit. Each `plot_` method gives a plotly figure; with the `figures` extra, its
    `write_image("name.pdf")` saves a PDF or an SVG.
    """

    @classmethod
    def of(cls, fit: FitResult) -> Self:
        return cls(**{field.name: getattr(fit, field.name) for field in fields(fit)})

    def __repr__(self) -> str:
        return tables.describe(self)

    def _repr_html_(self) -> str:
        return markup.result_html(self)

    @property
    def draws(self) -> "pd.DataFrame":
        """One row for each draw, by chain. The columns are the classes' fractions, then each
        flavor's probability in each bin of `sample.edges`, as b_0, b_1, ...
        """
        from flavormix_core.reporting.frames import draws_frame

        return draws_frame(self)

    def table(self, name: str = "fractions") -> "pd.DataFrame":
        """In full precision: fractions, curves, efficiencies, cut_flow, and where the run has them,
        regions, spectrum, spectrum_covariance, pt_curves, scale_factor_covariance, variations and
        scale_factor_variations.
        """
        from flavormix_core.reporting.frames import frames

        return _chosen(name, frames(self), "table")

    def to_latex(self, name: str = "fractions") -> str:
        """A tabular with rounded numbers: fractions, efficiencies, cut_flow, or the variations."""
        rows = _chosen(name, tables.by_name(self), "table")
        return markup.as_latex(rows, "" if self.verdict.good else tables.IN_DOUBT)

    def plot_fractions(self, zoom: bool = True) -> "Figure":
        """The posterior of the fractions; with regions, theirs side by side."""
        return _plots().of_fractions(self, zoom)[0]

    def plot_curves(self, single_draws: bool = False) -> "Figure":
        """The fitted score curves, beside their guides."""
        return _plots().of_curves(self, single_draws)[0]

    def plot_pt_curves(self, flavor: str | None = None) -> "Figure":
        """One flavor's curve in each pT bin; by default the heaviest's."""
        return _plots().of_pt_curves(self, flavor)[0]

    def plot_scale_factors(
        self, flavor: str | None = None, threshold: float | str | None = None
    ) -> "Figure":
        """Against pT, at one working point; without a guide, the efficiencies."""
        return _plots().of_scale_factors(self, flavor, threshold)[0]

    def plot_spectrum(self, region: str | None = None) -> "Figure":
        """The stacked classes with a ratio panel; by default in the first region."""
        return _plots().of_spectrum(self, region)[0]

    def plot_yields(self, region: str | None = None) -> "Figure":
        """The signal's spectrum, with its bands."""
        return _plots().of_yields(self, region)[0]

    def plot_prior(self, single_draws: bool = False) -> "Figure":
        """The curves that the prior allowed."""
        return _plots().curves.curves_figure(
            self.problem, self.sample, self.prior_curves, single_draws, False
        )

    def plot_roc(self, rejection: bool = False) -> "Figure":
        """The Bayesian classifier of the signal, beside a cut."""
        return _plots().of_roc(self, rejection)[0]

    def plot_class_rocs(self, rejection: bool = False) -> "Figure":
        """The Bayesian classifier of each class."""
        return _plots().of_class_rocs(self, rejection)[0]

    def plot_check(self, name: str = "scores") -> "Figure":
        """A model check: scores, tags or correlation."""
        return _chosen(name, _plots().of_checks(self), "check")[0]

    def plot_trace(self, name: str | None = None) -> "Figure":
        """The chains of a class's fraction; by default the signal's."""
        return _plots().of_trace(self, name or self.run.classes[self.problem.classes.signal])

    def to_json(self) -> dict[str, Any]:
        """The estimates are null when the fit did not converge."""
        return summary(self)

    def to_arviz(self) -> Any:
        """The chains as ArviZ's data. It needs the `arviz` extra."""
        from arviz_base import from_dict

        classes, posterior = self.problem.classes, self.posterior
        return from_dict(
            {
                "posterior": {
                    "fractions": posterior.fraction_chains,
                    "curves": posterior.curve_chains,
                }
            },
            coords={"class": list(classes.names), "flavor": list(classes.flavors)},
            dims={"fractions": ["class"], "curves": ["flavor", "bin"]},
        )

    def save(self, path: str | Path) -> None:
        """Write the run bundle, a zip that `load` opens again."""
        from flavormix_core.exchange.bundle import bundle_bytes
        from flavormix_core.exchange.outputs import BUNDLE, checked_output, write_whole

        write_whole(checked_output(path, BUNDLE), bundle_bytes(self))

    def save_calibration(self, path: str | Path) -> None:
        """Write the scale factors for correctionlib, to a .json.gz or .json file."""
        from flavormix_core.exchange.calibration import CALIBRATION, calibration_bytes
        from flavormix_core.exchange.outputs import checked_output, write_whole

        path = checked_output(path, CALIBRATION)
        write_whole(path, calibration_bytes(self, path.suffix.lower() == ".gz"))
