"""The kinds of array that every layer passes around."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


def blocks(total: int, size: int) -> Iterator[slice]:
    return (slice(start, start + max(size, 1)) for start in range(0, total, max(size, 1)))


def applied(basis: Floats, x: Floats) -> Floats:
    """(rows, columns, size) times (..., size). For small arrays, tensordot takes thrice as long."""
    return (x @ basis.reshape(-1, basis.shape[-1]).T).reshape(*x.shape[:-1], *basis.shape[:-1])
