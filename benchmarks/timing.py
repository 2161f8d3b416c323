"""What the benchmarks share. Each figure is a ratio to something timed in the same run."""

import functools
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import flavormix_core as fm
from flavormix_core.engine import programs
from flavormix_core.paths import models_folder
from tests.support.processes import FLAVORMIX


def with_empty_cache():
    """For this process and those that it starts. Keep the returned folder while it is in use."""
    programs.build()
    folder = tempfile.TemporaryDirectory()
    os.environ |= {"FLAVORMIX_MODELS": str(models_folder()), "FLAVORMIX_CACHE": folder.name}
    return folder


def scratch(name):
    return Path(os.environ["FLAVORMIX_CACHE"], name)


def flavormix(*arguments):
    """Its output. In a process of its own, since the start is part of the wait."""
    return subprocess.check_output([FLAVORMIX, *map(str, arguments)], stderr=subprocess.DEVNULL)


def timed(work):
    started = time.perf_counter()
    value = work()
    return time.perf_counter() - started, value


def median_time(work, repeats=5):
    return statistics.median(timed(work)[0] for _ in range(repeats))


def fit_seconds(run, seeds):
    return statistics.median(
        fm.execute(run.with_seed(seed), use_cache=False).posterior.seconds for seed in seeds
    )


@functools.cache
def default_fit():
    seconds = fit_seconds(fm.Run(), range(200, 209))
    print(f"| the default fit | {seconds:.2f} s | | |")
    return seconds


def report(what, seconds, unit, unit_name, target=""):
    print(
        f"| {what} | {seconds:.2f} s | {seconds / unit:.2f} x {unit_name} | {target} |", flush=True
    )
