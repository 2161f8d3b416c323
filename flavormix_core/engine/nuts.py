"""One run of Stan's NUTS with a given metric: the only calls to CmdStanPy."""

import contextlib
import functools
import io
import logging
import re
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cmdstanpy
import numpy as np
import pandas as pd
import pydantic_core

from flavormix_core.arrays import Bools, Floats
from flavormix_core.engine import programs
from flavormix_core.errors import FitError
from flavormix_core.model.approximation.transport import Transport
from flavormix_core.model.priors.base import Tuning

SAMPLER_COLUMNS = 7
# CmdStanPy changes the working folder and the environment of the whole process.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Plan(Tuning):
    transport: Transport
    keeps_gradients: bool = False


@dataclass(frozen=True)
class Chains:
    points: Floats  # (chains, draws, size)
    divergent: Bools  # (chains, draws)
    step_size: float
    gradients: int
    slopes: Floats | None = None  # of the log density at the points, if the plan keeps them

    def followed_by(self, later: "Chains") -> "Chains":
        return Chains(
            np.concatenate([self.points, later.points], axis=1),
            np.concatenate([self.divergent, later.divergent], axis=1),
            later.step_size,
            self.gradients + later.gradients,
        )


class _IterationCounter(io.TextIOBase):
    """Stands in for standard output, the only place where CmdStanPy reports progress."""

    def __init__(self, report: Callable[[float], None], chains: int) -> None:
        self.report, self.chains = report, chains
        self.shares: dict[str, float] = {}

    def write(self, text: str) -> int:
        if line := re.search(r"Chain \[(\d+)\] Iteration: +(\d+) / (\d+)", text):
            self.shares[line[1]] = int(line[2]) / int(line[3])
            self.report(sum(self.shares.values()) / self.chains)
        return len(text)


@functools.cache
def stan_model(executable: Path) -> cmdstanpy.CmdStanModel:
    # Its warnings repeat what the diagnostics say, and its errors are raised as well.
    cmdstanpy.utils.get_logger().setLevel(logging.CRITICAL)
    model = cmdstanpy.CmdStanModel(exe_file=executable)
    # Otherwise every run would start the program once more, just to ask what it is.
    model.exe_info = functools.cache(model.exe_info)  # type: ignore[method-assign]
    return model


def _written(data: dict[str, Any], folder: str) -> Path:
    """This takes a tenth of the time of CmdStanPy's own JSON."""
    path = Path(folder, "data.json")
    path.write_bytes(pydantic_core.to_json(data, fallback=lambda array: array.tolist()))
    return path


def run_chains(
    executable: Path,
    data: dict[str, Any],
    starts: Floats,
    plan: Plan,
    *,
    seed: int,
    threads: int,
    seconds: float,
    report: Callable[[float], None] | None,
) -> Chains:
    """Raises TimeoutError after `seconds`."""
    transport = plan.transport
    metric = transport.root**2 if transport.is_diagonal else np.ones(len(transport.root))
    adaptation: dict[str, Any] = {"adapt_engaged": False}
    if plan.warmup and plan.acceptance:
        # Only the step size: any other split of the warm-up silently replaces the metric.
        adaptation = {
            "adapt_delta": plan.acceptance,
            "adapt_init_phase": 0,
            "adapt_metric_window": 0,
            "adapt_step_size": plan.warmup,
        }
    try:
        with _ONE_AT_A_TIME, contextlib.ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="flavormix-"))
            if report:
                stack.enter_context(
                    contextlib.redirect_stdout(_IterationCounter(report, len(starts)))
                )
            fit = stan_model(executable).sample(
                _written(data | transport.stan_data(), folder),
                chains=len(starts),
                parallel_chains=min(threads, len(starts)),
                seed=seed,
                inits=[{"free": start} for start in transport.free(starts)],
                metric="diag_e",
                inv_metric=metric,
                step_size=plan.step_size,
                iter_warmup=plan.warmup,
                iter_sampling=plan.draws,
                max_treedepth=plan.max_depth,
                save_diagnostics=plan.keeps_gradients,
                output_dir=folder,
                show_progress=False,
                show_console=report is not None,
                refresh=25,
                sig_figs=6,
                timeout=seconds,
                **adaptation,
            )
            files = fit.diagnostic_files or fit.csv_files
            draws = np.stack([pd.read_csv(name, comment="#").to_numpy(float) for name in files])
    except TimeoutError:
        raise
    except (RuntimeError, ValueError, OSError) as error:
        programs.doubt_programs()
        said = getattr(error, "strerror", None) or str(error).partition("Command and output")[0]
        cause = programs.last_words(said)
        if re.search(r"retcodes=\[[^]]*-9", str(error)):
            cause = "it was killed, perhaps for lack of memory or temporary disk space"
        raise FitError(
            f"The sampler stopped before it finished: {cause}. Run the fit again."
        ) from error
    _, _, step_size, _, gradients, divergent, _ = draws[..., :SAMPLER_COLUMNS].transpose(2, 0, 1)
    size, slopes = starts.shape[1], None
    points = transport.points(draws[..., SAMPLER_COLUMNS:][..., :size])
    if plan.keeps_gradients:  # Stan writes those of the negative log density
        flat = transport.gradients(points.reshape(-1, size), -draws[..., -size:].reshape(-1, size))
        slopes = flat.reshape(points.shape)
    step = float(np.median(step_size[:, -1]))
    return Chains(points, divergent > 0, step, int(gradients.sum()), slopes)
