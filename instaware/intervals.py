"""How sure a measured gain is."""

import numpy as np

from instaware.model.gaussian import Array


def ratio_interval(pairs: Array, draws: int = 1000) -> list[float]:
    """95% of the ratios of the two columns' totals, with the rows resampled."""
    random = np.random.default_rng(0)
    totals = np.array(
        [pairs[random.integers(len(pairs), size=len(pairs))].sum(0) for _ in range(draws)]
    )
    return np.percentile(totals[:, 0] / totals[:, 1], [2.5, 97.5]).tolist()
