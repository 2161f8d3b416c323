"""Effective draws per second beside nutpie and plain Stan: `python -m benchmarks.samplers [plain]`.

All get the same model and events, four chains and every core. Warm-up counts; compiling does not.
It needs the `benchmark` extra.
"""

import functools
import itertools
import shutil
import sys
import tempfile
import time
from pathlib import Path

import cmdstanpy
import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt

import flavormix_core as fm
from flavormix_core.engine.mixture_fit import fit_mixture
from flavormix_core.engine.resources import usable_cores
from flavormix_core.engine.toolchain import find_or_fetch
from flavormix_core.model.convergence import rhat_and_ess
from flavormix_core.model.priors.base import softmax
from flavormix_core.model.problem import MIN_BIN_SHARE
from flavormix_core.model.separation import LEAST_GAP, SOFTNESS, STEEPEST
from flavormix_core.pipeline.inputs import prepare
from flavormix_core.progress import no_progress

SEEDS, TUNING_SEEDS = range(101, 109), (201, 202)
# Warm-up steps, target acceptance, and how far the coefficients are centred.
SETTINGS = (100, 200, 300), (0.5, 0.6, 0.7, 0.8), (0.0, 0.5, 1.0)
FIRST_SETTINGS = 200, 0.7, 0.5


def effective_draws(fractions, curves):
    populated = curves.mean(axis=(0, 1)) >= MIN_BIN_SHARE
    return rhat_and_ess(np.concatenate([fractions, curves[:, :, populated]], axis=-1))[1].min()


def ours(problem):
    started = time.perf_counter()
    posterior = fit_mixture(problem, fm.Effort())
    return posterior.fraction_chains, posterior.curve_chains, time.perf_counter() - started


def data_of(problem, centring):
    prior, bins = problem.curve_prior, problem.patterns.bins
    pairs, halves = np.unique(np.hstack(np.split(bins, 2)), axis=1, return_inverse=True)
    data = {
        "baseline": prior.baseline,
        "basis": prior.basis,
        "pairs": pairs,
        "halves": halves.reshape(2, -1),
        "counts": problem.patterns.counts.astype(float),
    }
    if problem.separation:
        data |= {
            "fixed": prior.fixed_variance,
            "gap": problem.separation.weights.reshape(2, -1),
            "centring": np.array([centring]),
        }
    return data


@functools.cache
def compiled(name):
    """Patterns are merged and split into halves, as in our own kernel."""
    problem = prepare(fm.Run().with_prior(name))[1]
    prior = problem.curve_prior
    with pm.Model() as model:
        data = {key: pm.Data(key, value) for key, value in data_of(problem, 0.0).items()}
        fractions = pm.Dirichlet("fractions", np.ones(3))
        if name == "adaptive":
            log_scale = pm.MvNormal("log_scale", prior.log_scale_mean, prior.log_scale_covariance)
            sd = pt.sqrt(pt.exp(2 * log_scale)[:, None] + data["fixed"])
            start = np.full(prior.shape, 0.01)  # nutpie refuses a start where a gradient is 0
            shape = pm.Normal("z", 0, sd ** data["centring"][0], shape=prior.shape, initval=start)
            shape *= sd ** (1 - data["centring"][0])
        else:
            shape = pm.Normal("z", shape=prior.shape)
        logs = data["baseline"] + pt.stack([data["basis"][f] @ shape[f] for f in range(2)])
        curves = pt.special.softmax(logs, axis=1)
        if name == "adaptive":
            depth = LEAST_GAP / SOFTNESS - (curves * data["gap"]).sum()
            pm.Potential(
                "apart", (pt.softplus(depth - STEEPEST) ** 2 - pt.softplus(depth) ** 2) / 2
            )
        (c1, c2), (b1, b2) = ([curves[f][data["pairs"][jet]] for jet in range(2)] for f in range(2))
        cc, cb, bb = c1 * c2, c1 * b2 + b1 * c2, b1 * b2
        mixed, left, right = fractions[1] / 6, data["halves"][0], data["halves"][1]
        terms = (
            (fractions[0] * cc + mixed * bb, cc),
            (mixed * cb, cb),
            (mixed * cc + fractions[2] * bb, bb),
        )
        pm.Potential("events", data["counts"] @ pt.log(sum(a[left] * b[right] for a, b in terms)))
    return nutpie.compile_pymc_model(model, freeze_model=False, jitter_rvs=set())


