"""ROOT trees, with flat or per-jet branches. Branches are looked up by name, never evaluated."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot

from flavormix_core.data.readers.table import Chunk, Column, Table
from flavormix_core.errors import InputError, quoted


def open_file(path: Path) -> Any:
    """Always a local file, whatever its name looks like."""
    return uproot.open({path.absolute(): None}, handler=uproot.MemmapSource, array_cache=None)


def tree_names(file: Any) -> list[str]:
    kinds = file.classnames(cycle=False)
    return [name for name, kind in kinds.items() if kind in ("TTree", "TNtuple", "ROOT::RNTuple")]


class RootTable(Table):
    def __init__(self, path: Path, tree: str | None) -> None:
        super().__init__(path)
        with open_file(self.path) as file:
            trees = tree_names(file)
            if not trees:
                raise InputError(
                    f"{self.title} has no tree: it holds other objects, or is damaged. Give a "
                    "file of events."
                )
            self._tree = tree or (trees[0] if len(trees) == 1 else "Events")
            if self._tree not in trees:
                raise InputError(
                    f"{self.title} has no tree {quoted(self._tree)}. Name the tree with --tree; "
                    f"it has {', '.join(map(quoted, trees[:8]))}."
                )
            self.names = file[self._tree].keys()
            self.events = file[self._tree].num_entries

    def _read(self, numbers: Sequence[str], labels: Sequence[str], size: int) -> Iterator[Chunk]:
        with open_file(self.path) as file:
            tree = file[self._tree]
            for first in range(0, tree.num_entries, size):
                last = min(first + size, tree.num_entries)
                columns = {
                    name: self._column(name, tree[name].array(entry_start=first, entry_stop=last))
                    for name in (*numbers, *labels)
                }
                yield Chunk(np.arange(first, last, dtype=np.int32), columns)

    def _column(self, name: str, array: Any) -> Column:
        lengths = None
        if array.ndim == 2:
            lengths, array = ak.to_numpy(ak.num(array)), ak.flatten(array)
        if not isinstance(array.type.content, ak.types.NumpyType):
            raise InputError(
                f"Branch {quoted(name)} of {self.title} does not hold one number for each jet or "
                "event. Choose another."
            )
        return Column(ak.to_numpy(array), lengths)
