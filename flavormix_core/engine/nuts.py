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

from flavormix_core.arrays import Bools, Floats
from flavormix_core.engine import programs
from flavormix_core.errors import FitError
from flavormix_core.model.priors.base import Tuning

CHAINS = 4
SAMPLER_COLUMNS = 7
# CmdStanPy changes the working folder and the environment of the whole process.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Plan(Tuning):
    metric: Floats  # a covariance matrix, or only its diagonal


@dataclass(frozen=True)
class Chains:
    points: Floats  # (chains, draws, size)
    divergent: Bools  # (chains, draws)
    step_size: float
    gradients: int

    def followed_by(self, later: "Chains") -> "Chains":
        return Chains(
            np.concatenate([self.points, later.points], axis=1),
            np.concatenate([self.divergent, later.divergent], axis=1),
            later.step_size,
            self.gradients + later.gradients,
        )


class _IterationCounter(io.TextIOBase):
    """Stands in for standard output, the only place where CmdStanPy reports progress."""

    def __init__(self, report: Callable[[float], None]) -> None:
        self.report = report
        self.shares: dict[str, float] = {}

    def write(self, text: str) -> int:
        if line := re.search(r"Chain \[(\d+)\] Iteration: +(\d+) / (\d+)", text):
            self.shares[line[1]] = int(line[2]) / int(line[3])
            self.report(sum(self.shares.values()) / CHAINS)
        return len(text)


@functools.cache
def stan_model(executable: Path) -> cmdstanpy.CmdStanModel:
    # Its warnings repeat what the diagnostics say, and its errors are raised as well.
    cmdstanpy.utils.get_logger().setLevel(logging.CRITICAL)
    return cmdstanpy.CmdStanModel(exe_file=executable)


def run_chains(
    executable: Path,
    data: dict[str, Any],
    starts: list[dict[str, Any]],
    plan: Plan,
    *,
    seed: int,
    threads: int,
    seconds: float,
    report: Callable[[float], None] | None,
) -> Chains:
    """Raises TimeoutError after `seconds`."""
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
                stack.enter_context(contextlib.redirect_stdout(_IterationCounter(report)))
            draws = (
                stan_model(executable)
                .sample(
                    data,
                    chains=CHAINS,
                    parallel_chains=min(threads, CHAINS),
                    seed=seed,
                    inits=starts,
                    metric="dense_e" if plan.metric.ndim == 2 else "diag_e",
                    inv_metric=(plan.metric + plan.metric.T) / 2,
                    step_size=plan.step_size,
                    iter_warmup=plan.warmup,
                    iter_sampling=plan.draws,
                    max_treedepth=plan.max_depth,
                    output_dir=folder,
                    show_progress=False,
                    show_console=report is not None,
                    refresh=25,
                    sig_figs=6,
                    timeout=seconds,
                    **adaptation,
                )
                .draws()
                .transpose(1, 0, 2)
            )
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
    points = draws[..., SAMPLER_COLUMNS:]
    return Chains(points, divergent > 0, float(np.median(step_size[:, -1])), int(gradients.sum()))
