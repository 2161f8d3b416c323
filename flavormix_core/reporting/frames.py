"""A result's numbers in full, as the bundle's tables hold them."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from flavormix_core.analysis.estimates import Estimate
from flavormix_core.model.convergence import rhat_and_ess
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
            {"working_point": row.working_point, "flavor": row.flavor}
            | {
                f"{other.flavor} at {other.working_point}": c
                for other, c in zip(scaled, line, strict=True)
            }
            for row, line in zip(scaled, result.scale_factor_covariance, strict=True)
        ],
    }
    return {name: pd.DataFrame(table) for name, table in rows.items() if table}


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
