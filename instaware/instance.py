"""An instance where its runs are made: in this process, or on a cluster's worker."""

import contextlib
import hashlib
import math
import os
from array import array
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from instaware import schedule
from instaware.attempt import Attempt
from instaware.cnf.check import satisfies
from instaware.cnf.formula import Formula
from instaware.deadline import Deadline
from instaware.describing import described, problem_of
from instaware.errors import FormatError, InstawareError
from instaware.inputs import FORMULA_FILE, load
from instaware.options import Options
from instaware.records import Features, Outcome, Run, Setting, Status
from instaware.solvers.engines import ENGINES
from instaware.solvers.search import EngineFailure, Problem, Slice

if TYPE_CHECKING:
    from instaware.targets.running import Subject


@dataclass(frozen=True)
class Description:
    key: str
    features: Features = field(default_factory=dict)
    probes: list[Run] = field(default_factory=list)
    satisfiable: bool = False  # a probe found a model
    literals: int = 1  # that the built-in engines have left to search


@dataclass(frozen=True)
class Solved:
    """What an attempt came to."""

    status: Status
    runs: list[Run]
    winner: Run | None
    assignment: list[int] | None
    steps: int
    notes: list[str]


class Instance:
    """`source` is a formula or a path; or a file's bytes, where that path means nothing."""

    def __init__(
        self,
        source: Formula | str | bytes,
        name: str,
        options: Options,
        cache: Any,
        deadline: Deadline,
    ) -> None:
        self._cache, self._copied = cache, 0
        self.name, self.options, self.target = name, options, options.target
        self.formula = source if isinstance(source, Formula) else None
        self.path = self._copy(source) if isinstance(source, bytes) else source
        try:
            if not self.target or self.target.takes_formulas:
                self.formula = load(self.path, options.relaxed, deadline)
            elif FORMULA_FILE.fullmatch(os.path.basename(name)):
                with contextlib.suppress(FormatError):  # the target may know another dialect
                    self.formula = load(self.path, options.relaxed, deadline)
        except InstawareError as error:
            raise type(error)(str(error).replace(str(self.path), name)) from None

    @property
    def size(self) -> int:
        """In literals, or in as much of the disk."""
        return len(self.formula.literals) if self.formula else self._copied // 16

    @cached_property
    def key(self) -> str:
        if self.formula:
            return self.formula.digest()
        assert isinstance(self.path, str)
        if not os.path.isfile(self.path):  # a wrapper may know its instances by name alone
            return hashlib.sha256(os.fsencode(self.name)).hexdigest()[:32]
        with open(self.path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]

    def identify(self, deadline: Deadline) -> Description:
        """With no features."""
        searched = 1 if self.target else len(self._problem.reduction.formula.literals)
        return Description(self.key, literals=searched)

    def describe(self, seed: int, lp: float, deadline: Deadline) -> Description:
        if self.target and self.target.extractor:
            from instaware.targets.running import extract

            return Description(self.key, extract(self.target, self._subject, self.name, deadline))
        if not self.formula or (self.target and self.target.features not in (None, "sat")):
            return Description(self.key)
        with described(self._problem, Options(seed=seed), deadline, lp) as attempt:
            probes, literals = ([], 1) if self.target else (attempt.runs, attempt.literals)
            return Description(
                self.key, attempt.features, probes, attempt.status == "SAT", literals
            )

    def run(
        self, setting: Setting, seed: int, cap: float, pace: float, deadline: Deadline
    ) -> Outcome:
        if self.target:
            from instaware.targets.running import run_target

            outcome = run_target(
                self.target, self._subject, setting.params, seed, cap, self._cache, deadline
            )
        else:
            outcome = self._search(Run(setting, seed), Slice(cap, deadline, pace))
        return self._checked(outcome) if self.formula and outcome.model is not None else outcome

    def solve(self, seed: int, forecast: Any, deadline: Deadline) -> Solved:
        """The built-in engines' whole schedule, which suspends runs and so must stay in one place."""
        notes = list[str]()
        a = Attempt(self._problem, replace(self.options, seed=seed, jobs=1), deadline, notes.append)
        with contextlib.closing(a):
            a.known_pace, a.refine_at = forecast.pace if forecast else 1, math.inf
            schedule.follow(a, lambda attempt: forecast)
        return Solved(a.status, a.runs, a.winner, a.assignment, a.steps, notes)

    @cached_property
    def _problem(self) -> Problem:
        assert self.formula
        return problem_of(self.formula)

    @cached_property
    def _subject(self) -> "Subject":
        """A SAT solver gets a clean, plain copy, since few read all that we do."""
        from instaware.targets.running import Subject

        assert self.target
        path = self.path
        if self.formula and (self.target.takes_formulas or not isinstance(path, str)):
            path = self._copy(self.formula.dimacs().encode(), "formula.cnf")
        assert isinstance(path, str)
        info = self.target.train.get(self.name) or self.target.test.get(self.name, "0")
        path, lasting = (os.path.abspath(p) if os.path.exists(p) else p for p in (path, self.name))
        return Subject(path, self.key, info, lasting)

    def _copy(self, content: bytes, name: str = "") -> str:
        from instaware.targets.keeper import scratch

        self._folder, self._copied = scratch(), len(content)
        (path := Path(self._folder.name, name or os.path.basename(self.name))).write_bytes(content)
        return str(path)

    def _search(self, run: Run, allowed: Slice) -> Outcome:
        start: Any = ENGINES[run.setting.engine].start
        try:
            with contextlib.closing(start(self._problem, run)) as search:
                search.advance(allowed)
                if not run.finished:
                    return Outcome("UNKNOWN", run.cost, run.seconds)
                model = search.assignment()
                return Outcome("UNSAT" if model is None else "SAT", run.cost, run.seconds, model)
        except (EngineFailure, MemoryError) as error:
            return Outcome("UNKNOWN", run.cost, run.seconds, failure=str(error) or "out of memory")

    def _checked(self, outcome: Outcome) -> Outcome:
        """Variables that a solver leaves out are taken as false."""
        assert self.formula and outcome.model is not None
        model: Any = outcome.model
        consistent = True
        if self.target:
            true = set(model)
            consistent = outcome.status != "UNSAT" and true.isdisjoint(-x for x in model)
            model = array(
                "i", [v if v in true else -v for v in range(1, self.formula.variables + 1)]
            )
        if outcome.status == "UNKNOWN":  # its best so far, perhaps
            return replace(outcome, model=None)
        if consistent and satisfies(self.formula, model):
            return replace(outcome, status="SAT", model=model)
        cause = "its model does not satisfy the formula"
        cause += f"; the command was: {outcome.command}" * bool(outcome.command)
        return Outcome("UNKNOWN", outcome.cost, outcome.seconds, failure=cause)
