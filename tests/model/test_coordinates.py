import numpy as np
import pytest

import flavormix_core as fm
from flavormix_core.model.approximation.laplace import search
from flavormix_core.model.mixture import Mixture
from flavormix_core.pipeline.inputs import prepare


@pytest.mark.parametrize("classes", ["c,b", "b,l,c", "cc,bb"])
def test_the_jacobian_is_the_determinant_of_the_map(classes):
    count = classes.count(",") + 1
    source = fm.Simulation(events=20_000, fractions=[1 / count] * count)
    _, problem = prepare(fm.Run(source=source, classes=classes, binning=fm.Binning(bins=8)))
    start = Mixture(problem.likelihood, problem.patterns, problem.curve_prior)
    adapted, gaussian, _ = search(start, source.true_fractions(problem.classes)).approximation()
    plain = Mixture(adapted.likelihood, adapted.patterns, adapted.prior)
    size = len(gaussian.mean)

    def mapped(point):
        return plain.layout.join(adapted.plain(point))

    for point in gaussian.mean + 0.4 * np.random.default_rng(0).normal(size=(3, size)):
        slopes = [
            (mapped(point + step) - mapped(point - step)) / 2e-6 for step in 1e-6 * np.eye(size)
        ]
        expected = plain.log_prior(mapped(point)) + np.linalg.slogdet(slopes)[1]
        assert adapted.log_prior(point) == pytest.approx(expected, abs=1e-5)
