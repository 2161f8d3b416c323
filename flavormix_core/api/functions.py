"""The names that `flavormix_core` hands out."""

import contextlib
import inspect
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flavormix_core.analysis.ensemble import Ensemble
from flavormix_core.analysis.estimates import Estimate
from flavormix_core.analysis.forecast import Forecast
from flavormix_core.api.hand_over import fit_and_hand_over
from flavormix_core.api.result import Result
from flavormix_core.api.sources import as_source
from flavormix_core.data.binning import Binning, Threshold
from flavormix_core.data.classes import PAPER_CLASSES
from flavormix_core.data.curves import Curve
from flavormix_core.data.files.formats import table_in_memory
from flavormix_core.data.files.sources import EventFile
from flavormix_core.data.simulation import Simulation
from flavormix_core.data.structure import Structure
from flavormix_core.engine.effort import Effort
from flavormix_core.errors import FitError, FlavormixError, InputError, quoted, reworded
from flavormix_core.model.priors.catalogue import Prior
from flavormix_core.options import OPTIONS
from flavormix_core.pipeline.before_fit import forecast_before_fit
from flavormix_core.pipeline.execute import execute as execute_run
from flavormix_core.pipeline.file_run import file_run
from flavormix_core.pipeline.fitted_guide import FittedGuide
from flavormix_core.pipeline.inputs import prepare, read_inputs
from flavormix_core.pipeline.result import FitResult
from flavormix_core.pipeline.run import Run
from flavormix_core.pipeline.studies import Replica
from flavormix_core.pipeline.variations import check_unchanged, varied_problems, vary
from flavormix_core.quarks_and_gluons.multiplicities import CountFile, PoissonJets, ShippedJets
from flavormix_core.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

    from flavormix_core.quarks_and_gluons.run import QuarkGluonResult

__all__ = [
    "Binning",
    "CountFile",
    "Curve",
    "Effort",
    "Ensemble",
    "Estimate",
    "EventFile",
    "FitError",
    "FlavormixError",
    "Forecast",
    "InputError",
    "PoissonJets",
    "Prior",
    "Result",
    "Run",
    "ShippedJets",
    "Simulation",
    "Structure",
    "Threshold",
    "execute",
    "fit",
    "forecast",
    "load",
    "quark_gluon",
    "simulate",
    "toys",
    "with_variations",
]


def simulate(
    events: int = 500,
    fractions: Sequence[float] = (0.3, 0.6, 0.1),
    classes: str | Sequence[str] = PAPER_CLASSES,
    **settings: Any,
) -> "pd.DataFrame":
    """Events with their true flavors. `settings` are the other fields of `Simulation`."""
    run = Run(source=Simulation(events=events, fractions=fractions, **settings), classes=classes)
    return run.simulation.table(run.class_list)


@contextlib.contextmanager
def _in_pythons_words() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        message = reworded(
            str(error), lambda name, value: f" ({name}={repr(value) if value else '...'})"
        )
        raise InputError(message) from error.__cause__


def _require(value: object, kind: type, name: str) -> None:
    if not isinstance(value, kind):
        raise InputError(f"{name} is {quoted(value)}. Give a {kind.__name__}.")


@_in_pythons_words()
def execute(run: Run, effort: Effort | None = None, use_cache: bool = True) -> Result:
    """Fit anything that a `Run` describes."""
    _require(run, Run, "The run")
    return Result.of(execute_run(run, effort, use_cache))


