"""What solving an instance would take, without solving it."""

import math
import os
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from instaware.deadline import Deadline
from instaware.errors import InstawareError
from instaware.forecast import Z90, Forecast
from instaware.inputs import Source, name_of
from instaware.learner import Learner
from instaware.meeting import Meeting
from instaware.options import Options
from instaware.records import Params, Run, Setting
from instaware.schedule import GROWTH, shortest_slice
from instaware.selection.layout import LOWEST_COST
from instaware.selection.survival import MEAN_OVER_LOG_MEAN
from instaware.solvers.saps_space import SAPS_DEFAULTS
from instaware.visit import Visit
from instaware.workers import Workers

HORIZON = 10.0  # seconds that the plan covers when no `time` is given
UNFAMILIAR = 0.4  # likeness to the nearest instance seen


@dataclass
class Share:
    """One setting's part in a plan: the time it may get, and the chance that it answers."""

    engine: str
    params: Params
    seconds: float = 0.0
    chance: float = 0.0


@dataclass
class Prediction:
    """`log10_seconds` and `log10_sd` describe one run under `engine` and `params`; `run_sd` is
    the part of that spread which is luck. `chance` is that of the whole `plan` within `time`."""

    instance: str
    engine: str
    params: Params
    log10_seconds: float
    log10_sd: float
    run_sd: float
    expected_seconds: float
    interval: tuple[float, float]
    time: float
    chance: float = 1.0
    satisfiable: float | None = None
    unfamiliar: bool = False
    plan: list[Share] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def predict(
    source: Source, *, plot: str | os.PathLike[str] | None = None, **options: Any
) -> Prediction:
    """`time` is the limit to plan for; it does not limit this call. `plot` names a picture to
    draw SAPS's predicted time over alpha and rho in."""
    checked, notes = Options(**options).of_one_engine("auto"), list[str]()
    if checked.target and plot:
        raise InstawareError("--plot draws SAPS's parameters, so it does not apply to a --target")
    learner, time = (
        Learner(checked, notes.append),
        HORIZON if checked.time is None else checked.time,
    )
    with closing(Workers(checked)) as workers:
        attempt = Visit(source, checked, workers, Deadline(), notes.append)
        attempt.describe()
        if not attempt.literals:
            interval = (LOWEST_COST, LOWEST_COST)
            notes += ["there is no search to plot"] * bool(plot)
            return Prediction(
                name_of(source),
                "propagation",
                {},
                math.log10(LOWEST_COST),
                0,
                0,
                LOWEST_COST,
                interval,
                time,
                notes=notes,
            )
        forecast = learner.forecast(attempt)
    if forecast.restarts:
        forecast.restarts.random = None  # the plan without trials, which are drawn by lot
    familiarity = learner.knowledge().model.familiarity(attempt.features)
    if checked.target and not learner.knowledge().runs:
        notes.append("this target has no runs yet, so the prediction is only a guess: train first")
    learner.close()
    best = forecast.best()
    if plot:
        _plot(plot, forecast, best.params if best.engine == "saps" else SAPS_DEFAULTS)
    mean, deviation = forecast.log10_seconds(best)
    plan = _plan(attempt, forecast, time)
    return Prediction(
        name_of(source),
        best.engine,
        best.params,
        mean,
        deviation,
        run_sd=math.sqrt(forecast.noise[forecast.menu.layout.groups[best.engine]]),
        expected_seconds=10 ** (mean + MEAN_OVER_LOG_MEAN * (not forecast.is_complete(best))),
        interval=(10 ** (mean - Z90 * deviation), 10 ** (mean + Z90 * deviation)),
        time=time,
        chance=sum(share.chance for share in plan),
        satisfiable=None if checked.target else forecast.solvable,
        unfamiliar=familiarity < UNFAMILIAR,
        plan=plan,
        notes=notes,
    )


def _plot(path: str | os.PathLike[str], forecast: Forecast, params: Params) -> None:
    from instaware.report.plots import canvas
    from instaware.report.surface import draw_surface

    figure, axes = canvas()
    draw_surface(axes, forecast.belief, params, pace=forecast.pace)
    figure.savefig(path)


def _plan(attempt: Meeting, forecast: Forecast, time: float) -> list[Share]:
    """The slices that the schedule would give out if each of them failed, by setting."""
    planner, runs, shares = (
        forecast.planner(attempt.engines),
        dict[object, Run](),
        dict[Setting, Share](),
    )
    limit, spent, unanswered = time / forecast.pace, 0.0, 1.0
    while spent < limit and unanswered > 1e-3 and spent < 1e7:
        cost = min(max(shortest_slice(attempt.literals), GROWTH * spent), limit - spent)
        step = planner.next(list(runs.values()), list(runs.values()), [], cost, limit - spent)
        assert step
        cost = step.cost
        runs.setdefault(
            len(runs) if forecast.restarts else step.setting, Run(step.setting, 0)
        ).cost += cost
        share = shares.setdefault(step.setting, Share(step.setting.engine, step.setting.params))
        share.seconds += cost * forecast.pace
        share.chance += unanswered * step.chance
        spent, unanswered = spent + cost, unanswered * (1 - step.chance)
    return list(shares.values())
