"""Stan's log density against enumeration over permutations."""

import numpy as np
import pytest

import flavormix_core as fm
from flavormix_core.data.classes import Classes
from flavormix_core.data.patterns import count_patterns
from flavormix_core.engine import programs
from flavormix_core.engine.nuts import stan_model
from flavormix_core.model.approximation.laplace import search
from flavormix_core.model.likelihood import Likelihood
from flavormix_core.model.mixture import Mixture
from tests.support.oracles import all_classes, event_probability

BINS = 7
ADAPTIVE = fm.Prior(floor=0.02, leak=0.05, reshape=1)


def compare(names, prior, seed):
    rng = np.random.default_rng(seed)
    classes = Classes(names)
    events = rng.integers(BINS, size=(classes.jets, 12))
    guides = rng.dirichlet(np.full(BINS, 5), len(classes.flavors))
    mixture = Mixture(
        Likelihood(classes), count_patterns(events, BINS)[0], prior.kind.build(guides)
    )
    mixture, gaussian, _ = search(mixture, np.full(len(classes), 1 / len(classes))).approximation()
    point = gaussian.mean + 0.3 * rng.normal(size=len(gaussian.mean))

    def enumerated(at):
        fractions, curves = mixture.draws(at)
        each = [event_probability(names, classes.flavors, fractions, curves, e) for e in events.T]
        return np.log(each).sum() + mixture.log_prior(at)

    model = stan_model(programs.executable("mixture"))
    density, *gradient = model.log_prob(
        mixture.stan_parameters(point),
        programs.unused_parts("mixture") | mixture.stan_data(),
        sig_figs=15,
    ).iloc[0]
    assert density == pytest.approx(enumerated(point), rel=1e-10)
    step = 1e-6 * rng.normal(size=len(point))
    assert 2 * step @ gradient == pytest.approx(
        enumerated(point + step) - enumerated(point - step), rel=1e-4
    )


@pytest.mark.parametrize("flavors", ["cb", "lcb"])
@pytest.mark.parametrize("jets", range(1, 7))
def test_every_class_of_each_size(jets, flavors):
    compare(all_classes(flavors, jets), ADAPTIVE, jets)


@pytest.mark.parametrize("names", [("llll", "blll", "bbll"), ("bbb", "lcb"), ("cc", "bb")])
def test_sparse_class_lists(names):
    compare(names, ADAPTIVE, 0)


@pytest.mark.parametrize(
    "settings",
    [
        {"name": "gp"},
        {"name": "dirichlet"},
        {"name": "unimodal"},
        {"name": "point", "modes": (2, 6)},
    ],
)
def test_each_prior(settings):
    compare(("cccc", "ccbb", "bbbb"), fm.Prior(**settings), 1)
