"""A meeting by whole runs, each made by the workers: of the built-in engines or of a target."""

import math
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from instaware.deadline import Deadline, Expired
from instaware.errors import InstawareError, TargetError
from instaware.inputs import Source, load, name_of, refuse_folder
from instaware.meeting import Meeting
from instaware.options import Options
from instaware.records import Episode, Outcome, Run, Setting
from instaware.text import WARNING
from instaware.workers import Parcel, Workers

if TYPE_CHECKING:
    from instaware.forecast import Forecast

FAILURE_PENALTY = 10  # times its limit, which is what a failed run is taken to have outlasted
LONGEST_FAILURE = 1000.0  # seconds, for one that had no limit
LEAST_COST = 1e-4  # wrappers round a short run down to nothing
HOPELESS_AFTER = 3  # failed runs on an instance, with no other


class Visit(Meeting):
    def __init__(
        self,
        source: Source,
        options: Options,
        workers: Workers,
        deadline: Deadline,
        tell: Callable[[str], None],
    ) -> None:
        super().__init__(options, deadline, tell)
        self.name, self.workers, self.features = name_of(source), workers, {}
        self.failure = ""  # the latest
        again = (
            isinstance(source, str | os.PathLike) and self.name != "-"
        )  # whether it can be read once more
        refuse_folder(self.name, options.target)
        self._parcel = Parcel(self.name if again else load(source, options.relaxed), self.name)
        self._has_model = self._sound = self._contradicted = False
        self._said: dict[str, str] = {}  # a command that gave each answer

    def describe(self, lp: float = math.inf, features: bool = True) -> None:
        """`lp` tightens the LP's budget, in seconds."""
        if features:
            found = self._call("describe", self.deadline, self.options.seed, lp)
        else:
            found = self._call("identify", self.deadline)
        self.key, self.features, self.literals = found.key, found.features, found.literals
        self.runs, self._has_model = list(found.probes), found.satisfiable
        if self._has_model and found.probes:
            self.status = "SAT"
        if features and self.options.target and self.options.target.table:
            self.features = self.options.target.table[self.name]

    def advance(self, setting: Setting, cost: float, to_the_end: bool = False) -> Run:
        with self.lock:
            self.runs.append(run := Run(setting, self.next_seed()))
        if not to_the_end:  # the target is told the time that it really has
            cost = min(cost, self.deadline.left() / self.pace)
        self.make(run, cost, self.deadline if to_the_end else self._until_answered)
        return run

    def make(self, run: Run, cap: float, deadline: Deadline) -> Outcome:
        """Fills in `run`. A failed one counts as far worse than a time-out, so it never wins."""
        try:
            outcome = self._call("run", deadline, run.setting, run.seed, cap, self.pace)
        except Expired:
            return Outcome("UNKNOWN", 0)
        failure = outcome.failure
        if outcome.status == "UNSAT" and self._has_model:
            failure = f"it refuted a formula that has a model; the command was: {outcome.command}"
        with self.lock:
            run.seconds = outcome.seconds
            if failure:
                self._fail(run, cap, failure)
            else:
                run.cost = max(outcome.cost, LEAST_COST) if self.options.target else outcome.cost
                run.finished, self._sound = outcome.status != "UNKNOWN", True
                self.workers.count("")
            if run.finished:
                self._agree(outcome)
                self._has_model |= outcome.status == "SAT" and outcome.model is not None
                self.status = "SAT" if self._has_model else outcome.status
            if run.finished and not self.winner:
                self.winner, self.output = run, outcome.output
                self.assignment = None if outcome.model is None else list(outcome.model)
                self._until_answered.stop()
        return outcome

    def solve_there(self, forecast: "Forecast | None") -> None:
        seed = self.options.seed + 2**32 * self.last_met
        solved = self._call("solve", self.deadline, seed, forecast)
        self.status, self.winner, self.steps = solved.status, solved.winner, solved.steps
        self.runs, self.assignment = self.runs + solved.runs, solved.assignment
        for note in solved.notes:
            self.tell(note)

    @property
    def telling(self) -> bool:
        """Failures are kept only beside runs that worked: else the fault is not the setting's."""
        return (self._sound or not self.crashed) and not self._contradicted

    def episode(self, name: str, runs: list[Run]) -> Episode:
        return super().episode(name, runs if self.telling else [])

    def close(self) -> None:
        super().close()
        self.workers.shelf.drop(self._parcel.token)

    def _call(self, method: str, deadline: Deadline, *arguments: Any) -> Any:
        return self.workers.call(self._parcel, method, deadline, *arguments)

    def _agree(self, outcome: Outcome) -> None:
        """A setting that gives wrong answers quickly would win, and nothing says which it is."""
        if outcome.status in ("SAT", "UNSAT"):
            self._said.setdefault(outcome.status, outcome.command)
        if len(self._said) > 1:
            self._contradicted = True
            raise TargetError(
                f"{self.name}: the target contradicts itself. It said SAT to: {self._said['SAT']}; "
                f"and UNSAT to: {self._said['UNSAT']}. Take the faulty setting out of its space"
            )

    def _fail(self, run: Run, cap: float, failure: str) -> None:
        engine = run.setting.engine
        if not self.options.target:  # not its parameters' fault, so the others go on without it
            self.engines.pop(engine, None)
            return self.tell(f"{WARNING}{engine} failed: {failure}")
        run.cost = FAILURE_PENALTY * max(min(cap, LONGEST_FAILURE), self.options.time or 0)
        self.crashed.append(run)
        self.workers.count(failure)
        self.failure = failure
        if len(self.crashed) >= HOPELESS_AFTER and not self._sound:
            raise InstawareError(f"{self.name}: every run failed; last, {failure}")
        self.tell(f"{WARNING}a run failed: {failure}")