def with_nutpie(tune, acceptance, centring, problem):
    data = data_of(problem, centring)
    model, started = compiled(problem.prior.name).with_data(**data), time.perf_counter()
    draws = nutpie.sample(
        model,
        draws=700,
        tune=tune,
        chains=4,
        cores=usable_cores(),
        seed=problem.seed,
        target_accept=acceptance,
        low_rank_modified_mass_matrix=True,
        save_warmup=False,
        progress_bar=False,
    ).posterior
    seconds, shape = time.perf_counter() - started, draws["z"].to_numpy()
    if "log_scale" in draws:
        shape = shape * problem.curve_prior.variance(draws["log_scale"].to_numpy()) ** (
            (1 - centring) / 2
        )
    return draws["fractions"].to_numpy(), softmax(problem.curve_prior.log_heights(shape)), seconds


def with_plain_stan(problem):
    bins = np.arange(problem.patterns.n_bins)
    kernel = 0.25 * np.exp(-(((bins[:, None] - bins) / 3) ** 2)) + 1e-9 * np.eye(len(bins))
    data = {
        "n_events": problem.patterns.events,
        "n_bins": len(bins),
        "bins": np.repeat(problem.patterns.bins.T + 1, problem.patterns.counts, axis=0),
        "log_guides": np.log(problem.guides),
        "kernel_root": np.linalg.cholesky(kernel),
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(Path(__file__).with_name("plain.stan"), folder)
        find_or_fetch(no_progress).start_make(
            [str(folder / "plain")], folder / "log", folder
        ).wait()
        model = cmdstanpy.CmdStanModel(exe_file=folder / "plain")
        started = time.perf_counter()
        fit = model.sample(
            data, iter_warmup=300, iter_sampling=700, seed=1, show_progress=False, output_dir=folder
        )
        seconds = time.perf_counter() - started
        fractions, curves = fit.stan_variable("fractions"), fit.stan_variable("curves")
    return fractions.reshape(4, -1, 3), curves.reshape(4, -1, 2, len(bins)), seconds


def measure(sampler, run, seeds):
    """Mean effective draws and seconds, so that a slow sample is not hidden; and the mean bbbb."""
    runs = [sampler(prepare(run.with_seed(seed))[1]) for seed in seeds]
    return np.mean([(effective_draws(f, c), s, f[..., 2].mean()) for f, c, s in runs], axis=0)


def compare(run, peer, label, seeds=SEEDS):
    (draws, seconds, mean), (theirs, their_seconds, their_mean) = (
        measure(sampler, run, seeds) for sampler in (ours, peer)
    )
    print(
        f"| {run.prior.name} | {run.simulation.events} | {seconds:.2f} s | {draws / seconds:.0f} "
        f"| {label} | {theirs / their_seconds:.0f} | "
        f"{draws / seconds * their_seconds / theirs:.2f} | {mean:.3f}, {their_mean:.3f} |",
        flush=True,
    )


def best_settings(run):
    """One after another."""

    @functools.cache
    def rate(settings):
        draws, seconds, _ = measure(functools.partial(with_nutpie, *settings), run, TUNING_SEEDS)
        return draws / seconds

    best = FIRST_SETTINGS
    for place, values in enumerate(SETTINGS[: 2 + (run.prior.name == "adaptive")]):
        best = max(((*best[:place], value, *best[place + 1 :]) for value in values), key=rate)
    return best


if __name__ == "__main__":
    print("| prior | events | time | per second | peer | its rate | ratio | mean bbbb of both |")
    if sys.argv[1:] == ["plain"]:
        compare(fm.Run().with_prior("gp"), with_plain_stan, "plain Stan", SEEDS[:1])
        sys.exit()
    for prior, events in itertools.product(("adaptive", "gp"), (500, 5000)):
        run = fm.Run().with_prior(prior).simulating(events=events).modelling(jet_correlation="none")
        settings = best_settings(run)
        compare(run, functools.partial(with_nutpie, *settings), f"nutpie {settings}")
