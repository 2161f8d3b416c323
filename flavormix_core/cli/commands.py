"""What each command calls and prints."""

import importlib
import json
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from flavormix_core.api import functions as api
from flavormix_core.api.hand_over import fit_and_hand_over
from flavormix_core.cli.progress import ProgressLine
from flavormix_core.engine import programs
from flavormix_core.errors import InputError, quoted
from flavormix_core.exchange.outputs import (
    SIMULATED,
    SIMULATED_DECIMALS,
    checked_output,
    table_bytes,
    write_whole,
)
from flavormix_core.options import BY_NAME
from flavormix_core.paths import SOURCES
from flavormix_core.pipeline.before_fit import forecast_before_fit
from flavormix_core.pipeline.file_run import file_run
from flavormix_core.pipeline.inputs import read_inputs
from flavormix_core.pipeline.studies import Replica, Study
from flavormix_core.reporting import tables

# Beyond this share of failed fits, an ensemble's coverage describes the failures.
MOST_FAILED_TOYS = 0.1


def _say(*messages: str) -> None:
    for message in messages:
        print(message, file=sys.stderr)


def _print_json(summary: dict[str, Any]) -> None:
    print(json.dumps(summary, allow_nan=False))


def _prior(options: Namespace) -> api.Prior:
    known = [
        name for name in type(api.Prior(name=options.prior).kind).model_fields if name != "modes"
    ]
    pairs = (each.partition("=") for each in options.set)
    settings = {name: value.split(",") if "," in value else value for name, _, value in pairs}
    if unknown := settings.keys() - set(known):
        raise InputError(
            f"The {options.prior} prior has no setting {quoted(unknown.pop())}. Choose from "
            f"{', '.join(known)}, or choose another prior (--prior)."
        )
    return api.Prior(name=options.prior, modes=options.modes, **settings).on_its_own()


def _simulation(options: Namespace) -> dict[str, Any]:
    return {
        name: value for name, value in vars(options).items() if name in api.Simulation.model_fields
    }


def serve(options: Namespace) -> int:
    sys.path.insert(0, str(SOURCES))
    server = importlib.import_module("pages.hosting.server")
    server.serve(
        options.host, options.port, options.base_path, options.open_access, not options.no_browser
    )
    return 0


def setup(options: Namespace) -> int:
    with ProgressLine() as progress:
        programs.build(progress=progress)
        if options.presets:
            from flavormix_core.teaching.presets import fit_presets

            fit_presets(progress)
    _say("The models are ready.")
    return 0


def simulate(options: Namespace) -> int:
    out = checked_output(options.out, SIMULATED)
    events = api.simulate(classes=options.classes, **_simulation(options)).round(SIMULATED_DECIMALS)
    write_whole(out, table_bytes(events, out.suffix))
    _say(f"Wrote {len(events):,} simulated events to {out}.")
    return 0


def fit(options: Namespace) -> int:
    given = {name: getattr(options, name) for name in BY_NAME}
    run = file_run(options.file, prior=_prior(options), seed=options.seed, **given)
    if options.forecast:
        if options.out or options.variations or options.calibration or run.other_guides:
            raise InputError(
                "A forecast makes no fit to save or to vary. Drop --forecast, or drop --out, "
                "--calibration, --variations and --other-guides."
            )
        return _print_forecast(run, options.json)
    with ProgressLine() as progress:
        effort, use_cache = api.Effort(progress=progress), not options.no_cache
        result = fit_and_hand_over(
            run, effort, use_cache, options.variations, options.calibration, options.out
        )
    return _print_result(result, options.json)


def show(options: Namespace) -> int:
    return _print_result(api.load(options.bundle), options.json)


def _print_forecast(run: api.Run, as_json: bool) -> int:
    run, sample, problem = read_inputs(run).prepared()
    forecast, names = forecast_before_fit(sample, problem), problem.classes.names
    if as_json:
        errors = {"curves_free": forecast.curves_free, "curves_known": forecast.curves_known}
        finite = {
            k: {
                n: sd if sd < float("inf") else None
                for n, sd in zip(names, v.tolist(), strict=True)
            }
            for k, v in errors.items()
        }
        _print_json(
            {
                **finite,
                "flat_directions": forecast.flat_directions,
                "cut_flow": dict(sample.cut_flow),
            }
        )
    else:
        rows = tables.forecast_rows(run, forecast), tables.cut_flow_rows(sample.cut_flow)
        print(*map(tables.as_text, rows), sep="\n\n")
    _say(*sample.notes)
    return 0


def _print_result(result: api.Result, as_json: bool) -> int:
    if as_json:
        _print_json(result.to_json())
    elif result.converged:
        print(*tables.text_tables(result), sep="\n\n")
    _say(*result.warnings)
    return 0 if result.converged else 1


def _toy_run(options: Namespace) -> Study:
    if options.like:
        given = {
            name for name, usual in options.toy_defaults.items() if getattr(options, name) != usual
        }
        if extra := given - {"like", "count", "seed", "scheduler", "json", "no_cache"}:
            raise InputError(
                f"--like takes its set-up from the run. Drop --{extra.pop().replace('_', '-')}."
            )
        return Replica.of(api.load(options.like)).with_seed(options.seed)
    return api.Run(
        source=api.Simulation(**_simulation(options)),
        classes=options.classes,
        binning=api.Binning(bins=options.bins),
        structure=api.Structure(jet_correlation=options.jet_correlation),
        prior=_prior(options),
        guide_error=options.guide_error,
        seed=options.seed,
    )


def toys(options: Namespace) -> int:
    from flavormix_core.pipeline.toys import run_toys

    run = _toy_run(options)
    with ProgressLine() as progress:
        ensemble = run_toys(run, options.count, options.scheduler, not options.no_cache, progress)
    if options.json:
        _print_json(ensemble.to_json())
    else:
        print(
            *([tables.as_text(ensemble.rows())] if ensemble.rows() else []),
            ensemble.headline(),
            sep="\n\n",
        )
    _say(*(f"The toy with seed {toy.seed} failed: {toy.failure}" for toy in ensemble.failed[:10]))
    return 1 if len(ensemble.failed) > MOST_FAILED_TOYS * options.count else 0


def quark_gluon(options: Namespace) -> int:
    names = ("z_cut", "beta", "theta_cut", "smearing")
    setting = {name: value for name in names if (value := getattr(options, name)) is not None}
    if options.file and setting:
        raise InputError(
            "A table's counts are already made. Drop the soft-drop options, or the file."
        )
    with ProgressLine() as progress:
        source = options.file or api.ShippedJets(**setting)
        result = api.quark_gluon(
            source,
            options.guide,
            tree=options.tree,
            guide_tree=options.guide_tree,
            effort=api.Effort(progress=progress),
            seed=options.seed,
        )
    if options.json:
        _print_json(result.to_json())
        _say(*result.warnings)
    else:
        print(result)
    return 0 if result.converged else 1


COMMANDS: dict[str, Callable[[Namespace], int]] = {
    "serve": serve,
    "setup": setup,
    "simulate": simulate,
    "fit": fit,
    "show": show,
    "toys": toys,
    "quark-gluon": quark_gluon,
}
