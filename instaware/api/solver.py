"""Incremental solving, as `pysat.solvers.Solver` offers it."""

import math
import threading
from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing
from time import perf_counter, thread_time
from typing import Any, NoReturn, Self

from instaware.cnf.check import satisfies
from instaware.cnf.sources import load
from instaware.deadline import Deadline
from instaware.engines.cdcl.live import Live
from instaware.errors import InstawareError
from instaware.portfolio.options import Options
lazy from instaware.api.job import Job
lazy from instaware.learning.predictor import Predictor
lazy from instaware.portfolio.incremental import IncrementalRun
lazy from instaware.portfolio.workspace import Workspace

HANDOVER_SECONDS = 0.25  # seconds of one call, before it counts as hard
FOR_A_CORE = 20  # times as long, where cores are asked for
CORE_CONFLICTS = 20_000  # to find a core, after another engine's refutation
NONE = array("i")
OWN_OPTIONS = "seed", "jobs", "home", "learn", "prior"


class Solver:
    """One CaDiCaL keeps its state between calls. A call that proves hard is handed to the portfolio,
    in which that solver goes on as one of the runs.

    `name`, `incr` and `warm_start` are accepted, and change nothing. The options are `seed`, `jobs`,
    `home`, `learn` and `prior`.
    """

    def __init__(
        self,
        name: str | None = None,
        bootstrap_with: Any = None,
        use_timer: bool = False,
        incr: bool = False,
        warm_start: bool = False,
        with_proof: bool = False,
        **options: Any,
    ) -> None:
        if with_proof:
            self.get_proof()
        if stray := options.keys() - OWN_OPTIONS:
            raise TypeError(f"Solver() has no option {min(stray)!r}")
        self._options = Options(**options)
        self._solver: Live | None = Live(self._options.seed)
        self._predictor: Predictor | None = None
        self._busy = threading.Lock()
        self._status: bool | None = None
        self._assumptions, self._model, self._core = NONE, NONE, list[int]()
        self._unread = False  # whether the model or the core is still inside the solver
        self._limits: dict[bytes, int] = {}
        self._interrupted, self._cancel = False, Deadline()
        self._patience, self._until, self._wants_cores = HANDOVER_SECONDS, 0.0, False
        self._most_propagations: int | None = None
        self._calls, self._time, self._total = 0, 0.0, 0.0
        self.engine: str | None = None  # that answered the latest call
        if bootstrap_with is not None:
            self.append_formula(bootstrap_with)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.delete()

    def delete(self) -> None:
        with self._busy:
            self._solver, self._status, self._unread = None, None, False
        if predictor := self._predictor:
            self._predictor = None
            predictor.close()

    def add_clause(self, clause: Iterable[int], no_return: bool = True) -> bool | None:
        with self._busy:
            self._settled().add_clause(clause)
        return None if no_return else self.propagate()[0]

    def append_formula(self, formula: Any, no_return: bool = True) -> bool | None:
        """Takes any source that `instaware.solve` does."""
        loaded = load(formula)
        if loaded.own_variables is not None or loaded.cubes:
            raise InstawareError("an incremental solver takes no XOR lines or cubes")
        with self._busy:
            self._settled().add_formula(loaded)
        return None if no_return else self.propagate()[0]

    def solve(self, assumptions: Iterable[int] = ()) -> bool | None:
        """Returns None only if `interrupt` is called meanwhile."""
        earlier, self._interrupted = self._interrupted, False
        try:
            return self._call(assumptions, {})
        finally:
            self._interrupted |= earlier

    def solve_limited(
        self, assumptions: Iterable[int] = (), expect_interrupt: bool = False
    ) -> bool | None:
        """Returns None at a budget, which it uses up, or until an interrupt is cleared."""
        limits, self._limits = self._limits, {}
        return self._call(assumptions, {name: n for name, n in limits.items() if n > 0})

    def conf_budget(self, budget: int = -1) -> None:
        self._limits[b"conflicts"] = int(budget)

    def prop_budget(self, budget: int = -1) -> None:
        """Limits the propagations of the next `solve_limited`, to within a few milliseconds."""
        self._limits[b"propagations"] = int(budget)

    def dec_budget(self, budget: int = -1) -> None:
        self._limits[b"decisions"] = int(budget)

    def interrupt(self) -> None:
        """It may be called from any thread."""
        self._interrupted = True
        self._cancel.stop()

    def clear_interrupt(self) -> None:
        self._interrupted = False

    def get_status(self) -> bool | None:
        return self._status

    def get_model(self) -> list[int] | None:
        with self._busy:
            live = self._settled() if self._status else None
            if live and not (self._model is NONE and live.variables):
                return self._model.tolist()
        return None

    def get_core(self) -> list[int] | None:
        """Returns assumptions that the clauses contradict; None if the call had none."""
        with self._busy:
            if self._status is not False or not self._assumptions:
                return None
            live, self._wants_cores = self._settled(), True
            if self.engine != "cadical" and len(self._core) == len(self._assumptions):
                live.limit(b"conflicts", CORE_CONFLICTS)
                if live.solve(self._assumptions, lambda: True) is False:
                    self._core = live.core(self._assumptions)
            return list(self._core)

    def enum_models(self, assumptions: Iterable[int] = ()) -> Iterator[list[int]]:
        """Each model is then excluded by a clause, which stays."""
        assumptions = list(assumptions)
        while status := self.solve(assumptions):
            model = self.get_model() or []
            self.add_clause([-literal for literal in model])
            yield model
        if status is None:
            raise InstawareError("the enumeration was interrupted, so it is not complete")

    def propagate(
        self, assumptions: Iterable[int] = (), phase_saving: int = 0
    ) -> tuple[bool, list[int]]:
        with self._busy:
            live = self._settled()
            return live.propagate(live.checked(assumptions), phase_saving)

    def set_phases(self, literals: Iterable[int] = ()) -> None:
        with self._busy:
            live = self._settled()
            live.owner.set_phases(live.checked(literals).tolist())

    def nof_vars(self) -> int:
        return self._live().variables

    def nof_clauses(self) -> int:
        return self._live().clauses

    def accum_stats(self) -> dict[str, int]:
        """Returns the counters of the CaDiCaL that keeps its state."""
        with self._busy:
            return self._live().owner.accum_stats()

    def time(self) -> float:
        """Returns the seconds of the latest call, by the clock, since other processes may work for it."""
        return self._time

    def time_accum(self) -> float:
        return self._total

    def supports_atmost(self) -> bool:
        return False

    def add_atmost(self, *arguments: object, **more: object) -> NoReturn:
        raise NotImplementedError("encode cardinality constraints as clauses, with pysat.card")

    def get_proof(self) -> NoReturn:
        raise NotImplementedError("an incremental call has no proof; instaware.solve writes one")

    def _live(self) -> Live:
        if not self._solver:
            raise InstawareError("the solver has been deleted")
        return self._solver

    def _settled(self) -> Live:
        """Returns the solver, once the latest answer is out of it: any other call would spoil that."""
        live = self._live()
        if self._unread:
            self._unread = False
            if not self._status:
                self._core = live.core(self._assumptions)
            elif satisfies(live.formula(), model := live.assignment()) and all(
                model[abs(literal) - 1] == literal for literal in self._assumptions
            ):
                self._model = model
            else:
                raise InstawareError("CaDiCaL's model does not satisfy the formula")
        return live

    def _going_on(self) -> bool:
        if self._most_propagations and self._live().propagations() >= self._most_propagations:
            return False
        return not self._interrupted and perf_counter() < self._until

    def _call(self, assumptions: Iterable[int], limits: dict[bytes, int]) -> bool | None:
        with self._busy:
            live, start, cpu = self._live(), perf_counter(), thread_time()
            self._status, self._unread, self._model, self.engine = None, False, NONE, None
            self._assumptions = assumed = live.checked(assumptions)
            if self._interrupted:
                return None
            most = limits.get(b"propagations")
            self._most_propagations = most and most + live.propagations()
            for name in limits.keys() - {b"propagations"}:
                live.limit(name, limits[name])
            # Only this solver counts conflicts, and only it can tell which assumptions failed.
            wait = self._patience * (FOR_A_CORE if self._wants_cores and assumed else 1)
            self._until = math.inf if limits else start + wait
            self._status = live.solve(assumed, self._going_on)
            if self._status is not None:
                self._unread, self.engine = True, "cadical"
            elif not (limits or self._interrupted):
                self._hand_over(live, thread_time() - cpu)
            self._calls, self._time = self._calls + 1, perf_counter() - start
            self._total += self._time
            return self._status

    def _hand_over(self, live: Live, seconds: float) -> None:
        self._cancel = cancel = Deadline()
        if self._interrupted:
            return
        formula = live.formula().with_units(self._assumptions)
        self._predictor = self._predictor or self._options.predictor(lambda note: None)
        own_run = IncrementalRun(live, self._assumptions, seconds, fresh=not self._calls)
        with closing(Workspace(self._options)) as workspace:
            job = Job(formula, workspace, self._predictor, cancel, prepare=own_run.enter)
            try:
                result = job.answer(self._options.jobs)
            finally:
                own_run.end()
            if cancel.left():
                job.learn(explore=False)
        if result.status == "UNKNOWN" and not self._interrupted:  # every engine ran out of memory
            raise InstawareError("; ".join(result.notes[-1:]) or "no engine could answer")
        self._status = {"SAT": True, "UNSAT": False}.get(result.status)
        self._model, self._core = array("i", result.assignment or ()), self._assumptions.tolist()
        self._unread = own_run.answered and self._status is not None
        self.engine = result.engine if not self._unread else "cadical"
        # Where its own solver keeps winning, the portfolio's cost soon stops being paid.
        self._patience = (
            3 * self._patience if self._unread else max(self._patience / 3, HANDOVER_SECONDS / 5)
        )
