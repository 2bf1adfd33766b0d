"""Spends one instance's time: an opening that needs no model, then what the scheduler says."""

import math
import resource
import threading
from dataclasses import replace
from random import Random
from typing import TYPE_CHECKING

from instaware import constants as c
from instaware.deadline import Expired
from instaware.errors import InstawareError, cause_of
from instaware.features.table import GROUPS
from instaware.files.text import WARNING
from instaware.learning.predictor import Predictor
from instaware.portfolio.session import Session
from instaware.records import Run, Setting

if TYPE_CHECKING:
    from instaware.learning.forecast import Forecast
    from instaware.portfolio.scheduler import Scheduler, State, Step

MODEL_ADDRESS_SPACE = 300 * 2**20


def solve(session: Session, predictor: Predictor) -> None:
    """Returns when the session is over."""
    if session.options.scenario.by_quality:
        return _for_quality(session, predictor)
    if not session.options.has_choice() or session.problem.has_cubes or session.options.limits:
        return _one_run(session, predictor)
    if all(session.engines[name].resumes for name in session.allowed):
        _open(session, predictor)
    else:
        session.describe()
    if session.over:
        return
    session.analyse(c.ANALYSIS_SHARE * c.MODEL_LOADING)
    try:
        if 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] < MODEL_ADDRESS_SPACE:
            raise MemoryError  # BLAS would end the process, where it cannot have its buffers
        scheduler = scheduler_for(session, predictor, trials=predictor.learns)
    except (InstawareError, Expired):
        raise
    except Exception as error:  # too little memory for numpy, say
        session.tell(f"{WARNING}solving without the model: {cause_of(error)}")
        engine = max(session.allowed, key=lambda name: bool(session.engines[name].proves))
        return session.advance(session.default(engine), math.inf)
    _follow(session, predictor, scheduler)
    if session.alone and not session.over:
        session.reasons[session.alone] = "there is memory for only one run"
        session.advance(session.alone, math.inf)


def _one_run(session: Session, predictor: Predictor) -> None:
    """Cubes, and a limit on conflicts, are one solver's business."""
    setting = session.default(next(iter(session.allowed)))
    if not (_is_huge(session) and session.engines[setting.engine].proves) and session.propagate():
        return
    if (
        session.options.has_choice()
        and min(session.options.limits.values(), default=0) > c.SHORT_RUN
    ):
        session.measure(*GROUPS)
        scheduler = scheduler_for(session, predictor)
        setting = scheduler.candidates.best(scheduler.forecast)
    session.advance(setting, math.inf, session.options.jobs)


def _for_quality(session: Session, predictor: Predictor) -> None:
    """One whole run with the setting that promises most; the default, if that gives no result."""
    from instaware.portfolio.candidates import candidates_for

    settings = [session.baseline()]
    if session.options.has_choice() and session.describe():
        forecast = forecast_for(session, predictor)
        settings[:0] = [candidates_for(session, forecast).best(forecast)] * forecast.experienced
    for setting in dict.fromkeys(settings):
        if not session.over:  # an anytime solver uses all of its cutoff, and must then report
            left = c.ANYTIME_SHARE * session.deadline.left()
            session.advance(setting, min(session.options.scenario.cutoff or math.inf, left))


def forecast_for(session: Session, predictor: Predictor) -> "Forecast":
    """Also takes up what the store knows of this very instance."""
    import numpy as np

    earlier = predictor.history.of(session.problem.key, 4) if predictor.sees_history else []
    session.repeats = max((episode.revision for episode in earlier), default=0)
    known = [x for x in (*(e.status for e in earlier), session.status) if x in ("SAT", "UNSAT")]
    forecast = predictor.predict(session.problem.key, session.features)
    layout = forecast.layout
    like = {name: other for name, other in layout.like.items() if other in session.allowed}
    defaults = layout.terms(session.default(like.get(name, name)) for name in layout.spaces)
    anchors = defaults, np.array([session.engines[name].caution for name in layout.spaces])
    return replace(forecast, status=known[-1] if known else forecast.status, anchors=anchors)


def scheduler_for(session: Session, predictor: Predictor, trials: bool = False) -> "Scheduler":
    from instaware.portfolio.candidates import candidates_for
    from instaware.portfolio.scheduler import Scheduler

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


def state_of(session: Session, busy: dict[Setting, Run]) -> "State":
    """`busy` has each run under way as it will be if its slice fails. Planning as if it had makes
    the next slice complement it."""
    from instaware.portfolio.scheduler import State

    ours = session.own_runs()
    stopped = [r for r in ours if r.cost and not (r.failed or r.finished or r.setting in busy)]
    return State(
        session.usable(),
        [*(replace(run, cost=session.spent(run)) for run in stopped), *busy.values()],
        {s: session.spent(search.run) for s, search in session.suspended.items()},
        [*busy, *(run.setting for run in ours if run.failed)],
    )


