from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import flavormix_core as fm
from flavormix_core.data.curves import mean_position
from flavormix_core.data.patterns import Patterns
from flavormix_core.engine.mixture_fit import fit_mixture
from flavormix_core.engine.processes import cpu_quota
from flavormix_core.workflow.execute import prepare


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
    problem = replace(problem, patterns=Patterns(np.zeros((4, 1), int), np.zeros(1, int), 8))
    fractions, curves = fit_mixture(problem, fm.Effort()).thinned(400)
    expected = problem.prior_curves(4000)
    assert stats.kstest(fractions[:, 2], stats.beta(1, 2).cdf).pvalue > 0.001
    for flavor, bin_ in ((0, 2), (0, 5), (1, 1), (1, 6)):
        assert stats.ks_2samp(curves[:, flavor, bin_], expected[:, flavor, bin_]).pvalue > 0.001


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
    assert (np.diff(mean_position(result.posterior.curves)) > 0).all()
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


@pytest.mark.parametrize(
    ("content", "cores"), [("150000 100000\n", 2), ("100000 100000\n", 1), ("max 100000\n", None)]
)
def test_the_containers_quota(tmp_path, content, cores):
    (tmp_path / "cpu.max").write_text(content)
    assert cpu_quota(tmp_path) == cores
