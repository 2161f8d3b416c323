"""Effective draws per second beside NumPyro and plain Stan: `python -m benchmarks.samplers`.

All three get the same events, four chains and every core. Warm-up counts; compiling does not.
It needs the `benchmark` extra.
"""

import shutil
import tempfile
import time
from pathlib import Path

import cmdstanpy
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS

import flavormix_core as fm
from flavormix_core.engine.mixture_fit import fit_mixture
from flavormix_core.engine.toolchain import find_or_fetch
from flavormix_core.model.convergence import rhat_and_ess
from flavormix_core.model.problem import MIN_BIN_SHARE
from flavormix_core.pipeline.inputs import prepare
from flavormix_core.progress import no_progress

SEEDS = (101, 102, 103, 104, 105)
numpyro.set_host_device_count(4)


def effective_draws(fractions, curves):
    populated = curves.mean(axis=(0, 1)) >= MIN_BIN_SHARE
    return rhat_and_ess(np.concatenate([fractions, curves[:, :, populated]], axis=-1))[1].min()


def ours(problem):
    started = time.perf_counter()
    posterior = fit_mixture(problem, fm.Effort())
    return posterior.fraction_chains, posterior.curve_chains, time.perf_counter() - started


def with_numpyro(problem):
    prior, patterns = problem.curve_prior, problem.patterns

    def model():
        fractions = numpyro.sample("fractions", dist.Dirichlet(jnp.ones(3)))
        z = numpyro.sample("z", dist.Normal(0, 1).expand(prior.shape))
        if problem.prior.name == "adaptive":
            scales = dist.MultivariateNormal(
                jnp.array(prior.log_scale_mean), jnp.array(prior.log_scale_covariance)
            )
            learned = jnp.exp(2 * numpyro.sample("log_scale", scales))[:, None]
            z = z * jnp.sqrt(learned + prior.fixed_variance)
        curves = numpyro.deterministic(
            "curves", jax.nn.softmax(prior.baseline + jnp.einsum("fmk,fk->fm", prior.basis, z))
        )
        (c1, c2, c3, c4), (b1, b2, b3, b4) = curves[:, patterns.bins]
        ccbb = c1 * c2 * b3 * b4 + b1 * b2 * c3 * c4 + (c1 * b2 + b1 * c2) * (c3 * b4 + b3 * c4)
        mixed = (
            fractions[0] * c1 * c2 * c3 * c4
            + fractions[1] * ccbb / 6
            + fractions[2] * b1 * b2 * b3 * b4
        )
        numpyro.factor("events", patterns.counts @ jnp.log(mixed))

    @jax.pmap
    def chains(key):
        sampler = MCMC(NUTS(model), num_warmup=300, num_samples=700, progress_bar=False)
        sampler.run(key)
        return sampler.get_samples()

    keys = jax.random.split(jax.random.PRNGKey(problem.seed), 4)
    jax.block_until_ready(chains(keys))
    started = time.perf_counter()
    draws = jax.block_until_ready(chains(keys))
    return np.array(draws["fractions"]), np.array(draws["curves"]), time.perf_counter() - started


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


def measure(sampler, prior, seeds):
    """Total effective draws over total time, so that a slow sample is not hidden."""
    runs = [sampler(prepare(fm.Run().with_prior(prior).with_seed(seed))[1]) for seed in seeds]
    draws, seconds = np.sum([(effective_draws(f, c), s) for f, c, s in runs], axis=0) / len(seeds)
    print(
        f"| {prior} | {sampler.__name__} | {seconds:.2f} s | {draws:.0f} | {draws / seconds:.0f} "
        f"| {runs[0][0][..., 2].mean():.3f} |",
        flush=True,
    )
    return draws / seconds


if __name__ == "__main__":
    print("| prior | sampler | time | effective draws | per second | bbbb of the first sample |")
    rates = {prior: measure(ours, prior, SEEDS) for prior in ("gp", "adaptive")}
    ratios = {
        f"{prior}, NumPyro": rates[prior] / measure(with_numpyro, prior, SEEDS) for prior in rates
    }
    ratios["gp, plain Stan"] = measure(ours, "gp", SEEDS[:1]) / measure(
        with_plain_stan, "gp", SEEDS[:1]
    )
    for name, ratio in ratios.items():
        print(f"{name}: flavormix is {ratio:.1f} times as fast")
