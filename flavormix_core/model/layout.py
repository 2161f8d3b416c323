"""The named blocks of a point, in the order of Stan's parameters."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flavormix_core.arrays import Floats

Blocks = dict[str, Floats]


@dataclass(frozen=True)
class Layout:
    shapes: dict[str, tuple[int, ...]]

    @cached_property
    def spans(self) -> dict[str, slice]:
        ends = itertools.pairwise([0, *itertools.accumulate(map(math.prod, self.shapes.values()))])
        return {name: slice(*each) for name, each in zip(self.shapes, ends, strict=True)}

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    def split(self, point: Floats) -> Blocks:
        """From (..., size)."""
        return {
            name: point[..., self.spans[name]].reshape(*point.shape[:-1], *shape)
            for name, shape in self.shapes.items()
        }

    def join(self, blocks: Blocks) -> Floats:
        """Of one point."""
        return np.concatenate([blocks[name].ravel() for name in self.shapes])
