"""A first look at a file, for the page that proposes columns and forecasts before it fits."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from flavormix_core.analysis.forecast import Forecast
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import Curve
from flavormix_core.data.files.columns import propose_flavors, propose_scores
from flavormix_core.data.files.formats import open_table, trees_of
from flavormix_core.data.files.reading import Reader
from flavormix_core.data.files.sources import EventFile
from flavormix_core.data.files.table import Column
from flavormix_core.data.simulation import Simulation
from flavormix_core.engine.effort import Effort
from flavormix_core.exchange.bundle import load_bundle
from flavormix_core.exchange.outputs import table_bytes, write_whole
from flavormix_core.pipeline.before_fit import forecast_before_fit
from flavormix_core.pipeline.execute import with_display_analyses
from flavormix_core.pipeline.inputs import Prepared, read_inputs
from flavormix_core.pipeline.result import FitResult
from flavormix_core.pipeline.run import Run
from flavormix_core.pipeline.variations import Varied, varied_problems

PREVIEWED_ROWS = 5


@dataclass(frozen=True)
class Contents:
    names: list[str]
    tree: str | None
    proposed: dict[str, list[str]]  # by option
    per_jet: bool


def trees_in(path: str, effort: Effort) -> list[str]:
    return trees_of(Path(path))


def inspect_file(path: str, tree: str | None, effort: Effort) -> Contents:
    if path.lower().endswith(".zip"):  # a saved run, as a guide
        return Contents([], None, {}, False)
    if (table := open_table(Path(path), tree)).events == 0:
        raise table.no_events()
    scores = propose_scores(table)
    flavors = propose_flavors(table, scores)
    per_jet = len(scores) == 1 and table.first_lengths(scores[0]) is not None
    proposed = {"scores": scores, "flavors": flavors * (len(flavors) == len(scores))}
    return Contents(table.names, tree, proposed, per_jet)


def _preview(source: EventFile) -> pd.DataFrame:
    """The first rows of the columns in use, as text."""
    reader = Reader(source)
    table, columns = reader.table, reader.columns
    chunk = next(
        table.chunks([*columns.scores, *columns.pt, *columns.eta], columns.flavors, PREVIEWED_ROWS)
    )

    def cells(column: Column) -> list[str]:
        rows = (
            column.values[:PREVIEWED_ROWS, None]
            if column.lengths is None
            else np.split(column.values, np.cumsum(column.lengths[:PREVIEWED_ROWS]))[:-1]
        )
        return [
            ", ".join(value if isinstance(value, str) else f"{value:.4g}" for value in row)
            for row in rows[:PREVIEWED_ROWS]
        ]

    return pd.DataFrame({name: cells(column) for name, column in chunk.columns.items()})


@dataclass(frozen=True)
class Survey:
    prepared: Prepared  # so that the fit does not read the file again
    forecast: Forecast
    folding: str
    preview: pd.DataFrame


def survey(run: Run, effort: Effort) -> Survey:
    effort.progress("Reading the events", 0.0)
    _, sample, problem = prepared = read_inputs(run, effort.progress).prepared()
    folded, edges = sample.folded, sample.edges
    folding = (
        f"{len(edges) - 1} bins of the {sample.score_name}, from {edges[0]:.3g} to "
        f"{edges[-1]:.3g}. The outer bins also hold {folded['no_score']:,} jets with no score, "
        f"{folded['underflow']:,} below the range and {folded['overflow']:,} above it."
    )
    assert isinstance(run.source, EventFile)
    return Survey(prepared, forecast_before_fit(sample, problem), folding, _preview(run.source))


def problems_of_shifts(run: Run, effort: Effort) -> list[Varied]:
    inputs = read_inputs(run, effort.progress)
    return varied_problems(inputs, inputs.prepared())


def open_bundle(path: str, effort: Effort) -> FitResult:
    return with_display_analyses(load_bundle(path))


@functools.cache
def example_files(folder: Path) -> tuple[Path, Path]:
    """A sample without truth, and a labelled guide whose curves are a little off."""
    classes = Classes(Run().classes)
    off = {"c": Curve(shift=-0.5, widen=0.9), "b": Curve(shift=0.5)}
    sample = (
        Simulation(events=600, fractions=(0.35, 0.57, 0.08), seed=7)
        .table(classes)
        .filter(like="score")
    )
    guide = Simulation(events=3000, curves=off, seed=8).table(classes)
    paths = folder / "example.csv", folder / "example_guide.csv"
    for path, table in zip(paths, (sample, guide), strict=True):
        write_whole(path, table_bytes(table.round(4), path.suffix))
    return paths
