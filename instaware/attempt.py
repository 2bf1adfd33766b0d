"""The searches under way on one formula, and the answer once one of them has it."""

import hashlib
import math
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from instaware.cnf.check import satisfies
from instaware.deadline import Deadline
from instaware.errors import InstawareError
from instaware.features.basic import basic_features
from instaware.features.lp import lp_features, lp_seconds
from instaware.features.probes import PROBES, contrasts, probe_cost, probe_features
from instaware.options import Options
from instaware.records import Episode, Features, Run, Setting, Status
from instaware.solvers.engines import ENGINES
from instaware.solvers.search import EngineFailure, Problem, Search, Slice

SUSPENDED_LITERALS = 20_000_000  # bounds the memory of local searches kept for resuming
HUGE = 3_000_000  # literals; beyond that, a probe is too short to see anything


class Attempt:
    """`advance` may be called from several threads, for different settings."""

    def __init__(
        self, problem: Problem, options: Options, deadline: Deadline, tell: Callable[[str], None]
    ) -> None:
        self.problem, self.options, self.tell = problem, options, tell
        self.deadline = deadline
        self.engines = {
            name: fixed
            for name, fixed in options.engines().items()
            if problem.proof is None or ENGINES[name].proves or not ENGINES[name].complete
        }
        self.literals = len(problem.reduction.formula.literals)
        self.runs: list[Run] = []
        self.live: dict[Setting, Search] = {}  # least recently advanced first
        self.busy: list[Setting] = []
        self.lock = threading.RLock()
        self.steps = 0
        self.status: Status = "UNKNOWN"
        self.winner: Run | None = None
        self.assignment: list[int] | None = None
        self.known_pace = 1.0
        self.probing = self.literals < HUGE  # whether a solve should make its probes
        self.last_met = 0  # varies the seeds, so that meeting an instance again tells something new
        self._steps_left = min(2**62, 2**62 if options.max_steps is None else options.max_steps)
        self._probes = dict(PROBES)
        self._until_answered = Deadline(within=deadline)

    @cached_property
    def features(self) -> Features:
        return basic_features(self.problem.formula, self.problem.reduction.formula)

    @cached_property
    def key(self) -> str:
        return self.problem.formula.digest()

    @property
    def cost(self) -> float:
        return sum(run.cost for run in self.runs)

    @property
    def pace(self) -> float:
        """Seconds here for each reference second, going by the local search so far."""
        runs = [run for run in self.runs if not ENGINES[run.setting.engine].complete]
        weight = 0.05  # seconds of search that the machine's known pace counts for
        seconds = weight * self.known_pace + sum(run.seconds for run in runs)
        return seconds / (weight + sum(run.cost for run in runs))

    @property
    def over(self) -> bool:
        return not (self._until_answered.left() and self.usable())

    def usable(self) -> list[str]:
        return [name for name in self.engines if self._steps_left or ENGINES[name].complete]

    def allows(self, setting: Setting) -> bool:
        fixed = self.engines.get(setting.engine)
        return fixed is not None and all(setting.params.get(k, v) == v for k, v in fixed.items())

    def published(self, engine: str) -> Setting:
        """The engine's published defaults, for the parameters that the user left open."""
        params = ENGINES[engine].defaults(lambda: self.features) | self.engines[engine]
        return Setting(engine, ENGINES[engine].space.active(params))

    def advance(self, setting: Setting, cost: float, to_the_end: bool = False) -> Run:
        """Starts or resumes the search under `setting`. It stops early once the formula is
        decided by any search, unless `to_the_end`."""
        engine = ENGINES[setting.engine]
        with self.lock:
            try:
                search = self._search(setting)
            except MemoryError:
                self._retire(setting, "out of memory")
                return Run(setting, 0)
            sharing = self.options.jobs if self.busy else 1
            steps = 0 if engine.complete else -(-self._steps_left // sharing)
            self._steps_left -= steps
            deadline = self.deadline if to_the_end else self._until_answered
            allowed, before = Slice(cost, deadline, self.pace, steps), search.steps
        try:
            search.advance(allowed)
            if search.run.finished and self.literals:
                self._accept(search)
        except EngineFailure as failure:
            with self.lock:
                self.runs = [run for run in self.runs if run is not search.run]
                self._retire(setting, str(failure))
        with self.lock:
            self.steps += search.steps - before
            self._steps_left += steps - (search.steps - before)
        return search.run

    def probe(self, to_the_end: bool = False) -> None:
        """Runs the probes not yet made; a model ends that early, unless `to_the_end`."""
        while self._probes and (to_the_end or not self.over):
            name, setting = next(iter(self._probes.items()))
            del self._probes[name]
            self.drop(setting)
            try:
                search: Any = self._search(setting)
            except MemoryError:
                return self._retire(setting, "out of memory")
            search.run.probe = True
            half = partial(self.advance, setting, probe_cost(self.literals) / 2, to_the_end=True)
            features = probe_features(name, search.walk, half)
            if not (self.deadline.left() and self._steps_left):
                return  # cut short: missing, rather than misleading
            self.features.update(features)
            if not self._probes:
                self.features.update(contrasts(self.features))

    def relax(self, seconds: float = math.inf) -> None:
        """Adds the LP features, if their budget is enough."""
        formula = self.problem.reduction.formula
        seconds = min(seconds, lp_seconds(formula), self.deadline.left())
        self.features.update(lp_features(formula, seconds))

    def drop(self, setting: Setting) -> None:
        if search := self.live.pop(setting, None):
            search.close()

    def close(self) -> None:
        self._until_answered.stop()
        for setting in list(self.live):
            self.drop(setting)

    def episode(self, name: str, runs: list[Run]) -> Episode:
        made = [replace(run, position=at) for at, run in enumerate(runs) if run.cost]
        return Episode(self.key, name, self.status, dict(self.features), made)

    def _retire(self, setting: Setting, cause: str) -> None:
        self.drop(setting)
        self.engines.pop(setting.engine, None)
        if self.problem.proof is not None and ENGINES[setting.engine].proves:
            raise InstawareError(f"no proof can be written: {setting.engine} failed: {cause}")
        self.tell(f"{setting.engine} failed: {cause}")

    def _search(self, setting: Setting) -> Search:
        if not (search := self.live.pop(setting, None)):
            idle = [s for s in self.live if not ENGINES[s.engine].complete and s not in self.busy]
            for old in idle[: max(0, len(idle) - SUSPENDED_LITERALS // (self.literals + 10**6))]:
                self.drop(old)
            number = f"{self.options.seed} {len(self.runs) + 1000 * self.last_met}".encode()
            run = Run(setting, int.from_bytes(hashlib.sha256(number).digest()[:4]))
            search = ENGINES[setting.engine].start(self.problem, run)
            self.runs.append(run)
        self.live[setting] = search
        return search

    def _accept(self, search: Search) -> None:
        with self.lock:
            if self.winner:
                return
            assignment = search.assignment()
            if assignment is not None and not satisfies(self.problem.formula, assignment):
                raise EngineFailure("its model does not satisfy the formula")
            self.status = "UNSAT" if assignment is None else "SAT"
            # A probe under a setting that the user ruled out only tells us the status.
            if self.allows(search.run.setting):
                self.assignment = None if assignment is None else assignment.tolist()
                self.winner = search.run
                self._until_answered.stop()
