"""The runs on one instance, and its checked answer."""

import contextlib
import math
import threading
from collections.abc import Callable
from dataclasses import replace
from time import thread_time
from typing import Protocol

from instaware.deadline import Deadline
from instaware.engines.interface import (
    UNLIMITED_STEPS,
    Answer,
    EngineFailure,
    Inapplicable,
    Search,
    Slice,
)
from instaware.engines.local.calibration import machine
from instaware.engines.local.probes import contrasts
from instaware.engines.problem import Problem
from instaware.engines.table import ENGINES
from instaware.errors import InstawareError, cause_of
from instaware.features.table import GROUPS
from instaware.files.text import DETAIL, STRUCTURE, WARNING
from instaware.portfolio.claims import Claims
from instaware.portfolio.options import Options
from instaware.records import (
    FOUND,
    Episode,
    Features,
    Run,
    Setting,
    Status,
    new_key,
    seed_of,
)
from instaware.structure.confirm import Unconfirmed

SUSPENDED_LITERALS = 20_000_000  # bounds the memory of the searches that are kept for resuming
FAILURES = EngineFailure, MemoryError, Inapplicable, Unconfirmed
DESCRIBING = 1.0  # seconds for the analyses, where no search is waiting for them
HOPELESS_AFTER = 3  # failed runs on an instance, with no other, of an engine that may crash


class Shared(Protocol):
    """What a session needs of its `Workspace`."""

    def touch(self, problem: Problem) -> None: ...

    def count_run(self, run: Run, problem: Problem, failure: str) -> None: ...


