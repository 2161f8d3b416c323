"""An error points to the control that stands for its option."""

from flavormix_core.errors import reworded
from flavormix_core.options import BY_NAME, MAIN

PRIOR_LABEL = "Prior on the curves"


def _pointer(name: str, value: str) -> str:
    option = BY_NAME.get(name)
    place = (
        f"under “{option.group}”"
        if option and option.group != MAIN and option.kind != "tree"
        else "in the sidebar"
    )
    return f" ({'clear ' * bool(value)}“{option.label if option else PRIOR_LABEL}” {place})"


def in_the_pages_words(message: str) -> str:
    return reworded(message, _pointer).replace(
        "raise FLAVORMIX_", "ask the host to raise FLAVORMIX_"
    )
