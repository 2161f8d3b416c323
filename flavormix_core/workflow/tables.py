"""A result's numbers as rows, for the terminal, the pages, the report and the bundle.

No cell holds users' text: classes are letters, and all else is ours.
"""

from collections.abc import Iterable
from typing import Any

from flavormix_core.analysis.efficiencies import WORKING_POINTS
from flavormix_core.analysis.estimates import Estimate
from flavormix_core.analysis.forecast import Forecast
from flavormix_core.data.binning import from_logit
from flavormix_core.workflow.result import Result

Rows = list[dict[str, Any]]


def span(estimate: Estimate, interval: tuple[float, float]) -> str:
    return " to ".join(f"{end:.{estimate.decimals}f}" for end in interval)


def _split(share: float) -> str:
    """The estimate is good to about a tenth, and cannot show that either part is nothing."""
    tens = 10 * round(10 * share)
    return {0: "under 5% data", 100: "over 95% data"}.get(tens, f"{tens}% / {100 - tens}%")


def fraction_rows(result: Result) -> Rows:
    """For reading."""
    truth, shares = result.sample.truth, result.verdict.data_shares
    assert shares is not None
    limits = any(estimate.near_zero for estimate in result.fractions.values())
    rows = []
    for index, (name, estimate) in enumerate(result.fractions.items()):
        row = {"Class": name, "Fraction": str(estimate)}
        if truth:
            row["Truth"] = f"{truth.fractions[index]:.{max(estimate.decimals, 3)}f}"
        row["68% credible"] = span(estimate, estimate.interval68)
        row["95% credible"] = span(estimate, estimate.interval95)
        if limits:
            row["95% upper limit"] = (
                f"{estimate.upper_limit95:.{estimate.decimals}f}" * estimate.near_zero
            )
        row["Events"] = str(result.counts[name])
        row["From data / prior"] = _split(shares[index])
        rows.append(row)
    return rows


def _threshold_cells(threshold: float, in_logit: bool) -> dict[str, str]:
    if not in_logit:
        return {"Threshold": f"{threshold:.3f}"}
    probability = from_logit(threshold)
    return {"Threshold (logit)": f"{threshold:.3f}", "As a probability": f"{probability:#.4g}"}


def efficiency_rows(result: Result, thresholds: Iterable[float] = ()) -> Rows:
    return [
        {
            "Working point": name,
            **_threshold_cells(threshold, result.sample.in_logit),
            "Flavor": efficiency.flavor,
            "Efficiency": str(efficiency.measured),
            "Guide": f"{efficiency.of_guide:#.3g}",
            "Scale factor": str(efficiency.scale_factor),
        }
        for name, threshold in working_points(result, thresholds)
        for efficiency in result.efficiencies(threshold)
    ]


def working_points(result: Result, thresholds: Iterable[float] = ()) -> list[tuple[str, float]]:
    """The given thresholds, or else the usual ones, named by the guide's b efficiency."""
    return [("custom", threshold) for threshold in thresholds] or [
        (f"{point:.0%}", result.threshold(point)) for point in WORKING_POINTS
    ]


def variation_rows(result: Result) -> Rows:
    """Each shift is in the fraction itself, then in the main fit's standard deviations."""

    def shift(name: str, other: dict[str, Estimate] | None) -> str:
        if other is None:
            return "fit failed"
        main = result.fractions[name]
        change = other[name].mean - main.mean
        return f"{change:+z.{main.decimals}f} ({change / main.sd:+z.1f} sd)"

    return [
        {
            "Variation": variation.label,
            **{name: shift(name, variation.fractions) for name in result.run.classes},
        }
        for variation in result.variations
    ]


def cut_flow_rows(cut_flow: Iterable[tuple[str, int]]) -> Rows:
    return [{"Events": step, "Left": f"{events:,}"} for step, events in cut_flow]


def forecast_rows(names: Iterable[str], forecast: Forecast) -> Rows:
    def error(sd: float) -> str:
        return f"± {sd:#.2g}" if sd < 0.5 else "the prior decides"

    return [
        {"Class": name, "Error, curves free": error(free), "Error, curves known": error(known)}
        for name, free, known in zip(
            names, forecast.curves_free, forecast.curves_known, strict=True
        )
    ]


def headline(result: Result) -> str:
    """Of a converged fit."""
    diagnostics, failed = result.posterior.diagnostics, result.verdict.failed_checks
    checks = (
        f"{len(failed)} model check{'s' * (len(failed) > 1)} failed"
        if failed
        else "the model checks pass"
    )
    return (
        f"The fit converged, {'but' if failed else 'and'} {checks}. "
        f"{result.sample.patterns.events:,} events, {result.run.prior.name} prior, "
        f"{diagnostics.ess_bulk_min:,.0f} effective draws in {result.posterior.seconds:.1f} s"
        f"{', from the cache' if result.cached else ''}."
    )


def as_text(rows: Rows) -> str:
    lines = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def describe(result: Result) -> str:
    if not result.converged:
        return result.verdict.warnings[0]
    parts = [as_text(fraction_rows(result)), headline(result), *result.warnings]
    if result.variations:
        parts.append(as_text(variation_rows(result)))
    return "\n\n".join(parts)
