"""A result's numbers as rows, for the terminal, the pages, the report and the bundle.

Cuts, and the names of thresholds and of guides, are users' text, which each layout has to escape.
"""

import itertools
import math
from collections.abc import Iterable
from typing import Any

from flavormix_core.analysis.efficiencies import Efficiency
from flavormix_core.analysis.estimates import Estimate
from flavormix_core.analysis.forecast import Forecast
from flavormix_core.analysis.verdict import UNCONSTRAINED
from flavormix_core.arrays import Floats
from flavormix_core.pipeline.result import FitResult
from flavormix_core.pipeline.run import Run

Rows = list[dict[str, Any]]
LIMIT = "95% upper limit"
IN_DOUBT = "In doubt: do not quote"
WITHOUT_PRIOR = (
    "is the error that the events alone would give, with the curves wholly free. The further the "
    "quoted error lies below it, the more it rests on the prior and the guides. Above "
    f"{UNCONSTRAINED}, the error of a blind guess, it reads “unconstrained”."
)
BOUND = (
    "≥ marks a bound: too few jets pass for the fit to measure that efficiency, so its error is "
    "the least that these events allow, and its intervals are Gaussian."
)


def span(estimate: Estimate, interval: tuple[float, float]) -> str:
    return " to ".join(f"{end:.{estimate.decimals}f}" for end in interval)


def fraction_rows(result: FitResult) -> Rows:
    """For reading. With regions, their sum is of no interest."""
    truth, alone, rows = result.sample.truth, result.verdict.errors_without_prior, []
    assert alone is not None
    if result.regions:
        true = result.true_region_fractions
        for index, (name, region) in enumerate(result.regions.items()):
            total = sum(count.mean for count in region.counts.values())
            own = _class_rows(
                [region.fractions],
                None if true is None else true[index],
                alone[-len(result.regions) + index],
                total,
            )
            rows += [{"Region": name, **row} for row in own]
    else:
        answers = [result.fractions, *(fractions for _, fractions in result.islands)]
        rows = _class_rows(
            answers, truth.fractions if truth else None, alone[0], result.sample.total
        )
    has_limits = any(row[LIMIT] for row in rows)
    return [{key: cell for key, cell in row.items() if has_limits or key != LIMIT} for row in rows]


def _class_rows(
    answers: list[dict[str, Estimate]], truth: Floats | None, alone: Floats, total: float
) -> Rows:
    """The whole posterior, then any separate answers in it."""
    rows = []
    for index, (name, estimate) in enumerate(answers[0].items()):
        shown = [fractions[name] for fractions in answers[1:]] or [estimate]
        row = {"Class": name, "Fraction": " or ".join(map(str, shown))}
        if truth is not None:
            row["Truth"] = f"{truth[index]:.{max(estimate.decimals, 3)}f}"
        row["68% credible"] = span(estimate, estimate.interval68)
        row["95% credible"] = span(estimate, estimate.interval95)
        row[LIMIT] = f"{estimate.upper_limit95:.{estimate.decimals}f}" * estimate.near_zero
        row["Events"] = " or ".join(str(each.times(total)) for each in shown)
        row["Without prior"] = (
            f"± {alone[index]:#.2g}" if math.isfinite(alone[index]) else "unconstrained"
        )
        rows.append(row)
    return rows


def spectrum_rows(result: FitResult) -> Rows:
    spectra = {name: region.spectrum for name, region in result.regions.items()}
    return [
        ({"Region": region} if region else {})
        | {f"Bin of {spectrum.column}": f"{low:g} to {high:g}"}
        | {name: str(counts[index]) for name, counts in spectrum.counts.items()}
        for region, spectrum in (spectra or {"": result.spectrum}).items()
        if spectrum
        for index, (low, high) in enumerate(itertools.pairwise(spectrum.edges))
    ]


def _with_bound(estimate: Estimate, efficiency: Efficiency) -> str:
    return str(estimate).replace("± ", "± ≥") if efficiency.bound else str(estimate)


def efficiency_rows(result: FitResult) -> Rows:
    rows, structure, guide = [], result.run.structure, result.sample.guide
    for each in result.efficiencies():
        row = {
            "Working point": each.working_point,
            "Score from": f"{each.score:.6g}" if result.sample.in_logit else f"{each.score:.4g}",
        }
        if structure.n_pt > 1:
            row["pT"] = "all" if each.pt_bin is None else structure.pt_label(each.pt_bin)
        row["Flavor"] = result.sample.flavor_label(each.flavor)
        row["Efficiency"] = (
            _with_bound(each.measured, each) if each.measured else "did not converge"
        )
        if guide:
            row["Guide"] = "none" if each.of_guide is None else f"{each.of_guide:#.3g}"
            if guide.jets is not None:
                row["Guide jets passing"] = (
                    "none" if each.guide_jets is None else f"{each.guide_jets:,}"
                )
            row["Scale factor"] = (
                _with_bound(each.scale_factor, each) if each.scale_factor else "none"
            )
        rows.append(row)
    return rows


