"""ROC curves from weighted counts, with ties handled exactly."""

from dataclasses import dataclass

import numpy as np

from flavormix_core.arrays import Floats, Ints

MOST_POINTS = 150


@dataclass(frozen=True)
class Roc:
    signal: Floats  # efficiency, rising from 0 to 1
    background: Floats
    auc: float
    band: Floats | None = None  # (2, points): the 68% range of the background efficiency


def _passing(scores: Floats | Ints, weights: Floats) -> Floats:
    """Share of the weight (..., items) at or above each distinct score, from the highest down."""
    order = np.argsort(-scores, kind="stable")
    last_of_tie = np.append(np.diff(scores[order]) != 0, True)
    passed = np.cumsum(weights[..., order], axis=-1)[..., last_of_tie]
    return np.concatenate([np.zeros((*passed.shape[:-1], 1)), passed / passed[..., -1:]], axis=-1)


def roc(scores: Floats | Ints, signal: Floats, background: Floats) -> Roc | None:
    """Weights are (items), or (draws, items) for a band. None without signal or background."""
    if not (signal.any() and background.any()):
        return None
    efficiencies = _passing(scores, np.stack([np.atleast_2d(signal), np.atleast_2d(background)]))
    true_rate, false_rate = efficiencies.mean(axis=1)
    auc = float(np.trapezoid(true_rate, false_rate))
    # What is drawn stays small: points evenly spread along the curve, and along its log tail.
    walked = true_rate + false_rate + 0.1 * np.log10(np.maximum(false_rate, 1e-6))
    shown = np.unique(np.searchsorted(walked, np.linspace(walked[0], walked[-1], MOST_POINTS)))
    band = None
    if signal.ndim > 1:
        at_same_signal = [
            np.interp(true_rate[shown], *draw) for draw in efficiencies.swapaxes(0, 1)
        ]
        band = np.quantile(at_same_signal, (0.16, 0.84), axis=0)
    return Roc(true_rate[shown], false_rate[shown], auc, band)


def binomial_band(curve: Roc, background_events: float) -> Roc:
    """With the 68% Wilson interval that a labelled sample of this size allows."""
    n, rate = background_events, curve.background
    half_width = np.sqrt(np.maximum(n * rate * (1 - rate), 0) + 0.25)
    band = (n * rate + 0.5 + np.array([[-1], [1]]) * half_width) / (n + 1)
    return Roc(curve.signal, rate, curve.auc, band)
