"""What a real sample has beyond its scores: pT, regions, a spectrum, a preselection."""

import itertools
import re
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from flavormix_core.arrays import Floats, Ints
from flavormix_core.data.screening import BEYOND_GEV
from flavormix_core.errors import InputError, quoted
from flavormix_core.limits import MAX_JETS, MAX_PT_BINS, MAX_REGIONS, MAX_SPECTRUM_BINS
from flavormix_core.settings import Settings, as_list

# It heads rows of spreadsheets and stands in figures, so it has to be plain text in both.
REGION_NAME = r"[^\W_][\w.+ -]{0,29}"


def _require_rising(edges: Sequence[float], what: str, option: str) -> None:
    if any(low >= high for low, high in itertools.pairwise(edges)):
        typed = " ".join(f"{edge:g}" for edge in edges)
        raise InputError(f"The {what} {quoted(typed)} must rise from left to right ({option}).")


class Pretag(Settings):
    """The events were chosen with at least `count` of the fitted jets at `score` or above."""

    count: int = Field(ge=1, le=MAX_JETS)
    score: float

    @classmethod
    def read(cls, given: object) -> object:
        if not isinstance(words := as_list(given), list) or isinstance(given, cls | dict | None):
            return given
        if len(words) != 2:
            raise InputError("Give a number of jets and a score, such as 2 0.277 (--pretag).")
        return dict(zip(("count", "score"), words, strict=True))

    def words(self) -> tuple[float, ...]:
        return self.count, self.score


class Spectrum(Settings):
    """Bins of a column with one value for each event."""

    column: str
    edges: tuple[float, ...] = Field(min_length=3, max_length=MAX_SPECTRUM_BINS + 1)

    @classmethod
    def read(cls, given: object) -> object:
        """From the column and its edges, which may be one list."""
        if not isinstance(words := as_list(given), list) or isinstance(given, cls | dict | None):
            return given
        edges = as_list(words[1]) if len(words) == 2 else words[1:]
        if not isinstance(edges, list) or len(edges) < 3:
            raise InputError(
                "Give a column and three edges or more, such as mass 50 100 150 (--spectrum)."
            )
        return {"column": words[0], "edges": edges}

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require_rising(self.edges, "spectrum's edges", "--spectrum")
        return self

    def words(self) -> tuple[str | float, ...]:
        return self.column, *self.edges

    def bin_of(self, values: Floats) -> Ints:
        """The last bin holds its upper edge. Outside, -1."""
        edges = np.array(self.edges, np.result_type(np.float32, values))
        inside = (values >= edges[0]) & (values <= edges[-1])
        return np.where(inside, np.searchsorted(edges[1:-1], values, "right"), -1)


def check_region_names(names: Sequence[str]) -> None:
    for name in names:
        if not re.fullmatch(REGION_NAME, name):
            raise InputError(
                f"The region's name is {quoted(name)}. Use up to 30 letters, digits, spaces and "
                ". + - _, as in SR=mass > 100 (--region)."
            )
    if len(set(names)) > MAX_REGIONS:
        raise InputError(f"There are over {MAX_REGIONS} regions, the limit. Merge some.")


class Structure(Settings):
    """Left as it is, one curve holds for all pT, in one unselected sample."""

    pt_bins: tuple[Annotated[float, Field(ge=0)], ...] = Field(default=(), max_length=MAX_PT_BINS)
    """Lower edges; the last bin is open."""
    composition: float | None = Field(default=None, ge=0.001, le=2)
    """The relative error on each of the guide's fractions."""
    regions: tuple[str, ...] = ()
    """NAME=EXPR for each."""
    spectrum: Annotated[Spectrum | None, BeforeValidator(Spectrum.read)] = None
    pretag: Annotated[Pretag | None, BeforeValidator(Pretag.read)] = None
    jet_correlation: Literal["auto", "fit", "none"] = "auto"

    @field_validator("regions")
    @classmethod
    def _on_one_line_each(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(" ".join(text.split()) for text in texts)

    @field_validator("composition", mode="before")
    @classmethod
    def _is_no_percentage(cls, error: object) -> object:
        if isinstance(error, float | int) and 2 < error <= 100:
            raise InputError(
                f"The composition's error is a share. For {error:g}%, give {error / 100:g} "
                "(--composition)."
            )
        return error

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require_rising(self.pt_bins, "pT edges", "--pt-bins")
        for text in self.regions:
            if not re.fullmatch(r"[^=<>!]+=(?!=).+", text):
                raise InputError(
                    f"The region {quoted(text)} has no name. Give one such as SR=mass > 100 "
                    "(--region)."
                )
        check_region_names(list(self.region_cuts))
        if len(self.region_cuts) < len(self.regions):
            raise InputError("Two regions have the same name. Give each its own (--region).")
        return self

    def check_fits(self, jets: int) -> None:
        if self.pretag and self.pretag.count > jets:
            raise InputError(
                f"The preselection asks for {self.pretag.count} jets, and the classes have {jets}. "
                "Count its tags among the fitted jets (--pretag)."
            )
        if self.jet_correlation == "fit" and jets == 1:
            raise InputError("One jet has no other to be correlated with (--jet-correlation auto).")

    @property
    def region_cuts(self) -> dict[str, str]:
        parts = (text.partition("=") for text in self.regions)
        return {name.strip(): cut.strip() for name, _, cut in parts}

    @property
    def n_pt(self) -> int:
        return len(self.pt_bins) or 1

    @property
    def spectrum_bins(self) -> int:
        return len(self.spectrum.edges) - 1 if self.spectrum else 1

    def pt_bin_of(self, pt: Floats) -> Ints:
        inner = np.array(self.pt_bins[1:], np.result_type(np.float32, pt))
        return np.searchsorted(inner, pt, "right").astype(np.uint8)

    @property
    def pt_unit(self) -> str:
        """Edges in another unit than the file's are refused, so they tell which it is."""
        return "MeV" if max(self.pt_bins, default=0) >= BEYOND_GEV else "GeV"

    def pt_label(self, index: int) -> str:
        low, *high = self.pt_bins[index : index + 2]
        return f"{low:g} to {high[0]:g}" if high else f"from {low:g}"
