"""Closure on the labelled ATLAS and CMS jets in ../shared/data."""

import tempfile
from pathlib import Path

import awkward as ak
import numpy as np
import uproot

import flavormix_core as fm

DATA = Path(__file__).parents[2] / "shared/data"
SAMPLES = {
    "Wt": ("atlas/mc_110140.stop_wtchan.root", "jet_MV1", "jet_pt", "jet_trueflav"),
    "t-channel": ("atlas/mc_110090.stop_tchan_top.root", "jet_MV1", "jet_pt", "jet_trueflav"),
    "CMS top pairs": (
        "cms/NanoAODv5_sample.root",
        "Jet_btagDeepFlavB",
        "Jet_pt",
        "Jet_hadronFlavour",
    ),
}


def halves(name, seed, folder):
    """Two files of the sample's events, split at random."""
    file, *branches = SAMPLES[name]
    with uproot.open(DATA / file) as opened:
        events = opened["mini" if "atlas" in file else "Events"].arrays(branches)
    first = np.random.default_rng(seed).random(len(events)) < 0.5
    paths = Path(folder, "sample.parquet"), Path(folder, "guide.parquet")
    for path, chosen in zip(paths, (first, ~first), strict=True):
        ak.to_parquet(events[chosen], path, extensionarray=False)
    return paths


def scale_factors(splits=5):
    """Sample and guide are halves of one file, so every scale factor is 1."""
    print(
        "| sample | jets | b: mean | error | RMS pull | other flavors: RMS pull | fractions: RMS "
        "pull | failed |"
    )
    for name, (_, score, _, flavor) in SAMPLES.items():
        for jets in (2, 4):
            factors, pulls, failed = [], [], 0
            for seed in range(splits):
                with tempfile.TemporaryDirectory() as folder:
                    sample, guide = halves(name, seed, folder)
                    result = fm.fit(
                        sample, guide=guide, scores=score, flavors=flavor, jets=jets, bins=12
                    )
                if not result.converged:
                    failed += 1
                    continue
                factors += [
                    (e.flavor == "b", f.mean, f.sd)
                    for e in result.efficiencies()
                    if (f := e.scale_factor)
                ]
                truth = zip(result.fractions.values(), result.sample.truth.fractions, strict=True)
                pulls += [(estimate.mean - true) / estimate.sd for estimate, true in truth]
            is_b, means, errors = np.array(factors).T
            of_b, others = (((means - 1) / errors)[is_b == each] for each in (1, 0))
            rms = " | ".join(f"{np.sqrt(np.mean(np.square(p))):.2f}" for p in (of_b, others, pulls))
            b = f"{means[is_b == 1].mean():.3f} | {errors[is_b == 1].mean():.3f}"
            print(f"| {name} | {jets} | {b} | {rms} | {failed} |", flush=True)
