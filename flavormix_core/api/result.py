"""A result as Python users get it: it prints, saves and converts itself."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from flavormix_core.pipeline.result import FitResult
from flavormix_core.reporting.summary import summary
from flavormix_core.reporting.tables import describe


@dataclass(frozen=True, repr=False)
class Result(FitResult):
    @classmethod
    def of(cls, fit: FitResult) -> Self:
        return cls(**{field.name: getattr(fit, field.name) for field in fields(fit)})

    def to_json(self) -> dict[str, Any]:
        """The estimates are null when the fit did not converge."""
        return summary(self)

    def to_arviz(self) -> Any:
        """The chains as ArviZ's data. It needs the `arviz` extra."""
        from arviz_base import from_dict

        classes, posterior = self.problem.classes, self.posterior
        return from_dict(
            {
                "posterior": {
                    "fractions": posterior.fraction_chains,
                    "curves": posterior.curve_chains,
                }
            },
            coords={"class": list(classes.names), "flavor": list(classes.flavors)},
            dims={"fractions": ["class"], "curves": ["flavor", "bin"]},
        )

    def save(self, path: str | Path) -> None:
        """Write the run bundle, a zip that `load` opens again."""
        from flavormix_core.exchange.bundle import bundle_bytes
        from flavormix_core.exchange.outputs import BUNDLE, checked_output, write_whole

        write_whole(checked_output(path, BUNDLE), bundle_bytes(self))

    def __repr__(self) -> str:
        return describe(self)
