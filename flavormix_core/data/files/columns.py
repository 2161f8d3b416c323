"""Which columns of a file hold what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flavormix_core.data.files.sources import EventFile
from flavormix_core.data.files.table import Table, plain
from flavormix_core.errors import InputError, quoted

# Names that taggers' outputs go by, the likeliest first.
TAGGER_NAMES = (
    "^jet_btagdeepflavb$",
    "^jet_btag.*b$",
    "btag|gn[12]|dl1|mv[12]",
    "score|disc",
)
# Counts, weights, decisions, other discriminants, and the probabilities that a score is made of.
NOT_A_SCORE = re.compile(
    r"^n_?(b|jet)|_n$|weight|scale_?factor|(^|_)sf|sf(_|$)|cv[bl]|qv?g|select|quantile|(^|_)is_?b"
    r"|tau|electron|muon|photon|fixedcut|link|aux\.?$|(^|[_.])p(rob)?_?(b|c|u|tau|hbb|hcc|top|qcd)(_|\d|$)|^btagging_[^.]*$"
)
FLAVOR_NAMES = (
    "^jet_hadronflavor$",
    "^flavor$",
    "hadron.*(flavor|label)",
    "flavor|hadflav|true_?flav|truth_?label",
)
WEIGHT_NAMES = (
    "weight",
    "weights",
    "event_weight",
    "eventweight",
    "genweight",
    "mcweight",
    "mc_weight",
    "mceventweight",
    "weight_mc",
    "weight_mc_nosys",
)
NONE = "none"  # as a weight or as the truth: do without, though the file has one
JET_PT = re.compile(r"jet.*(?<![a-z])pt(?![a-z])|jets?pt(?![a-z])|(?<![a-z])pt_?jet|^pt(_|$)")
LISTED_NAMES = 20


@dataclass(frozen=True)
class Columns:
    scores: list[str]
    flavors: list[str]
    pt: list[str]
    eta: list[str]
    weight: list[str]
    per_jet: bool  # one branch holds every jet
    is_guide: bool

    def option(self, name: str) -> str:
        return f"--{'guide-' * self.is_guide}{name}"

    def required_of(self, table: Table) -> "Columns":
        """As another file spells them."""
        groups = ("scores", "flavors", "pt", "eta", "weight")
        spelled: dict[str, Any] = {g: list(map(table.require, getattr(self, g))) for g in groups}
        return replace(self, **spelled)


def numbered(table: Table, stem: str) -> list[str]:
    """stem_1, stem_2 and so on, or else the lone column `stem`."""
    names = [name for name in table.names if re.fullmatch(rf"{stem}_?\d+", plain(name))]
    return _in_jet_order(names) or [name for name in [table.find(stem)] if name]


def is_plain_score(name: str) -> bool:
    return bool(re.fullmatch(r"score_?\d+", plain(name)))


def _jet_numbers(names: Sequence[str]) -> list[int]:
    """The number by which a family's names differ; empty if there is none."""
    numbers = [[int(digits) for digits in re.findall(r"\d+", name)] for name in names]
    differing = [each for each in zip(*numbers, strict=False) if len(set(each)) == len(names)]
    return list(differing[-1]) if differing else []


def _in_jet_order(names: list[str]) -> list[str]:
    numbers = _jet_numbers(names)
    return [names[index] for index in np.argsort(numbers)] if numbers else names


def _paired(scores: list[str], others: list[str]) -> list[str]:
    """The column of each score's own jet. Names without numbers can only go by position."""
    wanted, offered = _jet_numbers(scores), _jet_numbers(others)
    if not (wanted and offered):
        return others
    if set(wanted) <= set(offered):
        return [others[offered.index(number)] for number in wanted]
    # One family may count from 0 and the other from 1.
    ranks = np.argsort(np.argsort(wanted))
    return (
        [_in_jet_order(others)[rank] for rank in ranks] if len(wanted) == len(offered) else others
    )


def places_in_family(table: Table, scores: list[str], size: int) -> list[int]:
    """Where each flat score's jet stands among `size` columns that are numbered like them."""
    numbers = _jet_numbers(scores) or [int(digits) for digits in re.findall(r"\d+", scores[0])[-1:]]
    first = 0 if 0 in numbers or table.find(re.sub(r"\d+(\D*)$", r"0\1", scores[0])) else 1
    places = [number - first for number in numbers]
    return places if len(places) == len(scores) and max(places) < size else list(range(size))


def _likely(names: list[str], patterns: tuple[str, ...]) -> list[str]:
    for pattern in patterns:
        if matches := [name for name in names if re.search(pattern, plain(name))]:
            # Flat columns of one family differ only in the jet's number.
            parts = re.split(r"(\d+)", matches[0])
            families = (
                re.escape("".join(parts[:i])) + r"\d+" + re.escape("".join(parts[i + 1 :]))
                for i in reversed(range(1, len(parts), 2))
            )
            found_families = (
                [n for n in matches if re.fullmatch(family, n)] for family in families
            )
            return _in_jet_order(max(found_families, key=len, default=matches[:1]))
    return []


