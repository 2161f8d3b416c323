"""Posteriors with more than one mode, and what the adaptive prior plugs in."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp, softmax

import flavormix_core as fm
from flavormix_core.data.classes import Classes
from flavormix_core.data.patterns import count_patterns
from flavormix_core.engine.mixture_fit import fit_mixture
from flavormix_core.model.approximation.modes import find_modes
from flavormix_core.model.draws import Draws
from flavormix_core.model.problem import Problem
from flavormix_core.pipeline.inputs import prepare


def test_modes_that_chains_cannot_cross_get_their_exact_weights():
    """Middling jets are all c, with the c curve bent, or all b, with the b curve bent."""
    rng = np.random.default_rng(0)
    guides = np.array([[0.85, 0.13, 0.02], [0.02, 0.14, 0.84]])
    patterns, _ = count_patterns(
        rng.permutation(np.repeat([0, 1, 2], [225, 280, 215])).reshape(6, 120), 3
    )
    settings = fm.Prior(floor=0, leak=0, scale_median=0.12, scale_spread=0.1, mistag=0.2)
    problem = Problem(
        Classes(("cccccc", "bbbbbb")), patterns, guides, settings, 1, jet_correlation="none"
    )
    prior, count = problem.curve_prior, 60_000

    def evidence(flavor):
        """By importance sampling: its curve near the pooled jets, and few events of the other."""
        usual, raised = (
            stats.multivariate_normal(prior.log_scale_mean + shift, prior.log_scale_covariance)
            for shift in (0, 0.4)
        )
        scales = raised.rvs(count, rng)
        spread = np.sqrt(prior.variance(scales))
        coefficients, to_coefficients = rng.normal(0, spread), np.linalg.pinv(prior.basis[flavor])
        near = stats.multivariate_normal(
            to_coefficients @ (np.log(patterns.pooled()) - prior.baseline[flavor]),
            0.15**2 * to_coefficients @ to_coefficients.T,
        )
        own = coefficients[:, flavor] = near.rvs(count, rng)
        other = rng.beta(1, 60, count)
        fractions = np.c_[1 - other, other][:, :: 1 - 2 * flavor]
        curves = softmax(prior.log_heights(coefficients), axis=-1)
        each = problem.likelihood.probabilities(Draws.ungrouped(fractions, curves), patterns)
        weights = stats.norm.logpdf(own, 0, spread[:, flavor]).sum(axis=1) - near.logpdf(own)
        weights += usual.logpdf(scales) - raised.logpdf(scales)
        weights += problem.separation.log_density(curves[:, :, None])
        return logsumexp(np.log(each) @ patterns.counts + weights - 59 * np.log1p(-other))

    expected = softmax([evidence(0), evidence(1)])[1]
    assert 0.1 < abs(expected - 0.5) < 0.45
    assert len(find_modes(problem)) == 2
    posterior = fit_mixture(problem, fm.Effort())
    assert posterior.diagnostics.converged
    assert np.mean(np.abs(posterior.fractions[:, 1] - 0.5) < 0.3) < 0.005
    assert np.mean(posterior.fractions[:, 1] > 0.5) == pytest.approx(expected, abs=0.06)


def test_what_is_plugged_in_follows_the_guides_is_stored_and_is_plotted(result, tmp_path):
    exact = prepare(result.run.changed(guide_error=0))[1].plugged_in
    assert all(exact[name] < result.posterior.plugged_in[name] / 3 for name in ("floor", "leak"))
    result.save(tmp_path / "run.zip")
    opened = fm.load(tmp_path / "run.zip")
    fixed = replace(result.problem, prior=fm.Prior(**opened.posterior.plugged_in))
    assert np.array_equal(
        opened.prior_curves, fixed.prior_curves(len(opened.prior_curves))[:, :, 0]
    )
    assert np.array_equal(fit_mixture(fixed, fm.Effort()).curves, result.posterior.curves)


def test_a_guide_that_looks_exact_is_not_trusted_in_its_efficiency():
    _, problem = prepare(fm.Run(guide_error=0, prior=fm.Prior(scale_median=0.01, scale_spread=0.1)))
    efficiency = problem.prior_curves(2000)[:, 1, 0, 12:].sum(axis=1)
    assert 0.04 < efficiency.std() / efficiency.mean() < 0.12


def test_far_guides_do_not_bias_the_signal():
    far = {"c": fm.Curve(shift=-2, widen=0.7), "b": fm.Curve(shift=2, widen=0.7)}
    performance = fm.toys(fm.Run(guides=far, seed=8), 10).performance(2)
    assert abs(performance.bias) < 0.022
    assert performance.coverage95 >= 0.8


def test_empty_bins_of_a_dirichlet_fit_fake_no_correlation():
    source = fm.Simulation(events=112, fractions=(0.225, 0.023, 0.752))
    run = fm.Run(source=source, classes="ccccc,cccbb,cbbbb").with_prior("dirichlet")
    with np.errstate(divide="raise", invalid="raise"):
        assert not find_modes(prepare(run)[1])[0].mixture.correlation
