"""The one paired comparison: two ways of solving, on the same instances and seeds."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from instaware.records import Run

PENALTY = 10  # cutoffs that a time-out or a crash counts, unless the user says otherwise
FEW_INSTANCES = 5  # with fewer, the interval comes from resampling runs
DRAWS = 2000


@dataclass(frozen=True)
class Comparison:
    """The costs are means over `pairs`. `interval` holds 95% of the gains when instances are
    resampled. A gain is a ratio of runtimes, or a `difference` of qualities."""

    pairs: int
    instances: int
    default_cost: float
    cost: float
    default_timeouts: int
    timeouts: int
    gain: float
    interval: list[float] | None
    difference: bool = False

    @property
    def is_shown(self) -> bool:
        """Whether the whole interval is a gain."""
        return bool(self.interval and self.interval[0] > (0 if self.difference else 1))


def penalised(run: Run, cutoff: float, penalty: float) -> float:
    return run.cost if run.finished and run.cost <= cutoff else penalty * cutoff


def compare(
    default: ArrayLike,
    ours: ArrayLike,
    instances: Sequence[Hashable] | None = None,
    timeout: float = np.inf,
    difference: bool = False,
) -> Comparison:
    """`instances` says which pairs share an instance. A cost from `timeout` up is a time-out's."""
    costs = np.transpose([np.asarray(default, float), np.asarray(ours, float)])
    numbers: dict[Hashable, int] = {}
    owner = [numbers.setdefault(x, len(numbers)) for x in instances or range(len(costs))]
    units = np.column_stack([costs, np.ones(len(costs))])
    if len(numbers) >= FEW_INSTANCES:
        units = np.transpose([np.bincount(owner, column) for column in units.T])

    def gain(theirs: Any, own: Any, pairs: Any) -> Any:
        return (theirs - own) / pairs if difference else theirs / own

    interval = None
    if len(costs) > 2:
        random = np.random.default_rng(0)
        totals = np.array([random.choice(units, len(units)).sum(0) for _ in range(DRAWS)])
        interval = np.percentile(gain(*totals.T), [2.5, 97.5]).tolist()
    means, timeouts = costs.mean(0).tolist(), (costs >= timeout).sum(0).tolist()
    figures: Any = *means, *timeouts, float(gain(*units.sum(0))), interval, difference
    return Comparison(len(costs), len(numbers), *figures)
