"""The instances of a race: opening them when first needed, making runs, keeping the store up to date."""

import threading
from collections.abc import Iterator
from dataclasses import replace

from instaware.deadline import Deadline
from instaware.errors import InstawareError
from instaware.inputs import Source
from instaware.learner import Learner
from instaware.meeting import seed_of
from instaware.records import COST_VERSION, Episode, Run, Setting
from instaware.touring import Tour
from instaware.tuning.race import Timing
from instaware.visit import Visit

COMMIT_EVERY = 2.0  # seconds
LONGEST_GAP = 10  # instances in a row with no stored run: new ones, or ones that always fail
REFUTING = 0.2  # seconds, at least
ALL = 2**62


class Field:
    """Each instance has one episode, which grows. `purpose` sets its seeds apart."""

    def __init__(
        self, sources: list[Source], learner: Learner, tour: Tour, purpose: str, stored: bool
    ) -> None:
        self.sources, self.learner, self.tour, self.purpose = sources, learner, tour, purpose
        self.stored = stored
        self.visits: dict[int, Visit | None] = {}
        self.episodes: dict[int, Episode] = {}
        self.seconds = 0.0  # inside runs
        self._opening = [threading.Lock() for _ in sources]
        self._lock = threading.Lock()
        self._committed: dict[int, int] = {}
        self._checked: set[str] = set()
        self._due = Deadline(COMMIT_EVERY)

    def visit(self, number: int) -> Visit | None:
        """None for an instance that is bad, or needs no search."""
        with self._opening[number]:
            if number not in self.visits:
                usable = None
                with self.tour.skipping():
                    visit = self.tour.open(self.sources[number], self.learner.options)
                    visit.describe(lp=0)
                    usable = visit if visit.literals else None
                self.visits[number] = usable
            return self.visits[number]

    def seed(self, visit: Visit, pair: int) -> int:
        """By the instance, not its place, so that stored runs serve when the set changes."""
        round_ = pair // len(self.sources)
        return seed_of(self.purpose, self.learner.options.seed, visit.key, round_)

    def run(self, setting: Setting, pair: int, cap: float) -> Timing | None:
        number, deadline = pair % len(self.sources), self.tour.deadline
        if not (visit := self.visit(number)):
            return None
        run, outcome = Run(setting, self.seed(visit, pair)), None
        with self.tour.skipping():
            made = visit.make(run, min(cap, max(deadline.left() / visit.pace, 1e-3)), deadline)
            if made.status == "UNKNOWN" and cap >= (visit.options.time or 0):
                self._check_satisfiable(visit, cap)
            outcome = made
        if not outcome:
            self.visits[number] = None
            return None
        with self._lock:
            if number not in self.episodes:
                self.episodes[number] = visit.episode(visit.name, [])
            episode = self.episodes[number]
            episode.status, run.position = visit.status, len(episode.runs)
            episode.runs += [run] * bool(run.cost)
            self.seconds += run.seconds
        if self.stored and not self._due.left():
            self.commit()
        return Timing(run.cost, run.finished, outcome.stages)

    def _check_satisfiable(self, visit: Visit, cap: float) -> None:
        """Once, after a time-out: local search would spend one on every pair of a formula that
        has no model."""
        if visit.options.target or visit.status != "UNKNOWN" or visit.key in self._checked:
            return
        self._checked.add(visit.key)
        check = Run(Setting("cadical", {}), 1)
        if visit.make(check, max(cap, REFUTING), self.tour.deadline).status == "UNSAT":
            raise InstawareError(f"{visit.name}: unsatisfiable, which local search cannot show")

    def earlier(self, most_pairs: int) -> Iterator[tuple[Setting, int, Timing]]:
        """Stored runs on this race's own pairs."""
        gap = 0
        for number in range(len(self.sources)):
            if not (visit := self.visit(number)):
                continue
            pairs = {self.seed(visit, p): p for p in range(number, most_pairs, len(self.sources))}
            runs = [
                run
                for episode in self.learner.ledger.history(visit.key, ALL)
                for run in episode.runs
                if run.seed in pairs
                if run.cost_version == COST_VERSION and visit.allows(run.setting)
            ]
            if (gap := 0 if runs else gap + 1) > LONGEST_GAP:
                return  # pairs are run in order, so there are no more
            for run in sorted(runs, key=lambda run: (run.finished, run.cost)):
                yield run.setting, pairs[run.seed], Timing(run.cost, run.finished)

    def commit(self) -> None:
        with self._lock:
            self._due, news = Deadline(COMMIT_EVERY), {}
            for number, episode in self.episodes.items():
                visit, runs = self.visits[number], episode.runs[self._committed.get(number, 0) :]
                if runs and visit and visit.telling:
                    news[number] = replace(episode, runs=runs)
            if news and self.stored and self.learner.ledger.commit([*news.values()]):
                self._committed |= {number: len(self.episodes[number].runs) for number in news}
