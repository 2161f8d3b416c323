"""A result's figures by name, each with how to read it."""

import plotly.graph_objects as go

from flavormix_core.errors import FitError, InputError, quoted
from flavormix_core.figures import checks, curves, fractions, roc
from flavormix_core.pipeline.result import FitResult

Plot = tuple[go.Figure, str]


def of_fractions(result: FitResult, zoom: bool = True, clickable: bool = False) -> Plot:
    classes, draws = result.problem.classes, result.usable.fractions
    return fractions.fractions_figure(
        classes, draws, result.regions, result.sample.truth, zoom, clickable
    )


def of_curves(result: FitResult, single_draws: bool = False) -> Plot:
    return curves.curves_figure(
        result.problem, result.sample, result.usable.curves, single_draws
    ), curves.READING


def of_roc(result: FitResult, rejection: bool = False) -> Plot:
    return roc.methods_figure(result.rocs, result.problem.classes, rejection), roc.READING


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
