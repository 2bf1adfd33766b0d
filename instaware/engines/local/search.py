"""The local-search kernels as engines."""

from functools import partial
from time import thread_time
from typing import Any

from instaware.constants import CAUTION
from instaware.engines.interface import Answer, Engine, Search, Slice
from instaware.engines.local.probes import PROBES
from instaware.engines.local.probsat import ProbSat
from instaware.engines.local.probsat_space import PROBSAT_SPACE, published
from instaware.engines.local.saps import Saps
from instaware.engines.local.saps_space import SAPS_SPACE
from instaware.engines.problem import Problem
from instaware.records import Run

WORK_PER_SECOND = 10**9  # on the reference machine
WORK_BETWEEN_CHECKS = 10**6
KERNELS: dict[str, Any] = {"saps": Saps, "probsat": ProbSat}


class LocalSearch(Search):
    def __init__(self, problem: Problem, run: Run) -> None:
        super().__init__(problem, run)
        self._reduction, index = problem.reduction, problem.index
        start = thread_time()
        self.walk = KERNELS[run.setting.engine](index, run.seed, **run.setting.params)
        run.cost = run.seconds = max(thread_time() - start, 1e-6)

    def advance(self, allowed: Slice) -> Answer | None:
        walk, run, solved = self.walk, self.run, False
        work = walk.work + int(min(allowed.seconds * WORK_PER_SECOND, 2**61)) + 1
        steps = walk.steps + allowed.steps
        with self.timed(allowed) as in_time:
            while not solved and allowed.deadline.left():
                stop = walk.work + WORK_BETWEEN_CHECKS
                solved = walk.run(min(work, stop) if allowed.counted else stop, steps)
                used_up = walk.work >= work if allowed.counted else not in_time()
                if used_up or walk.steps >= steps:
                    break
        self.steps, run.work = walk.steps, max(walk.work, 1) / WORK_PER_SECOND
        return Answer("SAT", self._reduction.extend(walk.assignment())) if solved else None

    def progress(self) -> str:
        walk = self.walk
        return f"{walk.steps:,} steps, at best {walk.best} clauses unsatisfied" if walk else ""

    def close(self) -> None:
        self.walk = None


_local = partial(Engine, LocalSearch, counts_work=True, caution=CAUTION[0])
SAPS = _local(SAPS_SPACE, probes=PROBES)
PROBSAT = _local(
    PROBSAT_SPACE,
    samples=160,
    defaults=lambda problem: published(int(problem.features("basic")["length_max"])),
)
