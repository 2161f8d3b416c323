"""The errors that users see. Their messages give the cause and the remedy."""


class FlavormixError(Exception):
    """Something that the user can act on."""


class InputError(FlavormixError, ValueError):
    """A setting or a file cannot be used."""


class FitError(FlavormixError, RuntimeError):
    """The input was fine, but the machine did not finish the work."""


def quoted(text: object, width: int = 60) -> str:
    """Users' text for a message: bounded, with control characters spelled out."""
    spelled = str(text)
    return repr(spelled if len(spelled) <= width else spelled[:width] + "...")
