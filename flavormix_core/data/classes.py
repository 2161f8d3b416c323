"""Classes: the multisets of flavors that an event may have."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flavormix_core.arrays import Floats, Ints
from flavormix_core.errors import InputError, quoted
from flavormix_core.limits import MAX_CLASSES, MAX_JETS

FLAVORS = "lcb"  # in order of rising score
PAPER_CLASSES = ("cccc", "ccbb", "bbbb")


def every_class(flavors: str, jets: int) -> tuple[str, ...]:
    """Spelled as the field does: ccbb, but bbll."""
    counted = itertools.combinations_with_replacement(flavors, jets)
    names = ["".join(letters) for letters in sorted(counted, key=_heavy_jets)]
    return tuple(name[::-1] if "l" in flavors else name for name in names)


def _heavy_jets(letters: Sequence[str]) -> tuple[int, int]:
    return letters.count("b"), letters.count("c")


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]

    def __post_init__(self) -> None:
        example = "such as cccc,ccbb,bbbb"
        if not 2 <= len(self.names) <= MAX_CLASSES:
            raise InputError(f"Give 2 to {MAX_CLASSES} classes, {example}; got {len(self.names)}.")
        spelled: dict[str, str] = {}
        for name in self.names:
            if not name or set(name) - set(FLAVORS):
                raise InputError(f"Class {quoted(name)}: use the letters l, c and b, {example}.")
            if len(name) > MAX_JETS:
                raise InputError(f"Class {quoted(name)} has too many jets: use 1 to {MAX_JETS}.")
            if len(name) != self.jets:
                raise InputError(
                    f"Class '{name}' has {len(name)} jets, but '{self.names[0]}' has {self.jets}. "
                    "Give every class one letter for each jet."
                )
            if twin := spelled.get(key := "".join(sorted(name))):
                raise InputError(f"'{twin}' and '{name}' are the same class. Remove one.")
            spelled[key] = name

    def __len__(self) -> int:
        return len(self.names)

    @property
    def jets(self) -> int:
        return len(self.names[0])

    @cached_property
    def flavors(self) -> str:
        return "".join(flavor for flavor in FLAVORS if flavor in "".join(self.names))

    @cached_property
    def content(self) -> Ints:
        """Jets of each flavor in each class: (classes, flavors)."""
        return np.array([[name.count(flavor) for flavor in self.flavors] for name in self.names])

    @cached_property
    def multisets(self) -> tuple[tuple[int, ...], ...]:
        return tuple(map(tuple, self.content.tolist()))

    @cached_property
    def assignments(self) -> Floats:
        """The number of distinct ways to give each class's flavors to the jets."""
        repeats = [math.prod(map(math.factorial, multiset)) for multiset in self.multisets]
        return math.factorial(self.jets) / np.array(repeats)

    @property
    def signal(self) -> int:
        """The class with the most jets of the heaviest flavor."""
        return max(range(len(self)), key=lambda index: self.multisets[index][::-1])

    def completed(self) -> "Classes":
        """These classes, then every other one of the same flavors."""
        listed = [sorted(name) for name in self.names]
        others = (n for n in every_class(self.flavors, self.jets) if sorted(n) not in listed)
        return Classes((*self.names, *others))

    def after_swap(self, order: Sequence[int]) -> list[int] | None:
        """Where each class's fraction comes from when flavor i takes over from `order[i]`.

        None if the list is not symmetric under that swap.
        """
        swapped = [tuple(multiset[i] for i in order) for multiset in self.multisets]
        if set(swapped) != set(self.multisets):
            return None
        return [swapped.index(multiset) for multiset in self.multisets]