class Session:
    """Several threads may make runs at once, under different settings."""

    def __init__(
        self,
        problem: Problem,
        options: Options,
        workspace: Shared,
        deadline: Deadline,
        tell: Callable[[str], None],
    ) -> None:
        self.problem, self.options, self.workspace = problem, options, workspace
        self.deadline, self.tell = deadline, tell
        self.engines = dict(ENGINES) | dict(options.scenario.engines)  # ours also make probes
        self.allowed = options.engines_for(problem)  # that may run, with their fixed parameters
        self._fixed = dict(self.allowed)
        # Engines whose runs say nothing of their settings.
        self.unlearnt = {
            name
            for name, given in options.for_solvers.items()
            if given.keys() - self.engines[name].space.default
        }
        # Those that need a structure wait for their analysis. One that the user has named does not,
        # but the model still needs the time that its analysis gives.
        analyses = {n: a for n in self.allowed if (a := self.engines[n].analysis)}
        self._named = len(self.allowed) == 1
        if self._named:
            self.waiting = {n: self.allowed[n] for n, a in analyses.items() if a.timed}
        else:
            self.waiting = {name: self.allowed.pop(name) for name in analyses}
        # Whether slices go by counted work, so that a seed repeats them.
        self.repeatable = all(self.engines[name].counts_work for name in self.allowed)
        self._sharing = options.jobs if options.has_choice() else 1  # searches that share the steps
        self.features: Features = {}
        self.runs: list[Run] = []
        self.suspended: dict[Setting, Search] = {}
        self.running: list[Search] = []
        self.reasons: dict[Setting, str] = {}  # for the latest slice of each
        self.alone: Setting | None = None  # the one run that there is memory for
        self.status: Status = "UNKNOWN"  # what is known, perhaps from a probe that may not answer
        self.answer: Answer | None = None
        self.winner: Run | None = None  # None also if propagation answered
        self.failure = ""  # the cause of the latest failed run
        self.steps = 0
        self.analysed = 0.0  # the seconds that analyses have taken
        self.repeats = 0  # varies the seeds, so that solving an instance again tells something new
        self.lock = threading.RLock()
        self._steps_left = (
            UNLIMITED_STEPS
            if options.max_steps is None
            else min(options.max_steps, UNLIMITED_STEPS)
        )
        self._until_answered = Deadline(within=deadline)
        self._slices = Deadline(within=self._until_answered)
        self._probed: set[str] = set()
        self.claims = Claims(problem)
        self._key = new_key()

    @property
    def over(self) -> bool:
        return not (self._until_answered.left() and self.usable())

    def spent(self, run: Run) -> float:
        """Returns the run's cost so far, in the unit that slices are given in."""
        return run.work if self.repeatable else run.cost

    def usable(self) -> list[str]:
        return [
            n for n in list(self.allowed) if self._steps_left or not self.engines[n].counts_work
        ]

    def allows(self, setting: Setting) -> bool:
        fixed = self.allowed.get(setting.engine)
        return fixed is not None and all(setting.params.get(k, v) == v for k, v in fixed.items())

    def default(self, name: str) -> Setting:
        """Returns the engine's published defaults, for the parameters that the user left open."""
        engine = self.engines[name]
        params = engine.defaults(self.problem) | self._fixed.get(name, {})
        return Setting(name, engine.space.complete(params))

    def baseline(self) -> Setting:
        """Returns what the user would run without us: a default, and Kissat's if that is allowed."""
        return self.default("kissat" if "kissat" in self._fixed else next(iter(self._fixed)))

    def propagate(self) -> bool:
        """Answers if unit propagation decides the formula, and returns whether it does."""
        problem = self.problem
        if (
            not self.options.scenario.built_in
            or problem.has_cubes
            or problem.reduction.formula.clauses
        ):
            return False
        if problem.refuted and problem.proof:  # LRAT needs the steps, which CaDiCaL writes
            self.allowed["cadical"] = {}
            self.advance(self.default("cadical"), math.inf)
            return True
        extended = None if problem.refuted else problem.reduction.extend(problem.reduction.original)
        self._accept(
            self.claims.checked(Answer("UNSAT" if problem.refuted else "SAT", extended)), None
        )
        return True

    def describe(self) -> bool:
        """Gets all the features, even if a probe finds the answer. Returns False if propagation
        leaves nothing to search."""
        if self.problem.has_cubes:
            raise InstawareError(f"{self.problem.name}: a file of cubes can only be solved")
        own = self.options.scenario.own_features(self.problem, self.deadline)
        if own is not None:
            self.features = dict(own)
        elif self.propagate():
            return False
        else:
            self.measure(*GROUPS)
            for name, engine in ENGINES.items():
                if engine.counts_work or name in self.allowed:
                    self.probe(name, to_the_end=True)
            self.analyse(DESCRIBING)
            self.drop_all()
        return True

    def measure(self, *groups: str) -> None:
        for group in groups:
            self.features |= self.problem.features(group)

    def analyse(self, budget: float) -> bool:
        """Makes the waiting analyses, cheapest first, for as long as all so far fit in `budget`
        seconds. Returns whether that lets another engine run."""
        analyses = {name: a for name in self.waiting if (a := self.engines[name].analysis)}
        prices = {
            name: 0 if self._named else a.price(self.features) for name, a in analyses.items()
        }
        before = len(self.allowed)
        for name in sorted(prices, key=lambda name: prices[name] or 0):
            if (price := prices[name]) is not None and (
                self.analysed + price > budget or not self.deadline.left()
            ):
                break
            fixed = self.waiting.pop(name)
            if price is not None:
                start = thread_time()
                try:
                    finding = analyses[name].of(self.problem)
                    self.features[FOUND + name], self.allowed[name] = finding.seconds, fixed
                    self.tell(f"{STRUCTURE}{finding.text}")
                except Inapplicable as nothing:
                    if self._named:
                        raise InstawareError(f"{self.problem.name}: {nothing}") from None
                    self.tell(f"{DETAIL}{nothing}")
                except (Unconfirmed, MemoryError, RecursionError) as fault:
                    self.tell(f"{WARNING}{name} is left out: {cause_of(fault)}")
                self.analysed += thread_time() - start
        return len(self.allowed) > before

    def probe(self, engine: str, to_the_end: bool = False) -> None:
        """Makes the engine's remaining probes. An answer ends that early, unless `to_the_end`."""
        for name, probe in self.engines[engine].probes.items():
            broken = any(run.failed and run.setting.engine == engine for run in self.runs)
            if name in self._probed or broken or (self.over and not to_the_end):
                continue
            self._probed.add(name)
            setting = Setting(engine, self.default(engine).params | probe.params)
            self.drop(setting)
            if not (search := self._start(Run(setting, self.next_seed(), probe=True))):
                return
            self.suspended[setting], seconds = search, probe.seconds(self.problem.size)

            def advance(share: float, search: Search = search, seconds: float = seconds) -> None:
                self._advance(search, Slice(share * seconds, self.deadline, counted=True))

            features = probe.measure(search, advance)
            if search.run.failed or not (self.deadline.left() and self._steps_left):
                return  # cut short: missing, rather than misleading
            self.features |= features
            self.features |= contrasts(self.features)

    def advance(self, setting: Setting, seconds: float, cores: int = 1) -> None:
        """Searches under `setting`, on from where it was suspended, until any run has the answer."""
        with self.lock:
            search = self.suspended.pop(setting, None)
            self._make_room()
            search = search or self._start(Run(setting, self.next_seed()))
        if search:
            seconds = seconds if self.repeatable else min(seconds, self.deadline.left())
            try:
                self._advance(
                    search,
                    Slice(seconds, self._slices, counted=self.repeatable, cores=cores),
                )
            finally:
                with self.lock:
                    self.suspended[setting] = search
                    if (
                        search.run.failed
                        or not self.engines[setting.engine].resumes
                        or setting.engine not in self.allowed
                        or self.alone not in (None, setting)
                    ):
                        self.drop(setting)

    def run(self, setting: Setting, seconds: float, seed: int | None = None) -> Run:
        """Makes one whole run, whatever the others have found."""
        self.workspace.touch(self.problem)
        with self.lock:
            run = Run(setting, self.next_seed() if seed is None else seed)
            search = self._start(run)
        if search:
            with contextlib.closing(search):
                self._advance(search, Slice(seconds, self.deadline))
        return run

    def own_runs(self, runs: list[Run] | None = None) -> list[Run]:
        """Returns the runs, without the probes that only gave a target its features."""
        engines = self.options.scenario.engines
        return [
            run for run in (self.runs if runs is None else runs) if run.setting.engine in engines
        ]

    def next_seed(self) -> int:
        return seed_of(self.options.seed, len(self.runs) + 1000 * self.repeats)

    def episode(self, runs: list[Run]) -> Episode:
        """Returns some of its runs as a record. Each call adds to the same episode in a store.

        Failures are kept only beside runs that worked: else the fault is not the setting's.
        """
        sound = any(not run.failed for run in self.own_runs()) and not self.claims.contradict
        informative = (
            run for run in self.own_runs(runs) if run.setting.engine not in self.unlearnt
        )
        made = [replace(run) for run in informative if sound and (run.cost or run.failed)]
        about = self.problem.key, self.problem.name, self.status, dict(self.features)
        return Episode(*about, made, target=self.options.scenario.name, key=self._key)

    def free_memory(self) -> bool:
        """Ends all searches but the complete one that has had most time. Returns False if
        there is nothing to give up."""
        with self.lock:
            searches = [*self.running, *self.suspended.values()]
            complete = [s.run for s in searches if self.engines[s.run.setting.engine].refutes]
            if self.alone or not complete:
                return False
            self.alone = max(complete, key=lambda run: run.cost).setting
            self._slices.stop()
            self._slices = Deadline(within=self._until_answered)
            for setting in self.suspended.keys() - {self.alone}:
                self.drop(setting)
            return len(searches) > 1

    def drop(self, setting: Setting) -> None:
        if search := self.suspended.pop(setting, None):
            search.close()

    def drop_all(self) -> None:
        for setting in list(self.suspended):
            self.drop(setting)

    def close(self) -> None:
        self._until_answered.stop()
        self.drop_all()

    def _start(self, run: Run) -> Search | None:
        run.position, run.machine = len(self.runs), machine()
        self.runs.append(run)
        try:
            return self.engines[run.setting.engine].start(self.problem, run)
        except FAILURES as failure:
            self._fail(run, failure)
            return None

    def _advance(self, search: Search, allowed: Slice) -> None:
        run, before = search.run, search.steps
        if run.finished or run.failed:
            return
        with self.lock:
            limited = (
                self.options.max_steps is not None and self.engines[run.setting.engine].counts_work
            )
            steps = -(-self._steps_left // (1 if run.probe else self._sharing)) if limited else 0
            self._steps_left -= steps
            self.running.append(search)
        try:
            answer = search.advance(replace(allowed, steps=steps) if limited else allowed)
            run.finished = answer is not None
            if answer:
                self._accept(self.claims.checked(answer), search)
            self.workspace.count_run(run, self.problem, "")
        except FAILURES as failure:
            self._fail(run, failure)
        finally:
            with self.lock:
                self.running.remove(search)
                self.steps += search.steps - before
                self._steps_left += steps - (search.steps - before) if limited else 0

    def _accept(self, answer: Answer, search: Search | None) -> None:
        with self.lock:
            self.status = "SAT" if "SAT" in self.claims.first else answer.status
            # A probe under a setting that the user ruled out only tells us the status.
            if self.answer or (search and not self.allows(search.run.setting)):
                return
            self._until_answered.stop()
            if search and self.problem.proof and answer.status == "UNSAT":
                search.prove(self.deadline)
            self.answer, self.winner = answer, search.run if search else None

    def _fail(self, run: Run, failure: Exception) -> None:
        cause = str(failure) or "out of memory"
        if isinstance(failure, Inapplicable):
            if self.options.engine != "auto":
                raise InstawareError(f"{self.problem.name}: {cause}")
            run.cost = 0  # it says nothing of what a real run would take
            self.allowed.pop(run.setting.engine, None)
            return self.tell(DETAIL + cause)
        name, engine = run.setting.engine, self.engines[run.setting.engine]
        with self.lock:
            run.finished, run.failed, run.quality, self.failure = False, True, None, cause
            self.workspace.count_run(run, self.problem, cause)
            own = [other.failed for other in self.runs if other.setting.engine == name]
            if not engine.may_crash:  # one of ours gets another chance only under another setting
                if (
                    isinstance(failure, MemoryError)
                    or sum(own) > 1
                    or run.setting == self.default(name)
                ):
                    self.allowed.pop(name, None)
            elif all(own) and len(own) >= HOPELESS_AFTER:
                raise InstawareError(f"{self.problem.name}: every run failed; last, {cause}")
            if (
                self.problem.proof
                and engine.proves
                and not any(self.engines[n].proves for n in self.allowed)
            ):
                raise InstawareError(f"no proof can be written: {name} failed: {cause}")
        self.tell(f"{WARNING}{name} failed: {cause}")

    def _make_room(self) -> None:
        """Drops the suspended searches that have least to lose."""
        room = max(1, SUSPENDED_LITERALS // (self.problem.size + 10**6))
        for setting in sorted(self.suspended, key=lambda s: -self.spent(self.suspended[s].run))[
            room:
        ]:
            self.drop(setting)
