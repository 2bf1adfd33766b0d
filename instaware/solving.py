"""Solving one formula, from opening it to the checked answer, and then learning from it."""

import contextlib
import io
import os
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

from instaware import schedule
from instaware.attempt import Attempt
from instaware.cnf.check import satisfies
from instaware.cnf.propagate import propagate
from instaware.deadline import Deadline, Expired
from instaware.errors import InstawareError
from instaware.inputs import Source, load, name_of
from instaware.learner import Learner
from instaware.meeting import Meeting
from instaware.options import Options
from instaware.proof import Proof
from instaware.records import Params, Run, Status
from instaware.solvers.engines import ENGINES
from instaware.solvers.search import Problem
from instaware.text import WARNING
from instaware.workers import Workers

GRACE = 0.1  # seconds that searches get to wind down once their time is up
POLL = 0.03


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

    def __bool__(self) -> bool:
        raise TypeError("a Result may be SAT, UNSAT or UNKNOWN: test its .status")


class Job:
    """The work runs in a thread of its own, so that the caller can leave on time whatever it is
    stuck in: a silent pipe, a long LP, an import."""

    def __init__(
        self,
        source: Source,
        options: Options,
        learner: Learner,
        workers: Workers,
        cancel: Deadline | None = None,
        proof: str | os.PathLike[str] | None = None,
        tell: Callable[[str], None] = lambda note: None,
    ) -> None:
        self._source, self._options, self._learner = source, options, learner
        self._workers = workers
        self._limit = Deadline(options.time, within=cancel)
        self._proof, self._tell = None if proof is None else Proof(proof, name_of(source)), tell
        self._result = Result(name_of(source))
        self._attempt: Meeting | None = None
        self._failure: BaseException | None = None
        self._done = threading.Event()
        self.abandoned = False

    def answer(self) -> Result:
        start = perf_counter()
        deadline = Deadline(within=self._limit)
        threading.Thread(target=self._work, args=[deadline], daemon=True).start()
        try:
            while (left := deadline.left()) and not self._done.wait(min(left, POLL)):
                pass
        finally:
            deadline.stop()
            self.abandoned = not self._done.wait(GRACE)
        if self._failure:
            raise self._failure
        result = Result(**vars(self._result))
        if attempt := self._attempt:
            result.runs, result.steps = list(attempt.runs), attempt.steps
            result.search_seconds = sum(run.seconds for run in result.runs)
            if winner := attempt.winner:
                result.status, result.assignment = attempt.status, attempt.assignment
                result.engine, result.params = winner.setting.engine, dict(winner.setting.params)
                result.output = attempt.output if attempt.status == "SUCCESS" else ""
        result.seconds = perf_counter() - start
        return result

    def learn(self) -> None:
        attempt, options = self._attempt, self._options
        if not attempt or self.abandoned or options.defaults or not options.learn:
            return
        if isinstance(attempt, Attempt) and attempt.winner and attempt.probing:
            attempt.deadline = self._limit
            attempt.probe(to_the_end=True)  # an early answer left features to fill in
            attempt.close()
        self._learner.annotate(attempt)
        self._learner.record(
            attempt.episode(self._result.instance, attempt.runs), self._limit.left()
        )

    def _note(self, note: str) -> None:
        if not self.abandoned:
            self._result.notes.append(note)
            self._tell(note)

    def _work(self, deadline: Deadline) -> None:
        try:
            self._solve(deadline)
        except Expired:
            pass
        except MemoryError:
            self._failure = InstawareError(f"{self._result.instance}: out of memory")
        except BaseException as failure:
            self._failure = failure
        finally:
            self._done.set()

    def _solve(self, deadline: Deadline) -> None:
        if self._options.target:
            return self._visit(self._source, deadline)
        engine = ENGINES.get(self._options.engine)
        if self._proof and engine and engine.complete and not engine.proves:
            raise InstawareError(
                f"{self._options.engine} cannot write a proof; use auto or cadical"
            )
        formula = load(self._source, self._options.relaxed, deadline)
        for warning in formula.warnings:
            self._note(WARNING + warning)
        self._note(f"{formula.variables} variables, {formula.clauses} clauses")
        with contextlib.ExitStack() as stack:
            spool = None
            if proof := self._proof:
                stack.callback(proof.close)
                proof.open(deadline)
                spool = stack.enter_context(proof.spool())
            reduction = propagate(formula)
            if reduction and reduction.formula.clauses and self._workers.cluster:
                self._visit(formula, deadline)
            elif reduction and reduction.formula.clauses:
                problem = Problem(formula, reduction, spool and spool.fileno())
                attempt = Attempt(problem, self._options, deadline, self._note)
                self._attempt = None if proof else attempt
                with closing(attempt):
                    schedule.search(attempt, self._learner, warm=not self._learner.brief)
                if proof and spool and attempt.status == "UNSAT":
                    proof.deliver(spool, deadline)
                self._attempt = attempt
            elif reduction:
                assignment = reduction.extend(reduction.original)
                if not satisfies(formula, assignment):
                    raise AssertionError("propagation's model does not satisfy the formula")
                self._result.assignment = assignment.tolist()
                self._result.status, self._result.engine = "SAT", "propagation"
            else:
                if proof:
                    proof.deliver(io.BytesIO(b"0\n"), deadline)
                self._result.status, self._result.engine = "UNSAT", "propagation"

    def _visit(self, source: Source, deadline: Deadline) -> None:
        from instaware.visit import Visit

        options, learner = self._options, self._learner
        with closing(Visit(source, options, self._workers, deadline, self._note)) as visit:
            visit.describe(lp=0, features=not options.defaults)
            self._attempt = visit
            if not options.target:
                return visit.solve_there(learner.forecast(visit) if not options.defaults else None)
            schedule.follow(visit, learner.forecast)
        if visit.runs and len(visit.crashed) == len(visit.runs):
            raise InstawareError(f"{visit.name}: the target failed: {visit.failure}")
        if visit.status == "SAT" and visit.assignment is None:
            self._note(f"{WARNING}the target printed no model, so its answer is not checked")


def solve(
    source: Source,
    proof: str | os.PathLike[str] | None = None,
    *,
    on_answer: Callable[[Result], None] | None = None,
    on_note: Callable[[str], None] = lambda note: None,
    cancel: Deadline | None = None,
    **options: Any,
) -> Result:
    """Solves a DIMACS file, a list of clauses or a `pysat.formula.CNF`; `options` as `Options`.

    `on_answer` gets the result before the store is written. `cancel.stop()`, from any thread or a
    signal handler, ends the search with UNKNOWN.
    """
    start, checked, notes = perf_counter(), Options(**options), []
    if proof and (checked.target or checked.cluster):
        raise InstawareError("a --target or a --cluster cannot write a proof")
    if checked.time and checked.target:  # reading a target takes a while
        checked = replace(checked, time=max(0, checked.time - (perf_counter() - start)))

    def note(text: str) -> None:
        notes.append(text)
        on_note(text)

    learner = Learner(checked, note, brief=True)
    with closing(Workers(checked)) as workers:
        job = Job(source, checked, learner, workers, cancel, proof, note)
        result = job.answer()
    result.notes = notes
    if on_answer:
        on_answer(result)
    if not cancel or cancel.left():
        job.learn()
    if not job.abandoned:
        learner.close()
    return result
