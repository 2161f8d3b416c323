"""Run bundles: one zip that holds a whole result. docs/own-data.md describes the format."""

import io
import json
import platform
import zipfile
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from flavormix_core import __version__
from flavormix_core.analysis.estimates import Estimate
from flavormix_core.data.columns import NONE
from flavormix_core.data.events import GuideTally
from flavormix_core.data.working_points import usual_points
from flavormix_core.engine import programs
from flavormix_core.errors import InputError
from flavormix_core.model.convergence import rhat_and_ess
from flavormix_core.model.posterior import Problem
from flavormix_core.paths import users_path
from flavormix_core.workflow import packing
from flavormix_core.workflow.commands import fit_command, without_folders
from flavormix_core.workflow.consistency import check_consistent
from flavormix_core.workflow.files import table_bytes
from flavormix_core.workflow.report import report_html
from flavormix_core.workflow.result import Result, Variation
from flavormix_core.workflow.run import Run

BUNDLE_FORMAT = 2
LARGEST_PART = 2**30
MOST_CSV_EVENTS = 1_000_000
# The adaptive prior of format 1 had none of these terms. Its floor was not stored; this is the one
# that its plots showed.
FIRST_ADAPTIVE = {"floor": 0.0175, "leak": 0.0, "mistag": 0.0, "reshape": 0.0}


def bundle_bytes(result: Result) -> bytes:
    manifest = {
        "format": BUNDLE_FORMAT,
        "run": without_folders(result.run).model_dump(mode="json"),
        "command": fit_command(result.run),
        "versions": {
            "flavormix": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in ("cmdstanpy", "numpy")},
        },
        "summary": result.to_json(),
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
            for name, table in _tables(result).items()
        }
        parts[f"tables/events{event_suffix(result)}"] = event_table(result)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return buffer.getvalue()


def _flat(estimate: Estimate | None, prefix: str = "") -> dict[str, float]:
    if estimate is None:
        return {}
    numbers = asdict(estimate)
    for level in (68, 95):
        numbers[f"low{level}"], numbers[f"high{level}"] = numbers.pop(f"interval{level}")
    return {prefix + name: number for name, number in numbers.items()}


def _tables(result: Result) -> dict[str, pd.DataFrame]:
    edges, problem = result.sample.edges, result.problem
    chains = result.posterior.curve_chains
    rhat, ess = np.reshape(
        rhat_and_ess(chains.reshape(*chains.shape[:2], -1)), (2, *chains.shape[2:])
    )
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
    }
    return {name: pd.DataFrame(table) for name, table in rows.items() if table}


def event_suffix(result: Result) -> str:
    return ".parquet" if result.sample.patterns.events > MOST_CSV_EVENTS else ".csv"


def event_table(result: Result) -> bytes:
    """The file of per-event class probabilities."""
    table = result.event_probabilities().round(6).reset_index(drop=True)
    table.insert(0, "row", result.sample.rows)
    return table_bytes(table, event_suffix(result))


def load_bundle(file: str | Path | IO[bytes]) -> Result:
    try:
        with zipfile.ZipFile(users_path(file) if isinstance(file, str | Path) else file) as archive:
            manifest = json.loads(_part(archive, "manifest.json"))
            if manifest["format"] > BUNDLE_FORMAT:
                raise InputError(
                    "This bundle was written by a newer flavormix. Upgrade to open it."
                )
            return _restored(manifest, _part(archive, "events.npz"), _part(archive, "draws.npz"))
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(
            f"The bundle cannot be opened: {error.strerror}. Check the path."
        ) from error
    except InputError:
        raise
    except Exception as error:  # zipfile, json and NumPy each have their own
        raise InputError(
            "This is not a flavormix bundle, or it is damaged. Use the zip as it was saved."
        ) from error


def _part(archive: zipfile.ZipFile, name: str) -> bytes:
    content = archive.read(name) if archive.getinfo(name).file_size <= LARGEST_PART else None
    # An .npz is a zip of its own, and may swell again.
    if content is not None and name.endswith(".npz"):
        with zipfile.ZipFile(io.BytesIO(content)) as inner:
            content = (
                content if sum(i.file_size for i in inner.infolist()) <= LARGEST_PART else None
            )
    if content is None:
        raise InputError(
            "This bundle unpacks to more than 1 GB, the limit. Save the run again with fewer bins."
        )
    return content


def _restored(manifest: dict[str, Any], events: bytes, draws: bytes) -> Result:
    def estimates(stored: dict[str, Any] | None) -> dict[str, Estimate] | None:
        return stored and {name: Estimate.of_json(numbers) for name, numbers in stored.items()}

    run, summary = Run(**manifest["run"]), manifest["summary"]
    sample, guides, points = packing.unpack_sample(events)
    posterior = packing.unpack_posterior(draws)
    variations = tuple(
        Variation(str(v["label"]), estimates(v["fractions"])) for v in summary.get("variations", ())
    )
    problem = Problem(run.class_list, sample.patterns, guides, run.prior, run.seed, points)
    result = Result(run, sample, problem, posterior, bool(summary["cached"]), variations)
    check_consistent(result)
    return _from_format_1(result) if manifest["format"] == 1 else result


def _from_format_1(result: Result) -> Result:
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
