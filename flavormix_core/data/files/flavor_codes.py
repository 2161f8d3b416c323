"""True flavors, as files spell them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flavormix_core.arrays import Ints
from flavormix_core.data.classes import FLAVORS
from flavormix_core.data.files.table import Table
from flavormix_core.errors import InputError, quoted

WORDS = {"b": "b", "bottom": "b", "c": "c", "charm": "c"} | dict.fromkeys(
    ("l", "light", "u", "d", "s", "g", "udsg", "tau"), "l"
)
# Quarks, gluons and taus by their PDG numbers; ATLAS doubles the digit for a second hadron.
CODES = {5: "b", 54: "b", 55: "b", 4: "c", 44: "c"} | dict.fromkeys((0, 1, 2, 3, 15, 21, 1515), "l")
# Without a 4 or a 5 beside them, these are likelier to be somebody's own numbering.
OWN_NUMBERING = {1, 2, 3}


class FlavorReader:
    """Reads the labels of one sample or guide, chunk by chunk."""

    def __init__(self, is_guide: bool) -> None:
        self._codes = set[int]()
        without = "; or fit without the truth (--flavors none)" * (not is_guide)
        self._remedy = f"Use l, c and b, or the codes 0, 4 and 5{without}."

    def indices(self, table: Table, rows: Ints, labels: NDArray[Any]) -> Ints:
        """Into FLAVORS."""
        indices, unread = np.zeros(len(labels), np.uint8), np.ones(len(labels), bool)
        # There are few distinct labels, so this is faster than sorting them.
        while unread.any():
            first = int(unread.argmax())
            if not (flavor := self._flavor(labels[first])):
                raise InputError(
                    f"{table.title}, {table.place(int(rows[first]))}: "
                    f"{quoted(labels[first])} is not a flavor. {self._remedy}"
                )
            same = labels == labels[first]
            indices += same * np.uint8(FLAVORS.index(flavor))
            unread &= ~same
        return indices

    def check_codes(self, title: str) -> None:
        """After the last chunk."""
        if self._codes & OWN_NUMBERING and all(CODES[code] == "l" for code in self._codes):
            found = ", ".join(map(str, sorted(self._codes)))
            raise InputError(
                f"The flavors of {title} are the codes {found}, which would all mean "
                f"light. {self._remedy}"
            )

    def _flavor(self, label: object) -> str | None:
        word = str(label).strip().lower()
        try:
            code = abs(float(word.replace(",", ".")))
        except ValueError:
            return WORDS.get(word)
        if code not in CODES:
            return None
        self._codes.add(int(code))
        return CODES[int(code)]
