"""Tables seen through a user's options: jets gathered into events, and defined columns."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from flavormix_core.arrays import Bools
from flavormix_core.data.files.expressions import Expression, parse_definition
from flavormix_core.data.files.table import Chunk, Column, Table, plain
from flavormix_core.errors import InputError, quoted


class _View(Table):
    def __init__(self, table: Table) -> None:
        super().__init__(table.title)
        self._table, self.names, self.events = table, table.names, table.events

    def place(self, row: int) -> str:
        return self._table.place(row)


class ByEvent(_View):
    """From one row a jet, in any order. An event's row is that of its first jet."""

    def __init__(self, table: Table, ids: Sequence[str]) -> None:
        super().__init__(table)
        self._ids = [table.require(name) for name in ids]

    def first_lengths(self, name: str) -> np.ndarray:
        return np.ones(1, int)  # every column describes the same jets, and no read is needed

    def _read(self, numbers: Sequence[str], labels: Sequence[str], size: int) -> Iterator[Chunk]:
        # As labels, since a float would merge ids of 16 digits or more.
        chunks = list(self._table.chunks(numbers, [*labels, *self._ids]))
        if any(column.lengths is not None for column in chunks[0].columns.values()):
            raise InputError(
                f"{self.title} already has one row an event. Leave out the event's id (--event-id)."
            )
        rows = np.concatenate([chunk.rows for chunk in chunks])
        values = {
            name: np.concatenate([c.columns.pop(name).values for c in chunks])
            for name in list(chunks[0].columns)
        }
        ids = [values[name] for name in self._ids]
        if (lost := np.any(list(map(_is_lost, ids)), axis=0)).any():
            raise InputError(
                f"{self.title}, {self.place(int(rows[lost.argmax()]))}: the event's id is empty, "
                "or rounded as in 1.2E+11. Write it in full."
            )
        order = np.lexsort(ids[::-1])
        starts = np.flatnonzero(
            np.r_[True, np.any([each[order][1:] != each[order][:-1] for each in ids], axis=0)]
        )
        lengths = np.diff(starts, append=len(order))
        # Back to the file's order of events.
        by_row = np.argsort(order[starts])
        lengths, starts = lengths[by_row], starts[by_row]
        order = order[
            np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(len(order))
        ]
        columns = {name: Column(values[name][order], lengths) for name in (*numbers, *labels)}
        yield Chunk(rows[order[np.cumsum(lengths) - lengths]], columns)


def _is_lost(ids: np.ndarray) -> Bools:
    if ids.dtype.kind in "iuf":
        return np.isnan(ids)
    text = ids.astype(str, copy=False)
    return np.asarray((text == "") | (np.char.find(text, "E+") > 0))


class Derived(_View):
    """With definitions, each in terms of those before it, and with a partition's constants.

    A family such as pt_1, pt_2, ... can be used as the per-jet column pt.
    """

    def __init__(
        self, table: Table, definitions: Sequence[str], constants: Mapping[str, float]
    ) -> None:
        super().__init__(table)
        self._constants = {name: value for name, value in constants.items() if not table.find(name)}
        self._definitions = list(map(parse_definition, definitions))
        numbered: dict[str, dict[int, str]] = {}
        for name in table.names:
            if match := re.fullmatch(r"(.*[a-z])_?(\d{1,2})", plain(name)):
                numbered.setdefault(match[1], {})[int(match[2])] = name
        self._families = {
            stem: [names[number] for number in sorted(names)]
            for stem, names in numbered.items()
            if len(names) > 1
            and min(names) <= 1
            and max(names) - min(names) == len(names) - 1
            and not table.find(stem)
        }
        added = [*self._constants, *self._families, *(name for name, _ in self._definitions)]
        self.names = [
            *table.names,
            *(name for name in dict.fromkeys(added) if name not in table.names),
        ]

    def first_lengths(self, name: str) -> np.ndarray | None:
        if isinstance(self._table, ByEvent) and name in self._table.names:
            return self._table.first_lengths(name)
        lengths = super().first_lengths(name)
        return (
            self._table.first_lengths(name)
            if isinstance(self._table, ByEvent) and lengths is not None
            else lengths
        )

    def _needs(self, wanted: Sequence[str]) -> tuple[list[tuple[str, Expression]], set[str]]:
        """The definitions to work out, in order, and the columns to read for them."""
        steps, needed = [], set(wanted)
        for name, expression in reversed(self._definitions):
            if name in needed:
                steps.append((name, expression))
                needed = needed - {name} | set(map(self.require, expression.names))
        return steps[::-1], needed

    def _read(self, numbers: Sequence[str], labels: Sequence[str], size: int) -> Iterator[Chunk]:
        steps, needed = self._needs([*numbers, *labels])
        as_text = set(labels) - set(numbers) - {name for name, _ in steps}

        def stored(names: set[str]) -> list[str]:
            members = (self._families.get(name, [name]) for name in names - set(self._constants))
            return [self._table.require(member) for each in members for member in each]

        for chunk in self._table.chunks(stored(needed - as_text), stored(needed & as_text), size):
            columns, events = chunk.columns, len(chunk.rows)
            for name in needed & self._constants.keys():
                columns[name] = Column(np.full(events, self._constants[name]))
            for name in needed & self._families.keys():
                members = [columns[member] for member in self._families[name]]
                if any(member.lengths is not None for member in members):
                    raise InputError(
                        f"{self.title} has no column {quoted(name)}. Give the whole name."
                    )
                values = np.stack([member.values for member in members], axis=1).ravel()
                columns[name] = Column(values, np.full(events, len(members)), padded=True)
            for name, expression in steps:
                columns[name] = evaluated(expression, self, columns)
            yield replace(chunk, columns={name: columns[name] for name in (*numbers, *labels)})


def evaluated(expression: Expression, table: Table, columns: Mapping[str, Column]) -> Column:
    return expression.of({name: columns[table.require(name)] for name in expression.names})
