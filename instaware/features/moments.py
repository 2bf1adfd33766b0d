"""Summary statistics from running sums."""

import math


def variation(count: float, total: float, squares: float) -> float:
    """Standard deviation over mean; 0 where that is undefined."""
    return math.sqrt(max(0.0, count * squares / total**2 - 1)) if total else 0.0
