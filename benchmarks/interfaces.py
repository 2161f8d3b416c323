"""Each feature through each interface: `python -m benchmarks.interfaces [SECTION ...]`."""

import json
import subprocess
import sys

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import uproot

import flavormix_core as fm
from benchmarks.dashboard import features, pages, real_samples
from benchmarks.timing import (
    default_fit,
    fit_seconds,
    flavormix,
    median_time,
    report,
    scratch,
    timed,
    with_empty_cache,
)
from flavormix_core.pipeline.file_run import file_run
from flavormix_core.pipeline.inputs import prepare
from flavormix_core.pipeline.toys import toy_runs
from flavormix_core.quarks_and_gluons.scoring import scan
from flavormix_core.teaching.presets import USUAL_CLASSES
from tests.support.processes import FLAVORMIX


def peak_megabytes(*command):
    """Of the largest process that the command runs."""
    code = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], capture_output=True, "
        "check=True); print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss // 1024)"
    )
    return int(subprocess.check_output([sys.executable, "-c", code, *map(str, command)]))


def simulated(classes="cccc,ccbb,bbbb", events=500, bins=24):
    shares = np.arange(classes.count(",") + 1, 0, -1.0)
    source = fm.Simulation(events=events, fractions=(shares / shares.sum()).tolist())
    return fm.Run(source=source, classes=classes, binning=fm.Binning(bins=bins), guide_error=0.5)


def sizes():
    unit = default_fit()
    for prior in ("gp", "dirichlet", "unimodal"):
        report(
            prior,
            fit_seconds(fm.Run().with_prior(prior), range(200, 209)),
            unit,
            "default",
            "8" * (prior == "unimodal"),
        )
    cases = {
        f"{jets} jet{'s' * (jets > 1)}": simulated(classes)
        for jets, classes in enumerate(USUAL_CLASSES, 1)
        if jets != 4
    }
    cases["3 flavors, 6 classes"] = simulated("llll,ccll,bbll,cccc,ccbb,bbbb")
    cases |= {f"{bins} bins": simulated(bins=bins) for bins in (12, 48, 100)}
    cases |= {f"N = {events:,}": fm.Run().simulating(events=events) for events in (100, 10_000)}
    cases["1 jet, N = 1,000,000"] = simulated("c,b", 10**6)
    cases["2 jets, N = 100,000"] = simulated(USUAL_CLASSES[1], 10**5)
    cases["6 jets, N = 10,000"] = simulated(USUAL_CLASSES[5], 10_000)
    for name, run in cases.items():
        result = fm.execute(run.with_seed(300), use_cache=False)
        report(
            name + " (unconverged)" * (not result.converged),
            result.posterior.seconds,
            unit,
            "default",
        )
    report(
        "N = 1,000,000",
        fit_seconds(fm.Run().simulating(events=10**6), range(300, 303)),
        unit,
        "default",
        "25",
    )


def commands():
    unit = median_time(lambda: subprocess.run([sys.executable, "-c", "import pandas"]), 9)
    report("import pandas", unit, unit, "import")
    report("--help", median_time(lambda: flavormix("--help")), unit, "import", "0.5")
    for events in (500, 10**6):
        path = scratch(f"{events}.csv")
        report(
            f"simulate, N = {events:,}",
            timed(lambda: flavormix("simulate", "--events", events, "--out", path))[0],
            unit,
            "import",
        )
        seconds, summary = timed(lambda: json.loads(flavormix("fit", path, "--json")))
        report(
            f"fit, beyond its `seconds`, N = {events:,}",
            seconds - summary["seconds"],
            unit,
            "import",
            "4",
        )
        report(
            f"cached fit, N = {events:,}",
            median_time(lambda: flavormix("fit", path)),
            unit,
            "import",
            "2",
        )
    print(
        f"| memory of fit, N = 1,000,000 | {peak_megabytes(FLAVORMIX, 'fit', path, '--no-cache')} "
        "MB | | 1 GB |"
    )
    report("quark-gluon", median_time(lambda: flavormix("quark-gluon"), 3), unit, "import")


