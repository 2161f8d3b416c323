"""A fit with all that was asked to come of it, as Python and the command share it."""

from dataclasses import replace
from pathlib import Path

from flavormix_core.api.result import Result
from flavormix_core.engine.effort import Effort
from flavormix_core.exchange.calibration import CALIBRATION, check_guided
from flavormix_core.exchange.outputs import BUNDLE, checked_output
from flavormix_core.pipeline.execute import fit_prepared
from flavormix_core.pipeline.inputs import read_inputs
from flavormix_core.pipeline.run import Run
from flavormix_core.pipeline.variations import varied_problems, vary


def fit_and_hand_over(
    run: Run,
    effort: Effort,
    use_cache: bool,
    variations: bool,
    calibration: str | Path | None,
    bundle: str | None = None,
) -> Result:
    """Outputs and other guides are checked first, so that no fit is wasted."""
    guides = (*run.guide_file.paths, *run.other_guides) if run.guide_file else ()
    if bundle:
        checked_output(bundle, BUNDLE, *getattr(run.source, "paths", ()), *guides)
    if calibration is not None:
        check_guided(run)
        checked_output(calibration, CALIBRATION)
    effort.progress("Preparing the events", 0.0)
    inputs = read_inputs(run, effort.progress)
    main = inputs.prepared()
    varied = varied_problems(inputs, main, usual=variations)
    del inputs  # the scores are the largest thing that is held
    result = Result.of(fit_prepared(main, effort, use_cache))
    if result.converged and varied:
        result = replace(result, variations=tuple(vary(each, use_cache, effort) for each in varied))
    if bundle:
        result.save(bundle)
    if calibration is not None and result.converged:
        result.save_calibration(calibration)
    return result
