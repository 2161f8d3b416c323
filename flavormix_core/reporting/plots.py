"""A result's figures by name, each with how to read it."""

import functools
from collections.abc import Callable
from typing import Concatenate, ParamSpec

import numpy as np
import plotly.graph_objects as go

from flavormix_core.analysis.strata import FittedSpectrum, by_region
from flavormix_core.arrays import Floats
from flavormix_core.data.curves import share_passing
from flavormix_core.errors import FitError, InputError, quoted
from flavormix_core.figures import checks, curves, fractions, roc, structure, style
from flavormix_core.model.fractions import MOST_FLAT_CLASSES
from flavormix_core.model.posterior import pooled
from flavormix_core.pipeline.result import FitResult
from flavormix_core.reporting.tables import IN_DOUBT

Plot = tuple[go.Figure, str]
Options = ParamSpec("Options")


def _marked_if_in_doubt(
    plot: Callable[Concatenate[FitResult, Options], Plot],
) -> Callable[Concatenate[FitResult, Options], Plot]:
    """A figure is saved and shown without its fit's verdict."""

    @functools.wraps(plot)
    def marked(result: FitResult, /, *args: Options.args, **kwargs: Options.kwargs) -> Plot:
        figure, reading = plot(result, *args, **kwargs)
        return figure if result.verdict.good else style.stamped(figure, IN_DOUBT), reading

    return marked


@_marked_if_in_doubt
def of_fractions(result: FitResult, zoom: bool = True, clickable: bool = False) -> Plot:
    classes, draws = result.problem.classes, result.usable.fractions
    if result.regions:
        figure = structure.regions_figure(
            result.regions, result.true_region_fractions, curves.simulation_note(result.sample)
        )
        return figure, "Thick and thin bars are the 68% and 95% credible intervals in each region."
    is_flat = len(classes) <= MOST_FLAT_CLASSES and not result.problem.composition
    return fractions.fractions_figure(
        classes, draws, result.outlines, result.sample.truth, zoom, clickable, is_flat
    )


@_marked_if_in_doubt
def of_curves(
    result: FitResult,
    single_draws: bool = False,
    sampled_jets: bool = True,
    top: float | None = None,
) -> Plot:
    return curves.curves_figure(
        result.problem, result.sample, result.usable.curves, single_draws, sampled_jets, top=top
    ), curves.READING


@_marked_if_in_doubt
def of_peaks(result: FitResult) -> Plot:
    assert result.mode_probabilities
    return (
        curves.modes_figure(result.sample, result.mode_probabilities),
        "Each curve has exactly one peak. This is the probability that it is in each bin.",
    )


def _flavor_by_pt(result: FitResult, flavor: str | None) -> tuple[str, int, Floats | None]:
    """With its index, and its true curves if they are known. By default the heaviest."""
    flavors, truth = result.problem.classes.flavors, result.sample.truth
    if result.problem.grid.pt_bins == 1:
        raise InputError("This fit has no pT bins. Fit again with them (pt_bins=...).")
    if (flavor := flavor or flavors[-1]) not in list(flavors):
        raise InputError(f"There is no flavor {quoted(flavor)}. Choose from {', '.join(flavors)}.")
    # The labelled jets that passed a preselection do not follow the curves.
    is_known = truth and (truth.curves is not None or not result.problem.preselection)
    true_curves = truth.pt_curves if truth and is_known else None
    return (
        flavor,
        (index := flavors.index(flavor)),
        None if true_curves is None else true_curves[index],
    )


@_marked_if_in_doubt
def of_pt_curves(result: FitResult, flavor: str | None = None) -> Plot:
    flavor, index, truth = _flavor_by_pt(result, flavor)
    draws = pooled(result.usable.pt_curve_chains)[:, index]
    figure = structure.pt_curves_figure(result.sample, result.run.structure, flavor, draws, truth)
    return (
        figure,
        "Each colour is one pT bin's curve, with its 68% band. Harder jets usually score higher.",
    )


