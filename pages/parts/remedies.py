"""The controls that stand for the options of a fit, so that an error can point to them."""

from flavormix_core.errors import reworded

CUTS, GUIDE, BINS = "Cuts and other columns", "Columns of the guide", "Bins"
# For each option: its control's label, and the folder that holds it.
CONTROLS = {
    "guide": ("Guide (optional)", None),
    "tree": ("Tree of the sample", None),
    "scores": ("Score columns", None),
    "classes": ("Classes", None),
    "threshold": ("Working points", None),
    "prior": ("Prior on the curves", None),
    "min_pt": ("Lowest pT", CUTS),
    "max_eta": ("Largest |eta|", CUTS),
    "jets": ("Jets per event", CUTS),
    "flavors": ("True flavors", CUTS),
    "pt": ("Columns of pt", CUTS),
    "eta": ("Columns of eta", CUTS),
    "guide_scores": ("Its scores", GUIDE),
    "guide_flavors": ("Its true flavors", GUIDE),
    "guide_weight": ("Its event weight", GUIDE),
    "bins": ("Bins", BINS),
    "range": ("Range", BINS),
    "edges": ("Uneven edges", BINS),
    "transform": ("Transform", BINS),
}


def label(option: str) -> str:
    return CONTROLS[option][0]


def _pointer(option: str, value: str) -> str:
    if option not in CONTROLS:
        return ""
    control, folder = CONTROLS[option]
    place = f"under “{folder}”" if folder else "in the sidebar"
    return f" ({'clear ' * bool(value)}“{control}” {place})"


def in_the_pages_words(message: str) -> str:
    return reworded(message, _pointer).replace(
        "raise FLAVORMIX_", "ask the host to raise FLAVORMIX_"
    )
