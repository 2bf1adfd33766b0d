"""Checking an answer: an assignment against the original clauses, and a claim against the others."""

import threading
from array import array
from dataclasses import replace
from typing import Any

from instaware.cnf.check import satisfies
from instaware.engines.interface import Answer, EngineFailure
from instaware.engines.problem import Problem
from instaware.errors import TargetError
from instaware.records import Status


class Claims:
    def __init__(self, problem: Problem) -> None:
        self.first: dict[Status, Answer] = {}  # the first answer of each status
        self._problem, self._lock = problem, threading.Lock()

    @property
    def contradict(self) -> bool:
        return {"SAT", "UNSAT"} <= self.first.keys()

    def checked(self, answer: Answer) -> Answer:
        """Raises `EngineFailure` for an answer that is known to be wrong."""
        whence = f"; the command was: {answer.command}" if answer.command else ""
        assignment: Any = answer.assignment
        if assignment is not None and self._problem.is_formula:
            formula = self._problem.formula
            if not (isinstance(assignment, array) and satisfies(formula, assignment)):
                raise EngineFailure(f"its assignment does not satisfy the formula{whence}")
            if not any(all(assignment[abs(x) - 1] == x for x in c) for c in formula.cubes or [[]]):
                raise EngineFailure("its assignment satisfies no cube")
            answer = replace(answer, status="SAT")
        with self._lock:
            satisfied = self.first.get("SAT")
            if answer.status == "UNSAT" and satisfied and satisfied.assignment is not None:
                raise EngineFailure(f"it refuted a formula that has a solution{whence}")
            self.first.setdefault(answer.status, answer)
        # A setting that gives wrong answers quickly would win, and nothing says which it is.
        if self.contradict:
            said = [self.first[status].command for status in ("SAT", "UNSAT")]
            raise TargetError(
                f"{self._problem.name}: the target contradicts itself. It said SAT to: {said[0]};"
                f" and UNSAT to: {said[1]}. Take the faulty setting out of its space"
            )
        return answer
