"""Fits the map of model/ridge.py to a mode."""

from dataclasses import replace

import numpy as np

from flavormix_core.arrays import Floats
from flavormix_core.data.curves import normalised
from flavormix_core.model.information import slopes_of
from flavormix_core.model.mixture import Mixture
from flavormix_core.model.ridge import Ridge

MOST_RELAXATION = 1.7  # below 2, every sweep comes closer
NARROW = 10_000  # events, from which on the ridge needs more sweeps


def can_be_straightened(mixture: Mixture) -> bool:
    """All curves have to be able to move alike, and pool to that of the observed jets."""
    prior = mixture.prior
    if not prior.is_linear or prior.n_pt > 1 or mixture.likelihood.preselection:
        return False
    spans = np.matmul(*_centred_and_inverse(prior.basis))
    return np.allclose(spans, spans[0], atol=1e-9, rtol=0)


def straightened(mixture: Mixture, mode: Floats) -> Mixture:
    """To first order about the mode, its coordinates stay as they are."""
    likelihood, basis, draw = mixture.likelihood, mixture.prior.basis, mixture.draws(mode)
    content, curves = likelihood.classes.content / likelihood.classes.jets, draw.curves[:, 0]
    to_shares = np.kron(content.T, normalised(likelihood.events))
    shares = to_shares @ draw.fractions.T.ravel()
    responsibility = normalised(shares * curves.T).T
    # How the flavors' log shares of a fixed pooled curve answer to their log weights.
    answer = np.eye(len(curves)) - curves @ responsibility.T
    values, vectors = np.linalg.eig(answer)
    gains = 1 / np.maximum(values.real, 1 / MOST_RELAXATION)
    relaxation = ((vectors * gains) @ np.linalg.inv(vectors)).real

    # Ratios to the pooled curve, times the weights that keep each share to first order.
    ratios = np.einsum("fg,fmc->fmgc", np.eye(len(curves)), basis).reshape(*curves.shape, -1)
    ratios -= np.einsum("fm,fmc->mc", responsibility, ratios)
    ratios -= (np.linalg.pinv(answer, 1e-9) @ (curves[:, None] @ ratios)[:, 0])[:, None]
    ratios -= np.einsum("fm,fmc->mc", responsibility, ratios)
    blocks, _ = mixture.as_sampled(mode)
    mixing, shape = blocks["mixing"], blocks["shape"].ravel()
    logs = np.log(responsibility) - ratios @ shape - (relaxation @ np.log(shares))[:, None]

    ridge = Ridge(
        shares @ curves,
        to_shares,
        logs,
        ratios,
        relaxation,
        12 if mixture.patterns.events > NARROW else 2,
        np.zeros((curves.shape[1], len(mixing))),
        _unbending(basis, mixture.patterns.pooled() + 1e-9),
    )
    tangent = slopes_of(
        lambda steps: ridge.bend(mixing + steps, mixture.fractions_of(mixing + steps), shape),
        len(mixing),
    ).T
    return replace(
        mixture, ridge=replace(ridge, tangent=tangent, log_ratios=logs + tangent @ mixing)
    )


def _centred_and_inverse(basis: Floats) -> tuple[Floats, Floats]:
    centred = basis - basis.mean(axis=1, keepdims=True)
    return centred, np.linalg.pinv(centred)


def _unbending(basis: Floats, pooled: Floats) -> Floats:
    """From a bend to the coefficients that undo as much of it as the events resist."""
    centred, inverse = _centred_and_inverse(basis)
    moves, to_all = centred[0], np.concatenate(inverse) @ centred[0]
    resistance = np.diag(pooled) - np.outer(pooled, normalised(pooled))
    of_prior = to_all.T @ to_all + 1e-9 * np.eye(moves.shape[1])
    return to_all @ np.linalg.solve(moves.T @ resistance @ moves + of_prior, moves.T @ resistance)
