"""ROOT trees, with flat or per-jet branches. Branches are looked up by name, never evaluated."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot

from flavormix_core.data.files.table import CHUNK_EVENTS, Chunk, Column, Table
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
    return (
        trees
        if len(trees) == 1
        else sorted(trees, key=lambda name: (name != "Events", -file[name].num_entries))
    )


def tree_in(path: Path, title: str, tree: str | None) -> Any:
    """Its file closes with it."""
    file = open_file(path)
    if not (trees := tree_names(file)):
        raise InputError(
            f"{title} has no tree: it holds other objects, or is damaged. Give a file of events."
        )
    only = len(trees) == 1 or not file[trees[1]].num_entries
    tree = tree or (trees[0] if only else "Events")
    if tree not in trees:
        raise InputError(
            f"{title} has no tree {quoted(tree)}. Name one of its trees (--tree): "
            f"{', '.join(map(quoted, trees[:8]))}."
        )
    return file[tree]


class RootTable(Table):
    if_empty = "Choose another tree (--tree), or another file."

    def __init__(self, tree: Any, title: str) -> None:
        super().__init__(title)
        self._tree, self.names, self.events = tree, tree.keys(), tree.num_entries

    def _read(self, numbers: Sequence[str], labels: Sequence[str], size: int) -> Iterator[Chunk]:
        branches = {name: self._tree[name] for name in (*numbers, *labels)}
        # A basket is unpacked whole, so a chunk ends where one does.
        baskets = getattr(next(iter(branches.values())), "entry_offsets", [])
        first, events = 0, self._tree.num_entries
        while first < events:
            last = min(first + size, events)
            if size >= CHUNK_EVENTS:
                last = next((end for end in baskets if last <= end <= events), last)
            columns = {
                name: self._column(name, each, first, last) for name, each in branches.items()
            }
            yield Chunk(np.arange(first, first := last, dtype=np.int32), columns)

    def _column(self, name: str, branch: Any, first: int, last: int) -> Column:
        # Reading an experiment's own classes fails, and that is no sign of damage.
        if isinstance(branch, uproot.TBranch) and not NUMBERS.fullmatch(branch.typename):
            raise self._not_numbers(name)
        lengths, array = None, branch.array(entry_start=first, entry_stop=last)
        if array.ndim == 2:
            lengths, array = ak.to_numpy(ak.num(array)), ak.flatten(array)
        if not isinstance(array.type.content, ak.types.NumpyType):
            raise self._not_numbers(name)
        values = ak.to_numpy(array)
        return Column(values.view(np.int8) if values.dtype == bool else values, lengths)

    def _not_numbers(self, name: str) -> InputError:
        return InputError(
            f"Branch {quoted(name)} of {self.title} does not hold one number for each jet or "
            "event. Choose another."
        )
