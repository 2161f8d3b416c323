"""Which columns of a file hold what."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from flavormix_core.basics import Settings
from flavormix_core.data.readers.formats import open_table
from flavormix_core.data.readers.table import Table, plain
from flavormix_core.errors import InputError, quoted

# Names that taggers' outputs go by, the likeliest first.
TAGGER_NAMES = (
    "^jet_btagdeepflavb$",
    "^jet_btag.*b$",
    "btag|gn[12]|dl1|mv2",
    "score|disc",
    r"(^|_)p(rob)?_?b(_|\d|$)",
)
FLAVOR_NAMES = (
    "^jet_hadronflavor$",
    "^flavor$",
    "hadron.*(flavor|label)",
    "flavor|hadflav|truth_?label",
)
LISTED_NAMES = 20


class EventFile(Settings):
    """Each group of columns is one per-jet branch, or one flat column for each jet."""

    kind: Literal["file"] = "file"
    path: str
    tree: str | None = None
    scores: tuple[str, ...] = ()
    flavors: tuple[str, ...] = ()
    pt: tuple[str, ...] = ()
    eta: tuple[str, ...] = ()
    min_pt: float | None = Field(default=None, ge=0)
    max_eta: float | None = Field(default=None, gt=0)
    weight: str | None = None

    @field_validator("path", mode="before")
    @classmethod
    def _accept_path_objects(cls, path: object) -> object:
        return str(path) if isinstance(path, Path) else path

    def open(self) -> Table:
        return open_table(Path(self.path).expanduser(), self.tree, self.scores)


@dataclass(frozen=True)
class Columns:
    scores: list[str]
    flavors: list[str]
    pt: list[str]
    eta: list[str]
    weight: list[str]


def numbered(table: Table, stem: str) -> list[str]:
    """stem_1, stem_2 and so on, or else the lone column `stem`."""
    numbers = {
        int(m[1]): name
        for name in table.names
        if (m := re.fullmatch(rf"{stem}_?(\d+)", plain(name)))
    }
    if numbers and sorted(numbers) != list(range(min(min(numbers), 1), max(numbers) + 1)):
        found = ", ".join(quoted(numbers[number]) for number in sorted(numbers))
        raise InputError(
            f"{table.title} has {found}, with a gap. Restore the missing column, or name the ones "
            "to use."
        )
    names = [table.require(plain(numbers[number])) for number in sorted(numbers)]
    return names or [name for name in [table.find(stem)] if name]


def _likely(table: Table, stem: str, patterns: tuple[str, ...]) -> list[str]:
    if found := numbered(table, stem):
        return found
    for pattern in patterns:
        if matches := [name for name in table.names if re.search(pattern, plain(name))]:
            # Flat columns of one family differ only in the jet's number.
            parts = re.split(r"(\d+)", matches[0])
            families = (
                re.escape("".join(parts[:i])) + r"\d+" + re.escape("".join(parts[i + 1 :]))
                for i in reversed(range(1, len(parts), 2))
            )
            found_families = (
                [n for n in matches if re.fullmatch(family, n)] for family in families
            )
            return max(found_families, key=len, default=matches[:1])
    return []


def propose_scores(table: Table) -> list[str]:
    return _likely(table, "score", TAGGER_NAMES)


def propose_flavors(table: Table) -> list[str]:
    return _likely(table, "flavor", FLAVOR_NAMES)


def siblings(table: Table, scores: list[str], quantity: str) -> list[str]:
    """Jet_pt for Jet_btagDeepB, pt_1 for score_1: empty unless every score has its own."""
    found = []
    for score in scores:
        words = score.split("_")
        spans = [(a, b) for a in range(len(words)) for b in range(a + 1, len(words) + 1)]
        spans.sort(key=lambda span: (span[1] - span[0], -span[0]))
        names = (table.find("_".join([*words[:a], quantity, *words[b:]])) for a, b in spans)
        found.append(next(filter(None, names), ""))
    return found if all(found) and len(set(found)) == len(found) else []


def resolve(source: EventFile, table: Table) -> Columns:
    def named(names: tuple[str, ...]) -> list[str]:
        return [table.require(name) for name in names]

    scores = named(source.scores) or numbered(table, "score")
    if not scores:
        likely = propose_scores(table) or table.names
        listed = ", ".join(map(quoted, likely[:LISTED_NAMES]))
        more = f" and {len(likely) - LISTED_NAMES} more" * (len(likely) > LISTED_NAMES)
        raise InputError(
            f"{table.title} has no columns score_1, score_2, ... Name the score columns (--scores, "
            f"with commas between them); it has {listed}{more}."
        )
    if len(set(scores)) < len(scores):
        raise InputError("A score column is named twice. Name each jet's column once.")
    flavors = numbered(table, "flavor")
    columns = Columns(
        scores,
        named(source.flavors) or (flavors if scores == numbered(table, "score") else []),
        named(source.pt) or siblings(table, scores, "pt"),
        (named(source.eta) or siblings(table, scores, "eta")) if source.max_eta is not None else [],
        named((source.weight,) if source.weight is not None else ()),
    )
    for quantity, cut, names in (
        ("pt", source.min_pt, columns.pt),
        ("eta", source.max_eta, columns.eta),
    ):
        if cut is not None and not names:
            raise InputError(
                f"{table.title} has no {quantity} column to cut on. Name it with --{quantity}, or "
                "drop the cut."
            )
    for quantity, names in (("flavor", columns.flavors), ("pt", columns.pt), ("eta", columns.eta)):
        if names and len(names) != len(scores):
            raise InputError(
                f"{table.title}: {len(names)} {quantity} columns go with {len(scores)} score "
                "columns. Give one for each score."
            )
    return columns
