"""Quark and gluon jets without labels: the run's description, and the one path that runs it."""

import math
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from flavormix_core.analysis.checks import run_checks
from flavormix_core.analysis.estimates import Estimate, by_name
from flavormix_core.analysis.verdict import why_unusable
from flavormix_core.arrays import Floats, Ints
from flavormix_core.data.classes import Classes
from flavormix_core.data.patterns import Patterns
from flavormix_core.data.simulation import Seed
from flavormix_core.data.smoothing import smooth
from flavormix_core.engine.effort import Effort
from flavormix_core.errors import InputError
from flavormix_core.model.convergence import Diagnostics
from flavormix_core.model.priors.catalogue import Prior
from flavormix_core.model.problem import Problem
from flavormix_core.pipeline.execute import solve
from flavormix_core.quarks_and_gluons import scoring
from flavormix_core.quarks_and_gluons.multiplicities import (
    SMEARING_STRENGTHS,
    CountFile,
    Multiplicities,
    PoissonJets,
    ShippedJets,
)
from flavormix_core.quarks_and_gluons.poisson import PARAMETERS, BestFit, best_fit
from flavormix_core.reporting.tables import as_text, span
from flavormix_core.settings import Settings

MOST_GUIDED_BINS = 30
POOR_FIT = 0.01
INSEPARABLE = (
    "The two kinds of jet cannot be told apart: one Poisson describes these counts about as well "
    "as two. Use more jets, or a setting that gives larger counts."
)
SMEARED = "Only a third of the shipped jets are stored with smearing, so the sample is smaller."
NO_FRACTION = (
    "The quark weight is not the quark fraction: real counts are not Poisson, and one unlabelled "
    "sample does not determine the fraction. That needs a guide of labelled simulation."
)


class QuarkGluonRun(Settings):
    source: Annotated[ShippedJets | PoissonJets | CountFile, Field(discriminator="kind")] = (
        ShippedJets()
    )
    guide: CountFile | Literal["other half"] | None = None
    """Labelled simulation: a file, or half of the source's own jets, which are then not fitted."""
    resample_to: float | None = Field(default=None, ge=0.05, le=0.95)
    """A quark fraction to give the fitted jets, by their labels."""
    seed: Seed = 1


@dataclass(frozen=True, repr=False)
class QuarkGluonResult:
    """Estimates are None where the jets do not support them; `warnings` says why."""

    counts: Multiplicities
    mle: Floats | None
    draws: Floats | None
    agreement: scoring.Agreement | None
    taggers: dict[str, scoring.Tagger]
    quark_fraction: Estimate | None
    warnings: tuple[str, ...]
    converged: bool = True  # every fit that was tried

    @property
    def posterior(self) -> dict[str, Estimate] | None:
        if self.draws is None:
            return None
        return by_name(PARAMETERS, self.draws)

    @property
    def true_fraction(self) -> float | None:
        quarks = self.counts.quarks
        return None if quarks is None else float(quarks.sum() / self.counts.jets.sum())

    def to_json(self) -> dict[str, Any]:
        tagger, found = self.taggers.get("Best fit"), self.agreement
        return {
            "jets": int(self.counts.jets.sum()),
            "mle": None
            if self.mle is None
            else dict(zip(PARAMETERS, self.mle.tolist(), strict=True)),
            "posterior": self.posterior and {name: asdict(e) for name, e in self.posterior.items()},
            "quark_fraction": self.quark_fraction and asdict(self.quark_fraction),
            "true_quark_fraction": self.true_fraction,
            **(asdict(found) if found else dict.fromkeys(scoring.Agreement.__annotations__)),
            "accuracy": tagger and tagger.accuracy,
            "auc": tagger and tagger.auc,
            "converged": self.converged,
            "warnings": list(self.warnings),
        }

    def rows(self) -> list[dict[str, str]]:
        best = {} if self.mle is None else dict(zip(PARAMETERS, self.mle, strict=True))
        found = (self.posterior or {}) | (
            {"quark_fraction": self.quark_fraction} if self.quark_fraction else {}
        )
        return [
            {
                "Quantity": name.replace("_", " "),
                "Best fit": f"{best[name]:.{estimate.decimals}f}" if name in best else "",
                "Posterior": str(estimate),
                "68% credible": span(estimate, estimate.interval68),
                "95% credible": span(estimate, estimate.interval95),
            }
            for name, estimate in found.items()
        ]

    def headline(self) -> str:
        parts = [f"{self.counts.jets.sum():,} jets"]
        if found := self.agreement:
            parts += [
                f"chi-squared {found.chi_squared:.1f} for {found.degrees_of_freedom} degrees of "
                "freedom",
                f"Hellinger {found.hellinger:.4f}, KL {found.kl:.2g}",
            ]
        if tagger := self.taggers.get("Best fit"):
            parts.append(
                f"held-out accuracy {tagger.accuracy:.3f}"
                + (f", AUC {tagger.auc:.3f}" if tagger.auc else "")
            )
        return "; ".join(parts) + "."

    def __repr__(self) -> str:
        return "\n\n".join(
            [*([as_text(self.rows())] if self.rows() else []), self.headline(), *self.warnings]
        )


