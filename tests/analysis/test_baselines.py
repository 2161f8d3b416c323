import numpy as np
import pytest
from iminuit import Minuit

import flavormix_core as fm
from flavormix_core.analysis.baselines import cut_and_count, template_fit
from flavormix_core.pipeline.inputs import prepare
from tests.support.oracles import event_probability


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_template_fit_agrees_with_iminuit(seed):
    _, problem = prepare(fm.Run().with_seed(seed))
    patterns, names = problem.patterns, problem.classes.names
    by_class = np.array(
        [
            [event_probability([n], "cb", [1], problem.guides, b) for n in names]
            for b in patterns.bins.T
        ]
    )
    minuit = Minuit(
        lambda a, b: -2 * patterns.counts @ np.log(by_class @ [a, 1 - a - b, b]), 0.3, 0.1
    )
    minuit.limits, minuit.tol = [(0, 0.5), (0, 0.5)], 1e-4
    minuit.migrad().hesse()
    first, _, last = template_fit(problem.likelihood, patterns, problem.guides_by_pt)
    assert [first.mean, last.mean] == pytest.approx(list(minuit.values), abs=1e-4)
    assert [first.sd, last.sd] == pytest.approx(list(minuit.errors), rel=0.01)


def test_a_template_fit_reaches_the_edge():
    _, problem = prepare(fm.Run(source=fm.Simulation(fractions=(1, 0, 0)), guide_error=0))
    assert template_fit(problem.likelihood, problem.patterns, problem.guides_by_pt)[2].mean < 1e-4


def test_cut_and_count_is_right_with_right_guides():
    _, problem = prepare(fm.Run(source=fm.Simulation(events=100_000), guide_error=0))
    found = cut_and_count(problem.likelihood, problem.patterns, problem.guides_by_pt)[2]
    assert abs(found.mean - 0.1) < 3 * found.sd < 0.01
