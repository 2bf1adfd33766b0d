"""Spends one instance's time: an opening that needs no model, then what the scheduler says."""

import math
import resource
import threading
lazy from concurrent.futures import ThreadPoolExecutor

from instaware import constants as c
from instaware.deadline import Expired
from instaware.errors import InstawareError, cause_of
from instaware.features.table import GROUPS
from instaware.files.text import WARNING
from instaware.learning.predictor import Predictor
from instaware.portfolio.opening import is_huge, run_opening
from instaware.portfolio.planning import forecast_for, scheduler_for, state_of
from instaware.portfolio.session import Session
from instaware.records import Run, Setting
lazy from instaware.learning.forecast import Z90
lazy from instaware.portfolio.candidates import candidates_for
lazy from instaware.portfolio.scheduler import Scheduler, Step

MODEL_ADDRESS_SPACE = 300 * 2**20


def solve(session: Session, predictor: Predictor) -> None:
    """Returns when the session is over."""
    if session.options.scenario.by_quality:
        return _for_quality(session, predictor)
    if not session.options.has_choice() or session.problem.has_cubes or session.options.limits:
        return _one_run(session, predictor)
    if all(session.engines[name].resumes for name in session.allowed):
        run_opening(session, predictor)
    else:
        session.describe()
    if session.over:
        return
    session.analyse(c.ANALYSIS_SHARE * c.MODEL_LOADING)
    try:
        if 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] < MODEL_ADDRESS_SPACE:
            raise MemoryError  # BLAS would end the process, where it cannot have its buffers
        scheduler = scheduler_for(session, predictor, trials=predictor.learns)
    except InstawareError, Expired:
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
    """Makes one run, since there is no choice, or there are cubes or a limit on conflicts."""
    setting = session.default(next(iter(session.allowed)))
    if not (is_huge(session) and session.engines[setting.engine].proves) and session.propagate():
        return
    session.analyse(math.inf)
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
    settings = [session.baseline()]
    if session.options.has_choice() and session.describe():
        forecast = forecast_for(session, predictor)
        if forecast.experienced:
            settings.insert(0, candidates_for(session, forecast).best(forecast))
    for setting in dict.fromkeys(settings):
        if not session.over:  # an anytime solver uses all of its cutoff, and must then report
            left = c.ANYTIME_SHARE * session.deadline.left()
            session.advance(setting, min(session.options.scenario.cutoff or math.inf, left))


def _follow(session: Session, predictor: Predictor, scheduler: Scheduler) -> None:
    busy: dict[Setting, Run] = {}
    jobs, alone = session.options.jobs, threading.Lock()
    cores = threading.Semaphore(jobs)
    typical = (
        10
        ** scheduler.forecast.log10_seconds([scheduler.candidates.best(scheduler.forecast)])[0][0]
    )

    def plan() -> Step | None:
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
    with ThreadPoolExecutor(session.options.jobs) as pool:
        for lane in [pool.submit(work) for _ in range(session.options.jobs)]:
            lane.result()


def _headline(session: Session, scheduler: Scheduler) -> str:
    forecast, one_shot = scheduler.forecast, not any(scheduler.resumes.values())
    if one_shot and not forecast.experienced:
        return "this target has no runs yet, so it gets its defaults"
    best = scheduler.candidates.best(forecast)
    (mean,), (deviation,) = forecast.log10_seconds([best])
    low, typical, high = (10 ** (mean + z * deviation) for z in (-Z90, 0, Z90))
    shown = session.options.scenario.describe(best)
    trial = "; while it learns, it may try another first" if one_shot and scheduler.random else ""
    return f"predicted {typical:.2g} s (90%: {low:.2g} to {high:.2g}) with {shown}{trial}"
