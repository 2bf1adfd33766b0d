"""A hard call of an incremental solver, as a session in which that solver is one of the runs."""

import threading
from array import array
from dataclasses import replace

from instaware.engines.cdcl.live import OPTIONS, Live
from instaware.engines.cdcl.search import CdclSearch
from instaware.engines.interface import Answer, Search, Slice
from instaware.engines.problem import Problem
from instaware.portfolio.session import Session
from instaware.records import Run, Setting


class IncrementalRun:
    """Lends `live` to a session, where it stands for CaDiCaL's default and has had `seconds`.

    A session that is out of time may leave a thread behind, so the solver is taken back by `end`.
    """

    def __init__(self, live: Live, assumptions: array, seconds: float, fresh: bool) -> None:
        self.live, self.assumptions, self.seconds, self.fresh = live, assumptions, seconds, fresh
        self.lock, self.ended = threading.Lock(), False
        self._runs: list[Run] = []
        self.answered = False  # so the solver can give its own model or core

    def enter(self, session: Session) -> None:
        if "cadical" not in session.allowed:
            return
        default = session.default("cadical")

        def start(problem: Problem, run: Run) -> Search:
            return (
                _LiveSearch(self, problem, run)
                if run.setting == default
                else CdclSearch(problem, run)
            )

        session.engines["cadical"] = replace(session.engines["cadical"], start=start, probes={})
        session.advance(default, 0)
        self._runs = session.runs[:1]
        if not self.fresh:  # what it has learnt before makes its time no setting's
            session.unlearnt.add("cadical")

    def end(self) -> None:
        self.ended = True
        with self.lock:
            for run in self._runs:  # it is learnt from under the setting that it really had
                run.setting = Setting("cadical", run.setting.params | OPTIONS)


class _LiveSearch(Search):
    def __init__(self, owner: IncrementalRun, problem: Problem, run: Run) -> None:
        super().__init__(problem, run)
        self._owner, run.cost, run.seconds = owner, owner.seconds, owner.seconds

    def advance(self, allowed: Slice) -> Answer | None:
        owner = self._owner
        with owner.lock, self.timed(allowed) as in_time:

            def going_on() -> bool:
                return in_time() and not owner.ended

            status = owner.live.solve(owner.assumptions, going_on) if going_on() else None
            owner.answered = status is not None
            assignment = owner.live.assignment() if status else None
        return Answer("SAT" if status else "UNSAT", assignment) if owner.answered else None
