"""A result's numbers in full, as the bundle's tables hold them."""

import itertools
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from flavormix_core.analysis.estimates import Estimate
from flavormix_core.model.convergence import rhat_and_ess
from flavormix_core.model.posterior import pooled
from flavormix_core.pipeline.result import FitResult


def _flat(estimate: Estimate | None, prefix: str = "") -> dict[str, float]:
    if estimate is None:
        return {}
    numbers = asdict(estimate)
    for level in (68, 95):
        numbers[f"low{level}"], numbers[f"high{level}"] = numbers.pop(f"interval{level}")
    return {prefix + name: number for name, number in numbers.items()}


def frames(result: FitResult) -> dict[str, pd.DataFrame]:
    edges, problem = result.sample.edges, result.problem
    chains = result.posterior.curve_chains
    rhat, ess = np.reshape(
        rhat_and_ess(chains.reshape(*chains.shape[:2], -1)), (2, *chains.shape[2:])
    )
    scaled = [row for row in result.efficiencies() if row.scale_factor]
    lowest_pt: dict[int | None, float] = dict(enumerate(result.run.structure.pt_bins))
    rows: dict[str, list[dict[str, Any]]] = {
        "fractions": [
            {"class": name, **_flat(estimate), **_flat(result.counts[name], "events_")}
            for name, estimate in result.fractions.items()
        ],
        "curves": [
            {"flavor": flavor, "low": edges[m], "high": edges[m + 1], "guide": problem.guides[f, m]}
            | _flat(Estimate.of_draws(result.posterior.curves[:, f, m]))
            | {"rhat": rhat[f, m], "ess_bulk": ess[f, m]}
            for f, flavor in enumerate(problem.classes.flavors)
            for m in range(len(edges) - 1)
        ],
        "efficiencies": [
            {
                "working_point": each.working_point,
                "threshold": each.threshold,
                "flavor": each.flavor,
                "guide": each.of_guide,
            }
            | _flat(each.measured)
            | _flat(each.scale_factor, "scale_factor_")
            | {"score": each.score, "guide_jets": each.guide_jets, "bound": each.bound}
            | {"pt_bin": each.pt_bin, "pt_low": lowest_pt.get(each.pt_bin)}
            for each in result.efficiencies()
        ],
        "cut_flow": [{"step": step, "events": events} for step, events in result.sample.cut_flow],
        "variations": [
            {"variation": variation.label, "class": name, **_flat(estimate)}
            for variation in result.variations
            for name, estimate in (variation.fractions or {}).items()
        ],
        "scale_factor_variations": [
            {
                "variation": variation.label,
                "working_point": point,
                "flavor": flavor,
                **_flat(factor),
            }
            for variation in result.variations
            for point, by_flavor in variation.scale_factors.items()
            for flavor, factor in by_flavor.items()
        ],
        "scale_factor_covariance": [
            {"working_point": row.place, "flavor": row.flavor}
            | {f"{other.flavor} at {other.place}": c for other, c in zip(scaled, line, strict=True)}
            for row, line in zip(scaled, result.scale_factor_covariance, strict=True)
        ],
    }
    rows |= _of_structure(result)
    return {name: pd.DataFrame(table) for name, table in rows.items() if table}


def _of_structure(result: FitResult) -> dict[str, list[dict[str, Any]]]:
    edges, guides = result.sample.edges, result.problem.guides_by_pt
    curves = pooled(result.posterior.pt_curve_chains)
    spectra = {name: region.spectrum for name, region in result.regions.items()}
    bins = [
        ({"region": region, "class": name, "low": low, "high": high}, count, line)
        for region, spectrum in (spectra or {"all": result.spectrum}).items()
        if spectrum
        for name, counts in spectrum.counts.items()
        for (low, high), count, line in zip(
            itertools.pairwise(spectrum.edges), counts, spectrum.covariance[name], strict=True
        )
    ]
    return {
        "regions": [
            {
                "region": region,
                "class": name,
                **_flat(estimate),
                **_flat(own.counts[name], "events_"),
            }
            for region, own in result.regions.items()
            for name, estimate in own.fractions.items()
        ],
        "spectrum": [place | _flat(count) for place, count, _ in bins],
        "spectrum_covariance": [
            place | {f"bin_{index}": value for index, value in enumerate(line)}
            for place, _, line in bins
        ],
        "pt_curves": [
            {"flavor": flavor, "pt_bin": p, "low": edges[m], "high": edges[m + 1]}
            | {"guide": guides[f, p, m], **_flat(Estimate.of_draws(curves[:, f, p, m]))}
            for f, flavor in enumerate(result.problem.classes.flavors)
            for p, m in np.ndindex(guides.shape[1:])
            if guides.shape[1] > 1
        ],
    }


def draws_frame(result: FitResult) -> pd.DataFrame:
    posterior, classes = result.usable, result.problem.classes
    bins = [
        f"{flavor}_{m}" for flavor in classes.flavors for m in range(posterior.curves.shape[-1])
    ]
    return pd.DataFrame(
        np.hstack([posterior.fractions, posterior.curves.reshape(-1, len(bins))]),
        pd.MultiIndex.from_product(
            list(map(range, posterior.fraction_chains.shape[:2])), names=["chain", "draw"]
        ),
        [*classes.names, *bins],
    )
