"""The Python interface: `import flavormix_core as fm`."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flavormix_core.analysis.ensemble import Ensemble
from flavormix_core.analysis.estimates import Estimate
from flavormix_core.analysis.forecast import Forecast
from flavormix_core.data.binning import Binning
from flavormix_core.data.classes import PAPER_CLASSES
from flavormix_core.data.columns import EventFile
from flavormix_core.data.curves import Curve
from flavormix_core.data.multiplicities import CountFile, PoissonJets, ShippedJets
from flavormix_core.data.simulation import Simulation
from flavormix_core.engine.effort import Effort
from flavormix_core.errors import FitError, FlavormixError, InputError
from flavormix_core.model.priors import Prior
from flavormix_core.workflow.execute import execute, prepare
from flavormix_core.workflow.forecasts import forecast_before_fit
from flavormix_core.workflow.result import Result
from flavormix_core.workflow.run import Run, file_run
from flavormix_core.workflow.variations import varied_runs, vary

if TYPE_CHECKING:
    import pandas as pd

    from flavormix_core.workflow.quark_gluon import QuarkGluonResult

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


def fit(events: "str | Path | pd.DataFrame", *, use_cache: bool = True, **options: Any) -> Result:
    """Fit a file or a table. The options are those of `flavormix fit`, with `_` for `-`."""
    if isinstance(events, str | Path):
        return execute(file_run(events, **options), use_cache=use_cache)
    # A table takes the same path as a file, so both get the same checks.
    with tempfile.TemporaryDirectory(prefix="flavormix-") as folder:
        path = Path(folder, "table.parquet")
        try:
            events.to_parquet(path, index=False)
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(
                "Give a path, or a pandas table with distinct names and one type in each column."
            ) from error
        return fit(path, use_cache=use_cache, **options)


def with_variations(result: Result, use_cache: bool = True, effort: Effort | None = None) -> Result:
    """The result of a file or a simulation, with its shifts under other priors and binnings."""
    runs = varied_runs(result).items()
    return replace(
        result, variations=tuple(vary(*each, use_cache, effort or Effort()) for each in runs)
    )


def forecast(run: Run) -> Forecast:
    """Cramer-Rao errors before any fit: at the truth of a simulation, or else at the guides."""
    return forecast_before_fit(*prepare(run))


def toys(
    run: Run | None = None,
    count: int = 200,
    *,
    scheduler: str | None = None,
    use_cache: bool = True,
) -> Ensemble:
    """Repeat a simulated run over seeds."""
    from flavormix_core.workflow.toys import run_toys

    return run_toys(run or Run(), count, scheduler, use_cache)


def quark_gluon(
    source: str | Path | ShippedJets | PoissonJets | None = None,
    guide: str | Path | None = None,
    *,
    effort: Effort | None = None,
    **settings: Any,
) -> "QuarkGluonResult":
    """Fit a table of `n_sd`, or the shipped jets. `guide` is a labelled table, or "other half"."""
    from flavormix_core.workflow.quark_gluon import QuarkGluonRun, run_quark_gluon

    run = QuarkGluonRun(
        source=CountFile(path=str(source))
        if isinstance(source, str | Path)
        else source or ShippedJets(),
        guide=guide if guide in (None, "other half") else CountFile(path=str(guide)),
        **settings,
    )
    return run_quark_gluon(run, True, effort or Effort())


def load(path: str | Path) -> Result:
    """Open a run bundle."""
    from flavormix_core.workflow.bundle import load_bundle

    return load_bundle(path)
