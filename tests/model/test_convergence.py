import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from flavormix_core.model.convergence import Diagnostics, rhat_and_ess, tail_ess


@pytest.mark.parametrize("memory", [-0.3, 0.0, 0.5, 0.9])
@pytest.mark.parametrize("offset", [0.0, 0.2])
def test_rhat_and_ess_match_arviz(memory, offset):
    chains = lfilter([1], [1, -memory], np.random.default_rng(1).normal(size=(4, 601, 6)), axis=1)
    chains[0] += offset
    rhat, ess = rhat_and_ess(np.exp(chains))
    axes = {"chain_axis": 0, "draw_axis": 1}
    assert rhat == pytest.approx(array_stats.rhat(np.exp(chains), **axes), abs=1e-4)
    assert ess == pytest.approx(array_stats.ess(np.exp(chains), **axes), rel=0.03)


def test_a_constant_column_is_not_a_pass():
    rhat, ess = rhat_and_ess(np.ones((4, 500, 1)))
    assert not Diagnostics(rhat[0], ess[0], 0, 2000).converged


@pytest.mark.parametrize(
    ("rhat", "ess", "divergences", "converged"),
    [(1.01, 400, 10, True), (1.011, 400, 0, False), (1.0, 399, 0, False), (1.0, 400, 11, False)],
)
def test_the_criteria(rhat, ess, divergences, converged):
    assert Diagnostics(rhat, ess, divergences, 2000).converged == converged


def test_the_tails_effective_size_matches_arviz():
    noise = np.random.default_rng(1).standard_normal((4, 600, 3))
    chains = lfilter([1], [1, -0.6], noise, axis=1)
    expected = array_stats.ess(chains, chain_axis=0, draw_axis=1, method="tail", prob=0.05)
    assert tail_ess(chains) == pytest.approx(expected, rel=0.03)
