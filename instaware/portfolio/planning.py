"""From a session and the model to a forecast, a scheduler and the state that it plans from."""

from dataclasses import replace
from random import Random

lazy import numpy as np

from instaware.learning.predictor import Predictor
from instaware.portfolio.session import Session
from instaware.records import Run, Setting
lazy from instaware.learning.forecast import Forecast
lazy from instaware.portfolio.candidates import candidates_for
lazy from instaware.portfolio.scheduler import Scheduler, State


def forecast_for(session: Session, predictor: Predictor) -> Forecast:
    """Returns the instance's forecast, with any status that the store has for it."""
    earlier = predictor.history.of(session.problem.key, 4) if predictor.sees_history else []
    session.repeats = max((episode.revision for episode in earlier), default=0)
    known = [x for x in (*(e.status for e in earlier), session.status) if x in ("SAT", "UNSAT")]
    forecast = predictor.predict(session.problem.key, session.features)
    layout = forecast.layout
    like = {name: other for name, other in layout.like.items() if other in session.allowed}
    defaults = layout.terms(session.default(like.get(name, name)) for name in layout.spaces)
    anchors = defaults, np.array([session.engines[name].caution for name in layout.spaces])
    return replace(forecast, status=known[-1] if known else forecast.status, anchors=anchors)


def scheduler_for(session: Session, predictor: Predictor, trials: bool = False) -> Scheduler:
    forecast, posterior = forecast_for(session, predictor), predictor.posterior()
    return Scheduler(
        forecast.on_machine(1) if session.repeatable else forecast,
        candidates_for(session, forecast, posterior.candidates),
        {name: session.engines[name].resumes for name in session.allowed},
        {name: session.default(name) for name in session.allowed},
        session.problem.size,
        session.options.jobs,
        Random(f"{session.options.seed} {posterior.runs}") if trials else None,
        {n: a for n in session.allowed if (a := session.engines[n].analysis)},
    )


def state_of(session: Session, busy: dict[Setting, Run]) -> State:
    """`busy` has each run under way as it will be if its slice fails. Planning as if it had makes
    the next slice complement it."""
    ours = session.own_runs()
    stopped = [r for r in ours if r.cost and not (r.failed or r.finished or r.setting in busy)]
    return State(
        session.usable(),
        [*(replace(run, cost=session.spent(run)) for run in stopped), *busy.values()],
        {s: session.spent(search.run) for s, search in session.suspended.items()},
        [*busy, *(run.setting for run in ours if run.failed)],
    )
