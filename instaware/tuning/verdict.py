"""What the tuned setting is worth: against the default, and against choosing for each instance."""

import contextlib
from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np

from instaware.deadline import Expired
from instaware.intervals import ratio_interval
from instaware.learner import Learner
from instaware.records import Setting
from instaware.selection.survival import log_expected
from instaware.tuning.field import Field

MOST_PAIRS = 400
FEW_INSTANCES = 5  # with fewer, the interval comes from resampling runs
ESTIMATED = 50  # instances


@dataclass(frozen=True)
class Comparison:
    """Mean costs, with a time-out counting its cutoff."""

    pairs: int
    instances: int
    default_cost: float
    cost: float
    default_timeouts: int
    timeouts: int
    gain: float
    interval: list[float] | None


def compare(
    field: Field, default: Setting, tuned: Setting, cutoff: float, once: bool
) -> Comparison | None:
    """Both settings on the same pairs, for as long as the time lasts. Two time-outs compare nothing."""
    size, deadline, rows = len(field.sources), field.tour.deadline, []

    def measure(pair: int) -> None:
        with contextlib.suppress(Expired):
            timings = [field.run(setting, pair, cutoff) for setting in (default, tuned)]
            if all(timings) and deadline.left() and any(t and t.finished for t in timings):
                costs = [min(t.cost, cutoff) if t.finished else cutoff for t in timings if t]
                rows.append((pair % size, *costs))

    most = size if once else max(size, MOST_PAIRS)
    field.tour.workers.each(
        measure, takewhile(lambda pair: pair < most and deadline.left(), count())
    )
    if not rows:
        return None
    table = np.array(rows)
    numbers, costs = np.unique(table[:, 0], return_inverse=True)[1], table[:, 1:]
    instances = int(numbers.max()) + 1
    by_instance = np.transpose([np.bincount(numbers, column) for column in costs.T]).astype(float)
    interval = (
        ratio_interval(costs if instances < FEW_INSTANCES else by_instance)
        if len(rows) > 2
        else None
    )
    means, timeouts = costs.mean(0).tolist(), (costs >= cutoff).sum(0).tolist()
    return Comparison(
        len(rows),
        instances,
        means[0],
        means[1],
        timeouts[0],
        timeouts[1],
        means[0] / means[1],
        interval,
    )


def per_instance_gain(field: Field, learner: Learner, cutoff: float) -> float | None:
    """The model's estimate. It chooses for each instance without that one's own runs, and is
    judged with them, against the best single setting judged in the same way."""
    visits = [v for number in field.episodes if (v := field.visits[number]) and v.features][
        :ESTIMATED
    ]
    if len(visits) < FEW_INSTANCES:
        return None
    model, menu = learner.knowledge().model, learner.menu(visits[0], *visits[0].engines)
    costs, chosen = [], []
    for visit in visits:
        chosen.append(
            log_expected(*model.blind(visit.features, visit.key).along(menu.terms)).argmin()
        )
        costs.append(
            np.minimum(10 ** (menu.terms @ model.predict(visit.features, visit.key).mean), cutoff)
        )
    table = np.array(costs)
    return float(table.sum(0).min() / table[range(len(table)), chosen].sum())
