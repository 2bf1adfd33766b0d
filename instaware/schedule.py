"""Spends an attempt's time: an opening that needs no model, then slices as the planner says."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from instaware.attempt import Attempt
from instaware.features.lp import lp_seconds
from instaware.features.probes import PROBES
from instaware.learner import Learner
from instaware.records import Run, Setting

if TYPE_CHECKING:
    from instaware.forecast import Forecast

GROWTH = 0.25  # a slice, as a share of what has been spent
LP_AFTER = 20  # times the LP's own budget
LARGE = 100_000  # literals; beyond that, the opening's slices are too short to do anything


def shortest_slice(literals: int) -> float:
    """Long enough to pay for planning it and for setting up a run."""
    return 0.005 + 60e-9 * literals


def search(attempt: Attempt, learner: Learner, warm: bool) -> None:
    """Returns when the attempt is over. `warm` says that the model is at hand already."""
    if attempt.options.defaults or not _has_choice(attempt):
        attempt.advance(attempt.published(next(iter(attempt.engines))), math.inf)
        return
    # In a stream of like instances, probing again would cost as much as the search.
    if warm and learner.recognises(attempt):
        attempt.probing = False
    if attempt.probing:
        attempt.probe()
    if not warm and attempt.literals < LARGE:
        _opening(attempt)
    if attempt.over:
        return
    schedule = _Schedule(attempt, learner)
    with ThreadPoolExecutor(attempt.options.jobs) as pool:
        helpers = [pool.submit(schedule.work) for _ in range(attempt.options.jobs - 1)]
        schedule.work()
    for helper in helpers:
        helper.result()


def _has_choice(attempt: Attempt) -> bool:
    (engine, fixed), *others = attempt.engines.items()
    return bool(others) or any(name not in fixed for name in attempt.published(engine).params)


def _opening(attempt: Attempt) -> None:
    """Loading numpy and the model takes 0.1 s, in which most small formulas can be solved."""
    slices = [(setting, 0.004) for setting in PROBES.values()]
    for engine, cost in (("probsat", 0.008), ("cadical", 0.045)):
        if engine in attempt.engines:
            slices.append((attempt.published(engine), cost))
    for setting, cost in slices:
        if attempt.allows(setting) and setting.engine in attempt.usable() and not attempt.over:
            attempt.advance(setting, cost)


class _Schedule:
    def __init__(self, attempt: Attempt, learner: Learner) -> None:
        self.attempt, self.learner = attempt, learner
        self.forecast: Forecast = learner.forecast(attempt)
        self.lp_at = LP_AFTER * lp_seconds(attempt.problem.reduction.formula)
        self.pending: dict[Setting, float] = {}  # the cost that each busy run will have reached
        attempt.tell(self.forecast.headline())

    def work(self) -> None:
        attempt = self.attempt
        try:
            while not attempt.over:
                with attempt.lock:
                    setting, cost = self._plan()
                if not setting:
                    return
                attempt.advance(setting, cost)
                with attempt.lock:
                    attempt.busy.remove(setting)
        except BaseException:
            attempt.deadline.stop()  # or the other threads would search for ever
            raise

    def _plan(self) -> tuple[Setting | None, float]:
        attempt = self.attempt
        if attempt.cost > self.lp_at:
            self.lp_at = math.inf
            attempt.relax()
            self.forecast = self.learner.forecast(attempt)
        cost = max(shortest_slice(attempt.literals), GROWTH * attempt.cost / attempt.options.jobs)
        live = {id(search.run): search.run for search in attempt.live.values()}
        failed = [
            run for run in attempt.runs if id(run) not in live or run.setting not in attempt.busy
        ]
        # Planning as if the slices under way had failed makes the next one complement them.
        failed += [Run(setting, 0, self.pending[setting]) for setting in attempt.busy]
        left = attempt.deadline.left() / attempt.pace
        planner = self.forecast.planner(attempt.usable())
        step = planner.next(failed, list(live.values()), attempt.busy, cost, left)
        if not step:
            return None, 0
        search = attempt.live.get(step.setting)
        self.pending[step.setting] = cost + (search.run.cost if search else 0)
        attempt.busy.append(step.setting)
        return step.setting, cost