def _load(run: QuarkGluonRun) -> tuple[Multiplicities, Multiplicities | None]:
    """The jets to fit, and the guide."""
    rng = np.random.default_rng([run.seed, 0])
    counts = run.source.load(rng) if isinstance(run.source, PoissonJets) else run.source.load()
    guide = run.guide.load() if isinstance(run.guide, CountFile) else None
    if run.guide == "other half":
        guide, counts = counts.halves(rng)
    if guide and run.guide != "other half" and np.array_equal(guide.jets, counts.jets):
        raise InputError(
            "The guide holds the fitted jets themselves. Guide with other, simulated jets."
        )
    if guide and not guide.by_kind.sum(axis=1).all():
        raise InputError("The guide lacks quarks or lacks gluons. Use one that has both.")
    if run.resample_to:
        counts = counts.resampled(run.resample_to, rng)
    if not counts.jets.any():
        raise InputError(
            "No jets are left after resampling. Use a sample with both quarks and gluons."
        )
    return counts, guide


def _sample(jets: Ints, best: BestFit, seed: int, effort: Effort) -> tuple[Floats, Diagnostics]:
    # Imported here, so that the server's own process never loads CmdStanPy.
    from flavormix_core.quarks_and_gluons.sampling import fit_poisson

    return fit_poisson(jets, best, seed, effort)


def run_quark_gluon(run: QuarkGluonRun, use_cache: bool, effort: Effort) -> QuarkGluonResult:
    counts, guide = _load(run)
    fraction, warnings, converged = None, [NO_FRACTION], True
    if guide:
        fraction, warnings, converged = _guided_fraction(counts, guide, run.seed, use_cache, effort)
    fewer = [SMEARED] * bool(isinstance(run.source, ShippedJets) and run.source.smearing)
    warnings, best = warnings + fewer, best_fit(counts.jets)
    if not best.separable:
        why = (INSEPARABLE, *(warnings if guide else fewer))
        return QuarkGluonResult(counts, None, None, None, {}, fraction, why, converged)

    draws, diagnostics = _sample(counts.jets, best, run.seed, effort)
    if not diagnostics.converged:
        why = (why_unusable(diagnostics), *warnings)
        return QuarkGluonResult(counts, None, None, None, {}, fraction, why, False)
    found = scoring.agreement(counts.jets, best.parameters)
    if found.p_value is not None and found.p_value < POOR_FIT:
        warnings.append(
            f"Two Poissons describe these counts poorly (p = {found.p_value:.1g}), so the weight's "
            "small error says nothing about the fraction."
        )
    taggers = {} if counts.quarks is None else _held_out_taggers(counts, run.seed, effort)
    return QuarkGluonResult(
        counts, best.parameters, draws, found, taggers, fraction, tuple(warnings), converged
    )


def _held_out_taggers(
    counts: Multiplicities, seed: int, effort: Effort
) -> dict[str, scoring.Tagger]:
    training, held_out = counts.halves(np.random.default_rng([seed, 7]))
    if not training.jets.any():
        return {}
    best = best_fit(training.jets)
    taggers = {"Best fit": scoring.score_tagger(best.parameters[None], held_out)}
    if best.separable:
        draws, diagnostics = _sample(training.jets, best, seed, effort)
        if diagnostics.converged:
            taggers["Posterior average"] = scoring.score_tagger(draws, held_out)
    return taggers


def _guided_fraction(
    counts: Multiplicities, guide: Multiplicities, seed: int, use_cache: bool, effort: Effort
) -> tuple[Estimate | None, list[str], bool]:
    """With warnings, and whether the fit converged.

    It is the one-jet case of the adaptive model, with quarks as its light flavor and gluons as b.
    """
    last = int(np.searchsorted(np.cumsum(counts.jets), 0.999 * counts.jets.sum()))
    width = math.ceil((last + 1) / MOST_GUIDED_BINS)

    def binned(histogram: np.ndarray) -> np.ndarray:
        return np.bincount(
            np.minimum(np.arange(len(histogram)), last) // width, histogram, last // width + 1
        )

    jets = binned(counts.jets).astype(int)
    if np.count_nonzero(jets) < 2:
        return None, ["All counts are equal, so they say nothing about the quark fraction."], True
    patterns = Patterns.ungrouped(np.flatnonzero(jets)[None], jets[jets > 0], len(jets))
    guides = np.array([smooth(binned(kind)) for kind in guide.by_kind])
    problem = Problem(Classes(("l", "b")), patterns, guides, Prior(), seed)
    posterior, _ = solve(problem, effort, use_cache)
    if not posterior.diagnostics.converged:
        return None, [why_unusable(posterior.diagnostics)], False
    warnings = [
        "With one number for each jet, the quark fraction rests on the guide's shapes; its "
        "interval allows for their error."
    ]
    if run_checks(problem, posterior)["scores"].failed:
        warnings.append(
            "The guided fit does not describe the counts, so the fraction may be biased."
        )
    return Estimate.of_draws(posterior.fractions[:, 0]), warnings, True


def scan_settings(base: ShippedJets, seed: int, effort: Effort) -> list[scoring.Trial]:
    return scoring.scan(base, seed)


def scan_smearing(base: ShippedJets, seed: int, effort: Effort) -> list[scoring.Trial]:
    """On the jets that were kept at every strength."""
    subset = int(base.changed(smearing=SMEARING_STRENGTHS[-1]).load().jets.sum())
    return [scoring.trial(base.changed(smearing=s), seed, subset) for s in SMEARING_STRENGTHS]
