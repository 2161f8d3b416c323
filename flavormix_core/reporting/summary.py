"""A result as JSON. docs/command-line-and-python.md lists the keys."""

import math
from dataclasses import asdict
from typing import Any

from flavormix_core.analysis.estimates import mean_and_sd
from flavormix_core.analysis.strata import FittedSpectrum
from flavormix_core.model.posterior import pooled
from flavormix_core.pipeline.result import FitResult


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _of_spectrum(spectrum: FittedSpectrum | None) -> dict[str, Any] | None:
    if spectrum is None:
        return None
    covariance = {name: matrix.tolist() for name, matrix in spectrum.covariance.items()}
    return asdict(spectrum) | {"edges": list(spectrum.edges), "covariance": covariance}


def _of_structure(result: FitResult) -> dict[str, Any]:
    by_flavor = pooled(result.posterior.pt_curve_chains).transpose(1, 2, 0, 3)
    by_pt = zip(result.problem.classes.flavors, by_flavor, strict=True)
    return {
        "jet_correlation": result.jet_correlation and asdict(result.jet_correlation),
        "regions": {
            name: asdict(region) | {"spectrum": _of_spectrum(region.spectrum)}
            for name, region in result.regions.items()
        },
        "spectrum": _of_spectrum(result.spectrum),
        "pt_curves": {flavor: list(map(mean_and_sd, own)) for flavor, own in by_pt}
        if result.run.structure.pt_bins
        else None,
    }


def summary(result: FitResult) -> dict[str, Any]:
    """The estimates are null when the fit did not converge."""
    sample, diagnostics, verdict = result.sample, result.posterior.diagnostics, result.verdict
    classes = result.problem.classes
    found: dict[str, Any] = {
        "events": {"used": sample.events, "dropped": sample.dropped},
        "files": dict(sample.files),
        "weights": sample.weights and asdict(sample.weights),
        "cut_flow": dict(sample.cut_flow),
        "folded_jets": sample.folded,
        "edges": sample.edges.tolist(),
        "transform": "logit" if sample.in_logit else "none",
        **dict.fromkeys(("fractions", "counts", "curves", "checks", "modes", "mode_probabilities")),
        **dict.fromkeys(("error_without_prior", "set_by_prior", "islands")),
        **dict.fromkeys(("jet_correlation", "regions", "spectrum", "pt_curves")),
        "pt_edges": list(result.run.structure.pt_bins) or None,
        "flavors": {flavor: sample.flavor_label(flavor) for flavor in classes.flavors},
        "unlisted": {
            "guide": sample.guide and sample.guide.unlisted,
            "truth": sample.truth and sample.truth.unlisted,
        },
        "plugged_in": result.posterior.plugged_in,
        "good": verdict.good,
        "diagnostics": {
            "converged": result.converged,
            **{
                name: _finite(value)
                for name, value in asdict(diagnostics).items()
                if value is not None
            },
        },
        "flat_directions": verdict.flat_directions,
        "seconds": result.posterior.seconds,
        "cached": result.cached,
        "warnings": result.warnings,
    }
    if sample.truth:
        found["truth"] = dict(zip(classes.names, sample.truth.fractions.tolist(), strict=True))
    if verdict.checks and verdict.errors_without_prior is not None:
        curves = result.posterior.curves.swapaxes(0, 1)
        found |= {
            "fractions": {name: asdict(estimate) for name, estimate in result.fractions.items()},
            "counts": {name: asdict(estimate) for name, estimate in result.counts.items()},
            "curves": dict(zip(classes.flavors, map(mean_and_sd, curves), strict=True)),
            "error_without_prior": dict(
                zip(
                    classes.names,
                    map(_finite, verdict.errors_without_prior[0].tolist()),
                    strict=True,
                )
            ),
            "set_by_prior": list(verdict.set_by_prior),
            "islands": [
                {"weight": weight, "fractions": {name: asdict(e) for name, e in each.items()}}
                for weight, each in result.islands
            ],
            "checks": {check.name: check.p_value for check in verdict.checks.all},
            "modes": result.posterior.modes,
            "mode_probabilities": result.mode_probabilities,
            **_of_structure(result),
            "variations": [
                {key: value for key, value in asdict(v).items() if key != "failure" and value != {}}
                for v in result.variations
            ],
        }
    if result.quotes_efficiencies:
        found["efficiencies"] = list(map(asdict, result.efficiencies()))
        found["scale_factor_covariance"] = result.scale_factor_covariance.tolist()
    return found
