"""The bins of the score."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from flavormix_core.arrays import Floats, Ints

CACHED_BLOCK = 2**16


def logit(probabilities: Floats) -> Floats:
    clipped = np.clip(probabilities, 0, 1)
    with np.errstate(divide="ignore"):
        return np.log(clipped) - np.log1p(-clipped)


def from_logit(logits: ArrayLike) -> Floats:
    return 1 / (1 + np.exp(-np.asarray(logits)))


@dataclass(frozen=True)
class Axis:
    edges: Floats  # in the logit if `in_logit`
    in_logit: bool = False
    markers: tuple[float, ...] = ()
    movable: bool = True  # the inner edges are arbitrary, and may give way to working points

    @property
    def n_bins(self) -> int:
        return len(self.edges) - 1

    @property
    def raw_edges(self) -> Floats:
        """On the file's own scale."""
        if not self.in_logit:
            return self.edges
        # Rounded, so that a threshold comes back from its logit as it was typed.
        return np.array([float(f"{edge:.14g}") for edge in from_logit(self.edges)])

    def binned(self, scores: Floats) -> Floats:
        """From the file's scale to that of the edges."""
        return logit(scores) if self.in_logit else scores

    def with_edges(self, edges: Floats) -> "Axis":
        return replace(self, edges=edges)

    def mirrored(self) -> "Axis":
        """For the negative of a score, or for 1 minus a probability."""
        of_probability = not self.in_logit and self.edges[0] >= 0 and self.edges[-1] <= 1
        return self.with_edges(of_probability - self.edges[::-1])

    def assign(self, scores: Floats) -> tuple[Ints, dict[str, int]]:
        """The bin of each score, and how many were folded into an outer bin."""
        # Edges take the scores' precision, so that a float32 0.7 is on the edge 0.7.
        low, *inner, high = self.raw_edges.astype(scores.dtype)
        bins = np.zeros(scores.shape, np.uint8)
        folded = dict.fromkeys(("no_score", "underflow", "overflow"), 0)
        flat_scores, flat_bins = scores.ravel(), bins.ravel()
        # Counting edges passed, in blocks that stay in cache, beats a binary search.
        for start in range(0, scores.size, CACHED_BLOCK):
            block, out = (array[start : start + CACHED_BLOCK] for array in (flat_scores, flat_bins))
            # Most blocks need no count of one kind or another, and their extremes tell.
            lowest, highest = block.min(), block.max()
            if np.isnan(lowest) or any(lowest <= marker <= highest for marker in self.markers):
                missing = np.isnan(block) | np.isin(block, np.array(self.markers, block.dtype))
                folded["no_score"] += int(np.count_nonzero(missing))
                block = np.where(missing, low, block)
            passed = np.empty(len(block), bool)
            for edge in inner:
                out += np.greater_equal(block, edge, out=passed).view(np.uint8)
            folded["underflow"] += 0 if lowest >= low else int(np.count_nonzero(block < low))
            folded["overflow"] += 0 if highest <= high else int(np.count_nonzero(block > high))
        return bins, folded
