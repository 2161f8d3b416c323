"""Toys with the effects of real samples, each fitted with its model on and off."""

import functools
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
from scipy import stats

import flavormix_core as fm
from flavormix_core.analysis.strata import by_region
from flavormix_core.data.curves import share_passing
from flavormix_core.data.simulation import CONTROL_REGIONS
from flavormix_core.engine.mixture_fit import fit_mixture
from flavormix_core.engine.resources import usable_cores
from flavormix_core.model.correlation import MEAN_SQUARED_STRENGTH, sway_of
from flavormix_core.model.draws import Draws
from flavormix_core.model.fractions import FractionPrior
from flavormix_core.model.posterior import pooled
from flavormix_core.model.replicas import replicate
from flavormix_core.pipeline.inputs import prepare
from flavormix_core.teaching.lessons import MASS_SPECTRUM
from flavormix_core.teaching.presets import PT_BINS, TAG

FIRST_SEED = 3_000_000


def _measured(measure, run, seed):
    result = fm.execute(run.with_seed(seed), fm.Effort(1), use_cache=False)
    return measure(result) if result.converged else None


def toys_of(measure, run, count):
    """What `measure` gives for the toys that converged, by toy; and the share that did."""
    with ProcessPoolExecutor(usable_cores()) as pool:
        seeds = range(FIRST_SEED, FIRST_SEED + count)
        found = [f for f in pool.map(functools.partial(_measured, measure, run), seeds) if f]
    return list(map(np.array, zip(*found, strict=True))), len(found) / count


def judged(estimate, truth):
    low, high = estimate.interval95
    return estimate.mean - truth, estimate.sd, low <= truth <= high


def signal(result):
    fractions = result.regions["SR"].fractions if result.regions else result.fractions
    fitted, fails = result.jet_correlation, bool(result.verdict.failed_checks)
    own = judged(fractions["bbbb"], result.run.simulation.fractions[-1])
    return *own, fitted.mean if fitted else np.nan, fails


def row(label, run, count):
    (errors, sd, held, fitted, flagged), converged = toys_of(signal, run, count)
    with_term = np.isfinite(fitted)
    correlation = (
        f"{fitted[with_term].mean():.3f} in {with_term.mean():.0%}" if with_term.any() else ""
    )
    print(
        f"| {label} | {count} | {errors.mean():+.4f} | {np.sqrt(np.mean(errors**2)):.4f} "
        f"| {sd.mean():.4f} | {converged * held.mean():.2f} | {correlation} "
        f"| {flagged.mean():.2f} | {round(count * (1 - converged))} |",
        flush=True,
    )


def header():
    print("| case | toys | bias | RMS | error | 95% | correlation | flagged | failed |")


def correlated():
    header()
    for correlation in (0, 0.05, 0.15, 0.3):
        run = fm.Run().simulating(events=2000, correlation=correlation)
        row(f"correlation {correlation}", run, 100)
        row("not modelled", run.modelling(jet_correlation="none"), 20 if correlation else 100)


def control_region():
    header()
    run = fm.Run().simulating(control_events=5000)
    row("500 events alone", run, 50)
    row("with a control region of 5,000", run.modelling(regions=CONTROL_REGIONS), 50)


def preselected():
    header()
    run = fm.Run().simulating(events=1000, fractions=(0.1, 0.726, 0.174), pretag=(2, TAG))
    row("two tags", run.modelling(pretag=(2, TAG)), 100)
    row("not modelled", run.modelling(jet_correlation="none"), 20)


def bins(result):
    true = by_region(result.sample.truth.yields, result.problem.grid)[0] * result.sample.total
    counts = result.spectrum.counts
    found = [
        list(map(judged, own, each)) for own, each in zip(counts.values(), true.T, strict=True)
    ]
    inclusive = fm.execute(result.run.modelling(spectrum=None), fm.Effort(1), use_cache=False)
    of_event = result.sample.patterns.groups.stratum[result.sample.patterns.group]
    summed = np.bincount(
        of_event[result.sample.pattern_of_event], inclusive.event_probabilities().p_bbbb
    )
    total = sum(each.mean for each in counts["bbbb"])
    sums = total - result.counts["bbbb"].mean, total - inclusive.counts["bbbb"].mean
    return found, true[:, -1], summed, sums, judged(result.counts["bbbb"], true[:, -1].sum())


