"""A round of a live class: each seat's blind sample, and what the commitments add up to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flavormix_core.analysis.estimates import Estimate
from flavormix_core.engine.effort import Effort
from flavormix_core.exchange.outputs import table_bytes
from flavormix_core.jobs.job import Task
from flavormix_core.pipeline.execute import execute
from flavormix_core.pipeline.run import Run
from flavormix_core.reporting.tables import Rows
from flavormix_core.teaching.lessons import challenge_run

METHODS = {
    "adaptive": "Fits the score curves together with the fractions.",
    "fixed templates": "Takes the simulation's score curves as exact.",
    "cut and count": "Counts the jets that pass a tag, and takes the simulation's rates as exact.",
}


@dataclass(frozen=True)
class Scenario:
    about: str
    guide_error: float = 0.0
    correlation: float = 0.0
    events: int = 500


SCENARIOS = {
    "Right guides": Scenario("The simulation's score curves are the true ones."),
    "Wrong guides": Scenario("The simulation's score curves are off.", guide_error=1.0),
    "Correlated jets": Scenario("An event's scores rise and fall together.", correlation=0.2),
    "Few events": Scenario("The curves are right, but there are only 40 events.", events=40),
}


@dataclass(frozen=True)
class Round:
    id: int  # a round that is reset gets a new one
    number: int
    scenario: str
    secret: bytes  # it never leaves the server
    revealed: bool

    def run(self, seat: int) -> Run:
        seed = int(np.random.default_rng([*self.secret, seat]).integers(2**32))
        scenario = SCENARIOS[self.scenario]
        run = challenge_run(seed, "adaptive").changed(guide_error=scenario.guide_error)
        return run.simulating(events=scenario.events, correlation=scenario.correlation)

    def truth(self, seat: int) -> float:
        """In the digits that are shown."""
        return round(float(self.run(seat).true_fractions[-1]), 3)

    def task(self, seat: int) -> Task[dict[str, Estimate]]:
        return Task(f"seat {seat} of {self.secret.hex()}", blind_estimates, (self, seat))


def blind_estimates(round_: Round, seat: int, effort: Effort) -> dict[str, Estimate]:
    """By method, without a fit that did not converge."""
    result = execute(round_.run(seat), effort)
    found = {method: estimates[-1] for method, estimates in result.baselines.items()}
    found |= {"adaptive": result.fractions["bbbb"]} if result.converged else {}
    return {method: found[method] for method in METHODS if method in found}


@dataclass(frozen=True)
class Outcome:
    """A commitment of a revealed round."""

    round: int
    scenario: str
    seat: int
    nickname: str
    method: str
    low: float
    high: float
    truth: float

    @property
    def holds(self) -> bool:
        return self.low <= self.truth <= self.high


def by_method(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    grouped = {method: [each for each in outcomes if each.method == method] for method in METHODS}
    return {method: own for method, own in grouped.items() if own}


def coverage_rows(outcomes: Sequence[Outcome]) -> Rows:
    """The latest round first."""
    return [
        {
            "Round": f"{number}: {own[0].scenario}",
            "Method": method,
            "Held the truth": f"{(held := sum(each.holds for each in own))} of {len(own)}",
            "Coverage": f"{held / len(own):.0%}",
            "Mean width": f"{np.mean([each.high - each.low for each in own]):.3f}",
        }
        for number in sorted({each.round for each in outcomes}, reverse=True)
        for method, own in by_method([each for each in outcomes if each.round == number]).items()
    ]


def outcomes_csv(outcomes: Sequence[Outcome]) -> bytes:
    import pandas as pd

    table = pd.DataFrame([vars(each) | {"holds": each.holds} for each in outcomes])
    # A spreadsheet would run a cell that begins like a formula.
    table["nickname"] = table["nickname"].str.replace(r"^(?=[=+\-@])", "'", regex=True)
    return table_bytes(table, ".csv", quote_text=True)
