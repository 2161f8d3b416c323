"""The directions along which flavors turn into one another, which the events hardly see."""

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.model.information import slopes_of
from flavormix_core.model.mixture import Mixture

MOST_DIRECTIONS, FEW_DIRECTIONS = 6, 4  # they cannot bend themselves, so more would do harm
# About, in standard deviations across the sheet. Below it, a polynomial adds more noise than help,
# unless the draws are plenty.
LEAST_BEND, PLENTY = 6.0, 1500


def soft_directions(mixture: Mixture, points: Floats) -> Floats | None:
    """Those in which a pilot's draws (draws, size) would differ most if the jets had labels."""
    likelihood, centre = mixture.likelihood, np.median(points, axis=0)
    jets = likelihood.classes.jets * likelihood.events.sum()

    def labelled(at: Floats) -> Floats:
        draws = mixture.draws(at)
        shares = (
            likelihood.overall(draws.fractions)
            @ likelihood.classes.content
            / likelihood.classes.jets
        )
        return 2 * np.sqrt(shares[..., None] * draws.curves.mean(axis=-2)).reshape(len(at), -1)

    seen = labelled(points)
    seen -= seen.mean(axis=0)
    variances, directions = (each[..., ::-1] for each in np.linalg.eigh(np.cov(seen.T)))
    is_thin = variances[0] * np.sqrt(jets) > LEAST_BEND
    if not is_thin and len(points) < PLENTY:
        return None
    count = min(
        MOST_DIRECTIONS if is_thin else FEW_DIRECTIONS, len(centre) // 3, len(variances) // 2
    )
    slopes = slopes_of(lambda steps: labelled(centre + steps), len(centre))
    return (slopes @ directions[:, :count]).T