def spectrum():
    run = fm.Run().simulating(events=1500, mass_peak=True).modelling(spectrum=MASS_SPECTRUM)
    (found, true, summed, sums, total), converged = toys_of(bins, run, 100)
    errors, sd, held = np.moveaxis(found, -1, 0)
    np.set_printoptions(precision=2, suppress=True, linewidth=200)
    print("true bbbb", true[0], "\nfitted", (true + errors[:, -1]).mean(axis=0))
    print("error", sd[:, -1].mean(axis=0), "\n95% by class", converged * held.mean(axis=0))
    print("within 2 errors", np.mean(np.abs(errors[:, -1]) < 2 * sd[:, -1], axis=0))
    print("summed probabilities", summed.mean(axis=0), "\nconverged", converged)
    print("bins less the inclusive yield, of this fit and a plain one", sums.mean(0), sums.std(0))
    print("inclusive bias, error, 95%", total.mean(axis=0))


def by_pt(result):
    edge = int(np.searchsorted(result.sample.edges, TAG - 1e-9))
    rows = [e.measured for e in result.efficiencies(result.sample.edges[edge]) if e.flavor == "b"]
    truth = result.run.simulation.true_curves(result.problem.classes, result.sample.edges, PT_BINS)
    passing = share_passing(truth[-1])[:, edge]
    found = list(map(judged, rows[1:] or rows * len(passing), passing))
    return found, judged(result.fractions["bbbb"], result.run.simulation.fractions[-1])


def pt_bins(count=40):
    run = fm.Run(binning=fm.Binning(bins=12)).simulating(events=2000, pt_dependence=1)
    print("| case | b efficiencies: RMS | error | 95% | bbbb: bias | error | 95% |")
    for label, own in (("in pT bins", run.modelling(pt_bins=PT_BINS)), ("without", run)):
        (efficiencies, fraction), converged = toys_of(by_pt, own, count)
        errors, sd, held = efficiencies.reshape(-1, 3).T
        bias, error, holds = fraction.mean(axis=0)
        print(
            f"| {label} | {np.sqrt(np.mean(errors**2)):.3f} | {sd.mean():.3f} "
            f"| {converged * held.mean():.2f} | {bias:+.4f} | {error:.4f} | "
            f"{converged * holds:.2f} |"
        )


def ranks_with_every_feature(seed):
    """Draw every quantity from the prior, and events from them; return the truth's quantiles."""
    source = fm.Simulation(events=60, fractions=(0.3, 0.4, 0.3), control_events=60, pretag=(1, TAG))
    structure = fm.Structure(
        pt_bins=(25, 60), regions=CONTROL_REGIONS, pretag=(1, TAG), jet_correlation="fit"
    )
    prior = fm.Prior(floor=0.02, leak=0.05, reshape=1, scale_spread=0.7)
    run = fm.Run(
        source=source,
        classes="ccc,cbb,bbb",
        binning=fm.Binning(bins=6),
        structure=structure,
        prior=prior,
    )
    problem, rng = replace(prepare(run)[1], seed=seed), np.random.default_rng([seed, 99])
    mixing = FractionPrior.of(problem.likelihood)
    x = rng.standard_normal(mixing.size)
    x[: mixing.n_balance] = np.concatenate(
        [mixing.start(f)[:2] for f in rng.dirichlet(np.ones(3), 2)]
    )
    (curves,), strength = problem.prior_curves(1), np.sqrt(rng.exponential(MEAN_SQUARED_STRENGTH))
    truth = Draws(mixing.fractions(x), curves, mixing.tilts(x), sway_of(curves, strength))
    patterns = replicate(
        problem.likelihood, truth, problem.likelihood.events.round().astype(int), rng
    )
    posterior = fit_mixture(replace(problem, patterns=patterns), fm.Effort(1))
    drawn = {name: pooled(chains) for name, chains in posterior.extras.items()}
    below = [
        drawn["group_fractions"][:, 0, 2] < truth.fractions[0, 2],
        drawn["group_fractions"][:, -1, 0] < truth.fractions[-1, 0],
        drawn["pt_curves"][:, 1, 0, 4] < curves[1, 0, 4],
        drawn["pt_curves"][:, 0, 1, 1] < curves[0, 1, 1],
        drawn["tilts"][:, 1, 1] < truth.tilts[1, 1],
        drawn["strength"] < strength,
    ]
    return posterior.diagnostics.converged, *np.mean(below, axis=1)


def calibration_of_structure(count=100):
    with ProcessPoolExecutor(usable_cores()) as pool:
        converged, *ranks = np.array(list(pool.map(ranks_with_every_feature, range(count)))).T
    p_values = " | ".join(f"{stats.kstest(each, 'uniform').pvalue:.2f}" for each in ranks)
    print("| fits | failed | signal | control | a bin of b | of c | a tilt | the correlation |")
    print(f"| {count} | {count - int(converged.sum())} | {p_values} |")
