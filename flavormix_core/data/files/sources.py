"""A sample's or a guide's files, and the options by which they are read."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from flavormix_core.data.files.formats import open_table
from flavormix_core.data.files.listing import Listed, list_files
from flavormix_core.data.files.table import Table
from flavormix_core.data.structure import check_region_names
from flavormix_core.errors import InputError
from flavormix_core.limits import MAX_EXPRESSIONS
from flavormix_core.settings import Settings

IN_MEMORY = " (in memory)"  # ends the name that stands in for a path


class EventFile(Settings):
    """Each group of columns is one per-jet branch, or one flat column for each jet."""

    kind: Literal["file"] = "file"
    path: str | tuple[str, ...]
    """Files, folders, globs and FILE:TREE."""
    tree: str | None = None
    scores: tuple[str, ...] = ()
    flavors: tuple[str, ...] = ()
    pt: tuple[str, ...] = ()
    eta: tuple[str, ...] = ()
    min_pt: float | None = Field(default=None, ge=0)
    max_eta: float | None = Field(default=None, gt=0)
    cuts: tuple[str, ...] = Field(default=(), max_length=MAX_EXPRESSIONS)
    definitions: tuple[str, ...] = Field(default=(), max_length=MAX_EXPRESSIONS)
    event_id: tuple[str, ...] = ()
    weight: str | None = None
    """Left out, a guide's is found by its name; "none" turns it off."""
    scales: tuple[Annotated[float, Field(gt=0)], ...] = ()
    """A factor on the weights of each path's events."""
    regions: tuple[str, ...] = ()
    """The region of each path's events, where each region has its own."""
    held: Any = Field(default=None, repr=False)
    """In memory, a `Guide` or one `Table` for each path, which `path` then only names."""

    @field_validator("path", mode="before")
    @classmethod
    def _as_text(cls, path: object) -> object:
        given = path if isinstance(path, list | tuple) else [path]
        paths = tuple(str(each) if isinstance(each, Path) else each for each in given)
        return paths[0] if len(paths) == 1 else paths

    @field_validator("cuts", "definitions")
    @classmethod
    def _on_one_line_each(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(" ".join(text.split()) for text in texts))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.paths:
            raise InputError("No file is named. Give one or more.")
        if self.scales and len(self.scales) != len(self.paths):
            raise InputError(
                f"The guides number {len(self.paths)}, and their factors {len(self.scales)}. Give "
                "one for each (--guide-scales); a quoted glob or a folder counts as one guide."
            )
        check_region_names(self.regions)
        if self.regions and len(self.regions) != len(self.paths):
            raise InputError("Name one region for each path.")
        return self

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path,) if isinstance(self.path, str) else self.path

    def listed(self) -> tuple[list[Listed], list[str]]:
        """With notes on what was passed over."""
        if self.held is not None:
            return [Listed(Path(), None, name, index) for index, name in enumerate(self.paths)], []
        return list_files(self.paths, self.tree)

    def open(self, file: Listed | None = None, expected: Sequence[str] = ()) -> Table:
        """The first file, unless another is given."""
        file = file or self.listed()[0][0]
        names = (*(self.scores or expected), *self.event_id)
        if self.held:
            return self.held[file.given]
        return open_table(file.path, file.tree, names, file.name)

    def viewed(self, table: Table, file: Listed, files: int = 1, derived: bool = False) -> Table:
        """With its jets gathered into events, and with the defined columns."""
        derived = derived or bool(self.definitions or self.cuts)
        if not (self.event_id or derived):
            return table
        from flavormix_core.data.files.views import ByEvent, Derived

        table = ByEvent(table, self.event_id, files == 1) if self.event_id else table
        return Derived(table, self.definitions, file.partition) if derived else table
