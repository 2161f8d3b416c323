"""Run bundles: one zip that holds a whole result. docs/own-data.md describes the format."""

import io
import json
import platform
import zipfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import pandas as pd

from flavormix_core import __version__
from flavormix_core.analysis.estimates import Estimate
from flavormix_core.data.events import GuideTally
from flavormix_core.data.files.columns import NONE
from flavormix_core.data.working_points import usual_points
from flavormix_core.engine import programs
from flavormix_core.exchange import run_codec
from flavormix_core.exchange.calibration import calibration_bytes
from flavormix_core.exchange.consistency import check_consistent
from flavormix_core.exchange.outputs import table_bytes
from flavormix_core.model.problem import Problem
from flavormix_core.pipeline.result import FitResult, Variation
from flavormix_core.reporting.frames import frames
from flavormix_core.reporting.repeat_command import fit_command, without_folders
from flavormix_core.reporting.report import report_html
from flavormix_core.reporting.summary import summary
from flavormix_core.storage import packing
from flavormix_core.storage.archive import BUNDLE_FORMAT, opened_bundle

MOST_CSV_EVENTS = 1_000_000
# The adaptive prior of format 1 had none of these terms. Its floor was not stored; this is the one
# that its plots showed.
FIRST_ADAPTIVE = {
    "floor": 0.0175,
    "leak": 0.0,
    "mistag": 0.0,
    "reshape": 0.0,
    "tilt": 0.0,
    "tail_stiffness": 0.2,
}


def bundle_bytes(result: FitResult) -> bytes:
    manifest = {
        "format": BUNDLE_FORMAT,
        "run": run_codec.encode(without_folders(result.run)),
        "command": fit_command(result.run),
        "versions": {
            "flavormix": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in ("cmdstanpy", "numpy")},
        },
        "summary": summary(result),
    }
    parts: dict[str, str | bytes] = {
        "manifest.json": json.dumps(manifest, indent=1),
        "draws.npz": packing.pack_posterior(result.posterior),
        "events.npz": packing.pack_sample(result.sample, result.problem),
        "model.stan": programs.source("mixture"),
        "report.html": report_html(result),
    }
    if result.converged:
        parts |= {
            f"tables/{name}.csv": table.to_csv(index=False)
            for name, table in frames(result).items()
        }
        parts[f"tables/events{event_suffix(result)}"] = event_table(result)
        if result.scale_factor_covariance.size:
            parts["calibration.json"] = calibration_bytes(result, compressed=False)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return buffer.getvalue()


def event_suffix(result: FitResult) -> str:
    return ".parquet" if result.sample.events > MOST_CSV_EVENTS else ".csv"


def event_table(result: FitResult) -> bytes:
    """The file of per-event class probabilities."""
    table = result.event_probabilities().round(6)
    files = table.index.get_level_values("file") if len(result.sample.files) > 1 else None
    table = table.reset_index(drop=True)
    table.insert(0, "row", result.sample.rows)
    if isinstance(files, pd.CategoricalIndex):
        # The same file, and no formula to a spreadsheet.
        table.insert(0, "file", files.map(lambda name: name if name[:1].isalnum() else f"./{name}"))
    return table_bytes(table, event_suffix(result), quote_text=True)


def load_bundle(file: str | Path | IO[bytes]) -> FitResult:
    with opened_bundle(file) as parts:
        return _restored(*parts)


def _restored(manifest: dict[str, Any], events: bytes, draws: bytes) -> FitResult:
    def estimates(each: dict[str, Any]) -> dict[str, Estimate]:
        return {str(name): Estimate.of_json(numbers) for name, numbers in each.items()}

    run, stored = run_codec.decode(manifest["run"]), manifest["summary"]
    sample, of_problem = packing.unpack_sample(events)
    posterior = packing.unpack_posterior(draws)
    variations = tuple(
        Variation(
            str(v["label"]),
            v["fractions"] and estimates(v["fractions"]),
            None,
            {str(point): estimates(each) for point, each in v.get("scale_factors", {}).items()},
            {str(name): estimates(each) for name, each in v.get("regions", {}).items()},
        )
        for v in stored.get("variations", ())
    )
    problem = Problem(
        run.class_list,
        prior=run.prior,
        seed=run.seed,
        jet_correlation=run.structure.jet_correlation,
        **of_problem,
    )
    result = FitResult(run, sample, problem, posterior, bool(stored["cached"]), variations)
    check_consistent(result)
    return _from_format_1(result) if manifest["format"] == 1 else result


def _from_format_1(result: FitResult) -> FitResult:
    """It holds only the smoothed guide, whose weight column was used only if it was named."""
    run, sample, problem, posterior = result.run, result.sample, result.problem, result.posterior
    if run.guide_file and not run.guide_file.weight:
        run = run.changed(guide_file=run.guide_file.changed(weight=NONE))
    if not run.has_generic_guides:
        tally = GuideTally.of_curves(problem.guides)
        sample = replace(sample, guide=tally)
        problem = replace(problem, working_points=usual_points(tally.passing[-1]))
    if run.prior.name == "adaptive":
        floor = {} if run.prior.floor is None else {"floor": run.prior.floor}
        posterior = replace(posterior, plugged_in=FIRST_ADAPTIVE | floor)
    return replace(result, run=run, sample=sample, problem=problem, posterior=posterior)
