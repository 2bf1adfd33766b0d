"""The instances of a race: opening them when first needed, making runs, keeping the store up to date."""

import threading
from collections.abc import Iterator
from dataclasses import replace

from instaware.deadline import Deadline
from instaware.errors import InstawareError, TargetError
from instaware.inputs import Source
from instaware.learner import Learner
from instaware.meeting import seed_of
from instaware.records import COST_VERSION, Episode, Run, Setting
from instaware.touring import Tour
from instaware.tuning.race import Timing
from instaware.visit import Visit

COMMIT_EVERY = 2.0  # seconds
ALL = 2**62


class Field:
    """Each instance has one episode, which grows. `purpose` sets its seeds apart."""

    def __init__(self, sources: list[Source], learner: Learner, tour: Tour, purpose: str) -> None:
        self.sources, self.learner, self.tour, self.purpose = sources, learner, tour, purpose
        self.visits: dict[int, Visit | None] = {}
        self.episodes: dict[int, Episode] = {}
        self.seconds = 0.0  # inside runs
        self._opening = [threading.Lock() for _ in sources]
        self._lock = threading.Lock()
        self._committed: dict[int, int] = {}
        self._due = Deadline(COMMIT_EVERY)

    def visit(self, number: int) -> Visit | None:
        """None for an instance that is bad, or needs no search."""
        with self._opening[number]:
            if number not in self.visits:
                tour, visit = self.tour, None
                try:
                    visit = Visit(
                        self.sources[number],
                        self.learner.options,
                        tour.workers,
                        tour.deadline,
                        tour.tell,
                    )
                    visit.describe(lp=0)
                except TargetError:
                    raise
                except InstawareError as error:
                    tour.notes.append(f"skipped {error}")
                    visit = None
                self.visits[number] = visit if visit and visit.literals else None
            return self.visits[number]

    def seed(self, pair: int) -> int:
        return seed_of(self.purpose, self.learner.options.seed, pair)

    def run(self, setting: Setting, pair: int, cap: float) -> Timing | None:
        number, deadline = pair % len(self.sources), self.tour.deadline
        if not (visit := self.visit(number)):
            return None
        run = Run(setting, self.seed(pair))
        try:
            outcome = visit.make(run, min(cap, max(deadline.left() / visit.pace, 1e-3)), deadline)
        except TargetError:
            raise
        except InstawareError as error:
            self.tour.notes.append(f"skipped {error}")
            self.visits[number] = None
            return None
        with self._lock:
            if number not in self.episodes:
                self.episodes[number] = visit.episode(visit.name, [])
            episode = self.episodes[number]
            episode.status, run.position = visit.status, len(episode.runs)
            episode.runs += [run] * bool(run.cost)
            self.seconds += run.seconds
        if not self._due.left():
            self.commit()
        return Timing(run.cost, run.finished, outcome.stages)

    def earlier(self, most_pairs: int) -> Iterator[tuple[Setting, int, Timing]]:
        """Stored runs on this race's own pairs."""
        for number in range(len(self.sources)):
            if not (visit := self.visit(number)):
                continue
            pairs = {self.seed(p): p for p in range(number, most_pairs, len(self.sources))}
            runs = [
                run
                for episode in self.learner.ledger.history(visit.key, ALL)
                for run in episode.runs
                if run.seed in pairs
                and run.cost_version == COST_VERSION
                and visit.allows(run.setting)
            ]
            if not runs:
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
            if news and self.learner.options.learn and self.learner.ledger.commit([*news.values()]):
                self._committed |= {number: len(self.episodes[number].runs) for number in news}
