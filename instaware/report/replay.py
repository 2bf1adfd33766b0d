"""What the scheduler would take on a table in which every algorithm has run on every instance."""

import math
from collections import Counter

from instaware.learning.forecast import Forecast
from instaware.portfolio.candidates import Candidates
from instaware.portfolio.scheduler import Scheduler, State
from instaware.records import Episode, Setting

SHORTEST = 1e-3  # of the cutoff, for a slice


def replayed_schedule(forecast: Forecast, episode: Episode, limit: float) -> float:
    """Returns the seconds to an answer, or infinity past `limit`. An algorithm is suspended between
    its slices, as a built-in engine is, and needs what its first run in the table did."""
    needs = {run.setting: run.cost if run.finished else math.inf for run in reversed(episode.runs)}
    defaults = {setting.engine: setting for setting in needs}
    scheduler = Scheduler(
        forecast, Candidates(forecast.layout, needs), dict.fromkeys(defaults, True), defaults
    )
    scheduler.shortest, done = SHORTEST * limit, Counter[Setting]()
    for step in scheduler.plan(State(list(defaults)), limit, unlikely=0):
        if (rest := needs[step.setting] - done[step.setting]) <= step.seconds:
            return done.total() + rest
        done[step.setting] += step.seconds  # type: ignore[assignment]
    return math.inf
