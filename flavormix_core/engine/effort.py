"""What a piece of work may use. None of it changes the draws."""

from dataclasses import dataclass, field

from flavormix_core.configuration import configuration
from flavormix_core.engine.resources import usable_cores
from flavormix_core.errors import OutOfTimeError
from flavormix_core.progress import Progress, no_progress


@dataclass(frozen=True)
class Effort:
    threads: int = field(default_factory=usable_cores)
    time_limit: float = field(default_factory=lambda: configuration().time_limit)
    progress: Progress = no_progress


def out_of_time(seconds: float) -> OutOfTimeError:
    return OutOfTimeError(
        f"The work passed its time limit of {seconds:g} s. "
        "Use fewer bins or events, or raise FLAVORMIX_TIME_LIMIT."
    )