@_in_pythons_words()
def fit(
    events: Any,
    *,
    guide: Any = None,
    variations: bool = False,
    calibration: str | Path | None = None,
    use_cache: bool = True,
    **options: Any,
) -> Result:
    """Fit the class fractions and the score curves of a sample.

    events: A file, folder, glob or FILE:TREE, or a list of them; a dataframe, an uproot tree, an
        Awkward or NumPy array, or a dict of columns. A dict of samples gives regions.
    guide: The same, with labels; histograms; or an earlier Result or its bundle.
    prior: A name, or a Prior. modes: For the point prior, each flavor's peak bin.
    seed: The same seed gives the same draws. use_cache: Whether to read and store results.
    variations: Also refit under other priors, classes and binnings.
    calibration: A .json.gz file to take the scale factors, for correctionlib.
    """
    named_scores = options.get("scores") is not None
    path, of_source = as_source(events, "events", named_scores)
    guide_path, of_guide = as_source(guide, "guide", named_scores)
    if isinstance(of_source.get("held"), FittedGuide):
        raise InputError("A result can guide a fit, but holds no events. Give those first.")
    run = file_run(path, of_source, of_guide, guide=guide_path, **options)
    result = fit_and_hand_over(run, Effort(), use_cache, variations, calibration)
    return replace(result, row_labels=events.index) if hasattr(events, "iloc") else result


def _document_options() -> None:
    """`help(fit)` and editors then show the real keywords."""
    signature = inspect.signature(fit)
    own, keyword = list(signature.parameters.values())[:-1], inspect.Parameter.KEYWORD_ONLY
    options = [option for option in OPTIONS if option.name not in signature.parameters]
    defaults = {"prior": "adaptive", "modes": None, "seed": 1} | dict.fromkeys(
        o.name for o in options
    )
    added = [inspect.Parameter(name, keyword, default=value) for name, value in defaults.items()]
    fit.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    lines = (textwrap.fill(f"{o.name}: {o.help}", 96, subsequent_indent="    ") for o in options)
    fit.__doc__ = "\n".join([inspect.getdoc(fit) or "", *lines])


_document_options()


@_in_pythons_words()
def with_variations(result: Result, use_cache: bool = True, effort: Effort | None = None) -> Result:
    """With its shifts under other priors, classes, bins and guides. It reads the events again."""
    _require(result, Result, "The result")
    inputs = read_inputs(result.run)
    check_unchanged((main := inputs.prepared()).problem, result.problem)
    varied = varied_problems(inputs, main)
    return replace(
        result, variations=tuple(vary(each, use_cache, effort or Effort()) for each in varied)
    )


@_in_pythons_words()
def forecast(run: Run) -> Forecast:
    """Cramer-Rao errors before any fit: at the truth of a simulation, or else at the guides."""
    _require(run, Run, "The run")
    return forecast_before_fit(*prepare(run))


def toys(
    run: Run | Result | None = None,
    count: int = 200,
    *,
    scheduler: str | None = None,
    like: Result | str | Path | None = None,
    use_cache: bool = True,
) -> Ensemble:
    """Repeat a simulated run over seeds, or one that is `like` a result or its bundle."""
    from flavormix_core.pipeline.toys import run_toys

    if run and like:
        raise InputError("Toys follow either a run or a result. Give one of the two.")
    given = load(like) if isinstance(like, str | Path) else like or run or Run()
    if not isinstance(given, FitResult):
        _require(given, Run, "The run")
    study = Replica.of(given) if isinstance(given, FitResult) else given
    return run_toys(study, count, scheduler, use_cache)


@_in_pythons_words()
def quark_gluon(
    source: Any = None,
    guide: Any = None,
    *,
    tree: str | None = None,
    guide_tree: str | None = None,
    effort: Effort | None = None,
    **settings: Any,
) -> "QuarkGluonResult":
    """Fit a table of `n_sd`, or the shipped jets. `guide` is a labelled table, or "other half"."""
    from flavormix_core.quarks_and_gluons.run import QuarkGluonRun, run_quark_gluon

    def counts(given: Any, name: str, tree: str | None) -> Any:
        if (
            given is None
            or isinstance(given, Settings)
            or (isinstance(given, str) and given == "other half")
        ):
            return given
        held = None if isinstance(given, str | Path) else table_in_memory(given, name)
        return CountFile(path=name if held else str(given), tree=tree, held=held)

    run = QuarkGluonRun(
        source=counts(source, "jets", tree) or ShippedJets(),
        guide=counts(guide, "guide", guide_tree),
        **settings,
    )
    return run_quark_gluon(run, True, effort or Effort())


def load(path: str | Path) -> Result:
    """Open a run bundle."""
    from flavormix_core.exchange.bundle import load_bundle

    return Result.of(load_bundle(path))
