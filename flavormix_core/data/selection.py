"""From a file's rows to the leading jets of the events that pass the cuts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flavormix_core.basics import Bools, Floats, Ints
from flavormix_core.data.classes import FLAVORS
from flavormix_core.data.columns import Columns, EventFile, resolve
from flavormix_core.data.events import Jets
from flavormix_core.data.readers.table import Chunk, Table
from flavormix_core.errors import InputError, quoted

FLAVOR_WORDS = {"b": "b", "bottom": "b", "c": "c", "charm": "c"} | dict.fromkeys(
    ("l", "light", "u", "d", "s", "g", "udsg", "tau"), "l"
)
FLAVOR_CODES = {5: "b", 4: "c"}
NOT_A_FLAVOR = 255


@dataclass(frozen=True)
class _Selected:
    rows: Ints
    scores: list[Floats]  # one array for each jet
    flavors: list[NDArray[Any]]
    weights: list[Floats]
    left: list[int]  # events after each step of the cut flow


def read_jets(source: EventFile, jets: int | None) -> Jets:
    """With `jets` None, every jet that passes the cuts is an event of its own, as guides need."""
    table = source.open()
    columns = resolve(source, table)
    numbers = [*columns.scores, *columns.pt, *columns.eta, *columns.weight]
    parts = [
        _select(table, source, columns, chunk, jets)
        for chunk in table.chunks(numbers, columns.flavors)
    ]

    steps = ["in the file", f"with {jets or 1} or more jets"]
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
    scores = np.empty((jets or 1, len(rows)), np.result_type(np.float32, *parts[0].scores))
    for jet, out in enumerate(scores):
        np.concatenate([part.scores[jet] for part in parts], out=out)
    flavors = None
    if columns.flavors:
        flavors = np.hstack(
            [
                [_flavor_indices(table, part.rows, labels) for labels in part.flavors]
                for part in parts
            ]
        )
    weights = np.concatenate([part.weights[0] for part in parts]) if columns.weight else None
    names = (
        columns.scores
        if len(columns.scores) == len(scores)
        else [",".join(columns.scores)] * len(scores)
    )
    unused = (
        []
        if columns.weight
        else [name for name in table.names if name.lower() in ("weight", "weights", "genweight")]
    )
    notes = tuple(f"Column {quoted(name)} is not used: every event counts once." for name in unused)
    return Jets(scores, flavors, rows, cut_flow, weights, tuple(names), notes)


def _select(
    table: Table, source: EventFile, columns: Columns, chunk: Chunk, jets: int | None
) -> _Selected:
    def values(names: list[str]) -> list[NDArray[Any]]:
        return [chunk.columns[name].values for name in names]

    lengths = _jets_per_event(table, source, columns, chunk, jets)
    events, scores = len(chunk.rows), values(columns.scores)
    uncut = source.min_pt is None and source.max_eta is None
    # A flat table pads a missing jet with an empty cell, or with a pT of zero or less.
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

    def enough() -> Bools:
        return np.bincount(event_of_jet[passing], minlength=events) >= (jets or 1)

    left = [events, int(enough().sum())]
    if source.min_pt is not None:
        passing &= per_jet(columns.pt) > source.min_pt
        left.append(int(enough().sum()))
    if source.max_eta is not None:
        passing &= np.abs(per_jet(columns.eta)) < source.max_eta
        left.append(int(enough().sum()))

    kept = np.flatnonzero(passing & enough()[event_of_jet])
    chosen = kept[None]
    if jets:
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


def _jets_per_event(
    table: Table, source: EventFile, columns: Columns, chunk: Chunk, jets: int | None
) -> Ints | None:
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
            f"Column {quoted(columns.weight[0])} is not one weight for each event. Choose another."
        )
    count = len(columns.scores)
    if lengths is not None and count > 1:
        raise InputError(f"Branch {quoted(first)} already holds every jet. Name it alone.")
    # With spare columns, only pT or the user's own list says which jets lead.
    if (
        lengths is None
        and jets
        and (count < jets or (count > jets and not (source.scores or columns.pt)))
    ):
        raise InputError(
            f"{table.title} has {count} score column{'s' * (count > 1)}, but the classes have "
            f"{jets} jet{'s' * (jets > 1)}. Give classes of {count} letter{'s' * (count > 1)}, "
            f"such as {'c' * count},{'b' * count}, or name the score columns (--scores)."
        )
    return lengths


def _flavor_index(label: object) -> int:
    word = str(label).strip().lower()
    try:
        code = abs(float(word))
    except ValueError:
        return FLAVORS.index(FLAVOR_WORDS[word]) if word in FLAVOR_WORDS else NOT_A_FLAVOR
    return (
        FLAVORS.index(FLAVOR_CODES.get(int(code), "l"))
        if code.is_integer() and code < 100
        else NOT_A_FLAVOR
    )


def _flavor_indices(table: Table, rows: Ints, labels: NDArray[Any]) -> Ints:
    indices = np.zeros(len(labels), np.uint8)
    unread, seen = np.ones(len(labels), bool), set()
    # There are few distinct labels, so this is faster than sorting them.
    while unread.any():
        first = int(unread.argmax())
        if (index := _flavor_index(labels[first])) == NOT_A_FLAVOR:
            raise InputError(
                f"{table.title}, {table.place(int(rows[first]))}: {quoted(labels[first])} is not a "
                "flavor. Use l, c and b, or the codes 0, 4 and 5."
            )
        same = labels == labels[first]
        indices += same * np.uint8(index)
        unread &= ~same
        seen.add(str(labels[first]).removesuffix(".0"))
    if seen == {"0", "1"}:
        raise InputError(
            f"The flavors of {table.title} are all 0 or 1, like flags. Use l, c and b, or the "
            "codes 0, 4 and 5."
        )
    return indices