@_marked_if_in_doubt
def of_scale_factors(
    result: FitResult, flavor: str | None = None, threshold: float | str | None = None
) -> Plot:
    flavor, _, truth = _flavor_by_pt(result, flavor)
    point = result.working_points[0] if threshold is None else result.point_at(threshold)
    rows = [
        e for e in result.efficiencies(point.name) if e.flavor == flavor and e.pt_bin is not None
    ]
    passing = None if truth is None else share_passing(truth)[:, point.edge]
    return (
        structure.by_pt_figure(result.sample, result.run.structure, rows, passing),
        "Bands hold 68% and 95%. The bins share much of their error, so they move together; a "
        "scale factor is the efficiency over the guide's.",
    )


def _spectrum_in(
    result: FitResult, region: str | None
) -> tuple[FittedSpectrum, Callable[[Floats], Floats]]:
    """With a function from (strata, ...) to its bins. By default that of the first region."""
    names, grid = result.run.region_names, result.problem.grid
    if result.spectrum is None:
        raise InputError("This fit has no spectrum. Fit again with one (spectrum=...).")
    if region is not None and region not in names:
        raise InputError(
            f"There is no region {quoted(region)}. The fit has {len(names)}: {', '.join(names)}."
        )
    index = names.index(region) if region else 0
    own = result.regions[names[index]].spectrum if names else None
    return own or result.spectrum, lambda by_stratum: by_region(by_stratum, grid)[index]


def _true_signal(result: FitResult, in_bins: Callable[[Floats], Floats]) -> Floats | None:
    if not (truth := result.sample.truth) or truth.yields is None:
        return None
    return in_bins(truth.yields)[:, result.problem.classes.signal] * result.sample.total


@_marked_if_in_doubt
def of_spectrum(result: FitResult, region: str | None = None) -> Plot:
    (spectrum, in_bins), classes = _spectrum_in(result, region), result.problem.classes
    signal, note = classes.names[classes.signal], curves.simulation_note(result.sample)
    observed = in_bins(result.usable.yields.mean(axis=0)).sum(axis=1) * result.sample.total
    return (
        structure.spectrum_figure(spectrum, signal, observed, _true_signal(result, in_bins), note),
        f"The fit shares each bin's events among the classes. Below, {signal} shows as a rise "
        "above 1.",
    )


@_marked_if_in_doubt
def of_yields(
    result: FitResult, region: str | None = None, inclusive: FitResult | None = None
) -> Plot:
    """With an `inclusive` fit of the same events, also the sums of its class probabilities."""
    (spectrum, in_bins), classes = _spectrum_in(result, region), result.problem.classes
    signal, sums = classes.names[classes.signal], {}
    if inclusive:
        patterns, of_event = result.sample.patterns, result.sample.pattern_of_event
        probabilities = inclusive.class_given_pattern[
            classes.signal, inclusive.sample.pattern_of_event
        ]
        strata = patterns.groups.stratum[patterns.group[of_event]]
        summed = np.bincount(strata, probabilities, result.problem.grid.strata)
        sums["summed probabilities"] = in_bins(summed[:, None].astype(float))[:, 0]
    note, truth = curves.simulation_note(result.sample), _true_signal(result, in_bins)
    return (
        structure.yields_figure(spectrum, signal, sums, truth, note),
        f"Bands hold 68% and 95% of each bin's {signal} events, with the curves' uncertainty.",
    )


@_marked_if_in_doubt
def of_roc(result: FitResult, rejection: bool = False) -> Plot:
    return roc.methods_figure(result.rocs, result.problem.classes, rejection), roc.READING


@_marked_if_in_doubt
def of_class_rocs(result: FitResult, rejection: bool = False) -> Plot:
    return (
        roc.classes_figure(result.rocs, result.problem.classes, rejection),
        "The Bayesian classifier for each class, against all the others.",
    )


def of_checks(result: FitResult) -> dict[str, Plot]:
    if not (found := result.verdict.checks):
        raise FitError(result.doubts[0])
    plots = checks.check_figures(found, result.problem, result.sample)
    return dict(zip((check.name for check in found.all), plots, strict=True))


def of_trace(result: FitResult, name: str) -> go.Figure:
    """Also of a fit that did not converge."""
    if name not in result.run.classes:
        raise InputError(
            f"There is no class {quoted(name)}. Choose from {', '.join(result.run.classes)}."
        )
    chains = result.posterior.fraction_chains[..., result.run.classes.index(name)]
    return checks.traces_figure(chains, f"{name} fraction")
