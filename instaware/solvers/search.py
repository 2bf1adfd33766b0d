"""The interface that every engine offers."""

from array import array
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from instaware.cnf.formula import Formula
from instaware.cnf.occurrences import Occurrences
from instaware.cnf.propagate import Reduction
from instaware.deadline import Deadline
from instaware.records import Run


class EngineFailure(Exception):
    """An engine died. The others can go on."""


@dataclass
class Problem:
    """A formula that propagation did not refute."""

    formula: Formula
    reduction: Reduction
    proof: int | None = None  # a descriptor to write DRAT to

    @cached_property
    def index(self) -> Occurrences:
        return Occurrences(self.reduction.formula)


@dataclass(frozen=True)
class Slice:
    """How far to go: `cost` in reference seconds, each taking `pace` seconds here."""

    cost: float
    deadline: Deadline
    pace: float = 1.0
    steps: int = 2**62


class Search(Protocol):
    """A resumable search, which keeps its `run` up to date."""

    run: Run
    steps: int

    def advance(self, allowed: Slice) -> None:
        """Searches on. Sets `run.finished` when the formula is decided."""

    def assignment(self) -> array | None:
        """Once finished: a model of the original formula, or None if there is none."""

    def close(self) -> None: ...
