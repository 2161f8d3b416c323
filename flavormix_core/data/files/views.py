"""Tables seen through a user's options: jets gathered into events, and defined columns."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from flavormix_core.arrays import Bools
from flavormix_core.data.files.expressions import parse_definition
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

    def __init__(self, table: Table, ids: Sequence[str], is_alone: bool) -> None:
        super().__init__(table)
        self._ids, self._is_alone = [table.require(name) for name in ids], is_alone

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
        self._check_scatter(ids, len(starts))
        lengths = np.diff(starts, append=len(order))
        # Back to the file's order of events.
        by_row = np.argsort(order[starts])
        lengths, starts = lengths[by_row], starts[by_row]
        order = order[
            np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(len(order))
        ]
        columns = {name: Column(values[name][order], lengths) for name in (*numbers, *labels)}
        yield Chunk(rows[order[np.cumsum(lengths) - lengths]], columns)

    def _check_scatter(self, ids: list[np.ndarray], events: int) -> None:
        runs = 1 + np.any([each[1:] != each[:-1] for each in ids], axis=0).sum()
        if runs > events and len(ids[0]) > 1.5 * runs:
            raise InputError(
                f"In {self.title}, an event's rows stand together, but {runs - events:,} times an "
                "id comes back, so it may name two events. Add a column such as the run's number "
                "(--event-id); if they are one event, sort the rows by its id."
            )
        if runs > events and not self._is_alone:
            raise InputError(
                f"The jets of {self.title} are shuffled, so an event may go on in another file. "
                "Merge the files into one."
            )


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

    def behind(self, names: Sequence[str]) -> set[str]:
        return self._needs(names)[1]

    def _members(self, name: str, defined: int) -> list[str]:
        """The columns that a name stands for, after so many of the definitions."""
        is_defined = name in dict(self._definitions[:defined])
        return [name] if is_defined else self._families.get(name, [name])

    def _needs(self, wanted: Sequence[str]) -> tuple[list[int], set[str]]:
        """The definitions to work out, in order, and the columns to read for them."""

        def members(names: Iterable[str], defined: int) -> set[str]:
            return {each for name in names for each in self._members(self.require(name), defined)}

        steps, needed = [], members(wanted, len(self._definitions))
        for index, (name, expression) in reversed(list(enumerate(self._definitions))):
            if name in needed:
                steps.append(index)
                needed = needed - {name} | members(expression.names, index)
        return steps[::-1], needed

    def _column(self, name: str, defined: int, columns: Mapping[str, Column]) -> Column:
        first, *others = members = [columns[each] for each in self._members(name, defined)]
        if not others:
            return first
        if any(member.lengths is not None for member in members):
            raise InputError(f"{self.title} has no column {quoted(name)}. Give the whole name.")
        values = np.stack([member.values for member in members], axis=1).ravel()
        return Column(values, np.full(len(first.values), len(members)), padded=True)

    def _read(self, numbers: Sequence[str], labels: Sequence[str], size: int) -> Iterator[Chunk]:
        steps, needed = self._needs([*numbers, *labels])
        stored = {self._table.require(name) for name in needed - self._constants.keys()}
        of_labels = {each for name in labels for each in self._families.get(name, [name])}
        as_text = of_labels - self._needs(numbers)[1] - dict(self._definitions).keys()
        for chunk in self._table.chunks([*stored - as_text], [*stored & as_text], size):
            columns, last = chunk.columns, len(self._definitions)
            for name in needed & self._constants.keys():
                columns[name] = Column(np.full(len(chunk.rows), self._constants[name]))
            for index in steps:
                name, expression = self._definitions[index]
                columns[name] = expression.of(
                    {n: self._column(self.require(n), index, columns) for n in expression.names}
                )
            wanted = {name: self._column(name, last, columns) for name in (*numbers, *labels)}
            yield replace(chunk, columns=wanted)
