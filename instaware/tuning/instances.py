"""The instances of a race: opening them when first needed, making runs, and storing those."""

import threading
from collections import defaultdict
from collections.abc import Iterator

from instaware.cnf.sources import Source
from instaware.deadline import Deadline
from instaware.errors import InstawareError
from instaware.learning.predictor import Predictor
from instaware.portfolio.session import Session
from instaware.portfolio.workspace import Workspace
from instaware.records import COST_VERSION, Run, Setting, seed_of

COMMIT_EVERY = 2.0  # seconds
LONGEST_GAP = 10  # instances in a row with no stored run: new ones, or ones that always fail
REFUTING = 0.2  # seconds, at least
ALL = 2**62


class Instances:
    """`purpose` sets their seeds apart, after any that a scenario has `listed`. Runs are stored
    only if there is a `predictor` that learns."""

    def __init__(
        self,
        sources: list[Source],
        workspace: Workspace,
        deadline: Deadline,
        cutoff: float,
        purpose: str,
        predictor: Predictor | None = None,
        listed: bool = True,
    ) -> None:
        self.sources, self.workspace, self.deadline, self.cutoff = (
            sources,
            workspace,
            deadline,
            cutoff,
        )
        self._purpose, self._predictor = purpose, predictor
        self._listed = workspace.options.scenario.seeds if listed else {}
        self.seconds = 0.0  # inside runs
        # Stored runs that stand in for new ones, by instance, setting and seed.
        self.replays, self.replayed = defaultdict[tuple[int, Setting, int], list[Run]](list), 0
        self._sessions: dict[int, Session | None] = {}
        self._unstored = defaultdict[int, list[Run]](list)
        self._opening = [threading.Lock() for _ in sources]
        self._lock = threading.Lock()
        self._checked: set[int] = set()
        self._due = Deadline(COMMIT_EVERY)

    def session(self, number: int) -> Session | None:
        """Returns None for an instance that is bad, or needs no search."""
        with self._opening[number]:
            if number not in self._sessions:
                usable = None
                with self.workspace.skipping(self.deadline):
                    session = self.workspace.session(self.sources[number], self.deadline, jobs=1)
                    usable = session if session.describe() else None
                self._sessions[number] = usable
            return self._sessions[number]

    def first(self) -> Session:
        """Returns the first that is usable."""
        if not (first := next(filter(None, map(self.session, range(len(self.sources)))), None)):
            raise self.workspace.failure("no instance needs any search")
        return first

    def keys(self) -> set[str]:
        return {session.problem.key for session in self._sessions.values() if session}

    def described(self) -> int:
        """Returns how many of them have features."""
        return sum(bool(session and session.features) for session in self._sessions.values())

    def seed(self, session: Session, pair: int) -> int:
        """It goes by the instance and not its place, so stored runs serve when the set changes."""
        round_, listed = pair // len(self.sources), self._listed.get(session.problem.name, ())
        if round_ < len(listed):
            return listed[round_]
        return seed_of(self._purpose, session.options.seed, session.problem.key, round_)

    def run(self, setting: Setting, pair: int, cap: float) -> Run | None:
        """Returns None if the pair's instance is unusable."""
        number, usable = pair % len(self.sources), None
        if not (session := self.session(number)):
            return None
        seed = self.seed(session, pair)
        while stored := self.replays.get((number, setting, seed)):
            if not (run := stored.pop(0)).is_cut(cap):  # as by an interruption
                self.replayed += 1
                return run
        if self._cannot_answer(session, setting):
            return Run(setting, seed, failed=True)
        with self.workspace.skipping(self.deadline):
            run = session.run(setting, cap, seed)
            if (
                not run.finished
                and cap >= self.cutoff
                and not session.engines[setting.engine].refutes
            ):
                self._check_satisfiable(number, session)
            if not run.finished and self._cannot_answer(session, setting):
                return Run(setting, seed, failed=True)
            # The instance is taken to be at fault only if the default cannot solve it either.
            default = session.default(setting.engine)
            if run.failed and all(r.failed and r.setting != default for r in session.own_runs()):
                session.run(default, self.cutoff)
            usable = run
        with self._lock:
            if usable:
                self._unstored[number].append(usable)
                self.seconds += usable.seconds
            else:
                self._sessions[number] = None
        if not self._due.left():
            self.commit()
        return usable

    def earlier(self, most_pairs: int) -> Iterator[tuple[int, Run]]:
        """Yields the stored runs on this race's own pairs in order, each with its pair. A failure
        under any other seed is given its instance's first pair."""
        assert self._predictor
        history, gap = self._predictor.history, 0
        for number in range(len(self.sources)):
            if not (session := self.session(number)):
                continue
            pairs = {self.seed(session, p): p for p in range(number, most_pairs, len(self.sources))}
            stored = history.scaled(history.of(session.problem.key, ALL), history.factor)
            runs = [
                run
                for episode in stored
                for run in episode.runs
                if (run.seed in pairs or run.failed)
                and run.cost_version == COST_VERSION
                and session.allows(run.setting)
            ]
            if (gap := 0 if stored else gap + 1) > LONGEST_GAP:
                return  # pairs are run in order, so there are no more
            yield from ((pairs.get(run.seed, number), run) for run in runs)

    def commit(self) -> None:
        with self._lock:
            self._due = Deadline(COMMIT_EVERY)
            if not (self._predictor and self._predictor.learns):
                return
            sessions = {number: self._sessions[number] for number in self._unstored}
            news = {
                n: session.episode(self._unstored[n]) for n, session in sessions.items() if session
            }
            news = {number: episode for number, episode in news.items() if episode.runs}
            if news and self._predictor.history.commit([*news.values()]):
                for number in news:
                    del self._unstored[number]

    @staticmethod
    def _cannot_answer(session: Session, setting: Setting) -> bool:
        """Where another engine can, the instance stays, and this one is out of the race."""
        futile = session.status == "UNSAT" and not session.engines[setting.engine].refutes
        return len(session.options.engines()) > 1 and (
            futile or setting.engine not in session.allowed
        )

    def _check_satisfiable(self, number: int, session: Session) -> None:
        """Asks once, after a time-out: local search would spend one on every pair of a formula
        that has no solution."""
        if session.status == "UNKNOWN" and number not in self._checked:
            self._checked.add(number)
            session.run(Setting("cadical", {}), max(self.cutoff, REFUTING))
        if session.status == "UNSAT" and len(session.allowed) == 1:
            name = session.problem.name
            raise InstawareError(f"{name}: unsatisfiable, which local search cannot show")
