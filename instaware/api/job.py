"""One instance, from opening it to the checked answer, and then learning from it."""

import math
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import chain
from time import perf_counter

from instaware.cnf.proof import Proof
from instaware.cnf.sources import Source, name_of
from instaware.deadline import Deadline, Expired
from instaware.engines.interface import Search
from instaware.errors import InstawareError
from instaware.execution.limits import resident_megabytes
from instaware.files.text import WARNING
from instaware.learning.predictor import Predictor
from instaware.portfolio import opening, solving
from instaware.portfolio.exploring import Exploration
from instaware.portfolio.session import Session
from instaware.portfolio.workspace import Workspace
from instaware.records import Params, Run, Status

GRACE = 0.1  # seconds that searches get to wind down once their time is up
POLL = 0.03
WATCH = 0.08  # seconds between looks at the memory and the progress


@dataclass
class Result:
    instance: str
    status: Status = "UNKNOWN"
    assignment: list[int] | None = None
    engine: str | None = None
    params: Params = field(default_factory=dict)
    steps: int = 0
    search_seconds: float = 0.0
    seconds: float = 0.0
    runs: list[Run] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    output: str = ""  # of a target that is not a SAT solver
    quality: float | None = None  # if that is the objective
    learning_seconds: float = 0.0  # after the answer, in a stream
    baseline_seconds: float | None = None  # of the default setting, in a stream that asks for them

    def __bool__(self) -> bool:
        raise TypeError("a Result may be SAT, UNSAT or UNKNOWN: test its .status")


def within(
    deadline: Deadline,
    work: Callable[[], None],
    grace: float = GRACE,
    tick: Callable[[], None] = lambda: None,
) -> bool:
    """Returns whether `work` ended in time. It runs in a thread of its own, so that the caller can
    leave whatever it is stuck in: a silent pipe, a locked store, an import. `tick` is called meanwhile."""
    done, failures = threading.Event(), list[BaseException]()

    def guarded() -> None:
        try:
            work()
        except BaseException as failure:
            failures.append(failure)
        finally:
            done.set()

    threading.Thread(target=guarded, daemon=True).start()
    try:
        while (left := deadline.left()) and not done.wait(min(left, POLL)):
            tick()
    finally:
        deadline.stop()
        ended = done.wait(grace)
    if failures and not isinstance(failures[0], Expired):
        raise failures[0]
    return ended


