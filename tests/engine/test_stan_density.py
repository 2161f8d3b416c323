"""Stan's log density against enumeration over permutations."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import flavormix_core as fm
from flavormix_core.data.classes import Classes
from flavormix_core.data.patterns import Grid, Patterns, Preselection, event_codes
from flavormix_core.engine import programs
from flavormix_core.engine.nuts import stan_model
from flavormix_core.model.approximation.modes import find_modes
from flavormix_core.model.approximation.straightened import can_be_straightened, straightened
from flavormix_core.model.approximation.transport import Transport
from flavormix_core.model.problem import Composition, Problem
from tests.support.oracles import all_classes, conditional_probability

BINS = 5
ADAPTIVE = fm.Prior(floor=0.02, leak=0.05, reshape=1)


def patterns_of(rng, jets, n_bins, grid, preselection=None, events=14):
    bins, pt = (
        rng.integers(n_bins, size=(jets, events)),
        rng.integers(grid.pt_bins, size=(jets, events)),
    )
    if preselection:
        bins[: preselection.jets] = bins[: preselection.jets].clip(preselection.edge)
    codes = event_codes(
        pt * n_bins + bins, grid.pt_bins * n_bins, np.arange(events) % grid.strata, grid.strata
    )
    return Patterns.of_codes(*np.unique(codes, return_counts=True), jets, n_bins, grid)


def problem_of(names, prior, seed, grid=Grid(), preselection=None, correlation="none"):  # noqa: B008
    rng, classes = np.random.default_rng(seed), Classes(names)
    patterns = patterns_of(rng, classes.jets, BINS, grid, preselection)
    slopes = np.linspace(-1, 1, len(classes.flavors))[:, None] * np.arange(BINS)
    guides = np.array([rng.dirichlet(5 + 20 * np.exp(each - each.max())) for each in slopes])
    return Problem(
        classes, patterns, guides, prior, seed, (), preselection, jet_correlation=correlation
    )


def compare(problem, transported=False, rel=1e-10):
    rng, mode = np.random.default_rng(problem.seed), find_modes(problem)[0]
    mixture, size, patterns = mode.mixture, len(mode.gaussian.mean), problem.patterns
    if can_be_straightened(mixture):
        mixture = straightened(mixture, mode.gaussian.mean)
    transport = Transport(mode.gaussian.mean, np.ones(size))
    if transported:
        points = mode.gaussian.mean + rng.normal(size=(200, size))
        transport = transport.refitted(points, np.sin(points), rng.normal(size=(2, size)))
    free = transport.free(mode.gaussian.mean) + 0.3 * rng.normal(size=size)

    def enumerated(at):
        draw, log_prior = mixture.draws_and_log_prior(transport.points(at))
        each = [
            conditional_probability(
                problem.classes,
                draw,
                group,
                patterns.groups.pt[:, group],
                bins,
                problem.preselection,
            )
            for bins, group in zip(patterns.bins.T, patterns.group, strict=True)
        ]
        return patterns.counts @ np.log(each) + log_prior

    data = programs.unused_parts("mixture") | mixture.stan_data() | transport.stan_data()
    model = stan_model(programs.executable("mixture"))
    density, *gradient = model.log_prob({"free": free}, data, sig_figs=15).iloc[0]
    assert density == pytest.approx(enumerated(free), rel=rel)
    assert density == pytest.approx(mixture.log_density(transport.points(free)), rel=rel)
    step = 1e-6 * rng.normal(size=size)
    assert 2 * step @ gradient == pytest.approx(
        enumerated(free + step) - enumerated(free - step), rel=1e-4
    )


@pytest.mark.parametrize("flavors", ["cb", "lcb"])
@pytest.mark.parametrize("jets", range(1, 7))
def test_every_class_of_each_size(jets, flavors):
    compare(problem_of(all_classes(flavors, jets), ADAPTIVE, jets))


@pytest.mark.parametrize("names", [("llll", "blll", "bbll"), ("bbb", "lcb"), ("cc", "bb")])
def test_sparse_class_lists_on_a_bent_sheet(names):
    compare(problem_of(names, ADAPTIVE, 0), transported=True)


def test_a_straightened_ridge_across_regions_and_a_spectrum():
    compare(problem_of(("cccc", "ccbb", "bbbb"), ADAPTIVE, 2, Grid(1, 2, 2), None, "fit"))


@pytest.mark.parametrize(
    "settings",
    [
        {"name": "gp", "gp_variances": (0.1, 0.5), "gp_lengths": (1, 30)},
        {"name": "dirichlet"},
        {"name": "unimodal"},
        {"name": "unimodal", "mode_concentration": 0},
        {"name": "point", "modes": (2, 4)},
    ],
)
def test_each_prior_with_all_but_pt(settings):
    names, prior = ("cccc", "ccbb", "bbbb"), fm.Prior(**settings)
    compare(problem_of(names, prior, 1, Grid(1, 2, 2), Preselection(1, 2), "fit"))


@pytest.mark.parametrize(
    ("jets", "flavors", "composition"),
    list(itertools.product((2, 3, 4), ("cb", "lcb"), (False, True))),
)
def test_every_feature_at_once(jets, flavors, composition):
    problem = problem_of(
        all_classes(flavors, jets), ADAPTIVE, jets, Grid(3, 2, 2), Preselection(jets // 2, 3), "fit"
    )
    if composition:
        rng, groups = np.random.default_rng(0), problem.patterns.groups
        labels = rng.integers(len(flavors), size=(jets, 60))
        events = Patterns(labels, np.ones(60), len(flavors), np.arange(60) % len(groups), groups)
        problem = replace(problem, composition=Composition(events, 0.1))
    compare(problem)


@pytest.mark.parametrize(
    "names", [("ccbbbb", "bbbbbb"), ("cbbbb", "bbbbb"), ("cbbb", "bbbb"), ("ccbb", "bbbb")]
)
def test_an_event_that_no_class_explains_keeps_its_tiny_probability(names):
    """Under a sharp tagger, where its rounding errors could be far larger than it is."""
    problem = problem_of(names, fm.Prior(name="gp", gp_variance=1e-4), 0)
    guides = np.exp(np.outer([-2.5, 2.5], np.arange(BINS)))
    patterns = Patterns.ungrouped(np.zeros((len(names[0]), 1), int), np.ones(1, int), BINS)
    compare(
        replace(problem, guides=guides / guides.sum(1, keepdims=True), patterns=patterns), rel=1e-7
    )
