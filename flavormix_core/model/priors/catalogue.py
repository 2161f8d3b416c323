"""Finds the priors in this folder, and offers their settings as one value."""

import importlib
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import create_model

from flavormix_core.errors import InputError
from flavormix_core.model.priors.base import PriorKind
from flavormix_core.settings import Settings

_MODULES = [
    importlib.import_module(f"{__package__}.{module.name}")
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
]
KINDS: dict[str, type[PriorKind]] = {
    kind.name: kind
    for kind in sorted((m.KIND for m in _MODULES if hasattr(m, "KIND")), key=lambda k: k.rank)
}
PRIOR_NAMES = tuple(KINDS)

if TYPE_CHECKING:

    class _EverySetting(Settings):
        name: str = ""

        def __getattr__(self, setting: str) -> Any: ...

else:
    _EverySetting = create_model(
        "EverySetting",
        __base__=Settings,
        name=(Literal[PRIOR_NAMES], PRIOR_NAMES[0]),
        **{n: (f.annotation, f) for kind in KINDS.values() for n, f in kind.model_fields.items()},
    )


class Prior(_EverySetting):
    """Which prior the curves get. It holds the settings of all, so that they can be swapped."""

    if TYPE_CHECKING:

        def __init__(self, /, **settings: Any) -> None: ...

    @property
    def kind(self) -> PriorKind:
        kind = KINDS[self.name]
        return kind.model_construct(**{name: getattr(self, name) for name in kind.model_fields})

    def on_its_own(self) -> Self:
        """Refuses a setting that would be silently ignored."""
        own = KINDS[self.name].model_fields
        for name, value in self:
            if name not in ("name", *own) and value != Prior.model_fields[name].default:
                raise InputError(
                    f"The {self.name} prior has no setting {name}; it has {', '.join(own)}. Choose "
                    "the prior that it belongs to (--prior)."
                )
        return self

    def check_spans(self, n_pt: int) -> None:
        if n_pt > 1 and not self.kind.spans_pt:
            raise InputError(
                f"The {self.name} prior does not say how a curve changes with pT. Choose the "
                "adaptive prior (--prior), or drop the pT bins (--pt-bins)."
            )

    def check_fits(self, n_flavors: int, n_bins: int) -> None:
        for name, value in self.kind:
            if isinstance(value, tuple) and len(value) != n_flavors and value != self.kind.peaks:
                raise InputError(
                    f"The setting {name} has {len(value)} values. Give {n_flavors}, one for each "
                    "flavor in the order l, c, b."
                )
        peaks = self.kind.peaks
        if peaks is not None and (
            len(peaks) != n_flavors or peaks[-1] > n_bins or list(peaks) != sorted(peaks)
        ):
            raise InputError(
                f"The modes are {peaks}. Give {n_flavors}, one for each flavor in the order l, c, "
                f"b, each a bin from 1 to {n_bins} and none below the one before."
            )
