"""The names that `flavormix_core` hands out."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from flavormix_core.analysis.ensemble import Ensemble
from flavormix_core.analysis.estimates import Estimate
from flavormix_core.analysis.forecast import Forecast
from flavormix_core.api.result import Result
from flavormix_core.data.binning import Binning, Threshold
from flavormix_core.data.classes import PAPER_CLASSES
from flavormix_core.data.curves import Curve
from flavormix_core.data.files.columns import EventFile
from flavormix_core.data.simulation import Simulation
from flavormix_core.engine.effort import Effort
from flavormix_core.errors import FitError, FlavormixError, InputError, quoted, reworded
from flavormix_core.model.priors.catalogue import Prior
from flavormix_core.pipeline.before_fit import forecast_before_fit
from flavormix_core.pipeline.execute import fit_prepared
from flavormix_core.pipeline.file_run import file_run
from flavormix_core.pipeline.inputs import prepare, read_inputs
from flavormix_core.pipeline.run import Run
from flavormix_core.pipeline.variations import varied_problems, vary
from flavormix_core.quarks_and_gluons.multiplicities import CountFile, PoissonJets, ShippedJets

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


Table: TypeAlias = "str | Path | pd.DataFrame"


@contextlib.contextmanager
def _as_file(table: "Table | None", name: str) -> Iterator[str | None]:
    """A pandas table takes the same path as a file, so both get the same checks."""
    if table is None or isinstance(table, str | Path):
        yield None if table is None else str(table)
        return
    with tempfile.TemporaryDirectory(prefix="flavormix-") as folder:
        path = Path(folder, f"{name}.parquet")
        try:
            table.to_parquet(path, index=False)
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(
                "Give a path, or a pandas table with distinct names and one type in each column."
            ) from error
        yield str(path)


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
    return Result.of(fit_prepared(read_inputs(run).prepared(), effort or Effort(), use_cache))


@_in_pythons_words()
def fit(
    events: Table,
    *,
    guide: "Table | None" = None,
    variations: bool = False,
    use_cache: bool = True,
    **options: Any,
) -> Result:
    """Fit a file or a pandas table. The options are those of `flavormix fit`."""
    with _as_file(events, "events") as path, _as_file(guide, "guide") as guide_path:
        inputs = read_inputs(file_run(path or "", guide=guide_path, **options))
    result = replace(Result.of(fit_prepared(inputs.prepared(), Effort(), use_cache)), inputs=inputs)
    if variations and result.converged:
        result = with_variations(result, use_cache)
    if isinstance(events, str | Path):
        return replace(result, inputs=None) if isinstance(guide, str | Path | None) else result
    return replace(result, row_labels=events.index)


@_in_pythons_words()
def with_variations(result: Result, use_cache: bool = True, effort: Effort | None = None) -> Result:
    """With its shifts under other priors, classes and binnings. A file is read again."""
    _require(result, Result, "The result")
    problems = varied_problems(result.inputs or read_inputs(result.run), result.problem).items()
    return replace(
        result, variations=tuple(vary(*each, use_cache, effort or Effort()) for each in problems)
    )


@_in_pythons_words()
def forecast(run: Run) -> Forecast:
    """Cramer-Rao errors before any fit: at the truth of a simulation, or else at the guides."""
    _require(run, Run, "The run")
    return forecast_before_fit(*prepare(run))


def toys(
    run: Run | None = None,
    count: int = 200,
    *,
    scheduler: str | None = None,
    use_cache: bool = True,
) -> Ensemble:
    """Repeat a simulated run over seeds."""
    from flavormix_core.pipeline.toys import run_toys

    _require(run or Run(), Run, "The run")
    return run_toys(run or Run(), count, scheduler, use_cache)


@_in_pythons_words()
def quark_gluon(
    source: "Table | ShippedJets | PoissonJets | CountFile | None" = None,
    guide: "Table | None" = None,
    *,
    tree: str | None = None,
    guide_tree: str | None = None,
    effort: Effort | None = None,
    **settings: Any,
) -> "QuarkGluonResult":
    """Fit a table of `n_sd`, or the shipped jets. `guide` is a labelled table, or "other half"."""
    from flavormix_core.quarks_and_gluons.run import QuarkGluonRun, run_quark_gluon

    made, table = (
        (source, None)
        if isinstance(source, ShippedJets | PoissonJets | CountFile)
        else (ShippedJets(), source)
    )
    with _as_file(table, "jets") as path, _as_file(guide, "guide") as guide_path:
        run = QuarkGluonRun(
            source=made if path is None else CountFile(path=path, tree=tree),
            guide=guide_path
            if guide_path in (None, "other half")
            else CountFile(path=guide_path, tree=guide_tree),
            **settings,
        )
        return run_quark_gluon(run, True, effort or Effort())


def load(path: str | Path) -> Result:
    """Open a run bundle."""
    from flavormix_core.exchange.bundle import load_bundle

    return Result.of(load_bundle(path))
