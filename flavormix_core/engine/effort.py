"""What a piece of work may use. Only the number of chains changes the draws."""

from dataclasses import dataclass, field

from flavormix_core.configuration import configuration
from flavormix_core.engine.resources import usable_cores
from flavormix_core.errors import OutOfTimeError
from flavormix_core.progress import Progress, no_progress

CHAINS, MOST_CHAINS = 4, 16


@dataclass(frozen=True)
class Effort:
    threads: int = field(default_factory=usable_cores)
    time_limit: float = field(default_factory=lambda: configuration().time_limit)
    progress: Progress = no_progress
    most_chains: int = field(default_factory=lambda: min(max(usable_cores(), CHAINS), MOST_CHAINS))
    """Of a large fit. It follows the machine, not the threads, so that load changes no draws."""


def out_of_time(seconds: float) -> OutOfTimeError:
    return OutOfTimeError(
        f"The work passed its time limit of {seconds:g} s. "
        "Use fewer bins or events, or raise FLAVORMIX_TIME_LIMIT."
    )
