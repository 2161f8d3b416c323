"""The figures of docs/validation.md: `python -m benchmarks.validation [SECTION ...]`.

Toys are cached, so an interrupted run resumes. None of these seeds or curves was tuned on.
"""

import json
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import stats

import flavormix_core as fm
from benchmarks import structure
from benchmarks.closure import closure
from benchmarks.families import FAMILIES, family_run
from benchmarks.real_jets import scale_factors
from flavormix_core.analysis.baselines import template_fit
from flavormix_core.data.curves import share_passing
from flavormix_core.data.patterns import count_patterns
from flavormix_core.engine.mixture_fit import fit_mixture
from flavormix_core.engine.resources import usable_cores
from flavormix_core.model.priors.catalogue import PRIOR_NAMES
from flavormix_core.pipeline.inputs import prepare

SEED = 2027
TRUTHS = ((0.2, 0.5, 0.3), (0.3, 0.6, 0.1), (0.6, 0.25, 0.15), (0.33, 0.66, 0.01))


def study(label, count, fractions=TRUTHS[1], source=None, **settings):
    run = fm.Run(source=fm.Simulation(fractions=fractions, **(source or {})), seed=SEED, **settings)
    ensemble = fm.toys(run, count)
    fit, templates, oracle = (ensemble.performance(-1, m) for m in ("fit", "templates", "oracle"))
    print(
        f"| {label} | {count} | {fit.bias:+.4f} | {fit.rmse:.4f} | {fit.coverage68:.2f} "
        f"| {fit.coverage95:.2f} | {templates.rmse:.4f} | {templates.coverage95:.2f} "
        f"| {oracle.rmse:.4f} | {len(ensemble.failed)} | {ensemble.flagged} |",
        flush=True,
    )


def header():
    names = "case, toys, bias, RMS, 68%, 95%, templates RMS, their 95%, oracle RMS, failed, flagged"
    print("|", " | ".join(names.split(", ")), "|")


def coverage():
    header()
    for truth in TRUTHS:
        study(truth, 100, truth)


def family_toy(name, seed):
    """Errors of the fit and the oracle, and whether each of four intervals holds its truth."""
    result = fm.execute(family_run(name, seed), fm.Effort(1), use_cache=False)
    classes, truth = result.problem.classes, result.sample.truth
    oracle = template_fit(result.problem.likelihood, result.problem.patterns, truth.pt_curves)[
        -1
    ].mean
    if not result.converged:
        return np.nan, oracle - truth.fractions[-1], *[False] * 6
    edge = np.abs(share_passing(result.problem.guides[-1]) - 0.77).argmin()
    mistag, tag = (each.measured for each in result.efficiencies(result.sample.edges[edge]))
    signal = result.fractions[classes.names[-1]]
    truths = truth.fractions[-1], *share_passing(truth.curves)[::-1, edge]
    held = [
        bool(estimate) and low <= true <= high
        for estimate, true in zip((signal, tag, mistag), truths, strict=True)
        for low, high in ((estimate.interval68, estimate.interval95) if estimate else [(0, 0)] * 2)
    ]
    return signal.mean - truths[0], oracle - truths[0], *held


def families(count=60):
    print(
        "| family | bias | RMS | oracle | 68% | 95% | b: 68% | 95% | mistag: 68% | 95% | failed |"
    )
    seeds = range(1000 * SEED, 1000 * SEED + count)
    with ProcessPoolExecutor(usable_cores()) as pool:
        for name in FAMILIES:
            errors, oracle, *held = np.array(list(pool.map(family_toy, [name] * count, seeds))).T
            rms = (f"{np.sqrt(np.nanmean(each**2)):.3f}" for each in (errors, oracle))
            cells = name, f"{np.nanmean(errors):+.3f}", *rms, *(f"{h.mean():.3f}" for h in held)
            print("|", " | ".join(cells), "|", np.isnan(errors).sum(), "|", flush=True)


