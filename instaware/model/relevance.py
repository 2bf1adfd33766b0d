"""Which features matter. They then count for more, in the regression and in what is similar."""

import numpy as np

from instaware import constants as c
from instaware.model.gaussian import Array
from instaware.model.memory import similarities
from instaware.model.runtime import RuntimeModel

FEWEST, MOST = 30, 800  # instances to tell it from
LINEAR, NOISE = (
    0.3,
    0.15,
)  # variances of the kernel's linear part and its noise; its local part has 1


def relevance(rough: RuntimeModel) -> Array:
    """Returns a factor for each feature, with a mean square of 1.

    A kernel regression of the instances' own responses is fitted, each feature is scaled by the
    size of its slopes, and so on a few times: a diagonal form of the recursive feature machine
    (Radhakrishnan et al., 2024). Each engine's level has one vote, and its other terms another.
    """
    memory, basis = rough.memory, rough.basis
    rows = np.arange(0, len(memory.keys), len(memory.keys) // MOST + 1)
    positions, known = memory.positions[rows], memory.evidence(rows)
    lines = basis.functions(positions) @ basis.table(rough.regression.mean)
    spread = rough.spreads.shared + rough.spreads.own
    responses = lines + known.about_offset(lines).through(spread).shift @ spread
    informed = np.diagonal(known.precision, 0, 1, 2) > 0
    (rounds, power, floor), factors = c.RELEVANCE, np.ones(len(basis.names))
    for _ in range(rounds):
        scaled, votes = positions * factors, np.full(len(factors), 1e-12)
        kernel = LINEAR * scaled @ scaled.T / len(factors) + similarities(scaled, scaled)
        for block in np.unique(memory.blocks):
            terms = memory.blocks == block
            if len(own := np.flatnonzero(informed[:, terms].any(1))) < FEWEST:
                continue
            values = responses[np.ix_(own, terms)]
            noisy = kernel[np.ix_(own, own)] + 1 + NOISE * np.eye(len(own))
            squares = (
                (scaled[own] * factors).T @ np.linalg.solve(noisy, values - values.mean(0))
            ) ** 2
            for part in (basis.degrees[terms] == 0, basis.degrees[terms] > 0):
                votes += len(own) * squares[:, part].sum(1) / (squares[:, part].sum() + 1e-12)
        shares = (votes / votes.mean()) ** power + floor
        factors = np.sqrt(shares / shares.mean())
    return factors
