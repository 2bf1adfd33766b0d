"""What every engine offers, whether it is built in or an outside target."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter, thread_time
from typing import Any

from instaware.deadline import Deadline
from instaware.engines.problem import Problem
from instaware.records import Features, Params, Run, Status
from instaware.space import Space

UNLIMITED_STEPS = 2**62


class EngineFailure(Exception):
    """A run crashed, or its answer was wrong or unreadable. The message says how."""


class Inapplicable(Exception):
    """The formula lacks the structure that the engine needs."""


@dataclass(frozen=True)
class Answer:
    status: Status
    assignment: Sequence[int] | None = None  # a signed literal for each variable, in order
    output: str = ""  # what an outside solver printed
    command: str = ""  # that repeats its run


@dataclass(frozen=True)
class Slice:
    """How far a search may go on. With `counted`, `seconds` is counted work and not CPU time."""

    seconds: float
    deadline: Deadline
    steps: int = UNLIMITED_STEPS
    counted: bool = False
    cores: int = 1  # more only for a `parallel` engine, and each may take `seconds`


class Search:
    """One run in progress. It keeps `run.cost` and `run.seconds` up to date."""

    steps = 0  # of local search

    def __init__(self, problem: Problem, run: Run) -> None:
        self.problem, self.run = problem, run

    def advance(self, allowed: Slice) -> Answer | None:
        """Searches on, and returns the answer if it finds one. The caller checks it."""
        raise NotImplementedError

    @contextmanager
    def timed(self, allowed: Slice) -> Iterator[Callable[[], bool]]:
        """Adds this thread's time to the run's. It yields a test of whether the slice goes on."""
        clock, cpu = perf_counter(), thread_time()
        try:
            yield lambda: bool(allowed.deadline.left()) and thread_time() - cpu < allowed.seconds
        finally:
            self.run.cost += thread_time() - cpu
            self.run.seconds += perf_counter() - clock

    def progress(self) -> str:
        """Says how far it has come. Another thread may ask."""
        return ""

    def prove(self, deadline: Deadline) -> None:
        """Delivers `problem.proof` after an answer of UNSAT, if the engine `proves`."""
        raise NotImplementedError

    def close(self) -> None:
        """Frees what the search holds."""


@dataclass(frozen=True)
class Probe:
    """The start of a real run, watched for features.

    `measure(search, advance)` returns them; `advance(share)` searches for that share of `seconds`.
    """

    params: Params
    seconds: Callable[[int], float]  # given the number of literals
    measure: Callable[[Search, Callable[[float], object]], Features]


@dataclass(frozen=True)
class Finding:
    text: str
    content: Any = None
    seconds: float = (
        1.0  # that a run will take on the reference machine, if its analysis is `timed`
    )


@dataclass(frozen=True)
class Analysis:
    """The search for the structure that an engine needs.

    `price` gives its seconds from the features, or None where they rule the structure out.
    """

    seeks: str
    price: Callable[[Features], float | None]
    find: Callable[[Problem], Finding | None]
    timed: bool = False
    decisive: bool = False  # what it finds usually matters, so its engine is sure of a share

    def of(self, problem: Problem) -> Finding:
        """Raises `Inapplicable` if it finds nothing."""
        if self.seeks not in problem.findings:
            problem.findings[self.seeks] = self.find(problem)
        if not (finding := problem.findings[self.seeks]):
            raise Inapplicable(f"the search for {self.seeks} found nothing")
        return finding


@dataclass(frozen=True)
class Engine:
    start: Callable[[Problem, Run], Search]
    space: Space = field(default_factory=Space)
    resumes: bool = True  # its search can be advanced more than once
    refutes: bool = False  # it is complete, so it can answer whatever the status
    proves: Collection[str] = ()  # the formats in which it writes a proof of a refutation
    bounded: bool = False  # it takes limits on conflicts and decisions
    assumes: bool = False  # it solves a formula's cubes
    counts_work: bool = False  # it takes counted slices and step limits, so a seed repeats its run
    may_crash: bool = False  # a failed run is its setting's fault, and the others may still work
    parallel: bool = False  # one run can use all the cores
    analysis: Analysis | None = None  # it may run only where this finds something
    like: str = ""  # an engine whose runtime is so close that the model learns only the difference
    # Published defaults that depend on the instance, over those of the space.
    defaults: Callable[[Problem], Params] = lambda problem: {}
    probes: Mapping[str, Probe] = field(default_factory=dict)
    caution: float = 0  # see `Forecast.risk`
    samples: int | None = None  # random candidate settings, if not as many as its size calls for
