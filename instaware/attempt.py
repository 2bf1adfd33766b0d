"""The searches under way on one formula, and the answer once one of them has it."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from instaware.cnf.check import satisfies
from instaware.deadline import Deadline
from instaware.errors import InstawareError
from instaware.features.basic import basic_features
from instaware.features.lp import lp_features, lp_seconds
from instaware.features.probes import PROBES, contrasts, probe_cost, probe_features
from instaware.meeting import Meeting
from instaware.options import Options
from instaware.records import Features, Run, Setting
from instaware.solvers.engines import ENGINES
from instaware.solvers.search import EngineFailure, Problem, Search, Slice
from instaware.text import WARNING

SUSPENDED_LITERALS = 20_000_000  # bounds the memory of local searches kept for resuming
LP_AFTER = 20  # times the LP's own budget
HUGE = 3_000_000  # literals; beyond that, a probe is too short to see anything


class Attempt(Meeting):
    def __init__(
        self, problem: Problem, options: Options, deadline: Deadline, tell: Callable[[str], None]
    ) -> None:
        super().__init__(options, deadline, tell)
        self.problem = problem
        self.engines = {
            name: fixed
            for name, fixed in options.engines().items()
            if problem.proof is None or ENGINES[name].proves or not ENGINES[name].complete
        }
        self.literals = len(problem.reduction.formula.literals)
        # Whether a solve should make its probes. Those that cannot answer get no limited steps.
        affordable = options.max_steps is None or all(map(self.allows, PROBES.values()))
        self.probing = self.literals < HUGE and affordable
        self.refine_at = LP_AFTER * lp_seconds(problem.reduction.formula)
        self._steps_left = min(n for n in (options.max_steps, Slice.steps) if n is not None)
        self._probes = dict(PROBES)

    @cached_property
    def features(self) -> Features:  # type: ignore[override]
        return basic_features(self.problem.formula, self.problem.reduction.formula)

    @cached_property
    def key(self) -> str:  # type: ignore[override]
        return self.problem.formula.digest()

    def usable(self) -> list[str]:
        return [name for name in self.engines if self._steps_left or ENGINES[name].complete]

    def advance(self, setting: Setting, cost: float, to_the_end: bool = False) -> Run:
        """A search that was suspended under `setting` goes on."""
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
                self._probes.clear()
                return self._retire(setting, "out of memory")
            search.run.probe = True
            half = partial(self.advance, setting, probe_cost(self.literals) / 2, to_the_end=True)
            features = probe_features(name, search.walk, half)
            if not (self.deadline.left() and self._steps_left):
                return  # cut short: missing, rather than misleading
            self.features.update(features)
            if not self._probes:
                self.features.update(contrasts(self.features))

    def refine(self, seconds: float = math.inf) -> None:
        """Adds the LP features, if their budget is enough."""
        formula = self.problem.reduction.formula
        if seconds := min(seconds, lp_seconds(formula), self.deadline.left()):
            self.features.update(lp_features(formula, seconds))

    def drop(self, setting: Setting) -> None:
        if search := self.live.pop(setting, None):
            search.close()

    def close(self) -> None:
        super().close()
        for setting in list(self.live):
            self.drop(setting)

    def _retire(self, setting: Setting, cause: str) -> None:
        self.drop(setting)
        self.engines.pop(setting.engine, None)
        if self.problem.proof is not None and ENGINES[setting.engine].proves:
            raise InstawareError(f"no proof can be written: {setting.engine} failed: {cause}")
        self.tell(f"{WARNING}{setting.engine} failed: {cause}")

    def _search(self, setting: Setting) -> Search:
        if not (search := self.live.pop(setting, None)):
            idle = [s for s in self.live if not ENGINES[s.engine].complete and s not in self.busy]
            for old in idle[: max(0, len(idle) - SUSPENDED_LITERALS // (self.literals + 10**6))]:
                self.drop(old)
            start: Any = ENGINES[setting.engine].start
            search = start(self.problem, run := Run(setting, self.next_seed()))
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