class Job:
    """One instance of `solve` or `stream`."""

    def __init__(
        self,
        source: Source,
        workspace: Workspace,
        predictor: Predictor,
        limit: Deadline,
        proof: Proof | None = None,
        tell: Callable[[str], None] = lambda note: None,
        prepare: Callable[[Session], None] = lambda session: None,
        on_progress: Callable[[str], None] | None = None,
    ) -> None:
        self._prepare, self._on_progress, self._due = prepare, on_progress, Deadline(WATCH)
        self._source, self._workspace, self._predictor = source, workspace, predictor
        self._limit, self._proof, self._tell = limit, proof, tell
        self._notes: list[str] = []
        self._session: Session | None = None
        self.abandoned = False

    def answer(self, jobs: int, partial: bool = False) -> Result:
        start, deadline = perf_counter(), Deadline(within=self._limit)
        result = Result(name_of(self._source), notes=self._notes)
        try:
            self.abandoned = not within(
                deadline, lambda: self._solve(deadline, jobs), tick=lambda: self._watch(deadline)
            )
        except MemoryError:
            raise InstawareError(f"{result.instance}: out of memory") from None
        if session := self._session:
            result.runs, result.steps = session.own_runs(), session.steps
            result.search_seconds = sum(run.seconds for run in result.runs)
            if answer := session.answer:
                result.status, result.engine = answer.status, "propagation"
                if answer.assignment is not None:
                    result.assignment = list(answer.assignment[: session.problem.own_variables])
                    if partial and session.problem.is_formula:
                        formula = session.problem.formula
                        used = set(map(abs, chain(formula.literals, *formula.cubes)))
                        result.assignment = [x for x in result.assignment if abs(x) in used]
                result.output = answer.output if answer.status == "SUCCESS" else ""
            if answer and (run := session.winner):
                result.engine, result.params = run.setting.engine, dict(run.setting.params)
                result.quality = run.quality
        result.seconds = perf_counter() - start
        return result

    def learn(self, explore: bool = True) -> None:
        session, predictor = self._session, self._predictor
        if (
            not (session and session.runs)
            or self.abandoned
            or session.options.defaults
            or session.problem.has_cubes
            or not predictor.learns
        ):
            return
        session.deadline, exploration = self._limit, None
        with predictor.history.guarded():
            opening.complete_features(session)
            # Not the probes, whose ends the features have seen; nor at the price of loading the model.
            runs = [run for run in session.own_runs() if not run.probe]
            if predictor.loaded and runs and not session.options.scenario.by_quality:
                predictor.predict(session.problem.key, session.features).annotate(runs)
            exploration = Exploration(session, predictor) if explore else None
        predictor.observe([session.episode(session.runs)], self._limit.left())
        with predictor.history.guarded():
            if exploration and (tries := exploration.run()):
                predictor.observe([session.episode(tries)], self._limit.left())

    def baseline(self, measure: bool, whole: Deadline) -> float | None:
        """Returns the seconds of the default setting, up to the time limit: by running it, or as
        the model has them given this instance's runs."""
        if not (session := self._session) or self.abandoned or not session.runs:
            return None
        setting, limit = session.baseline(), session.options.time or math.inf
        if session.status == "UNKNOWN" and not whole.left():  # it was cut off, and saved nothing
            return None
        if (
            session.options.scenario.by_quality
            or session.options.limits
            or session.problem.has_cubes
        ):
            return None
        if measure:
            session.deadline = whole
            session.runs.remove(run := session.run(setting, limit))  # it is no part of the solving
            return None if run.failed or run.is_cut(limit) else min(run.seconds, limit)
        with self._predictor.history.guarded():
            forecast = self._predictor.predict(session.problem.key, session.features)
            if not self._predictor.learns:
                forecast = forecast.given([r for r in session.own_runs() if r.cost], session.status)
            return min(10 ** float(forecast.log10_seconds([setting])[0][0]), limit)
        return None

    def release(self) -> None:
        """Removes the instance's scratch files, which a long stream would pile up."""
        if self._session and not self.abandoned:
            self._session.problem.release()

    def _watch(self, deadline: Deadline) -> None:
        if self._due.left():
            return
        session, memory, self._due = self._session, self._workspace.options.memory, Deadline(WATCH)
        if memory and resident_megabytes() > memory and not (session and session.free_memory()):
            self._note(f"{WARNING}stopped at the memory limit of {memory:g} MB")
            deadline.stop()
        if self._on_progress and session and not session.over and (running := [*session.running]):
            self._on_progress("; ".join(_progress(session, search) for search in running))

    def _note(self, note: str) -> None:
        if not self.abandoned:
            self._notes.append(note)
            self._tell(note)

    def _solve(self, deadline: Deadline, jobs: int) -> None:
        with ExitStack() as stack:
            session = self._workspace.session(
                self._source, deadline, self._note, self._proof, jobs=jobs
            )
            self._session, problem = stack.enter_context(closing(session)), session.problem
            if problem.is_formula:
                for warning in problem.formula.warnings:
                    self._note(WARNING + warning)
                self._note(
                    f"{problem.formula.variables} variables, {problem.formula.clauses} clauses"
                )
            if self._proof and (problem.own_variables is not None or problem.has_cubes):
                raise InstawareError(f"{problem.name}: no proof can refute XOR lines or cubes")
            if self._proof:
                stack.enter_context(closing(self._proof)).open(deadline)
            self._prepare(session)
            solving.solve(session, self._predictor)
        runs = session.own_runs()
        if runs and all(
            run.failed and session.engines[run.setting.engine].may_crash for run in runs
        ):
            raise InstawareError(f"{problem.name}: the target failed: {session.failure}")
        if session.answer and session.answer.status == "SAT" and session.answer.assignment is None:
            self._note(f"{WARNING}the target printed no assignment, so its answer is not checked")


def _progress(session: Session, search: Search) -> str:
    setting = search.run.setting
    parts = search.progress(), session.reasons.get(setting, "")
    return ", ".join([session.options.scenario.describe(setting), *filter(None, parts)])
