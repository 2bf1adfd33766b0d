"""A search that is written as a generator, which yields wherever it may be suspended."""

from collections.abc import Generator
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
        with self.timed(allowed) as in_time:
            try:
                while in_time():
                    next(self._steps)
            except StopIteration as end:
                return end.value
        return None
