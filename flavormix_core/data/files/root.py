"""ROOT trees, with flat or per-jet branches. Branches are looked up by name, never evaluated."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot

from flavormix_core.data.files.table import Chunk, Column, Table
from flavormix_core.errors import InputError, quoted

NUMBERS = re.compile(
    r"([\w:]*(vector|RVec|list|set)<)?(u?int\d*_t|float|double|bool|Float16_t|Double32_t)"
    r"(, *[\w:<> ]+)? *>?(\[\d*\])?"
)


def open_file(path: Path) -> Any:
    """Always a local file, whatever its name looks like."""
    return uproot.open({path.absolute(): None}, handler=uproot.MemmapSource, array_cache=None)


def tree_names(file: Any) -> list[str]:
    """The likeliest first: Events, and then the longest."""
    kinds = file.classnames(cycle=False)
    trees = [name for name, kind in kinds.items() if kind in ("TTree", "TNtuple", "ROOT::RNTuple")]
    return sorted(trees, key=lambda name: (name != "Events", -file[name].num_entries))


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
            only = len(trees) == 1 or not file[trees[1]].num_entries
            self._tree = tree or (trees[0] if only else "Events")
            if self._tree not in trees:
                raise InputError(
                    f"{self.title} has no tree {quoted(self._tree)}. Name one of its trees "
                    f"(--tree): {', '.join(map(quoted, trees[:8]))}."
                )
            if len(trees) > 1 and not file[self._tree].num_entries:
                raise InputError(
                    f"The tree {quoted(self._tree)} of {self.title} is empty. Choose another "
                    "(--tree)."
                )
            self.names = file[self._tree].keys()
            self.events = file[self._tree].num_entries

    def _read(self, numbers: Sequence[str], labels: Sequence[str], size: int) -> Iterator[Chunk]:
        with open_file(self.path) as file:
            tree = file[self._tree]
            for first in range(0, tree.num_entries, size):
                last = min(first + size, tree.num_entries)
                columns = {
                    name: self._column(name, tree[name], first, last)
                    for name in (*numbers, *labels)
                }
                yield Chunk(np.arange(first, last, dtype=np.int32), columns)

    def _column(self, name: str, branch: Any, first: int, last: int) -> Column:
        # Reading an experiment's own classes fails, and that is no sign of damage.
        if isinstance(branch, uproot.TBranch) and not NUMBERS.fullmatch(branch.typename):
            raise self._not_numbers(name)
        lengths, array = None, branch.array(entry_start=first, entry_stop=last)
        if array.ndim == 2:
            lengths, array = ak.to_numpy(ak.num(array)), ak.flatten(array)
        if not isinstance(array.type.content, ak.types.NumpyType):
            raise self._not_numbers(name)
        return Column(ak.to_numpy(array), lengths)

    def _not_numbers(self, name: str) -> InputError:
        return InputError(
            f"Branch {quoted(name)} of {self.title} does not hold one number for each jet or "
            "event. Choose another."
        )
