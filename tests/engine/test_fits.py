from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

import flavormix_core as fm
from flavormix_core.data.curves import mean_position
from flavormix_core.data.patterns import Patterns
from flavormix_core.engine.mixture_fit import fit_mixture
from flavormix_core.pipeline.inputs import prepare


def test_the_same_seed_gives_the_same_draws_on_any_number_of_threads(result):
    again = fit_mixture(result.problem, fm.Effort(threads=1))
    assert np.array_equal(again.curves, result.posterior.curves)
    other = fit_mixture(replace(result.problem, seed=12), fm.Effort())
    assert not np.array_equal(other.fractions[:10], result.posterior.fractions[:10])


@pytest.mark.parametrize("name", ["adaptive", "gp", "dirichlet", "unimodal", "point"])
def test_without_events_the_sampler_returns_the_prior(name):
    """The prior's draws follow its definition, so this checks every Jacobian in Stan."""
    prior = fm.Prior(name=name, modes=(3, 7) if name == "point" else None, scale_spread=0.7)
    _, problem = prepare(fm.Run(prior=prior, binning=fm.Binning(bins=8)))
    problem = replace(
        problem,
        patterns=Patterns.ungrouped(np.zeros((4, 1), int), np.zeros(1, int), 8),
        jet_correlation="none",
    )
    draws = fit_mixture(problem, fm.Effort()).thinned(400)
    fractions, curves = draws.fractions[:, 0], draws.curves[:, :, 0]
    expected = problem.prior_curves(4000)[:, :, 0]
    assert stats.kstest(fractions[:, 2], stats.beta(1, 2).cdf).pvalue > 0.001
    for flavor, bin_ in ((0, 2), (0, 5), (1, 1), (1, 6)):
        assert stats.ks_2samp(curves[:, flavor, bin_], expected[:, flavor, bin_]).pvalue > 0.001


@pytest.mark.parametrize(
    ("classes", "fractions"), [("c,b", (0.7, 0.3)), ("b,l,c", (0.3, 0.5, 0.2))]
)
def test_one_jet_agrees_with_weighted_draws_from_the_prior(classes, fractions):
    source = fm.Simulation(events=150, fractions=fractions)
    run = fm.Run(
        source=source, classes=classes, binning=fm.Binning(bins=5), prior={"floor": 0.02, "leak": 0}
    )
    result = fm.execute(run)
    curves = result.problem.prior_curves(200_000)[:, :, 0]
    shares = np.random.default_rng(0).dirichlet(np.ones(len(fractions)), len(curves))
    pooled = np.einsum("df,dfm->dm", shares @ run.class_list.content, curves)
    logs = np.log(pooled + 1e-300) @ result.sample.patterns.pooled()
    weights = np.exp(logs - logs.max())
    for fitted, drawn in ((result.posterior.fractions, shares), (result.posterior.curves, curves)):
        distance = fitted.mean(axis=0) - np.average(drawn, axis=0, weights=weights)
        assert (np.abs(distance) < 0.2 * fitted.std(axis=0)).all()


def test_a_million_single_jets_converge_with_wrong_guides():
    result = fm.execute(
        fm.Run(source=fm.Simulation(events=10**6, fractions=(0.8, 0.2)), classes="c,b")
    )
    assert result.converged
    assert result.fractions["b"].sd > 0.05  # the events leave it open, however many they are


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ({"events": 10}, {}),
        ({"fractions": (0.4, 0.6, 0)}, {}),
        ({"fractions": (0.333, 0.333, 0.333), "events": 60}, {"binning": fm.Binning(bins=60)}),
        ({"events": 10}, {"prior": fm.Prior(name="unimodal"), "binning": fm.Binning(bins=12)}),
        (
            {"events": 200},
            {
                "classes": "llll,blll,bbll",
                "prior": fm.Prior(name="unimodal"),
                "binning": fm.Binning(bins=10),
            },
        ),
        ({"events": 200}, {"classes": "lllll,cclll,bbbll"}),
    ],
)
def test_awkward_samples_converge_with_their_labels_in_order(source, options):
    result = fm.execute(fm.Run(source=fm.Simulation(**source), **options))
    assert result.converged
    # Draws out of order are dropped, so compare with the truth, and see that few were dropped.
    fitted, true = map(mean_position, (result.posterior.curves.mean(axis=0), result.true_curves))
    assert np.abs(fitted - true).max() < np.ptp(true) / 2
    assert len(result.posterior.fractions) > 0.5 * result.posterior.diagnostics.draws
    for estimate, truth in zip(
        result.fractions.values(), result.sample.truth.fractions, strict=True
    ):
        assert abs(estimate.mean - truth) < 3.5 * estimate.sd