def propose_scores(table: Table) -> list[str]:
    candidates = [name for name in table.names if not NOT_A_SCORE.search(plain(name))]
    return numbered(table, "score") or _likely(candidates, TAGGER_NAMES)


def propose_flavors(table: Table, scores: list[str]) -> list[str]:
    """Beside these scores, if any are given."""
    family = numbered(table, "flavor") or _likely(table.names, FLAVOR_NAMES)
    if len(scores) > 1 and not _jet_numbers(scores):
        return siblings(table, scores, "flavor")
    if len(scores) == 1 and len(family) > 1:  # a defined score, or one jet of several
        stem = table.find(re.sub(r"_?\d+$", "", family[0]))
        return [stem] if stem and table.first_lengths(scores[0]) is not None else family
    return _paired(scores, family)


def find_weight(table: Table) -> str | None:
    return next(filter(None, map(table.find, WEIGHT_NAMES)), None)


def siblings(table: Table, scores: list[str], quantity: str) -> list[str]:
    """Jet_pt for Jet_btagDeepB, pt_1 for score_1: empty unless every score has its own."""
    found = []
    for score in scores:
        words = re.split(r"([_.])", score)
        spans = [(a, b) for a in range(0, len(words), 2) for b in range(a + 1, len(words) + 1, 2)]
        spans.sort(key=lambda span: (span[1] - span[0], -span[0]))
        stems = ("".join([*words[:a], quantity, *words[b:]]) for a, b in spans)
        names = (table.find(stem + suffix) for stem in stems for suffix in ("", "_NOSYS"))
        found.append(next(filter(None, names), ""))
    are_own = len(set(found)) == len(found) and _jet_numbers(found) == _jet_numbers(scores)
    return found if all(found) and are_own else []


def _pt_of_branch(table: Table, score: str) -> list[str]:
    """The branch that is named most like a pT, and that describes the same jets."""
    named_like = sorted(filter(lambda name: JET_PT.search(plain(name)), table.names), key=len)
    jets = table.first_lengths(score)
    for name in [*siblings(table, [score], "pt"), *named_like[:LISTED_NAMES]]:
        if (other := table.first_lengths(name)) is not None and np.array_equal(other, jets):  # type: ignore[arg-type]
            return [name]
    return []


def _unnamed_scores(table: Table, option: str) -> list[str]:
    scores = numbered(table, "score")
    if not scores:
        likely = propose_scores(table) or table.names
        listed = ", ".join(map(quoted, likely[:LISTED_NAMES]))
        more = f" and {len(likely) - LISTED_NAMES} more" * (len(likely) > LISTED_NAMES)
        raise InputError(
            f"{table.title} has no columns score_1, score_2, ... Name its score columns "
            f"({option}); it has {listed}{more}."
        )
    numbers = _jet_numbers(scores)
    if numbers and numbers != list(range(min(numbers[0], 1), numbers[-1] + 1)):
        raise InputError(
            f"{table.title} has {', '.join(map(quoted, scores))}, with a gap. Restore the missing "
            f"column, or name the ones to use ({option})."
        )
    return scores


def resolve(source: EventFile, table: Table, is_guide: bool = False) -> Columns:
    def named(names: Sequence[str]) -> list[str]:
        return [table.require(name) for name in names]

    prefix = "--guide-" if is_guide else "--"
    scores = named(source.scores or _unnamed_scores(table, f"{prefix}scores"))
    if len(set(scores)) < len(scores):
        raise InputError("A score column is named twice. Name each jet's column once.")
    per_jet = table.first_lengths(scores[0]) is not None
    if source.flavors:
        flavors = [] if source.flavors == (NONE,) else _paired(scores, named(source.flavors))
    elif is_guide:
        flavors = propose_flavors(table, scores)
    else:
        is_plain = set(scores) <= set(numbered(table, "score"))
        flavors = _paired(scores, numbered(table, "flavor")) if is_plain else []
    pt = _paired(scores, named(source.pt)) or (
        _pt_of_branch(table, scores[0]) if per_jet else siblings(table, scores, "pt")
    )
    eta = _paired(scores, named(source.eta)) if source.max_eta is not None else []
    if source.max_eta is not None and not eta:
        eta = siblings(table, pt, "eta") or siblings(table, scores, "eta")
    weight = source.weight or (find_weight(table) if is_guide else None)
    for quantity, cut, names in (("pt", source.min_pt, pt), ("eta", source.max_eta, eta)):
        if cut is not None and not names:
            raise InputError(
                f"{table.title} has no {quantity} column to cut on. Name it (--{quantity}), or "
                "drop the cut."
            )
    for quantity, names in (("flavor", flavors), ("pt", pt), ("eta", eta)):
        if names and len(names) != len(scores):
            option = f"{prefix}flavors" if quantity == "flavor" else f"--{quantity}"
            raise InputError(
                f"{table.title}: {len(names)} {quantity} columns go with {len(scores)} score "
                f"columns. Give one for each score ({option})."
            )
    weights = named([weight] if weight and weight != NONE else [])
    return Columns(scores, named(flavors), pt, eta, weights, per_jet, is_guide)
