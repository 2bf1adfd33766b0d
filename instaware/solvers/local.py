"""Local-search kernels as engines."""

from array import array
from time import perf_counter
from typing import Any

from instaware.records import Run
from instaware.solvers.probsat import ProbSat
from instaware.solvers.saps import Saps
from instaware.solvers.search import Problem, Slice

WORK_PER_SECOND = 10**9  # on the reference machine
WORK_BETWEEN_CHECKS = 5 * 10**6
KERNELS: dict[str, Any] = {"saps": Saps, "probsat": ProbSat}


class LocalSearch:
    def __init__(self, problem: Problem, run: Run) -> None:
        self.run, self.steps = run, 0
        self._reduction, index = problem.reduction, problem.index
        start = perf_counter()
        self.walk = KERNELS[run.setting.engine](index, run.seed, **run.setting.params)
        run.seconds += perf_counter() - start

    def advance(self, allowed: Slice) -> None:
        walk, run, start = self.walk, self.run, perf_counter()
        work = walk.work + int(min(allowed.cost * WORK_PER_SECOND, 2**61)) + 1
        steps = walk.steps + allowed.steps
        while not run.finished and walk.work < work and allowed.deadline.left():
            run.finished = walk.run(min(work, walk.work + WORK_BETWEEN_CHECKS), steps)
            if walk.steps >= steps:
                break
        self.steps = walk.steps
        run.cost = max(walk.work, 1) / WORK_PER_SECOND
        run.seconds += perf_counter() - start

    def assignment(self) -> array:
        return self._reduction.extend(self.walk.assignment())

    def close(self) -> None:
        self.walk = None
