"""The errors that users see. Their messages give the cause and the remedy."""

import re
from collections.abc import Callable


class FlavormixError(Exception):
    """Something that the user can act on."""


class InputError(FlavormixError, ValueError):
    """A setting or a file cannot be used."""


class FitError(FlavormixError, RuntimeError):
    """The input was fine, but the machine did not finish the work."""


class OutOfTimeError(FitError):
    """The work passed its time limit."""


def reworded(message: str, words: Callable[[str, str], str]) -> str:
    """A remedy names its option as "(--min-pt)" or "(--flavors none)". Another interface puts that
    in its own `words`, from the option's keyword and the value, if any.
    """
    return re.sub(
        r" \(--([a-z-]+) ?(\w*)\)",
        lambda option: words(option[1].replace("-", "_"), option[2]),
        message,
    )


def quoted(text: object, width: int = 60) -> str:
    """Users' text for a message: bounded, with control characters spelled out."""
    spelled = str(text)
    return repr(spelled if len(spelled) <= width else spelled[:width] + "...")
