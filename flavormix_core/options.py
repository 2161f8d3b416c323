"""The options of a fit. This one table gives the command's flags, the keywords of `fit`, the repeat
command, the page's controls and the stored settings. It imports nothing heavy, for `--help`.
"""

from dataclasses import dataclass
from typing import Literal

MAIN, CUTS, MODEL, GUIDE, BINS = (
    "Sample and guide",
    "Cuts and other columns",
    "pT bins, regions and spectra",
    "Columns of the guide",
    "Bins",
)
LIKE_SCORES = "By default they are named like the scores, as Jet_pt or pt_1."
OF_GUIDE = "By default the sample's, or the usual names."


@dataclass(frozen=True)
class Option:
    name: str  # the keyword; with hyphens, the flag
    field: str  # where a Run holds it. It is stored under this name too, so that must not change
    kind: Literal[
        "files",
        "tree",
        "columns",
        "column",
        "names",
        "number",
        "integer",
        "pair",
        "numbers",
        "choice",
        "repeated",
        "lines",
        "words",
    ]
    group: str
    label: str
    help: str
    metavar: str | None = None
    placeholder: str = "none"
    choices: tuple[str, ...] = ()  # the default first
    shared: bool = False  # with the guide

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


# fmt: off
OPTIONS = (
    Option("scores", "source.scores", "columns", MAIN, "Score columns",
           "One per-jet branch, or one column for each jet; by default score_1, score_2, ..."),
    Option("classes", "classes", "names", MAIN, "Classes",
           "Such as llll,blll,bbll, with one letter for each jet; or all. By default the guide's. "
           "List every class that can be there: no check can find a missing one.",
           placeholder="the guide's, or llll,blll,..."),
    Option("threshold", "binning.thresholds", "repeated", MAIN, "Working points",
           "A score on the file's own scale, which may have a name.",
           "[NAME=]SCORE", "medium=0.277"),
    Option("tree", "source.tree", "tree", MAIN, "Tree of the sample",
           "Of a ROOT file that has several, or an HDF5 file's array; by default Events or jets."),
    Option("guide", "guide_file.path", "files", MAIN, "Guide (optional)",
           "Labelled simulation; histograms with columns low, high, c and b; or a saved run.",
           "FILE"),
    Option("other_guides", "other_guides", "files", GUIDE, "Other guides",
           "Each gives a shift, and is read like the guide. One may be a folder or a quoted glob.",
           "FILE"),
    Option("min_pt", "source.min_pt", "number", CUTS, "Lowest pT",
           "In the file's units. The leading jets that pass are kept.", "PT", shared=True),
    Option("max_eta", "source.max_eta", "number", CUTS, "Largest |eta|",
           "Taggers need tracks: 2.4 or 2.5 is usual.", "ETA", shared=True),
    Option("cut", "source.cuts", "lines", CUTS, "Cuts",
           "A per-jet expression cuts jets, and any other cuts events. The guide gets them too.",
           "EXPR", "nMuon == 1", shared=True),
    Option("define", "source.definitions", "lines", CUTS, "Definitions",
           "A new column, for the scores, the weight or a cut. The guide gets it too.",
           "NAME=EXPR", "D = log(pb / (0.2*pc + 0.8*pu))", shared=True),
    Option("event_id", "source.event_id", "columns", CUTS, "Event id",
           "For a table with one row a jet: the columns that tell its events apart.", shared=True),
    Option("jets", "jets", "integer", CUTS, "Jets per event",
           "Where the classes are all, or the guide's. A per-jet branch gives 4 by default.",
           "N", "from the classes"),
    Option("flavors", "source.flavors", "columns", CUTS, "True flavors",
           "Used only to score the result, never to fit; or none."),
    Option("pt", "source.pt", "columns", CUTS, "Columns of pt",
           LIKE_SCORES, None, "found by name"),
    Option("eta", "source.eta", "columns", CUTS, "Columns of eta",
           LIKE_SCORES, None, "found by name"),
    Option("weight", "source.weight", "column", CUTS, "Event weight",
           "For weighted simulation. Errors then follow the effective number of events."),
    Option("pt_bins", "structure.pt_bins", "numbers", MODEL, "pT bins",
           "Lower edges, in the file's units; the last bin is open, and softer jets are cut. Each "
           "bin gets its own curves and scale factors.", "EDGE", "25 40 60 100"),
    Option("composition", "structure.composition", "number", MODEL, "Composition from the guide",
           "Trust the guide's fractions to this relative error, such as 0.05, for a calibration.",
           "ERROR"),
    Option("region", "structure.regions", "lines", MODEL, "Regions",
           "Each has its own fractions, and all share the curves. Other events are dropped.",
           "NAME=EXPR", "SR = mass > 100"),
    Option("spectrum", "structure.spectrum", "words", MODEL, "Spectrum",
           "A column and the edges of its bins, for each class's events in them. Events outside "
           "are dropped.", "COLUMN EDGE", "mass 50 100 150 250"),
    Option("pretag", "structure.pretag", "words", MODEL, "Tag preselection",
           "The events were chosen with at least COUNT of the fitted jets at SCORE or above.",
           "COUNT SCORE", "2 0.277"),
    Option("jet_correlation", "structure.jet_correlation", "choice", MODEL, "Correlated jets",
           "Auto fits a correlation between an event's scores if the events call for one.",
           choices=("auto", "fit", "none")),
    Option("guide_tree", "guide_file.tree", "tree", GUIDE, "Tree of the guide",
           "Of a ROOT file that has several, or an HDF5 file's array; by default Events or jets."),
    Option("guide_scores", "guide_file.scores", "columns", GUIDE, "Its scores",
           OF_GUIDE, None, "found by name"),
    Option("guide_flavors", "guide_file.flavors", "columns", GUIDE, "Its true flavors",
           OF_GUIDE, None, "found by name"),
    Option("guide_weight", "guide_file.weight", "column", GUIDE, "Its event weight",
           "By default a column such as weight or genWeight; or none.", None, "found by name"),
    Option("guide_scales", "guide_file.scales", "numbers", GUIDE, "Its processes' weights",
           "A factor for each guide, such as its cross section over its sum of weights.", "FACTOR"),
    Option("bins", "binning.bins", "integer", BINS, "Bins",
           "Equal bins over the range; by default 24.", "N", "24"),
    Option("range", "binning.range", "pair", BINS, "Range",
           "Two numbers, on the binned scale.", "END", "from the scores"),
    Option("edges", "binning.edges", "numbers", BINS, "Uneven edges",
           "Instead of bins and a range: working points, for example.", "EDGE"),
    Option("transform", "binning.transform", "choice", BINS, "Transform",
           "Auto bins probabilities in their logit.", choices=("auto", "none", "logit")),
)
# fmt: on
BY_NAME = {option.name: option for option in OPTIONS}