def test_point_takes_its_modes_from_the_unimodal_fit():
    run = fm.Run(source=fm.Simulation(events=150), binning=fm.Binning(bins=10))
    unimodal, point = (fm.execute(run.with_prior(name)) for name in ("unimodal", "point"))
    assert point.posterior.modes == unimodal.posterior.modes
    assert (point.posterior.curves.argmax(axis=-1) + 1 == point.posterior.modes).all()


def test_the_time_limit_ends_a_fit(result):
    with pytest.raises(fm.FitError, match="time limit"):
        fit_mixture(result.problem, fm.Effort(time_limit=0.01))


def test_a_large_sample_needs_no_retry():
    """Coordinates that are free only together must not grow with the scale of the guides' error."""
    result = fm.execute(fm.Run().simulating(events=20_000).with_seed(2))
    assert result.converged
    assert result.posterior.diagnostics.divergences == 0
    assert result.posterior.diagnostics.rounds == 1


def test_right_guides_make_no_funnel():
    run = fm.Run(guide_error=0).modelling(jet_correlation="none")
    found = [fm.execute(run.with_seed(seed)).posterior.diagnostics for seed in (41, 42, 43)]
    assert all(each.converged for each in found)
    assert sum(each.draws for each in found) < 4 * 2800  # a first round has 2,800


def test_a_large_fit_takes_a_shorter_chain_for_each_core(result):
    run = fm.Run().simulating(events=14_000).modelling(jet_correlation="none")
    four, eight = (fit_mixture(prepare(run)[1], fm.Effort(most_chains=n)) for n in (4, 8))
    assert (len(four.fraction_chains), len(eight.fraction_chains)) == (4, 8)
    assert eight.diagnostics.converged
    assert eight.fraction_chains.shape[1] < four.fraction_chains.shape[1]
    assert eight.fractions.mean(0) == pytest.approx(four.fractions.mean(0), abs=0.002)
    small = fit_mixture(result.problem, fm.Effort(most_chains=8))
    assert np.array_equal(small.curves, result.posterior.curves)


def test_one_peak_equals_a_direct_sum_over_modes_in_six_bins():
    prior = fm.Prior(name="unimodal", mode_concentration=0)
    source = fm.Simulation(events=30, fractions=(0.6, 0.4))
    run = fm.Run(source=source, classes="cc,bb", binning=fm.Binning(bins=6), prior=prior)
    result, rng = fm.execute(run.modelling(jet_correlation="none")), np.random.default_rng(0)
    patterns, evidence, signal = result.sample.patterns, np.zeros((6, 6)), 0
    for modes in np.ndindex(6, 6):
        rises = np.where(np.arange(5) < np.array(modes)[:, None], 0.5, -0.5)
        logs = np.cumsum(rises * np.abs(rng.standard_normal((40_000, 2, 5))), axis=-1)
        curves = special.softmax(np.pad(logs, ((0, 0), (0, 0), (1, 0))), axis=-1)
        share = rng.random((len(curves), 1))
        c, b = curves[..., patterns.bins].prod(axis=2).transpose(1, 0, 2)
        weights = np.exp(np.log((1 - share) * c + share * b) @ patterns.counts)
        weights *= mean_position(curves[:, 0]) < mean_position(curves[:, 1])
        evidence[modes], signal = weights.sum(), signal + weights @ share[:, 0]
    found, total = result.mode_probabilities, evidence.sum()
    assert found["c"] == pytest.approx(evidence.sum(axis=1) / total, abs=0.05)
    assert found["b"] == pytest.approx(evidence.sum(axis=0) / total, abs=0.05)
    assert np.sort(found["c"])[-2] > 0.1  # or the sum would be trivial
    assert result.fractions["bb"].mean == pytest.approx(signal / total, abs=0.02)
