"""Spends one instance's time: an opening that needs no model, then slices as the planner says."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from instaware.attempt import Attempt
from instaware.features.probes import PROBES
from instaware.learner import Learner
from instaware.meeting import Meeting
from instaware.options import Options
from instaware.records import Run, Setting

if TYPE_CHECKING:
    from instaware.forecast import Forecast

GROWTH = 0.25  # a slice, as a share of what has been spent
LARGE = 100_000  # literals; beyond that, the opening's slices are too short to do anything


def shortest_slice(literals: int) -> float:
    """Long enough to pay for planning it and for setting up a run."""
    return 0.005 + 60e-9 * literals


def search(attempt: Attempt, learner: Learner, warm: bool) -> None:
    """Returns when the attempt is over. `warm` says that the model is at hand already."""
    if has_choice(attempt.options):
        # In a stream of like instances, probing again would cost as much as the search.
        if warm and learner.recognises(attempt):
            attempt.probing = False
        if attempt.probing:
            attempt.probe()
        if not warm and attempt.literals < LARGE:
            _opening(attempt)
    follow(attempt, learner.forecast)


def follow(meeting: Meeting, forecast: Callable[[Meeting], "Forecast"]) -> None:
    """Does what the planner says until the meeting is over."""
    if not has_choice(meeting.options):
        meeting.advance(meeting.published(next(iter(meeting.engines))), math.inf)
        return
    if meeting.over:
        return
    schedule = _Schedule(meeting, forecast)
    with ThreadPoolExecutor(meeting.options.jobs) as pool:
        helpers = [pool.submit(schedule.work) for _ in range(meeting.options.jobs - 1)]
        schedule.work()
    for helper in helpers:
        helper.result()


def has_choice(options: Options) -> bool:
    if options.defaults:
        return False
    (engine, fixed), *others = options.engines().items()
    space = options.catalogue[engine].space
    return bool(others) or any(name not in fixed for name in space.complete(fixed))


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
    def __init__(self, meeting: Meeting, forecaster: Callable[[Meeting], "Forecast"]) -> None:
        self.meeting, self.forecaster = meeting, forecaster
        self.forecast = forecaster(meeting)
        self.pending: dict[Setting, float] = {}  # the cost that each busy run will have reached
        meeting.tell(self.forecast.headline())

    def work(self) -> None:
        meeting = self.meeting
        try:
            while not meeting.over:
                with meeting.lock:
                    setting, cost = self._plan()
                if not setting:
                    return
                meeting.advance(setting, cost)
                with meeting.lock:
                    meeting.busy.remove(setting)
        except BaseException:
            meeting.deadline.stop()  # or the other threads would search for ever
            raise

    def _plan(self) -> tuple[Setting | None, float]:
        meeting = self.meeting
        if meeting.cost > meeting.refine_at:
            meeting.refine_at = math.inf
            meeting.refine()
            self.forecast = self.forecast.revised(self.forecaster(meeting).belief)
        cost = max(shortest_slice(meeting.literals), GROWTH * meeting.cost / meeting.options.jobs)
        live = {id(search.run): search.run for search in meeting.live.values()}
        under_way = {id(search.run) for s, search in meeting.live.items() if s in meeting.busy}
        left_out = under_way | set(map(id, meeting.crashed))
        failed = [run for run in meeting.runs if run.cost and id(run) not in left_out]
        # Planning as if the slices under way had failed makes the next one complement them.
        failed += [Run(setting, 0, self.pending[setting]) for setting in meeting.busy]
        left, barred = (
            meeting.deadline.left() / meeting.pace,
            meeting.busy + [run.setting for run in meeting.crashed],
        )
        planner = self.forecast.planner(meeting.usable())
        step = planner.next(failed, list(live.values()), barred, cost, left)
        if not step:
            return None, 0
        search = meeting.live.get(step.setting)
        self.pending[step.setting] = step.cost + (search.run.cost if search else 0)
        meeting.busy.append(step.setting)
        return step.setting, step.cost
