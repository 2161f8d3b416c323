"""Soft-drop multiplicities of quark and gluon jets: shipped, simulated or read from a table."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from flavormix_core.arrays import Bools, Floats, Ints
from flavormix_core.data.files.columns import find_weight
from flavormix_core.data.files.formats import open_table
from flavormix_core.data.files.table import Chunk, Table
from flavormix_core.errors import InputError, quoted
from flavormix_core.limits import MAX_MULTIPLICITY
from flavormix_core.paths import users_path
from flavormix_core.settings import Settings

JET_RADIUS = 0.4
SHIPPED_JETS = Path(__file__).with_name("pythia_jets.npz")
SMEARING_STRENGTHS = (0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0)
COUNT_NAMES = ("count", "counts", "jets", "entries", "frequency")
MOST_JETS = 10**8
IS_QUARK = {"true": 1, "yes": 1, "q": 1, "quark": 1, "false": 0, "no": 0, "g": 0, "gluon": 0}


@dataclass(frozen=True)
class Multiplicities:
    """Histograms over n_SD = 0, 1, 2, ...: all that any fit needs."""

    jets: Ints
    quarks: Ints | None = None

    @classmethod
    def count(cls, n_sd: Ints, is_quark: Bools | None) -> "Multiplicities":
        jets = np.bincount(n_sd)
        return cls(
            jets, None if is_quark is None else np.bincount(n_sd[is_quark], minlength=len(jets))
        )

    @property
    def by_kind(self) -> Ints:
        """(2, values): quarks, then gluons."""
        if self.quarks is None:
            raise InputError("These jets have no labels. Add a column is_quark, with 1 or 0.")
        return np.array([self.quarks, self.jets - self.quarks])

    @classmethod
    def of_kinds(cls, by_kind: Ints) -> "Multiplicities":
        return cls(by_kind.sum(axis=0), by_kind[0])

    def halves(self, rng: np.random.Generator) -> tuple["Multiplicities", "Multiplicities"]:
        """Each labelled jet goes to one half or the other at random."""
        first = rng.binomial(self.by_kind, 0.5)
        return self.of_kinds(first), self.of_kinds(self.by_kind - first)

    def resampled(self, quark_fraction: float, rng: np.random.Generator) -> "Multiplicities":
        """As many of the labelled jets as that fraction allows, drawn without replacement."""
        shares = np.array([quark_fraction, 1 - quark_fraction])
        sizes = (shares * np.min(self.by_kind.sum(axis=1) / shares)).astype(int)
        return self.of_kinds(
            np.array(list(map(rng.multivariate_hypergeometric, self.by_kind, sizes)))
        )


class ShippedJets(Settings):
    """Pythia 8 jets, counted by iterated soft drop (arXiv:1704.06266)."""

    kind: Literal["shipped"] = "shipped"
    z_cut: float = Field(default=0.007, gt=0, le=0.5)
    beta: float = Field(default=-1.0, ge=-5, le=5)
    theta_cut: float = Field(default=0.0, ge=0, le=JET_RADIUS)
    smearing: float = 0.0

    def load(self, first: int | None = None) -> Multiplicities:
        is_quark, *splittings = _splittings(self.smearing)
        log_z, log_angle, narrowest = (array[:first] for array in splittings)
        passes = log_z > np.float32(np.log(self.z_cut)) + np.float32(self.beta) * log_angle
        return Multiplicities.count(
            np.count_nonzero(passes & (narrowest >= self.theta_cut), axis=1), is_quark[:first]
        )


@functools.cache
def _splittings(smearing: float) -> tuple[Bools, Floats, Floats, Floats]:
    """Labels, then (jets, splittings) of log z, log(theta / R) and the narrowest angle so far."""
    if smearing not in SMEARING_STRENGTHS:
        raise InputError(f"The smearing is {smearing:g}. Choose one of {SMEARING_STRENGTHS}.")
    with np.load(SHIPPED_JETS) as stored:
        lengths = stored[f"lengths_{abs(smearing):g}"]
        z_theta = stored[f"z_theta_{abs(smearing):g}"]
        is_quark = stored["is_quark"][: len(lengths)]
    padded = np.zeros((2, len(lengths), lengths.max()), np.float32)
    padded[:, np.arange(lengths.max()) < lengths[:, None]] = z_theta.T
    z, theta = padded
    with np.errstate(divide="ignore"):
        log_angle = np.log(np.maximum(theta, 1e-7) / JET_RADIUS)
        return is_quark, np.log(z), log_angle, np.minimum.accumulate(theta, axis=1)


class PoissonJets(Settings):
    """Counts that follow the model exactly."""

    kind: Literal["poisson"] = "poisson"
    jets: int = Field(default=20_000, ge=10, le=MOST_JETS)
    quark_weight: float = Field(default=0.5, ge=0, le=1)
    quark_rate: float = Field(default=3.0, ge=0, le=100)
    gluon_rate: float = Field(default=6.0, ge=0, le=100)

    def load(self, rng: np.random.Generator) -> Multiplicities:
        shares = poisson_shares(np.array([self.quark_rate, self.gluon_rate]), 250)
        joint = (np.array([[self.quark_weight], [1 - self.quark_weight]]) * shares).ravel()
        by_kind = rng.multinomial(self.jets, joint / joint.sum()).reshape(2, -1)
        return Multiplicities.of_kinds(by_kind[:, : np.flatnonzero(by_kind.sum(axis=0))[-1] + 1])


def log_poisson(rates: Floats, n_values: int) -> Floats:
    """(..., values), for the counts 0 to n_values - 1."""
    values, rates = np.arange(n_values), np.maximum(rates, 1e-300)[..., None]
    return values * np.log(rates) - rates - np.cumsum(np.log(np.maximum(values, 1)))


def poisson_shares(rates: Floats, n_values: int) -> Floats:
    return np.exp(log_poisson(rates, n_values))


class CountFile(Settings):
    """A table with `n_sd`, and optionally `is_quark`. With a `count`, a row is that many jets."""

    kind: Literal["file"] = "file"
    path: str
    tree: str | None = None
    held: Any = Field(default=None, repr=False)  # a `Table` in memory, which `path` then only names

    def load(self) -> Multiplicities:
        table = self.held or open_table(users_path(self.path), self.tree)
        name, label = table.require("n_sd"), table.find("is_quark")
        repeats = next(filter(None, map(table.find, COUNT_NAMES)), None)
        weight = repeats or find_weight(table)
        # Rows, weights and squared weights, of gluons (or unlabelled jets) and of quarks.
        sums, first_rows = np.zeros((3, 2, MAX_MULTIPLICITY + 1)), dict[int, int]()
        for chunk in table.chunks([name, *filter(None, [weight])], [label] if label else []):
            if any(column.lengths is not None for column in chunk.columns.values()):
                raise InputError(
                    f"{table.title} has lists in its columns. Give one jet in each row."
                )
            n_sd = _whole_numbers(table, chunk, name, MAX_MULTIPLICITY)
            weights = np.ones(len(n_sd))
            if weight:
                weights = chunk.columns[weight].values.astype(float)
                _refuse_unless(np.isfinite(weights), table, chunk, weight, "a number")
            if repeats:
                _whole_numbers(table, chunk, repeats, MOST_JETS)
            cells = n_sd + sums.shape[-1] * (_labels(table, chunk, label) if label else 0)
            for power, total in enumerate(sums):
                total += np.bincount(cells, weights**power, total.size).reshape(total.shape)
            values, first = np.unique(n_sd, return_index=True)
            first_rows = (
                dict(zip(values.tolist(), chunk.rows[first].tolist(), strict=True)) | first_rows
            )
        by_kind = _jets(table, sums, bool(repeats))[::-1]
        _refuse_strays(table, by_kind.sum(axis=0), first_rows)
        by_kind = by_kind[:, : np.flatnonzero(by_kind.sum(axis=0))[-1] + 1]
        return Multiplicities(by_kind.sum(axis=0), by_kind[0] if label else None)


def _jets(table: Table, sums: Floats, counted: bool) -> Ints:
    """Weighted jets count as the unweighted ones that would be as precise."""
    rows, weights, squares = sums
    is_histogram = counted or (rows.max() == 1 and np.array_equal(weights, weights.round()))
    if rows.max() == 1 and rows.sum() > 8 and np.array_equal(rows, weights):
        raise InputError(
            f"Each n_sd occurs once in {table.title}, as in a histogram. Name its column of jets "
            "'count', or give one jet in each row."
        )
    if not weights.sum() > 0:
        raise InputError(f"{table.title} holds no jets. Give counts or weights above zero.")
    scale = 1 if is_histogram else weights.sum() / squares.sum()
    return (weights * scale).clip(0).round().astype(int)


def _refuse_strays(table: Table, jets: Ints, first_rows: dict[int, int]) -> None:
    """One of the two Poissons would go to a few jets far above the rest."""
    values = np.flatnonzero(jets)
    beyond = np.cumsum(jets[values][::-1])[::-1][1:]
    if (stray := (values[1:] > 1.5 * values[:-1] + 10) & (beyond < 0.2 * jets.sum())).any():
        below, value = values[stray.argmax() :][:2]
        raise InputError(
            f"{table.title}, {table.place(first_rows[value])}: n_sd is {value}, but the other jets "
            f"end at {below}, so it looks like a marker. Remove the rows with such values."
        )


def _whole_numbers(table: Table, chunk: Chunk, name: str, largest: int) -> Ints:
    values = chunk.columns[name].values
    whole = (values >= 0) & (values <= largest) & (values == np.round(values))
    _refuse_unless(whole, table, chunk, name, f"a whole number from 0 to {largest:,}")
    return values.astype(int)


def _labels(table: Table, chunk: Chunk, name: str) -> Bools:
    labels = chunk.columns[name].values
    if labels.dtype.kind in "OU":
        known = IS_QUARK | {text: int(text[0]) for text in ("1", "0", "1.0", "0.0", "1,0", "0,0")}
        labels = np.array([known.get(label.lower(), -1) for label in labels])
    _refuse_unless(
        (labels == 0) | (labels == 1), table, chunk, name, "1 for a quark or 0 for a gluon"
    )
    return labels == 1


def _refuse_unless(valid: Bools, table: Table, chunk: Chunk, name: str, wanted: str) -> None:
    if not valid.all():
        value = chunk.columns[name].values[valid.argmin()]
        shown = (
            quoted(value)
            if isinstance(value, str)
            else "empty"
            if np.isnan(value)
            else f"{value:g}"
        )
        place = table.place(int(chunk.rows[valid.argmin()]))
        raise InputError(f"{table.title}, {place}: {quoted(name)} is {shown}. Give {wanted}.")
