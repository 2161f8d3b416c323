"""What follows a round of sampling."""

from dataclasses import replace

import numpy as np
import pytest

from flavormix_core.engine.nuts import Chains, Plan
from flavormix_core.engine.schedule import MAX_DRAWS, MAX_RUNS, next_plan
from flavormix_core.model.approximation.transport import Transport
from flavormix_core.model.convergence import Diagnostics

PLAN = Plan(Transport(np.zeros(2), np.eye(2)), acceptance=None, warmup=15)
LEARNED = replace(PLAN, keeps_gradients=True)
POINTS = np.random.default_rng(0).normal(0, [1, 10], (4, 450, 2))


def after(rhat=1.0, ess=1000, divergences=0, draws=1800, runs=1, plan=PLAN, tail=None, steps=7):
    divergent = np.arange(1800).reshape(4, -1) < divergences
    found = Diagnostics(rhat, ess, divergences, draws, 1, tail)
    return next_plan(plan, Chains(POINTS, divergent, 0.2, steps * 1800), found, runs)


@pytest.mark.parametrize(
    "state",
    [
        {},
        {"divergences": 50, "runs": MAX_RUNS},
        {"rhat": 1.02, "ess": 3000, "draws": 4 * MAX_DRAWS},
        {"rhat": 1.5, "ess": 5, "runs": MAX_RUNS},
        {"rhat": 1.8, "ess": 6, "plan": LEARNED},
        {"rhat": 1.1, "ess": 30, "draws": 9600, "plan": LEARNED},
    ],
    ids=["converged", "still diverging", "out of draws", "out of reach", "apart", "too slow"],
)
def test_when_there_is_no_more_to_do(state):
    assert after(**state) is None


@pytest.mark.parametrize(
    ("state", "more"), [({"rhat": 1.011}, 112), ({"ess": 250}, 270), ({"tail": 150}, 450)]
)
def test_too_few_draws_are_continued_without_a_warm_up(state, more):
    plan = after(**state)
    assert (plan.warmup, plan.draws, plan.step_size) == (0, more, 0.2)


def test_divergences_shorten_the_step_and_many_of_them_discard_the_run():
    few, many = after(divergences=12), after(divergences=100)
    assert (few.warmup, few.draws, bool(many.warmup)) == (0, 450, True)
    assert many.step_size < few.step_size < 0.2


def test_poor_mixing_asks_for_pilots_once_and_then_for_draws():
    assert after(rhat=1.1, ess=40).pilots == 2
    assert after(rhat=1.1, ess=40, plan=LEARNED).warmup == 0


def test_a_short_step_that_never_diverges_grows():
    assert after(ess=200, plan=LEARNED, steps=63).step_size > 0.2
    assert after(ess=200, plan=LEARNED, steps=63, divergences=8).step_size < 0.2


def test_a_lost_chain_starts_the_run_afresh():
    assert after(rhat=np.nan, ess=np.nan, plan=LEARNED).warmup
