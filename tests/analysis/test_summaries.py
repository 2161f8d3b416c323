import numpy as np
import pytest
from scipy import stats
from scipy.spatial import Delaunay

import flavormix_core as fm
from flavormix_core.analysis.credible_regions import credible_regions, density_ratio
from flavormix_core.analysis.ensemble import Ensemble, Toy
from flavormix_core.data.classes import Classes


@pytest.mark.parametrize("alpha", [(30, 60, 10), (150, 300, 2), (3e5, 6e5, 1e5)])
def test_regions_hold_their_share_of_new_draws(alpha):
    rng = np.random.default_rng(0)
    regions, fresh = credible_regions(rng.dirichlet(alpha, 2000)), rng.dirichlet(alpha, 5000)
    for level, outlines in regions.items():
        inside = Delaunay(max(outlines, key=len)[:, :2]).find_simplex(fresh[:, :2]) >= 0
        assert inside.mean() == pytest.approx(level, abs=0.035)


@pytest.mark.parametrize(
    ("alpha", "truth"),
    [((30, 60, 10), (0.3, 0.6, 0.1)), ((40, 60, 1), (0.4, 0.6, 0)), ((8, 3), (0.8, 0.2))],
)
def test_the_density_ratio_matches_a_dirichlet(alpha, truth):
    exact = stats.dirichlet(alpha).pdf(truth) / stats.dirichlet(np.ones(len(alpha))).pdf(truth)
    draws = np.random.default_rng(0).dirichlet(alpha, 20_000)
    assert density_ratio(draws, np.array(truth)) == pytest.approx(exact, rel=0.2)


def test_a_failed_toy_counts_as_a_miss():
    good = [
        Toy(seed, (fm.Estimate.of_fitted_fraction(mean, 0.1),) * 2)
        for seed, mean in enumerate((0.5, 0.65, 0.2))
    ]
    summary = Ensemble(
        Classes(("c", "b")), np.array([0.5, 0.5]), (*good, Toy(9, failure="lost"))
    ).to_json()
    found = summary["fractions"]["b"]
    assert (summary["count"], summary["failed"], found["coverage68"], found["coverage95"]) == (
        4,
        1,
        0.25,
        0.5,
    )
    assert (found["bias"], found["rmse"]) == pytest.approx((-0.05, np.sqrt(0.1125 / 3)))
