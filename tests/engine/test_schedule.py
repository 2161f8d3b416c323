"""What follows a round of sampling."""

import numpy as np
import pytest

from flavormix_core.engine.nuts import Chains, Plan
from flavormix_core.engine.schedule import MAX_DRAWS, MAX_RUNS, next_plan
from flavormix_core.model.convergence import Diagnostics

PLAN = Plan(np.eye(2), acceptance=None, warmup=15)
POINTS = np.random.default_rng(0).normal(0, [1, 10], (4, 450, 2))


def after(rhat=1.0, ess=1000, divergences=0, draws=1800, runs=1, plan=PLAN, tail=None):
    divergent = np.arange(1800).reshape(4, -1) < divergences
    found = Diagnostics(rhat, ess, divergences, draws, 1, tail)
    return next_plan(plan, Chains(POINTS, divergent, 0.2, 0), found, runs)


@pytest.mark.parametrize(
    "state",
    [
        {},
        {"divergences": 50, "runs": MAX_RUNS},
        {"rhat": 1.02, "ess": 2000, "draws": 4 * MAX_DRAWS},
        {"rhat": 1.5, "ess": 5, "runs": 4},
    ],
    ids=["converged", "still diverging", "out of draws", "out of reach"],
)
def test_when_there_is_no_more_to_do(state):
    assert after(**state) is None


@pytest.mark.parametrize(
    ("state", "more"), [({"rhat": 1.011}, 112), ({"ess": 250}, 270), ({"tail": 100}, 450)]
)
def test_too_few_draws_are_continued_without_a_warm_up(state, more):
    plan = after(**state)
    assert (plan.warmup, plan.draws, plan.step_size) == (0, more, 0.2)


def test_divergences_raise_the_acceptance_step_by_step():
    first = after(divergences=20)
    assert (first.acceptance, after(divergences=20, plan=first).acceptance) == (0.95, 0.985)


def test_poor_mixing_takes_the_metric_from_the_draws_unless_the_chains_are_stuck():
    assert np.diag(after(rhat=1.1, ess=40).metric) == pytest.approx([1, 100], rel=0.1)
    stuck = after(rhat=3, ess=4, divergences=1500)
    assert (stuck.step_size, stuck.metric.tolist()) == (0.02, PLAN.metric.tolist())