def complete_features(session: Session) -> None:
    """Adds the cheap features that an early answer left out, for the store."""
    # Those of a huge formula would take as long as its answer did.
    if session.problem.is_formula and session.options.scenario.built_in and not _is_huge(session):
        session.measure(*GROUPS)
        if session.winner and any(run.probe for run in session.runs):
            session.probe("saps", to_the_end=True)
            session.drop_all()


def _is_huge(session: Session) -> bool:
    return session.problem.size >= c.HUGE


def _open(session: Session, predictor: Predictor) -> None:
    """Buys features in the order of their price, for as long as nothing has answered. Loading the
    model takes longer than most small formulas need, and features longer than many huge ones."""
    size, allowed = session.problem.size, session.allowed
    if _is_huge(session) and "kissat" in allowed:
        session.advance(session.default("kissat"), c.HUGE_OPENING * size)
    if session.over or session.propagate():
        return
    session.measure("basic")
    # In a stream of near duplicates, probing again would cost as much as the search.
    warm = not predictor.history.brief
    if not (_is_huge(session) or (warm and predictor.recognises(session.features))):
        if _probes_local_search(session):
            session.probe("saps")
        slices = [(run.setting, c.OPENING[0]) for run in session.runs]
        slices += [(session.default("probsat"), c.OPENING[1])]
        for setting, seconds in slices if size < c.LARGE and not warm else ():
            if session.allows(setting) and setting.engine in session.usable() and not session.over:
                session.advance(setting, seconds)
        if "cadical" in allowed:
            session.probe("cadical")
            if not (warm or session.over):  # it will probably lead, and may be about to finish
                session.advance(session.default("cadical"), c.CDCL_OPENING)
    if not session.over:
        session.measure(*GROUPS)


def _probes_local_search(session: Session) -> bool:
    """Probes that may not answer get no steps that are limited."""
    probes = (Setting("saps", probe.params) for probe in session.engines["saps"].probes.values())
    wanted = any(session.engines[name].counts_work for name in session.allowed)
    return wanted and (session.options.max_steps is None or all(map(session.allows, probes)))


def _follow(session: Session, predictor: Predictor, scheduler: "Scheduler") -> None:
    busy: dict[Setting, Run] = {}
    jobs, alone = session.options.jobs, threading.Lock()
    cores = threading.Semaphore(jobs)
    typical = (
        10
        ** scheduler.forecast.log10_seconds([scheduler.candidates.best(scheduler.forecast)])[0][0]
    )

    def plan() -> "Step | None":
        nonlocal scheduler
        if session.alone:
            return None
        expected = max(min(typical, session.deadline.left()), sum(run.cost for run in session.runs))
        if session.waiting and session.analyse(c.ANALYSIS_SHARE * (c.MODEL_LOADING + expected)):
            scheduler = scheduler_for(session, predictor)
        state = state_of(session, busy)
        if step := scheduler.next(state, session.deadline.left()):
            cost = state.suspended.get(step.setting, 0) + min(step.seconds, 1e9)
            busy[step.setting] = Run(step.setting, 0, cost)
            session.reasons[step.setting] = (
                f"{step.chance:.0%} likely to answer in {step.seconds:.2g} s"
            )
        return step

    def work() -> None:
        try:
            while not session.over:
                with alone:  # a run that takes every core keeps the others from being planned
                    cores.acquire()
                    with session.lock:
                        if session.over or not (step := plan()):
                            return cores.release()
                    taken = jobs if session.engines[step.setting.engine].parallel else 1
                    for _ in range(taken - 1):
                        cores.acquire()
                try:
                    session.advance(step.setting, step.seconds, taken)
                finally:
                    with session.lock:
                        del busy[step.setting]
                    cores.release(taken)
        except BaseException:
            session.deadline.stop()  # or the other threads would search for ever
            raise

    session.tell(_headline(session, scheduler))
    if session.options.jobs == 1:
        return work()
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(session.options.jobs) as pool:
        for lane in [pool.submit(work) for _ in range(session.options.jobs)]:
            lane.result()


def _headline(session: Session, scheduler: "Scheduler") -> str:
    from instaware.learning.forecast import Z90

    forecast, whole = scheduler.forecast, not any(scheduler.resumes.values())
    if whole and not forecast.experienced:
        return "this target has no runs yet, so it gets its defaults"
    best = scheduler.candidates.best(forecast)
    (mean,), (deviation,) = forecast.log10_seconds([best])
    low, typical, high = (10 ** (mean + z * deviation) for z in (-Z90, 0, Z90))
    shown = session.options.scenario.describe(best)
    trial = "; while it learns, it may try another first" if whole and scheduler.random else ""
    return f"predicted {typical:.2g} s (90%: {low:.2g} to {high:.2g}) with {shown}{trial}"
