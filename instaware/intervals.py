"""How sure a measured gain is."""

import numpy as np
from numpy.typing import NDArray


def ratio_interval(pairs: NDArray[np.float64], draws: int = 1000) -> list[float]:
    """95% of the ratios of the two columns' totals, with the rows resampled."""
    random = np.random.default_rng(0)
    totals = np.array(
        [pairs[random.integers(len(pairs), size=len(pairs))].sum(0) for _ in range(draws)]
    )
    return np.percentile(totals[:, 0] / totals[:, 1], [2.5, 97.5]).tolist()