def weighted_toy(by_class, seed):
    """Log-normal weights, 5% of them negative. With `by_class`, bbbb has few and heavy events."""
    fractions, factors = np.array(TRUTHS[1]), np.array([1, 1, 4 if by_class else 1])
    drawn = fractions / factors / (fractions / factors).sum()
    events, rng = fm.simulate(1500, drawn.tolist(), seed=seed), np.random.default_rng([seed, 5])
    factor = factors[(events.filter(like="flavor") == "b").sum(axis=1) // 2]
    weights = factor * rng.lognormal(0, 0.5, 1500) * rng.choice([1, -1], 1500, p=[0.95, 0.05])
    result = fm.fit(events.assign(w=weights), weight="w", range=(-7, 12), use_cache=False)
    if not result.converged:
        return np.nan, np.nan, False, False
    found = result.fractions["bbbb"]
    held = (low <= fractions[-1] <= high for low, high in (found.interval68, found.interval95))
    return found.mean - fractions[-1], result.sample.weights.effective_events, *held


def weights(count=60):
    print("| weights | effective events | bias | RMS | 68% | 95% | failed |")
    seeds = range(1000 * SEED, 1000 * SEED + count)
    with ProcessPoolExecutor(usable_cores()) as pool:
        for name, by_class in (("alike in all classes", False), ("four times for bbbb", True)):
            toys = pool.map(weighted_toy, [by_class] * count, seeds)
            errors, events, held68, held95 = np.array(list(toys)).T
            print(
                f"| {name} | {np.nanmean(events):.0f} | {np.nanmean(errors):+.3f} "
                f"| {np.sqrt(np.nanmean(errors**2)):.3f} | {held68.mean():.3f} "
                f"| {held95.mean():.3f} | {np.isnan(errors).sum()} |",
                flush=True,
            )


def large():
    header()
    study("N = 50,000", 20, source={"events": 50_000})


def varied():
    header()
    study("N = 100", 100, source={"events": 100})
    study("12 bins, N = 5,000", 50, source={"events": 5000}, binning=fm.Binning(bins=12))
    study("one jet, 20% b, N = 100,000", 50, (0.8, 0.2), {"events": 10**5}, classes="c,b")


def missing():
    header()
    for name in ("llbb", "cbbb"):
        source = {"events": 2000, "unknown_class": name, "unknown_fraction": 0.2}
        study(f"20% {name}", 30, source=source)


def priors():
    header()
    for name, count in (("dirichlet", 40), ("gp", 100), ("unimodal", 20), ("point", 20)):
        study(name, count, prior=fm.Prior(name=name))


def calibration_rank(name, seed):
    """Draw a truth from the prior and events from it; return the truth's posterior quantiles."""
    prior = fm.Prior(
        name=name, modes=(3, 8) if name == "point" else None, floor=0.02, leak=0.05, reshape=1
    )
    _, problem = prepare(
        fm.Run(prior=prior, binning=fm.Binning(bins=10), seed=seed).modelling(
            jet_correlation="none"
        )
    )
    rng = np.random.default_rng([seed, 99])
    fractions, curves = rng.dirichlet(np.ones(3)), problem.prior_curves(1)[0, :, 0]
    events = [
        [rng.choice(10, p=curves["cb".index(flavor)]) for flavor in spelled]
        for spelled in rng.choice(problem.classes.names, 60, p=fractions)
    ]
    patterns, _ = count_patterns(np.array(events).T, 10)
    posterior = fit_mixture(replace(problem, patterns=patterns), fm.Effort(1))
    below = [
        posterior.fractions[:, 2] < fractions[2],
        posterior.curves[:, 0, 3] < curves[0, 3],
        posterior.curves[:, 1, 7] < curves[1, 7],
    ]
    return posterior.diagnostics.converged, *np.mean(below, axis=1)


def calibration(count=60):
    print("| prior | fits | failed | p: bbbb | p: a bin of c | p: a bin of b |")
    with ProcessPoolExecutor(usable_cores()) as pool:
        for name in PRIOR_NAMES:
            converged, *ranks = np.array(
                list(pool.map(calibration_rank, [name] * count, range(count)))
            ).T
            p_values = " | ".join(f"{stats.kstest(each, 'uniform').pvalue:.2f}" for each in ranks)
            print(f"| {name} | {count} | {count - int(converged.sum())} | {p_values} |", flush=True)


def poisson(count=100):
    source = fm.PoissonJets(jets=5000, quark_weight=0.4)
    fits = [fm.quark_gluon(source, seed=seed).posterior for seed in range(count)]
    for name in ("quark_weight", "quark_rate", "gluon_rate"):
        truth = getattr(source, name)
        for level in ("interval68", "interval95"):
            intervals = [getattr(fit[name], level) for fit in fits if fit]
            print(name, level, sum(low < truth < high for low, high in intervals) / count)
    for fraction in (0.3, 0.5, 0.7):
        print(
            fraction,
            fm.quark_gluon(guide="other half", resample_to=fraction).quark_fraction.interval95,
        )


def paper():
    """The authors' sample of 500 events, from ../shared/data, beside the reference posteriors."""
    folder = Path(__file__).parents[2] / "shared/data/paper"
    print("| prior | reference bbbb | ours |")
    print("| adaptive | |", fm.fit(folder / "four_jets_500.csv").fractions["bbbb"], "|")
    for row in json.loads((folder / "posteriors.json").read_text()):
        if row["events"] == "four_jets_500.csv":
            ours = fm.fit(folder / row["events"], prior=row["prior"], modes=row.get("modes"))
            reference = "{mean:.3f} ± {sd:.3f}".format(**row["fractions"]["bbbb"])
            print(f"| {row['prior']} | {reference} | {ours.fractions['bbbb']} |")
    rocs = fm.execute(fm.Run()).rocs
    for name in rocs.estimated:
        print(
            f"{name} AUC: true {rocs.true[name].auc:.3f}, estimated {rocs.estimated[name].auc:.3f}"
        )


SECTIONS = {
    each.__name__: each
    for each in (
        *(coverage, families, large, varied, priors, scale_factors, weights),
        *(missing, calibration, poisson, paper, closure),
        *(
            structure.correlated,
            structure.control_region,
            structure.preselected,
            structure.spectrum,
        ),
        *(structure.pt_bins, structure.calibration_of_structure),
    )
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        print(f"\n{section}", flush=True)
        SECTIONS[section]()
