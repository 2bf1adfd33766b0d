"""CaDiCaL and Kissat as engines. Each run is a child process, which is stopped between slices."""

import io
import os
import signal
from array import array
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from instaware.cnf.proof import lrat_step
from instaware.deadline import Deadline
from instaware.engines.cdcl.options import library
from instaware.engines.interface import Answer, EngineFailure, Search, Slice
from instaware.engines.problem import Problem
from instaware.records import Features, Run
lazy from instaware.execution.supervisor import Child, memory_file

LEASE = 0.5  # seconds that a child runs unasked, so that it soon stops when this process is stopped
PROBE_CONFLICTS = 500
PROBE_FEATURES = tuple(
    f"cdcl_{name}"
    for name in (
        "milliseconds",
        "conflicts",
        "decisions",
        "propagations",
        "ticks",
        "clauses",
        "fixed",
        "eliminated",
    )
)


class CdclSearch(Search):
    child_function = "solve"

    def __init__(self, problem: Problem, run: Run) -> None:
        super().__init__(problem, run)
        self._spool = problem.proof.spool() if problem.proof else None
        try:
            self.child = self._start()
        except OSError as error:
            raise EngineFailure(error.strerror) from None

    def advance(self, allowed: Slice) -> Answer | None:
        child, run = self.child, self.run
        until = run.cost + allowed.seconds
        while child.status is None and run.cost < until and allowed.deadline.left():
            child.advance(min(max(until - run.cost, 1e-3), LEASE), allowed.deadline)
            run.cost, run.seconds = child.cpu, child.seconds
            counted = array("q", os.pread(self._counters.fileno(), 16, 0))
            run.conflicts, run.decisions = counted or (0, 0)
            if child.fault:
                raise EngineFailure(child.fault)
        return None if child.status is None else self._answer()

    def progress(self) -> str:
        return f"{self.run.conflicts:,} conflicts" if self.run.conflicts else ""

    def prove(self, deadline: Deadline) -> None:
        proof, ends = self.problem.proof, pairwise(self.problem.formula.starts)
        assert proof and self._spool
        # CaDiCaL derives nothing from an empty clause that it is given, and LRAT must name it.
        empty = (n for n, (start, end) in enumerate(ends, 1) if start == end)
        if proof.lrat and not self.run.conflicts and (number := next(empty, 0)):
            step = lrat_step([self.problem.formula.clauses + 1, 0, number, 0], proof.binary)
            return proof.deliver(io.BytesIO(step), deadline)
        proof.deliver(self._spool, deadline)

    def close(self) -> None:
        self.child.close()
        self._counters.close()
        if self._spool:
            self._spool.close()

    def library(self) -> str | None:
        if not (found := library()):
            raise EngineFailure("python-sat is not installed")
        return found

    def _start(self) -> Child:
        problem, formula, setting = self.problem, self.problem.formula, self.run.setting
        given = problem.solver_options.get(setting.engine, {})
        job = {
            "solver": setting.engine,
            "library": self.library(),
            "options": {**setting.params, **given, "seed": self.run.seed % 10**9},
            "limits": problem.limits,
            "cubes": formula.cubes,
            "lrat": bool(problem.proof and problem.proof.lrat),
            "binary": bool(problem.proof and problem.proof.binary),
            "variables": formula.variables,
            "clauses": formula.clauses,
            "probe": PROBE_CONFLICTS if self.run.probe else 0,
        }
        clauses, self._counters = memory_file(), memory_file()
        with open(clauses.fileno(), "wb", closefd=False) as file:
            file.writelines((formula.starts, formula.literals))
        # No environment, since both solvers would take options from it.
        code = {"code": [("instaware.engines.cdcl.child", self.child_function)], "environment": {}}
        spools = [self._spool] if self._spool else []
        return self.problem.supervisor.start(
            code | {"arguments": [job], "resumes": True}, clauses, self._counters, *spools
        )

    def _answer(self) -> Answer | None:
        ending = self.child.ending()
        if ending.status == -signal.SIGKILL:  # as the system does when memory runs out
            raise MemoryError(ending.describe())
        if ending.status:
            raise EngineFailure(
                ending.last_words()[-1] if ending.stderr.strip() else ending.describe()
            )
        if ending.returned in (b"U", b"?"):
            return Answer("UNSAT") if ending.returned == b"U" else None
        return Answer("SAT", array("i", ending.returned[1:]))


def probe_features(search: Any, advance: Callable[[float], object]) -> Features:
    """Returns nothing if CaDiCaL's first conflicts took longer than the probe may."""
    child = search.child
    advance(0.1)
    for _ in range(9):
        if child.status is None and not child.read(0):
            advance(0.1)
    if not (line := child.read(0).partition(b"probe ")[2]).endswith(b"\n"):
        return {}
    seconds, conflicts, *each, clauses, fixed, eliminated = map(float, line.split())
    formula = search.problem.formula
    values = (
        1000 * seconds,
        conflicts,
        *(count / (conflicts + 1) for count in each),
        clauses / max(formula.clauses, 1),
        *(count / max(formula.variables, 1) for count in (fixed, eliminated)),
    )
    return dict(zip(PROBE_FEATURES, values, strict=True))
