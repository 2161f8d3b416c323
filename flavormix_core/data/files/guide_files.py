"""Reads a guide, with the sample's columns and selection."""

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.curves import bin_centres
from flavormix_core.data.files.columns import NONE, numbered, propose_flavors
from flavormix_core.data.files.reading import Reader
from flavormix_core.data.files.sources import EventFile
from flavormix_core.data.files.table import Table
from flavormix_core.data.guides import NORMALISED, Guide, HistogramGuide, LabelledGuide
from flavormix_core.data.structure import Structure
from flavormix_core.errors import InputError, quoted
from flavormix_core.progress import Progress, no_progress

NO_EVENTS = (
    "The guide does not hold whole events like the sample's, so it says nothing of the classes, "
    "and its scale factors hold only if its jets were selected like the sample's leading ones."
)


def read_guide_files(
    source: EventFile,
    fitted: EventFile | None,
    structure: Structure,
    jets: int,
    progress: Progress = no_progress,
) -> Guide:
    """Columns that are not named are those of the `fitted` file, where the guide has them."""
    files, _ = source.listed()
    table = source.open(files[0], fitted.scores if fitted else ())
    if not (source.flavors or propose_flavors(table, [])) and (table.find("b") or table.find("c")):
        if source.weight not in (None, NONE) or source.scales or len(files) > 1:
            raise InputError(
                f"{table.title} holds histograms, which take no weight and no second file. Add "
                "them up in one, and drop the guide's weight (--guide-weight)."
            )
        return _histograms(table)
    if source.event_id and not all(map(table.find, source.event_id)):
        source = source.changed(event_id=())  # it has one row an event, or no events at all
    table = source.viewed(table, files[0])
    for group in ("scores", "flavors", "pt", "eta") if fitted else ():
        names = getattr(fitted, group)
        if not getattr(source, group) and all(map(table.has, names)):
            source = source.changed(**{group: names})
    if fitted and fitted.weight and not source.weight and table.has(fitted.weight):
        source = source.changed(weight=fitted.weight)
    if fitted and fitted.scores and not source.scores and not numbered(table, "score"):
        missing = next(name for name in fitted.scores if not table.has(name))
        raise InputError(
            f"The guide {table.title} lacks the sample's score column {quoted(missing)}. Name its "
            "own score columns (--guide-scores), or use a guide scored by the same tagger."
        )
    if not structure.composition:  # the curves are the same in every region
        source, structure = source.changed(regions=()), structure.changed(regions=(), spectrum=None)
    guide = _labelled(Reader(source, structure, True, progress), jets)
    return guide.preselected(structure.pretag) if structure.pretag else guide


def _labelled(reader: Reader, jets: int) -> LabelledGuide:
    columns, table = reader.columns, reader.table
    if not columns.flavors:
        raise InputError(
            f"The guide {table.title} has no labels. Give flavor_1, flavor_2, ... beside its "
            "scores, name its true flavors (--guide-flavors), or give histograms with columns low, "
            "high, c and b."
        )
    count = len(columns.scores)
    whole_events = columns.per_jet or count == jets or (count > jets and bool(columns.pt))
    found = reader.stream(jets if whole_events else count).whole()
    notes = (*[NO_EVENTS] * (not whole_events), *reader.notes())
    return LabelledGuide(reader.title, notes, found, whole_events)


def _histograms(table: Table) -> HistogramGuide:
    has_edges = table.find("low") and table.find("high")
    position = [table.require(name) for name in (("low", "high") if has_edges else ("score",))]
    named = {
        "l": table.find("l") or table.find("light"),
        "c": table.find("c"),
        "b": table.find("b"),
    }
    flavors = {flavor: name for flavor, name in named.items() if name}
    names = [*position, *flavors.values()]
    chunks = list(table.chunks(names))
    rows = np.concatenate([chunk.rows for chunk in chunks])
    cells = np.hstack([[chunk.columns[name].values for name in names] for chunk in chunks])
    if (bad := ~np.isfinite(cells).all(axis=0) | (cells[len(position) :] < 0).any(axis=0)).any():
        raise InputError(
            f"{table.title}, {table.place(int(rows[bad.argmax()]))}: a value is missing or "
            "negative. Give every bin a height of zero or more."
        )
    cells = cells[:, cells[0].argsort()].astype(float)
    edges, heights = _histogram_edges(table, cells[: len(position)]), cells[len(position) :]
    counted = np.array_equal(heights, heights.round())
    densities = not counted and _are_densities(table, heights, np.diff(edges))
    by_flavor = dict(zip(flavors, heights * np.diff(edges) if densities else heights, strict=True))
    notes = (NO_EVENTS, *["The guide's heights are read as densities."] * densities)
    return HistogramGuide(table.title, notes, edges, by_flavor, counted)


def _are_densities(table: Table, heights: Floats, widths: Floats) -> bool:
    """In uneven bins, only the normalisation tells densities from sums of weights."""

    def is_normalised(contents: Floats) -> bool:
        totals = contents.sum(axis=1)
        return any(np.allclose(each, 1, atol=NORMALISED) for each in (totals, totals.sum()))

    if is_normalised(heights) != is_normalised(heights * widths):
        return is_normalised(heights * widths)
    if widths.min() > 0.95 * widths.max():
        return False
    raise InputError(
        f"The bins of {table.title} are uneven, and its heights may be densities or sums of "
        "weights. Give whole counts, densities with an area of 1, or shares that sum to 1."
    )


def _histogram_edges(table: Table, position: Floats) -> Floats:
    """From (low, high) of each bin, or from evenly spaced centres."""
    steps = np.diff(position[0])
    if (
        len(position) == 2
        and np.allclose(position[0, 1:], position[1, :-1])
        and (position[1] > position[0]).all()
    ):
        return np.append(position[0], position[1, -1])
    if len(position) == 1 and len(steps) and steps.min() > 0.9 * steps.max() > 0:
        return np.r_[
            position[0, 0] - steps[0] / 2, bin_centres(position[0]), position[0, -1] + steps[-1] / 2
        ]
    raise InputError(
        f"The bins of {table.title} are uneven or do not join. Give columns low and high, "
        "with each bin starting where the last one ends."
    )
