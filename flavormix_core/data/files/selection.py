"""From a file's rows to the leading jets of the events that pass the cuts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flavormix_core.arrays import Bools, Floats, Ints
from flavormix_core.data import screening
from flavormix_core.data.events import Jets
from flavormix_core.data.files.columns import Columns, EventFile, find_weight, resolve
from flavormix_core.data.files.flavor_codes import FlavorReader
from flavormix_core.data.files.table import Chunk, Table
from flavormix_core.errors import InputError, quoted
from flavormix_core.limits import MAX_JETS

USUAL_JETS = 4


@dataclass(frozen=True)
class _Selected:
    rows: Ints
    scores: list[Floats]  # one array for each jet
    flavors: list[NDArray[Any]]
    weights: list[Floats]
    left: list[int]  # events after each step of the cut flow


def read_jets(source: EventFile, jets: int | None) -> Jets:
    """With `jets` None, one for each score column, or the usual four of a per-jet branch."""
    table = source.open()
    columns = resolve(source, table)
    count = len(columns.scores)
    jets = jets or (USUAL_JETS if columns.per_jet or count > MAX_JETS else count)
    # With spare columns, only pT or the user's own list says which jets lead.
    if not columns.per_jet and (
        count < jets or (count > jets and not (source.scores or columns.pt))
    ):
        raise InputError(
            f"{table.title} has {count} score column{'s' * (count > 1)}, but the classes have "
            f"{jets} jet{'s' * (jets > 1)}. Give classes of {count} letter{'s' * (count > 1)} "
            f"(--classes), such as {'c' * count},{'b' * count}, or name the score columns "
            "(--scores)."
        )
    return select_jets(table, source, columns, jets)


def select_jets(
    table: Table, source: EventFile, columns: Columns, jets: int, is_guide: bool = False
) -> Jets:
    numbers = [*columns.scores, *columns.pt, *columns.eta, *columns.weight]
    parts: list[_Selected] = []
    for chunk in table.chunks(numbers, columns.flavors):
        if source.min_pt and not parts:
            pt = chunk.columns[columns.pt[0]].values[:10_000]
            screening.check_units(table.title, pt[pt > 0], source.min_pt)
        parts.append(_select(table, source, columns, chunk, jets))

    steps = ["in the file", f"with {jets} or more jets"]
    steps += [f"after pT > {source.min_pt:g}"] if source.min_pt is not None else []
    steps += [f"after |eta| < {source.max_eta:g}"] if source.max_eta is not None else []
    cut_flow = tuple(
        zip(steps, np.sum([part.left for part in parts], axis=0).tolist(), strict=True)
    )
    if not cut_flow[-1][1]:
        flow = ", ".join(f"{events:,} {step}" for step, events in cut_flow)
        raise InputError(
            f"No event of {table.title} is left ({flow}). Loosen the cuts, or use fewer jets."
        )

    rows = np.concatenate([part.rows for part in parts])
    scores = np.empty((jets, len(rows)), np.result_type(np.float32, *parts[0].scores))
    for jet, out in enumerate(scores):
        np.concatenate([part.scores[jet] for part in parts], out=out)
    if not columns.pt:
        screening.check_padding(table.title, scores)
    screening.check_duplicates(table.title, scores)
    flavors = None
    if columns.flavors:
        reader = FlavorReader(
            table, "" if is_guide else "; or fit without the truth (--flavors none)"
        )
        flavors = np.hstack(
            [[reader.indices(part.rows, labels) for labels in part.flavors] for part in parts]
        )
        reader.check_codes()
    weights = np.concatenate([p.weights[0] for p in parts], dtype=float) if columns.weight else None
    names = (
        columns.scores
        if len(columns.scores) == len(scores)
        else [",".join(columns.scores)] * len(scores)
    )
    notes = []
    if not is_guide and (unused := find_weight(table)):
        notes.append(f"Column {quoted(unused)} is not used: every event counts once.")
    if columns.per_jet and not columns.pt:
        notes.append(
            f"No pT was found in {table.title}, so its first jets count as the leading ones. Name "
            "the pT branch if they are not (--pt)."
        )
    return Jets(scores, flavors, rows, cut_flow, weights, tuple(names), tuple(notes))


def _select(
    table: Table, source: EventFile, columns: Columns, chunk: Chunk, jets: int
) -> _Selected:
    def values(names: list[str]) -> list[NDArray[Any]]:
        return [chunk.columns[name].values for name in names]

    lengths = _jets_per_event(table, columns, chunk)
    events, scores = len(chunk.rows), values(columns.scores)
    uncut = source.min_pt is None and source.max_eta is None
    # A missing jet is padded with a pT of zero or less, or in a flat table with an empty cell.
    # In a branch, NaN is a jet with no score.
    present = [~np.isnan(score) for score in scores] if lengths is None else []
    for is_there, pt in zip(present, values(columns.pt), strict=False):
        is_there &= pt > 0
    if uncut and len(present) == jets and all(is_there.all() for is_there in present):
        return _Selected(
            chunk.rows, scores, values(columns.flavors), values(columns.weight), [events] * 2
        )

    def per_jet(names: list[str]) -> NDArray[Any]:
        return np.stack(values(names), axis=1).ravel()

    event_of_jet = np.repeat(np.arange(events), len(scores) if lengths is None else lengths)
    passing = np.stack(present, axis=1).ravel() if present else np.ones(len(event_of_jet), bool)
    if columns.pt:
        passing &= per_jet(columns.pt) > 0

    def enough() -> Bools:
        return np.bincount(event_of_jet[passing], minlength=events) >= jets

    left = [events, int(enough().sum())]
    if source.min_pt is not None:
        passing &= per_jet(columns.pt) > source.min_pt
        left.append(int(enough().sum()))
    if source.max_eta is not None:
        passing &= np.abs(per_jet(columns.eta)) < source.max_eta
        left.append(int(enough().sum()))

    kept = np.flatnonzero(passing & enough()[event_of_jet])
    owner = event_of_jet[kept]
    starts_event = np.diff(owner, prepend=-1) > 0
    if columns.pt:
        pt = per_jet(columns.pt)[kept].astype(float)
        if np.any((np.diff(pt) > 0) & ~starts_event[1:]):
            kept = kept[np.lexsort((-pt, owner))]
    chosen = kept[np.flatnonzero(starts_event) + np.arange(jets)[:, None]]
    owners = event_of_jet[chosen[0]]
    return _Selected(
        chunk.rows[owners],
        list(per_jet(columns.scores)[chosen]),
        list(per_jet(columns.flavors)[chosen]) if columns.flavors else [],
        [weight[owners] for weight in values(columns.weight)],
        left,
    )


def _jets_per_event(table: Table, columns: Columns, chunk: Chunk) -> Ints | None:
    """None for flat columns. Refuses columns that do not describe the same jets."""
    first = columns.scores[0]
    lengths = chunk.columns[first].lengths
    for name in (*columns.scores, *columns.flavors, *columns.pt, *columns.eta):
        other = chunk.columns[name].lengths
        if (other is None) != (lengths is None) or not np.array_equal(other, lengths):  # type: ignore[arg-type]
            raise InputError(
                f"Columns {quoted(first)} and {quoted(name)} of {table.title} describe different "
                "jets. Choose columns of one jet collection."
            )
    if any(chunk.columns[name].lengths is not None for name in columns.weight):
        raise InputError(
            f"Column {quoted(columns.weight[0])} is not one weight for each event. Choose another, "
            "or none (--guide-weight)."
        )
    if lengths is not None and len(columns.scores) > 1:
        raise InputError(
            f"Branch {quoted(first)} already holds every jet. Name it alone (--scores)."
        )
    return lengths