def reading():
    path = scratch("events.parquet")
    rng = np.random.default_rng(0)
    pd.concat(
        [fm.simulate(10**6, seed=seed).filter(like="score") for seed in range(10)]
    ).to_parquet(path, index=False)
    integers = rng.integers(2**40, size=10**7)
    unit = median_time(lambda: (pq.read_table(path), np.sort(integers)))
    report(
        "reading and binning 10 million events",
        median_time(lambda: prepare(file_run(path))),
        unit,
        "(pyarrow + sort)",
        "3",
    )
    print(f"| its memory | {peak_megabytes(FLAVORMIX, 'fit', path, '--forecast')} MB | | 2 GB |")
    result = fm.execute(fm.Run().simulating(events=10**6))
    report(
        "probabilities of a million events",
        timed(result.event_probabilities)[0],
        result.posterior.seconds,
        "their fit",
        "1",
    )
    report(
        "saving their bundle",
        timed(lambda: result.save(scratch("run.zip")))[0],
        result.posterior.seconds,
        "their fit",
    )


def write_ntuples(folder, files, events):
    """Like NanoAOD: two to eight jets, of which the sample keeps the four leading ones."""
    folder.mkdir()
    for index in range(files):
        rng = np.random.default_rng(index)
        counts = rng.integers(2, 9, events)
        scores = fm.simulate(events, seed=index).filter(like="score").to_numpy(np.float32)
        pt = -np.sort(-rng.exponential(60, (events, 8)).astype(np.float32) - 15)
        present = np.arange(8) < counts[:, None]
        jets = {"pt": pt[present], "btag": np.tile(scores, 2)[present]}
        with uproot.recreate(folder / f"{index}.root") as file:
            met = rng.exponential(50, events).astype(np.float32)
            file.mktree("Events", {"Jet": ak.unflatten(ak.zip(jets), counts), "MET_pt": met})


def many_files():
    write_ntuples(folder := scratch("ntuples"), 100, 100_000)
    files, branches = sorted(folder.iterdir()), ["Jet_pt", "Jet_btag", "MET_pt"]
    unit = median_time(
        lambda: all(uproot.open(f)["Events"].arrays(branches).ndim for f in files), 3
    )
    options = {"scores": "Jet_btag", "classes": "cccc,ccbb,bbbb", "min-pt": 20, "cut": "MET_pt > 5"}
    run = file_run(folder, **{name.replace("-", "_"): value for name, value in options.items()})
    report(
        "reading, cutting and binning 100 files of 10 million events",
        median_time(lambda: prepare(run), 3),
        unit,
        "uproot",
        "1.5",
    )
    words = [word for name, value in options.items() for word in (f"--{name}", value)]
    for count in (20, 100):
        peak = peak_megabytes(FLAVORMIX, "fit", *files[:count], *words, "--no-cache")
        print(f"| memory of their fit, {count // 10} million events | {peak} MB | | 1 GB |")


def studies(count=30):
    unit = default_fit()
    fm.quark_gluon()
    for jets in (10**4, 10**8):
        report(
            f"Poisson fit, {jets:,} jets",
            median_time(lambda: fm.quark_gluon(fm.PoissonJets(jets=jets))),
            unit,
            "default",
        )
    report("5 by 5 scan", median_time(lambda: scan(fm.ShippedJets(), 1)), unit, "default", "2")
    run = fm.Run(seed=400)
    singles, _ = timed(lambda: [fm.execute(each, use_cache=False) for each in toy_runs(run, count)])
    report(
        f"{count} toys",
        timed(lambda: fm.toys(run, count, use_cache=False))[0],
        singles,
        "as many single fits",
        "1.1",
    )


SECTIONS = {
    each.__name__: each
    for each in (sizes, commands, reading, many_files, pages, studies, features, real_samples)
}

if __name__ == "__main__":
    with with_empty_cache():
        print("| what | time | ratio | target |")
        for section in sys.argv[1:] or SECTIONS:
            SECTIONS[section]()
