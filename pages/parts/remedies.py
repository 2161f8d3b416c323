"""An error points to the control that stands for its option."""

from flavormix_core.errors import reworded
from flavormix_core.options import BY_NAME, MAIN, MODEL
from pages.parts.session import this_run

PRIOR_LABEL, EFFECTS = "Prior on the curves", "Effects of real samples"


def _pointer(name: str, value: str) -> str:
    option, sidebar = BY_NAME.get(name), this_run().sidebar
    if sidebar == "lessons":
        return ""
    if option and option.group == MODEL and sidebar == "simulation":
        return f" (under “{EFFECTS}” in the sidebar)"
    place = (
        f"under “{option.group}”"
        if option and option.group != MAIN and option.kind != "tree"
        else "in the sidebar"
    )
    return f" ({'clear ' * (value == 'none')}“{option.label if option else PRIOR_LABEL}” {place})"


def in_the_pages_words(message: str) -> str:
    return reworded(message, _pointer).replace(
        "raise FLAVORMIX_", "ask the host to raise FLAVORMIX_"
    )
