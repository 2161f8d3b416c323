"""Calibrations in bins of pT on the labelled ATLAS jets, against their true labels."""

import functools
from concurrent.futures import ProcessPoolExecutor

import awkward as ak
import numpy as np
import uproot

import flavormix_core as fm
from benchmarks.real_jets import DATA
from flavormix_core.analysis.baselines import template_fit
from flavormix_core.data.classes import Classes
from flavormix_core.data.curves import share_passing
from flavormix_core.data.patterns import Patterns
from flavormix_core.engine.resources import usable_cores
from flavormix_core.model.likelihood import Likelihood

POINT, PT_BINS = 0.7892, (25_000, 50_000, 75_000, 110_000)  # with about as many b jets in each
SOFTER_BINS = (25_000, 40_000, 60_000, 100_000)
TOP = ("stop_wtchan", "stop_tchan_top", "ttbar_had")
OTHER_GUIDES = (TOP[:2], TOP[1::-1], TOP[::-2], ("WtaunuWithB", TOP[0]))  # sample, then guide
COLUMNS = {"scores": "jet_MV1", "flavors": "jet_trueflav", "threshold": POINT, "bins": 12}


@functools.cache
def events_of(process):
    with uproot.open(next(DATA.glob(f"atlas/*{process}.root"))) as file:
        return file["mini"].arrays(["jet_MV1", "jet_pt", "jet_trueflav"])


def distorted(events, rng):
    """Each flavor's efficiency is off by up to 15%, differently at each end of the pT range."""
    scores, pt, flavors = (np.array(ak.flatten(events[name])) for name in events.fields)
    hardness, changed = np.interp(np.log(pt), np.log([25e3, 150e3]), (0, 1)), scores.copy()
    for own in (flavors == 5, flavors == 4, (flavors != 5) & (flavors != 4)):
        passes = scores >= POINT
        change = np.interp(hardness, (0, 1), rng.uniform(-0.15, 0.15, 2))
        odds = np.sum(own & passes) / np.sum(own & ~passes)
        for side, chance in ((passes, -change), (~passes, change * odds)):
            moved = own & side & (rng.random(len(scores)) < chance)
            changed[moved] = rng.choice(scores[own & ~side], moved.sum())
    return ak.with_field(events, ak.unflatten(changed, ak.num(events.jet_pt)), "jet_MV1")


def calibration_sample(seed):
    """10,000 two-jet events from one half of the top samples, and the other half, distorted."""
    rng, events = np.random.default_rng([seed, 15]), ak.concatenate(list(map(events_of, TOP)))
    events = events[ak.num(events.jet_pt) >= 2]
    first, second = np.array_split(rng.permutation(len(events)), 2)
    return events[first[:10_000]], distorted(events[second], rng)


def true_efficiencies(sample, jets, edges=PT_BINS):
    """(flavors, pT bins), of the leading jets."""
    sample = sample[ak.num(sample.jet_pt) >= jets]
    leading = ak.argsort(sample.jet_pt, ascending=False)[:, :jets]
    scores, pt, codes = (np.array(ak.flatten(sample[name][leading])) for name in sample.fields)
    flavors, pt_bins = (codes == 4) + 2 * (codes == 5), np.digitize(pt, edges) - 1
    return np.array(
        [
            [
                np.mean(scores[(flavors == f) & (pt_bins == p)] >= np.float32(POINT))
                for p in range(4)
            ]
            for f in range(3)
        ]
    )


def tag_and_probe(result):
    """The b efficiency in each pT bin, of the jets whose partner is tagged. The guide's fixed
    templates give the probes' b share, and its light and c efficiencies are subtracted.
    """
    patterns, guides, edge = (
        result.problem.patterns,
        result.problem.guides_by_pt,
        result.working_points[0].edge,
    )
    one_jet, found = Likelihood.ungrouped(Classes(tuple("lcb"))), []
    for pt_bin in range(len(PT_BINS)):
        is_probe = (patterns.bins[::-1] >= edge) & (patterns.cells // patterns.n_bins == pt_bin)
        counts = np.bincount(
            patterns.bins.ravel(), (is_probe * patterns.counts).ravel(), patterns.n_bins
        )
        probes = Patterns.ungrouped(np.arange(len(counts))[None], counts, len(counts))
        *others, share = (e.mean for e in template_fit(one_jet, probes, guides[:, [pt_bin]]))
        mistags = others @ share_passing(guides[:2, pt_bin])[:, edge]
        found.append((share_passing(counts)[edge] - mistags) / share)
    return np.array(found)


def compared(sample, guide, jets, **options):
    """Errors and deviations of efficiencies (flavors, pT bins), and the fractions' pulls."""
    result = fm.fit(
        sample, guide=guide, jets=jets, classes="all", use_cache=False, **COLUMNS, **options
    )
    if not result.converged:
        return None
    truth, rows = (
        true_efficiencies(sample, jets, options.get("pt_bins", PT_BINS)),
        result.efficiencies()[-12:],
    )
    estimates = [(e.measured.mean, e.measured.sd) if e.measured else (np.nan,) * 2 for e in rows]
    means, errors = np.broadcast_to(np.reshape(estimates, (-1, 3, 2)).T, (2, 3, 4))
    true = zip(result.fractions.values(), result.sample.truth.fractions, strict=True)
    classic = tag_and_probe(result) - truth[-1] if jets == 2 and options.get("pt_bins") else np.nan
    return (
        errors,
        means - truth,
        [(e.mean - t) / e.sd for e, t in true],
        classic,
        result.posterior.seconds,
    )


def with_composition(options, seed):
    return compared(*calibration_sample(seed), 2, **options)


def with_other_guide(jets, options, pair):
    return compared(*map(events_of, pair), jets, **options)


def rms(values):
    return np.sqrt(np.nanmean(np.square(values))) if np.isfinite(values).any() else np.nan


def report(label, found):
    errors, deviations, fractions, classic, seconds = map(
        np.array, zip(*filter(None, found), strict=True)
    )
    pulls = deviations / errors
    cells = [
        f"{errors[:, -1].mean():.3f}",
        f"{errors[:, -1].max():.3f}",
        f"{rms(deviations[:, -1]):.3f}",
        *(f"{rms(each):.2f}" for each in (pulls[:, -1], pulls, fractions)),
        f"{rms(classic):.3f}",
        str(found.count(None)),
        f"{np.median(seconds):.0f} s",
    ]
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def closure(seeds=range(2027, 2033)):
    names = "b: error, largest, RMS deviation, RMS pull, all flavors: RMS pull, fractions: RMS pull"
    print(f"| case | {names.replace(', ', ' | ')} | tag and probe: RMS deviation | failed | time |")
    with ProcessPoolExecutor(usable_cores()) as pool:
        for label, options in (
            ("pT bins and a 5% composition", {"pt_bins": PT_BINS, "composition": 0.05}),
            ("the same in softer bins", {"pt_bins": SOFTER_BINS, "composition": 0.05}),
            ("no pT bins", {"composition": 0.05}),
        ):
            report(label, list(pool.map(functools.partial(with_composition, options), seeds)))
        for jets in (2, 4):
            for label, options in (("pT bins", {"pt_bins": PT_BINS}), ("no pT bins", {})):
                fits = pool.map(functools.partial(with_other_guide, jets, options), OTHER_GUIDES)
                report(f"another process, {jets} jets, {label}", list(fits))
