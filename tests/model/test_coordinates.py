import numpy as np
import pytest

import flavormix_core as fm
from flavormix_core.model.approximation.modes import find_modes
from flavormix_core.model.approximation.straightened import straightened
from flavormix_core.model.approximation.transport import Transport
from flavormix_core.pipeline.inputs import prepare


def jacobian(function, point):
    return np.array(
        [(function(point + s) - function(point - s)) / 2e-6 for s in 1e-6 * np.eye(len(point))]
    )


@pytest.mark.parametrize(
    ("classes", "fractions", "prior", "bins"),
    [
        ("c,b", (0.5, 0.5), "adaptive", 8),
        ("b,l,c", (0.3, 0.3, 0.4), "adaptive", 8),
        ("cc,bb", (0.5, 0.5), "adaptive", 8),
        ("ccc,cbb,bbb", (0.5, 0.5, 0), "adaptive", 8),
        ("cc,cb,bb", (0.3, 0.3, 0.4), "gp", 24),  # with fewer coefficients than bins
    ],
)
def test_the_jacobian_is_the_determinant_of_the_map(classes, fractions, prior, bins):
    source = fm.Simulation(events=20_000, fractions=fractions)
    run = fm.Run(source=source, classes=classes, binning=fm.Binning(bins=bins))
    _, problem = prepare(run.with_prior(prior))
    mode = find_modes(problem)[0]
    mixture, mean = straightened(mode.mixture, mode.gaussian.mean), mode.gaussian.mean
    assert bool(mixture.rare) or all(fractions)
    for point in mean + 0.4 * np.random.default_rng(0).normal(size=(3, len(mean))):
        slopes = jacobian(lambda at: mixture.layout.join(mixture.plain(at)[0]), point)
        assert mixture.plain(point)[1] == pytest.approx(np.linalg.slogdet(slopes)[1], abs=1e-5)


@pytest.mark.parametrize("classes", ["c,b", "ll,cl,bl,cc,bc,bb"])
def test_along_a_straightened_ridge_the_pooled_curve_stays(classes):
    source = fm.Simulation(
        events=10**6, fractions=[1 / len(classes.split(","))] * len(classes.split(","))
    )
    _, problem = prepare(fm.Run(source=source, classes=classes))
    mode, observed = find_modes(problem)[0], problem.patterns.pooled()
    points = np.random.default_rng(0).multivariate_normal(*vars(mode.gaussian).values(), 40)

    def chi_squared(mixture):
        expected = [
            problem.likelihood.expected_jets(mixture.draws(at)).sum((0, 1, 2)) for at in points
        ]
        return np.median(np.sum((expected - observed) ** 2 / expected, axis=1))

    after = chi_squared(straightened(mode.mixture, mode.gaussian.mean))
    assert after < 3 * len(observed) < chi_squared(mode.mixture)


def test_a_banana_is_straightened_with_a_constant_jacobian():
    rng = np.random.default_rng(0)
    along, across, other = rng.standard_normal((3, 2000))
    points = np.c_[along, along**2 + 0.05 * across, 3 * other]
    gradients = np.c_[40 * along * across - along, -20 * across, -other / 3]
    transport = Transport(np.zeros(3), np.eye(3)).refitted(points, gradients, np.eye(1, 3))
    free = transport.free(points)
    assert transport.points(free) == pytest.approx(points)
    assert np.cov(free.T) == pytest.approx(np.eye(3), abs=0.7)
    slopes = np.array([jacobian(transport.points, each) for each in free[:5]])
    assert np.linalg.det(slopes) == pytest.approx(np.linalg.det(transport.root))
    by_free = np.einsum("dij,dj->di", slopes, gradients[:5])
    assert transport.gradients(points[:5], by_free) == pytest.approx(gradients[:5], abs=1e-4)
