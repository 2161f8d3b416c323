"""The prior on the fractions of every group, and on the tilts. docs/method.md gives the reasons."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from flavormix_core.arrays import Floats, applied
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import normalised
from flavormix_core.model.likelihood import Likelihood
from flavormix_core.model.priors.base import centred_basis, softmax

MOST_FLAT_CLASSES = 5
SHARED_WEIGHT = 2.0  # of the Dirichlet, among more classes
CLASS_SPREAD, FLAVOR_SPREAD = 1.3, 1.5  # of log fractions and log shares, with more classes
DRIFT = 0.3  # of a log fraction between groups with unlike pT
DRIFT_LENGTH = 0.4  # as a share of the pT bins
DRIFT_COORDINATES, FEWEST_DRIFTS = 60, 4
TILT, TILT_SLOPE = 0.3, 0.5


@dataclass(frozen=True)
class FractionPrior:
    """Log fractions and log tilts are linear in the coordinates.

    The first are the balance of each stratum, under a Dirichlet and, with many classes, a Gaussian.
    The others are standard normal. Rows are the groups, then any strata that are not groups.
    """

    n_groups: int
    n_balance: int
    baseline: Floats  # (rows, classes)
    basis: Floats  # (rows, classes, coordinates)
    tilt_baseline: Floats  # (flavors, pT bins)
    tilt_basis: Floats  # (flavors, pT bins, coordinates)
    concentration: Floats  # (rows, classes)
    totals: Floats  # (spectra, rows): each bin's share of its region
    total_power: Floats  # (spectra): keeps the prior on a spectrum's sum that of one sample
    whitening: Floats  # (normals, coordinates): the Gaussian part

    @classmethod
    def of(cls, likelihood: Likelihood) -> "FractionPrior":
        groups, n_classes = likelihood.groups, len(likelihood.classes)
        strata, index = np.unique(groups.stratum, return_inverse=True)
        member = np.eye(len(strata))[index]
        contrasts = _contrasts(n_classes)
        drift, tilts = _with_pt(likelihood, member)
        rows = np.vstack([member, np.eye(len(strata))]) if drift.size else member
        balance = np.kron(rows, contrasts).reshape(len(rows), n_classes, -1)
        basis = np.dstack([balance, np.pad(drift, ((0, len(rows) - len(drift)), (0, 0), (0, 0)))])

        in_region = np.eye(groups.grid.regions)[:, strata // groups.grid.spectrum_bins]
        n_bins, before = in_region.sum(axis=1), ((0, 0), (len(rows) - len(strata), 0))
        is_flat, n_balance = n_classes <= MOST_FLAT_CLASSES, balance.shape[2]
        weight, has_total = 1 if is_flat else SHARED_WEIGHT / n_classes, n_bins > 1
        whitening = np.eye(basis.shape[2])
        if not is_flat:
            whitening[:n_balance, :n_balance] = _many_classes(likelihood.classes, in_region)
        return cls(
            len(groups),
            n_balance,
            np.zeros((len(rows), 1)) + (not is_flat) * np.log(likelihood.classes.assignments),
            basis,
            np.zeros(tilts.shape[:2]),
            np.pad(tilts, ((0, 0), (0, 0), (n_balance, 0))),
            np.pad(weight / np.sqrt(n_bins @ in_region)[None], before).T * np.ones(n_classes),
            np.pad(normalised(in_region[has_total] * (likelihood.events @ member)), before),
            weight * (1 - np.sqrt(n_bins[has_total])),
            whitening[n_balance * is_flat :],
        )

    @property
    def size(self) -> int:
        return self.basis.shape[2]

    def around(self, mean: Floats, covariance: Floats) -> "FractionPrior":
        """A Gaussian in these coordinates, in place of this prior."""
        root, own = np.linalg.cholesky(covariance), slice(self.n_groups)
        return replace(
            self,
            n_balance=0,
            baseline=self._levels(mean)[own],
            basis=self.basis[own] @ root,
            tilt_baseline=self.tilt_baseline + self.tilt_basis @ mean,
            tilt_basis=self.tilt_basis @ root,
            concentration=0 * self.concentration[own],
            totals=np.empty((0, self.n_groups)),
            total_power=np.empty(0),
            whitening=np.eye(self.size),
        )

    def start(self, fractions: Floats) -> Floats:
        """With these fractions in every stratum, if they are free."""
        balance = (np.log(fractions) - self.baseline[-1]) @ _contrasts(len(fractions))
        return np.pad(np.resize(balance, self.n_balance), (0, self.size - self.n_balance))

    def _levels(self, x: Floats) -> Floats:
        return self.baseline + applied(self.basis, x)

    def fractions(self, x: Floats) -> Floats:
        """(..., groups, classes)."""
        return softmax(self._levels(x)[..., : self.n_groups, :])

    def tilts(self, x: Floats) -> Floats | None:
        if self.tilt_baseline.shape[1] == 1:
            return None
        return np.exp(self.tilt_baseline + applied(self.tilt_basis, x))

    def log_density(self, x: Floats) -> Floats:
        fractions = softmax(self._levels(x))
        return (
            np.sum(self.concentration * np.log(fractions), axis=(-2, -1))
            + np.log(self.totals @ fractions).sum(axis=-1) @ self.total_power
            - 0.5 * np.sum((x @ self.whitening.T) ** 2, axis=-1)
        )

    def curvature(self, x: Floats) -> Floats:
        """The Dirichlet counts as events do, so that with them it is the Hessian at a mode."""
        rows = self.concentration[:, 0] > 0
        basis, fractions = self.basis[rows], softmax(self._levels(x)[rows])
        scores = np.sqrt(self.concentration[rows, :, None]) * (basis - fractions[:, None] @ basis)
        return np.tensordot(scores, scores, ((0, 1), (0, 1))) + self.whitening.T @ self.whitening

    @cached_property
    def bonds(self) -> Floats:
        """The precision of all but the free balances."""
        return np.diag(np.arange(self.size) >= self.n_balance).astype(float)

    def stan_data(self) -> dict[str, Any]:
        of_balance = self.whitening[: self.n_balance - self.size or None, : self.n_balance]
        data = {
            "n_rows": len(self.basis),
            "n_mixing": self.size,
            "n_balance": self.n_balance,
            "n_normals": len(of_balance),
            "whitening": of_balance,
            "level_baseline": self.baseline,
            "level_basis": self.basis.swapaxes(0, 1),
            "concentration": self.concentration,
        }
        if len(self.totals):
            data |= {
                "n_totals": len(self.totals),
                "totals": self.totals,
                "total_power": self.total_power,
            }
        if self.tilt_baseline.shape[1] > 1:
            data |= {
                "uses_pt": 1,
                "tilt_baseline": self.tilt_baseline.T,
                "tilt_basis": self.tilt_basis,
            }
        return data


def _contrasts(count: int) -> Floats:
    """An orthonormal basis of the vectors that sum to zero."""
    return np.linalg.qr(np.eye(count) - 1 / count)[0][:, :-1]


def _many_classes(classes: Classes, in_region: Floats) -> Floats:
    """Whitens the balances. A class is about as common as independent jets would make it.

    Under a flat prior, the many classes of rare jets would take events from the common ones.
    """
    contrasts, content = _contrasts(len(classes)), classes.content
    own = CLASS_SPREAD**2 * np.eye(len(classes) - 1)
    of_region = own + FLAVOR_SPREAD**2 * contrasts.T @ content @ content.T @ contrasts
    is_bin = in_region.sum(axis=1) @ in_region > 1
    covariance = np.kron(in_region.T @ in_region, of_region) + np.kron(np.diag(is_bin), own)
    return np.linalg.inv(np.linalg.cholesky(covariance))


def _with_pt(likelihood: Likelihood, member: Floats) -> tuple[Floats, Floats]:
    """How further coordinates move the log fractions (groups, classes) and the log tilts."""
    groups, content = likelihood.groups, likelihood.classes.content
    (n_classes, n_flavors), n_pt = content.shape, groups.grid.pt_bins
    if n_pt == 1:
        return np.empty((len(groups), n_classes, 0)), np.empty((n_flavors, 1, 0))
    rise = np.linspace(-1, 1, n_pt)
    along_pt = centred_basis(TILT**2 * np.eye(n_pt) + TILT_SLOPE**2 * np.outer(rise, rise))
    tilts = np.kron(_contrasts(n_flavors), along_pt).reshape(n_flavors, n_pt, -1)
    # Groups of jets that are likelier b have more of the classes with b jets.
    of_tilts = np.einsum("kf,fgn->gkn", content, tilts[:, groups.pt].mean(axis=1))

    distance = np.mean((groups.pt[:, :, None] - groups.pt[:, None]) ** 2, axis=0)
    kernel = np.exp(-distance / (DRIFT_LENGTH * (n_pt - 1)) ** 2)
    kernel *= DRIFT**2 * (1 + (groups.region[:, None] == groups.region)) / 2
    centring = np.eye(len(groups)) - member @ normalised(member.T * likelihood.events)
    # The drifts that the most events would notice.
    root = np.sqrt(normalised(likelihood.events))[:, None]
    variances, vectors = np.linalg.eigh((root * centring) @ kernel @ (root * centring).T)
    count = max(DRIFT_COORDINATES // (n_classes - 1), FEWEST_DRIFTS)
    kept = np.flatnonzero(variances * likelihood.events.sum() > 0.1)[-count:]
    drifts = centring @ kernel @ (root * centring).T @ vectors[:, kept] / np.sqrt(variances[kept])
    of_drifts = np.kron(drifts, _contrasts(n_classes)).reshape(len(groups), n_classes, -1)
    return (
        np.dstack([np.tensordot(centring, of_tilts, 1), of_drifts]),
        np.pad(tilts, ((0, 0), (0, 0), (0, of_drifts.shape[2]))),
    )