def efficiency_notes(result: FitResult) -> list[str]:
    guide = result.sample.guide
    notes = [BOUND] * any(each.bound for each in result.efficiencies())
    if guide is None:
        return [*notes, "Scale factors need your own simulation as a guide."]
    counted = (
        "includes the statistical error of the guide's jets that pass"
        if guide.jets is not None
        else "holds none from counting the guide's jets, whose number is not known"
    )
    return [
        *notes,
        f"A scale factor is the fitted efficiency over the guide's. Its error {counted}.",
        *["For all pT, the guide is reweighted to the sample's spectrum."] * bool(guide.by_pt),
    ]


def _shift(main: Estimate, other: Estimate | None) -> str:
    """In the quantity itself, then in the main fit's standard deviations."""
    if other is None:
        return "none"
    change = other.mean - main.mean
    return f"{change:+z.{main.decimals}f} ({change / main.sd:+z.1f} sd)"


def variation_rows(result: FitResult) -> Rows:
    mains = {name: region.fractions for name, region in result.regions.items()}
    return [
        {"Variation": each.label}
        | ({"Region": region} if region else {})
        | {
            name: _shift(main, each.regions.get(region, each.fractions)[name])
            if each.fractions
            else "fit failed"
            for name, main in fractions.items()
        }
        for each in result.variations
        for region, fractions in (mains or {"": result.fractions}).items()
    ]


def scale_factor_variation_rows(result: FitResult) -> Rows:
    if not result.variations:
        return []
    main = {(e.place, e.flavor): e.scale_factor for e in result.efficiencies() if e.scale_factor}
    return [
        {"Variation": variation.label, "Working point": point}
        | {
            f"{result.sample.flavor_label(f)} scale factor": _shift(main[point, f], shifted.get(f))
            if (point, f) in main
            else "none"
            for f in result.problem.classes.flavors
        }
        for variation in result.variations
        for point, shifted in variation.scale_factors.items()
    ]


def cut_flow_rows(cut_flow: Iterable[tuple[str, int]]) -> Rows:
    return [{"Events": step, "Left": f"{events:,}"} for step, events in cut_flow]


def forecast_rows(run: Run, forecast: Forecast) -> Rows:
    def error(sd: float) -> str:
        return f"± {sd:#.2g}" if sd < UNCONSTRAINED else "unconstrained"

    return [
        ({"Region": region} if region else {})
        | {"Class": name, "Error, curves free": error(free), "Error, curves known": error(known)}
        for region, own in list(zip(run.region_names, forecast.regions, strict=False))
        or [("", forecast)]
        for name, free, known in zip(run.classes, own.curves_free, own.curves_known, strict=True)
    ]


def headline(result: FitResult, reused: bool = False) -> str:
    """Of a converged fit."""
    diagnostics, failed = result.posterior.diagnostics, result.verdict.failed_checks
    outcome = "and the model checks pass"
    if failed:
        outcome = f"but {len(failed)} model check{'s' * (len(failed) > 1)} failed"
    elif not result.verdict.good:
        outcome = "but do not quote it as it stands"
    correlation = result.jet_correlation
    return (
        f"The fit converged, {outcome}. "
        + f"An event's scores have a fitted correlation of {correlation}. " * bool(correlation)
        + f"{result.sample.events:,} events, {result.run.prior.name} prior, "
        f"{diagnostics.ess_bulk_min:,.0f} effective draws in {result.posterior.seconds:.1f} s"
        f"{', from the cache' if result.cached or reused else ''}."
    )


def as_text(rows: Rows) -> str:
    lines = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def by_name(result: FitResult) -> dict[str, Rows]:
    """Of a converged fit."""
    found = {
        "fractions": fraction_rows(result),
        "spectrum": spectrum_rows(result),
        "variations": variation_rows(result),
        "efficiencies": efficiency_rows(result),
        "scale_factor_variations": scale_factor_variation_rows(result),
        "cut_flow": cut_flow_rows(result.sample.cut_flow),
    }
    return {name: rows for name, rows in found.items() if rows}


def printed(result: FitResult) -> list[Rows]:
    """The tables that the run has asked for."""
    wanted = {"efficiencies": result.quotes_efficiencies, "cut_flow": result.sample.dropped}
    return [rows for name, rows in by_name(result).items() if wanted.get(name, True)]


def text_tables(result: FitResult) -> list[str]:
    notes = efficiency_notes(result) if result.quotes_efficiencies else []
    return [*map(as_text, printed(result)), *notes, headline(result)]


def describe(result: FitResult) -> str:
    if not result.converged:
        return result.doubts[0]
    return "\n\n".join([*text_tables(result), *result.warnings])
