"""What the tuned setting is worth on held-out instances: against the default, and against a
choice for each instance. The objective is the race's."""

import contextlib
import math
from collections.abc import Callable
from functools import cache
from itertools import count, takewhile

from instaware.deadline import Deadline, Expired
from instaware.evaluation.comparison import Comparison, compare, penalised
from instaware.learning.predictor import Predictor
from instaware.portfolio.candidates import candidates_for
from instaware.portfolio.planning import forecast_for
from instaware.portfolio.session import Session
from instaware.records import Params, Setting
from instaware.space import Space
from instaware.tuning.instances import Instances
from instaware.tuning.race import Race

MOST_PAIRS = 400
RUNS_SHARE = 0.15  # of a budget in runs, in pairs that come on top of it
ABLATED_PAIRS, MOST_ABLATED = 12, 8  # and parameters
Chooser = Callable[[Session], Setting]


class Validation:
    """Its runs are not stored, or the next call's model would have seen them."""

    def __init__(self, instances: Instances, race: Race) -> None:
        self.instances, self._penalty = instances, race.penalty
        size, most = len(instances.sources), min(MOST_PAIRS, RUNS_SHARE * race.most_runs)
        self._most = size if race.deterministic else max(size, int(most))
        self._run = cache(lambda setting, pair: instances.run(setting, pair, instances.cutoff))
        self.failed: set[Setting] = set()  # where the other setting of the pair did not

    def compare(self, default: Setting, tuned: Setting, seconds: float) -> Comparison | None:
        """Starts no new pair after `seconds`."""
        if default == tuned:
            return None
        return self._pairs(
            lambda _: default, lambda _: tuned, Deadline(seconds, self.instances.deadline)
        )

    def ablate(
        self, space: Space, default: Params, tuned: Setting, seconds: float
    ) -> dict[str, Comparison]:
        """Compares `tuned` with itself without each of its changes, the largest gain first."""
        changed = [
            name for name, value in tuned.params.items() if default.get(name, value) != value
        ]
        found, whole = dict[str, Comparison](), Deadline(seconds, self.instances.deadline)
        for at, name in enumerate(changed := changed[:MOST_ABLATED]):
            without = Setting(tuned.engine, space.complete(tuned.params | {name: default[name]}))
            if not space.forbids(without.params):
                share = Deadline(whole.left() / (len(changed) - at), whole)
                pairs = self._pairs(lambda _, s=without: s, lambda _: tuned, share, ABLATED_PAIRS)  # type: ignore[misc]
                found |= {name: pairs} if pairs else {}
        return dict(sorted(found.items(), key=lambda item: -item[1].gain))

    def per_instance(self, single: Setting, model: Predictor, seconds: float) -> Comparison | None:
        """`model` must have no run of these instances."""

        @cache
        def choose(session: Session) -> Setting:
            forecast = forecast_for(session, model)
            return candidates_for(session, forecast, model.posterior().candidates).best(forecast)

        return self._pairs(lambda _: single, choose, Deadline(seconds, self.instances.deadline))

    def _pairs(
        self, baseline: Chooser, rival: Chooser, starting: Deadline, most: float = math.inf
    ) -> Comparison | None:
        instances, rows = self.instances, list[tuple[float, float, int]]()
        cutoff, size = instances.cutoff, len(instances.sources)
        by_quality = instances.workspace.options.scenario.by_quality

        def measure(pair: int) -> None:
            with contextlib.suppress(Expired):
                if not (session := instances.session(pair % size)):
                    return
                theirs, ours = (self._run(choose(session), pair) for choose in (baseline, rival))
                if not (theirs and ours) or theirs.is_cut(cutoff):
                    return
                bad = [r for r in (theirs, ours) if r.failed or (by_quality and r.quality is None)]
                if len(bad) == 1 and not bad[0].is_cut(cutoff):
                    self.failed.add(bad[0].setting)
                if by_quality:
                    if theirs.quality is not None and ours.quality is not None:
                        rows.append((theirs.quality, ours.quality, pair % size))
                    return
                first, second = (penalised(run, cutoff, self._penalty) for run in (theirs, ours))
                # A rival that the budget cut short is not excused if it was already behind.
                if not ours.is_cut(cutoff) or ours.cost > first:
                    rows.append((first, ours.cost if ours.is_cut(cutoff) else second, pair % size))

        pairs = takewhile(lambda pair: pair < min(self._most, most) and starting.left(), count())
        instances.workspace.each(measure, pairs)
        if not rows:
            return None
        theirs, ours, owners = zip(*rows, strict=True)
        if by_quality:
            return compare(theirs, ours, owners, difference=True)
        return compare(theirs, ours, owners, self._penalty * cutoff)
