"""What toys are drawn from: a simulation, or the model of a finished fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.classes import Classes
from flavormix_core.data.patterns import Grid
from flavormix_core.errors import InputError
from flavormix_core.limits import MAX_SIMULATED_EVENTS
from flavormix_core.model.draws import Draws
from flavormix_core.model.problem import Problem
from flavormix_core.model.replicas import replicate
from flavormix_core.pipeline.execute import problem_key
from flavormix_core.pipeline.inputs import prepare
from flavormix_core.pipeline.result import FitResult
from flavormix_core.pipeline.run import Run


@dataclass(frozen=True)
class Replica:
    """A fit's result as the truth, with its groups and its guides, and so with the same errors."""

    fitted: Problem
    truth: Draws
    region_names: tuple[str, ...]
    origin: str  # tells the fit from any other
    seed: int

    @classmethod
    def of(cls, result: FitResult) -> Self:
        problem, truth = result.problem, result.usable.mean
        if problem.patterns.events > MAX_SIMULATED_EVENTS:
            raise InputError(
                f"The run has {problem.patterns.events:,} events, and a toy at most "
                f"{MAX_SIMULATED_EVENTS:,}. Fit a part of them."
            )
        origin = f"{problem_key(problem)} {truth.fractions.sum(axis=0)}"
        return cls(problem, truth, result.run.region_names, origin, problem.seed)

    def with_seed(self, seed: int) -> Self:
        return replace(self, seed=seed)

    @property
    def class_list(self) -> Classes:
        return self.fitted.classes

    @property
    def grid(self) -> Grid:
        return self.fitted.grid

    @cached_property
    def true_yields(self) -> Floats:
        return self.fitted.likelihood.yields(self.truth.fractions)


Study = Run | Replica


def described(study: Study) -> str:
    return study.model_dump_json() if isinstance(study, Run) else f"{study.origin} {study.seed}"


def drawn(study: Study) -> tuple[Problem, Floats]:
    """The toy of its seed, and its true curves by pT."""
    if isinstance(study, Run):
        sample, problem = prepare(study)
        return problem, study.simulation.true_curves(
            problem.classes, sample.edges, study.structure.pt_bins
        )
    likelihood, rng = study.fitted.likelihood, np.random.default_rng([study.seed, 0])
    patterns = replicate(
        likelihood, study.truth, likelihood.events.round().clip(1).astype(int), rng
    )
    return replace(study.fitted, patterns=patterns, seed=study.seed), study.truth.curves
