"""The five priors: their settings, and how each is built from the guides."""

from typing import Annotated, Literal, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from flavormix_core.basics import Floats, Settings
from flavormix_core.data.curves import normalised
from flavormix_core.errors import InputError
from flavormix_core.model import curve_priors
from flavormix_core.model.adaptive import adaptive_prior, floor_and_leak
from flavormix_core.model.curve_priors import CurvePrior, centred_basis
from flavormix_core.model.log_gammas import LogGammas

PriorName = Literal["adaptive", "dirichlet", "gp", "unimodal", "point"]
PRIOR_NAMES: tuple[PriorName, ...] = get_args(PriorName)
SETTINGS = {
    "adaptive": ("scale_median", "scale_spread", "length", "floor", "leak", "mistag", "reshape"),
    "dirichlet": ("concentration",),
    "gp": ("gp_variance", "gp_length", "gp_zero_mean"),
    "unimodal": ("increment_sd", "mode_concentration"),
    "point": ("increment_sd", "mode_concentration", "modes"),
}


class Prior(Settings):
    """Which prior the curves get. Each setting belongs to the prior named beside it."""

    name: PriorName = "adaptive"
    scale_median: float = Field(default=0.3, ge=0.01, le=10)  # adaptive
    scale_spread: float = Field(default=1.5, ge=0.1, le=3)  # adaptive
    length: float = Field(default=0.25, ge=0.02, le=2)  # adaptive, as a share of the range
    floor: float | None = Field(default=None, ge=0, le=1)  # adaptive; None follows the misfit
    leak: float | None = Field(default=None, ge=0, le=1)  # adaptive; None follows the misfit
    mistag: float = Field(default=0.33, ge=0, le=3)  # adaptive
    reshape: float = Field(default=1.0, ge=0, le=10)  # adaptive; a factor on tilt, shift, stretch
    concentration: float = Field(default=50.0, ge=1, le=1e5)  # dirichlet
    gp_variance: float = Field(default=0.25, ge=1e-4, le=25)  # gp
    gp_length: float = Field(default=3.0, ge=0.1, le=100)  # gp, in bins
    gp_zero_mean: bool = False  # gp
    increment_sd: float = Field(default=0.5, ge=0.01, le=3)  # unimodal, point
    mode_concentration: float | None = Field(default=None, ge=1e-3, le=10)  # unimodal; 1 / bins
    modes: tuple[Annotated[int, Field(ge=1)], ...] | None = None  # point; bins counted from 1

    @model_validator(mode="after")
    def _check_modes(self) -> Self:
        if self.modes is not None and self.name != "point":
            raise InputError(f"Only the point prior takes modes, not {self.name}. Choose point.")
        if self.modes is not None and list(self.modes) != sorted(self.modes):
            raise InputError(f"The modes {self.modes} fall. Give them in the order l, c, b.")
        return self

    @property
    def uses_guides(self) -> bool:
        return self.name in ("adaptive", "dirichlet") or (
            self.name == "gp" and not self.gp_zero_mean
        )

    def check_fits(self, n_flavors: int, n_bins: int) -> None:
        if self.modes is not None and (len(self.modes) != n_flavors or self.modes[-1] > n_bins):
            raise InputError(
                f"The modes are {self.modes}. Give {n_flavors}, one for each flavor, "
                f"each a bin from 1 to {n_bins}."
            )

    def plugged_in(self, guides: Floats, pooled: Floats) -> dict[str, float]:
        """The settings that are left to the events."""
        suited = floor_and_leak(guides, pooled) if self.name == "adaptive" else {}
        return {name: value for name, value in suited.items() if getattr(self, name) is None}

    @property
    def own_settings(self) -> tuple[str, ...]:
        return SETTINGS[self.name]

    def check_settings_are_its_own(self) -> None:
        for name, value in self:
            if (
                name not in ("name", *self.own_settings)
                and value != Prior.model_fields[name].default
            ):
                raise InputError(
                    f"The {self.name} prior has no setting {name}; it has "
                    f"{', '.join(self.own_settings)}. Choose the prior that it belongs to "
                    "(--prior)."
                )

    def build(self, guides: Floats) -> CurvePrior:
        """Priors without guides take only their shape from `guides`, and where to start."""
        n_flavors, n_bins = guides.shape
        bins = np.arange(n_bins)
        distance = np.abs(bins[:, None] - bins)
        flat = np.zeros_like(guides)

        def for_each_flavor(basis: Floats) -> Floats:
            return np.stack([basis] * n_flavors)

        if self.name == "adaptive":
            return adaptive_prior(guides, **{n: getattr(self, n) for n in self.own_settings})
        if self.name == "gp":
            kernel = self.gp_variance * np.exp(-((distance / self.gp_length) ** 2))
            baseline = flat if self.gp_zero_mean else np.log(guides)
            return curve_priors.GaussianProcess(baseline, for_each_flavor(centred_basis(kernel)))
        if self.name == "dirichlet":
            gammas = LogGammas(self.concentration * guides, curve_priors.BIN_SLOPE)
            return curve_priors.Dirichlet(flat, for_each_flavor(np.eye(n_bins)), gammas)

        running_sum = self.increment_sd * np.tri(n_bins, n_bins - 1, k=-1)
        if self.modes is not None:
            falls = [-np.abs(running_sum - running_sum[mode - 1]) for mode in self.modes]
            return curve_priors.Increments(flat, np.stack(falls))
        concentration = np.full_like(guides, self.mode_concentration or 1 / n_bins)
        return curve_priors.ModeAverage(
            flat,
            for_each_flavor(running_sum - running_sum[n_bins // 2]),
            LogGammas(concentration, curve_priors.MODE_SLOPE),
            normalised(guides**2 + 1e-6),
        )
