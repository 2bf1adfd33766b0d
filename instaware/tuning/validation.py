"""What the tuned setting is worth on held-out instances: against the default, and against a
choice for each instance. The objective is the race's."""

import contextlib
from collections.abc import Callable
from functools import cache
from itertools import count, takewhile

from instaware.deadline import Deadline, Expired
from instaware.evaluation.comparison import Comparison, compare, penalised
from instaware.learning.predictor import Predictor
from instaware.portfolio.candidates import candidates_for
from instaware.portfolio.session import Session
from instaware.portfolio.solving import forecast_for
from instaware.records import Setting
from instaware.tuning.instances import Instances

MOST_PAIRS = 400
Chooser = Callable[[Session], Setting]


class Validation:
    """Its runs are not stored, or the next call's model would have seen them."""

    def __init__(self, instances: Instances, penalty: float, deterministic: bool) -> None:
        self.instances, self._penalty = instances, penalty
        size = len(instances.sources)
        self._most = size if deterministic else max(size, MOST_PAIRS)
        self._run = cache(lambda setting, pair: instances.run(setting, pair, instances.cutoff))
        self.failed: set[Setting] = set()  # where the other setting of the pair did not

    def compare(self, default: Setting, tuned: Setting, seconds: float) -> Comparison | None:
        """Starts no new pair after `seconds`."""
        if default == tuned:
            return None
        return self._pairs(
            lambda _: default, lambda _: tuned, Deadline(seconds, self.instances.deadline)
        )

    def per_instance(self, single: Setting, model: Predictor) -> Comparison | None:
        """`model` must have no run of these instances."""

        @cache
        def choose(session: Session) -> Setting:
            forecast = forecast_for(session, model)
            return candidates_for(session, forecast, model.posterior().candidates).best(forecast)

        return self._pairs(lambda _: single, choose, self.instances.deadline)

    def _pairs(self, baseline: Chooser, rival: Chooser, starting: Deadline) -> Comparison | None:
        instances, rows = self.instances, list[tuple[float, float, int]]()
        cutoff, size = instances.cutoff, len(instances.sources)

        def measure(pair: int) -> None:
            with contextlib.suppress(Expired):
                if not (session := instances.session(pair % size)):
                    return
                theirs, ours = (self._run(choose(session), pair) for choose in (baseline, rival))
                if not (theirs and ours) or theirs.is_cut(cutoff):
                    return
                if theirs.failed != ours.failed:
                    self.failed.add((theirs if theirs.failed else ours).setting)
                first, second = (penalised(run, cutoff, self._penalty) for run in (theirs, ours))
                # A rival that the budget cut short is not excused if it was already behind.
                if not ours.is_cut(cutoff) or ours.cost > first:
                    rows.append((first, ours.cost if ours.is_cut(cutoff) else second, pair % size))

        pairs = takewhile(lambda pair: pair < self._most and starting.left(), count())
        instances.workspace.each(measure, pairs)
        if not rows:
            return None
        theirs, ours, owners = zip(*rows, strict=True)
        return compare(theirs, ours, owners, self._penalty * cutoff)
