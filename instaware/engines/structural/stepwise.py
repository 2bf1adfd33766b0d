"""A search that is written as a generator, which yields wherever it may be suspended."""

from collections.abc import Generator
from time import perf_counter, thread_time
from typing import Any

from instaware.engines.interface import Answer, Search, Slice
from instaware.engines.problem import Problem
from instaware.records import Run

Steps = Generator[None, None, Any]


class Stepwise(Search):
    def __init__(self, problem: Problem, run: Run) -> None:
        super().__init__(problem, run)
        self._steps = self.search()

    def search(self) -> Steps:
        """Returns the answer."""
        raise NotImplementedError

    def advance(self, allowed: Slice) -> Answer | None:
        clock, cpu = perf_counter(), thread_time()
        try:
            while allowed.deadline.left() and thread_time() - cpu < allowed.seconds:
                next(self._steps)
            return None
        except StopIteration as end:
            return end.value
        finally:
            self.run.cost += thread_time() - cpu
            self.run.seconds += perf_counter() - clock
