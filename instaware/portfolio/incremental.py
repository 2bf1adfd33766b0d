"""A hard call of an incremental solver, as a session in which that solver is one of the runs."""

import threading
from array import array
from dataclasses import replace
from time import perf_counter, thread_time

from instaware.engines.cdcl.live import Live
from instaware.engines.cdcl.search import CdclSearch
from instaware.engines.interface import Answer, Search, Slice
from instaware.engines.problem import Problem
from instaware.portfolio.session import Session
from instaware.records import Run


class Loan:
    """Lends `live` to a session, where it stands for CaDiCaL's default and has had `seconds`.

    A session that is out of time may leave a thread behind, so the solver is taken back by `end`.
    """

    def __init__(self, live: Live, assumptions: array, seconds: float, fresh: bool) -> None:
        self.live, self.assumptions, self.seconds, self.fresh = live, assumptions, seconds, fresh
        self.lock, self.ended = threading.Lock(), False
        self.answered = False  # so the solver can give its own model or core

    def enter(self, session: Session) -> None:
        if "cadical" not in session.allowed:
            return
        default = session.default("cadical")

        def start(problem: Problem, run: Run) -> Search:
            return _Lent(self, problem, run) if run.setting == default else CdclSearch(problem, run)

        session.engines["cadical"] = replace(session.engines["cadical"], start=start, probes={})
        session.advance(default, 0)
        if not self.fresh:  # what it has learnt before makes its time no setting's
            session.unlearnt.add("cadical")

    def end(self) -> None:
        self.ended = True
        with self.lock:
            pass


class _Lent(Search):
    def __init__(self, loan: Loan, problem: Problem, run: Run) -> None:
        super().__init__(problem, run)
        self._loan, run.cost, run.seconds = loan, loan.seconds, loan.seconds

    def advance(self, allowed: Slice) -> Answer | None:
        loan, clock, cpu = self._loan, perf_counter(), thread_time()

        def going_on() -> bool:
            in_time = allowed.deadline.left() and thread_time() - cpu < allowed.seconds
            return bool(in_time) and not loan.ended

        with loan.lock:
            status = loan.live.solve(loan.assumptions, going_on) if going_on() else None
            loan.answered = status is not None
            assignment = loan.live.assignment() if status else None
        self.run.cost += thread_time() - cpu
        self.run.seconds += perf_counter() - clock
        return Answer("SAT" if status else "UNSAT", assignment) if loan.answered else None
