"""Ways in which guides are wrong. Each family gives true curves and guides for one toy."""

import numpy as np

import flavormix_core as fm
from flavormix_core.data.curves import PAPER_GUIDES, SCORE_RANGE

SCORES = np.linspace(*SCORE_RANGE, 96)
GN1 = dict.fromkeys("lcb", fm.Curve())
BETAS = {
    "c": fm.Curve(shape="beta", alpha=2, beta=6),
    "b": fm.Curve(shape="beta", alpha=2.5, beta=1.5),
}
BIMODAL = {
    "c": fm.Curve(shape="edited", heights=(0, 3, 1, 4, 2, 0.6, 0.3, 0.1, 0)),
    "b": fm.Curve(shape="edited", heights=(0, 0.3, 1, 1, 4, 1.5, 2, 6, 0)),
}
FAR = {"c": fm.Curve(shift=-2, widen=0.7), "b": fm.Curve(shift=2, widen=0.7)}
NEAR = {"c": fm.Curve(shift=1, widen=1.2), "b": fm.Curve(shift=-1, widen=1.2)}


def drawn(heights):
    return fm.Curve(shape="edited", heights=heights.tolist())


def efficiency(rng, flavors):
    """The part of each curve on the other flavor's side is scaled, as in real simulation."""
    above = 1 / (1 + np.exp((2 if "c" in flavors else 1) - SCORES))
    curves = {}
    for flavor, crossed in zip(flavors, (above, 1 - above), strict=True):
        factor = 1 + crossed * np.expm1(rng.normal(0.2, 0.3))
        curves[flavor] = drawn(factor * fm.Curve().density(flavor, SCORES))
    return curves, GN1


def mild(rng, flavors):
    def deformed(flavor):
        moved = fm.Curve(shift=rng.normal(0, 0.4), widen=np.exp(rng.normal(0, 0.08)))
        return drawn(moved.density(flavor, SCORES) * np.exp(rng.normal(0, 0.03) * SCORES))

    return {flavor: deformed(flavor) for flavor in flavors}, GN1


def random(c_means, b_means):
    """Truth and guide are unrelated sums of three Gaussians, with their means in these ranges."""

    def bumps(rng, low, high):
        means, widths = rng.uniform(low, high, (3, 1)), rng.uniform(1, 2.5, (3, 1))
        heights = np.exp(-0.5 * ((SCORES - means) / widths) ** 2) / widths
        return drawn(rng.dirichlet([2] * 3) @ heights)

    def family(rng, flavors):
        return tuple({"c": bumps(rng, *c_means), "b": bumps(rng, *b_means)} for _ in range(2))

    return family


def fixed(curves, guides):
    return lambda rng, flavors: (curves, guides)


FOUR_JETS = "cccc,ccbb,bbbb", (0.3, 0.6, 0.1)
TOP_PAIRS = "llll,blll,bbll", (0.1, 0.4, 0.5)
FAMILIES = {
    "paper": (fixed(GN1, PAPER_GUIDES), *FOUR_JETS, 500),
    "exact": (fixed(GN1, GN1), *FOUR_JETS, 500),
    "efficiency": (efficiency, *FOUR_JETS, 500),
    "mild": (mild, *FOUR_JETS, 500),
    "Beta": (fixed(BETAS, PAPER_GUIDES), *FOUR_JETS, 500),
    "far": (fixed(GN1, FAR), *FOUR_JETS, 500),
    "near": (fixed(GN1, NEAR), *FOUR_JETS, 500),
    "pure": (fixed(PAPER_GUIDES, GN1), *FOUR_JETS, 500),
    "bimodal": (fixed(BIMODAL, PAPER_GUIDES), *FOUR_JETS, 500),
    "random": (random((-4, 2), (3, 10)), *FOUR_JETS, 500),
    "efficiency, top pairs": (efficiency, *TOP_PAIRS, 500),
    "efficiency, top pairs, N = 5,000": (efficiency, *TOP_PAIRS, 5000),
    "mild, top pairs, N = 5,000": (mild, *TOP_PAIRS, 5000),
    "random, overlapping": (random((-4, 3), (1, 10)), *FOUR_JETS, 500),
}


def family_run(name, seed):
    family, classes, fractions, events = FAMILIES[name]
    curves, guides = family(np.random.default_rng([seed, 77]), "lb" if "l" in classes else "cb")
    source = fm.Simulation(events=events, fractions=fractions, curves=curves, seed=seed)
    return fm.Run(source=source, classes=classes, guides=guides, seed=seed)
