"""Makes the shipped quark and gluon jets with Pythia 8 and FastJet (the `generator` extra).

Run `python -m flavormix_core.quarks_and_gluons.jet_generator OUT.npz`.
It takes about half an hour on one core.
"""

import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fastjet
import numpy as np
import pythia8mc

from flavormix_core.quarks_and_gluons.multiplicities import JET_RADIUS, SMEARING_STRENGTHS

PT_WINDOW = (500.0, 550.0)
MAX_RAPIDITY = 1.7
PROCESSES = {True: "qg2gmZq", False: "qqbar2gmZg"}  # keyed by is_quark

Splittings = list[tuple[float, float]]


def start_pythia(is_quark: bool, seed: int) -> Any:
    pythia = pythia8mc.Pythia("", False)
    for setting in (
        "Beams:eCM = 14000",
        f"WeakBosonAndParton:{PROCESSES[is_quark]} = on",
        "WeakZ0:gmZmode = 2",
        "23:onMode = off",
        "23:onIfAny = 12 14 16",
        "PhaseSpace:pTHatMin = 450",
        "Print:quiet = on",
        "Random:setSeed = on",
        f"Random:seed = {seed}",
    ):
        pythia.readString(setting)
    pythia.init()
    return pythia


def selected_jets(is_quark: bool, seed: int) -> Iterator[list[Any]]:
    """The constituents of the leading jet of each Z(nu nu) + jet event that passes the cuts."""
    pythia = start_pythia(is_quark, seed)
    anti_kt = fastjet.JetDefinition(fastjet.antikt_algorithm, JET_RADIUS)
    while True:
        if not pythia.next():
            continue
        visible = [
            fastjet.PseudoJet(p.px(), p.py(), p.pz(), p.e())
            for p in pythia.event
            if p.isFinal() and abs(p.y()) < MAX_RAPIDITY + 2 * JET_RADIUS and p.isVisible()
        ]
        clustering = fastjet.ClusterSequence(visible, anti_kt)
        jets = clustering.inclusive_jets(PT_WINDOW[0])
        leading = max(jets, key=lambda jet: jet.pt(), default=None)
        if leading and leading.pt() <= PT_WINDOW[1] and abs(leading.rap()) < MAX_RAPIDITY:
            yield [fastjet.PseudoJet(c.px(), c.py(), c.pz(), c.e()) for c in leading.constituents()]


def primary_splittings(constituents: list[Any]) -> Splittings:
    """(z, theta) down the harder branch of the Cambridge/Aachen tree (arXiv:1704.06266)."""
    cambridge = fastjet.JetDefinition(fastjet.cambridge_algorithm, 10.0)
    clustering = fastjet.ClusterSequence(constituents, cambridge)
    branch = max(clustering.inclusive_jets(), key=lambda jet: jet.pt())
    splittings = []
    while branch.has_pieces():
        softer, branch = sorted(branch.pieces(), key=lambda piece: piece.pt())
        splittings.append((softer.pt() / (softer.pt() + branch.pt()), branch.delta_R(softer)))
    return splittings


def smeared(constituents: list[Any], strength: float, rng: np.random.Generator) -> list[Any]:
    """Gaussian noise in y and phi, of width strength x 0.028 / (1 + pT / 25 GeV)."""
    noise = strength * 0.028 * rng.standard_normal((len(constituents), 2))
    moved = []
    for particle, offsets in zip(constituents, noise, strict=True):
        dy, dphi = offsets / (1 + particle.pt() / 25)
        phi = (particle.phi() + dphi) % (2 * math.pi)
        moved.append(fastjet.PtYPhiM(particle.pt(), particle.rap() + dy, phi, max(particle.m(), 0)))
    return moved


def generate(out: Path, count: int = 24_000, smeared_count: int = 8_000, seed: int = 1) -> None:
    """Quark and gluon jets in random order; the first `smeared_count` are also kept smeared."""
    rng = np.random.default_rng(seed)
    is_quark = rng.permutation(count) < count // 2
    sources = {kind: selected_jets(kind, 2 * seed + kind) for kind in PROCESSES}
    by_strength: dict[float, list[Splittings]] = {s: [] for s in SMEARING_STRENGTHS}
    for index, kind in enumerate(is_quark):
        constituents = next(sources[bool(kind)])
        by_strength[0.0].append(primary_splittings(constituents))
        for strength in SMEARING_STRENGTHS[1:] if index < smeared_count else ():
            by_strength[strength].append(primary_splittings(smeared(constituents, strength, rng)))
        if index % 500 == 0:
            print(f"{index} of {count} jets", file=sys.stderr)
    arrays: dict[str, Any] = {"is_quark": is_quark}
    for strength, jets in by_strength.items():
        arrays[f"lengths_{strength:g}"] = np.array([len(jet) for jet in jets], np.uint8)
        arrays[f"z_theta_{strength:g}"] = np.array([s for jet in jets for s in jet], np.float16)
    np.savez_compressed(out, **arrays)


if __name__ == "__main__":
    generate(Path(sys.argv[1]))
