"""Active learning: spend a budget on the runs that tell most per second."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import count
from time import perf_counter
from typing import Any

import numpy as np

from instaware.deadline import Deadline
from instaware.errors import InstawareError
from instaware.forecast import Forecast
from instaware.inputs import Source, name_of
from instaware.learner import Learner
from instaware.options import Options
from instaware.records import Run
from instaware.selection.experiments import Experiment, next_experiment
from instaware.solving import Job
from instaware.touring import Appointment, Tour, hold_out_of, last_of, pool_of, run_limit
from instaware.visit import Visit
from instaware.workers import Workers

LONGEST_RUN = 2.0  # seconds, unless `time` says otherwise
RUNS_PER_PARAMETER = 5  # in one visit: another instance soon tells more than another run
FEWEST_RUNS = 4  # of a target in one visit, however slow it is
SHORTEST_CAP = 0.05  # seconds, for a target: starting a process can take that long
MOST_VISITS = 20
COMMIT_EVERY = 5.0  # seconds, in a long visit
HELD_OUT = 0.15  # of the instances, and of the budget
MOST_HELD_OUT = 20


@dataclass
class Training:
    """`before` and `after` are search seconds on the instances that were held out."""

    instances: int = 0
    runs: int = 0
    finished: int = 0
    held_out: int = 0
    before: float = 0.0
    after: float = 0.0
    notes: list[str] = field(default_factory=list)


def train(
    sources: Source | Iterable[Source],
    budget: float,
    *,
    hold_out: bool = True,
    cancel: Deadline | None = None,
    on_progress: Callable[[Training], None] = lambda training: None,
    choose: Callable[..., Experiment] = next_experiment,
    **options: Any,
) -> Training:
    """Each visit to an instance is committed, and a later call starts with the least visited."""
    checked, summary = Options(**options), Training()
    if not checked.learn or checked.defaults or not 0 < budget < math.inf:
        raise InstawareError("training needs a positive budget, and cannot go without learning")
    whole = Deadline(budget, within=cancel)
    learner = Learner(checked, summary.notes.append)
    learner.store.add([])  # runs that cannot be kept are not worth making
    pool = pool_of(sources, checked)
    held = hold_out_of(pool, HELD_OUT * hold_out, MOST_HELD_OUT)
    met = learner.store.meetings(checked.target_name)
    pool.sort(key=lambda source: met.get(name_of(source), 0))
    untrained = deepcopy(learner.knowledge())
    deadline = Deadline(whole.left() * (1 - HELD_OUT * bool(held)), within=whole)
    longest = run_limit(checked, budget, LONGEST_RUN)
    with closing(Workers(checked)) as workers:
        tour = Tour(workers, deadline, summary.notes)
        trainer = _Trainer(learner, tour, summary, on_progress, choose, longest)
        try:
            workers.each(trainer.visit, trainer.visits(pool))
            learner.catch_up()
        finally:
            deadline.stop()
            learner.close()
        if not summary.runs and whole.left():
            raise last_of(summary.notes, "no instance needed any search")
        if summary.runs and not summary.finished:
            summary.notes.append(f"no run finished within {longest:g} s: raise --time or --budget")
        judges = [learner.frozen(knowledge) for knowledge in (untrained, learner.knowledge())]
        _compare(held, judges, Tour(workers, whole, summary.notes), summary)
    return summary


@dataclass
class _Trainer:
    learner: Learner
    tour: Tour
    summary: Training
    on_progress: Callable[[Training], None]
    choose: Callable[..., Experiment]
    longest: float

    def __post_init__(self) -> None:
        self._numbers = count(self.learner.store.last())
        self._visited: set[str] = set()
        self._exhausted: set[int] = set()
        self._offered = self._used = 0.0
        self._lock = threading.Lock()

    def visits(self, pool: list[Source]) -> Iterator[Appointment]:
        """Round after round. Easy instances leave most of their share, so hard ones get more."""
        seed, slots = self.learner.options.seed, self.tour.workers.slots
        for _ in range(MOST_VISITS):
            for at, source in enumerate(pool):
                if not (left := self.tour.deadline.left()):
                    return
                if id(source) not in self._exhausted:
                    even = left * slots / max(len(pool) - at, min(len(pool) / 3, 10), 1)
                    if self.learner.options.target:  # a second round knows what to try
                        even = min(even, left * slots / len(pool) / 2 + self.longest / 10)
                    share = even * min(4, (self._offered + 2 * even) / (self._used + even))
                    yield source, seed << 32 | next(self._numbers), share

    def visit(self, appointment: Appointment) -> None:
        (source, _, share), start = appointment, perf_counter()
        if not self.tour.visit(appointment, lambda visit: self._work(visit, share)):
            self._exhausted.add(id(source))
        with self._lock:
            self._offered += share
            self._used += perf_counter() - start

    def _work(self, visit: Visit, share: float) -> bool:
        """Whether another visit could tell more."""
        if not visit.literals:
            return False
        forecast, made, committed = self.learner.forecast(visit), list[Run](), 0
        due = Deadline(COMMIT_EVERY)
        try:
            for run in self._experiments(visit, forecast, made, share):
                made.append(run)
                if not due.left():
                    committed += self._commit(visit, forecast, made[committed:])
                    due = Deadline(COMMIT_EVERY)
        finally:
            self._commit(visit, forecast, made[committed:])
        return bool(made) and (visit.status != "UNSAT" or bool(visit.options.target))

    def _commit(self, visit: Visit, forecast: Forecast, runs: list[Run]) -> int:
        forecast.annotate(runs)
        if not (episode := visit.episode(visit.name, runs)).runs:
            return 0
        self.learner.record(episode)
        with self._lock:
            self._visited.add(visit.key)
            self.summary.instances = len(self._visited)
            self.summary.runs += len(episode.runs)
            self.summary.finished += sum(run.finished for run in episode.runs)
            self.on_progress(self.summary)
        return len(runs)

    def _experiments(
        self, visit: Visit, forecast: Forecast, made: list[Run], share: float
    ) -> Iterator[Run]:
        learner, target = self.learner, visit.options.target
        earlier, random = (
            learner.ledger.history(visit.key),
            np.random.default_rng(visit.options.seed),
        )
        if any(episode.status == "SAT" for episode in earlier):
            visit.status = "SAT"
        longest = self.longest if target else min(self.longest, share / 3)
        # Another run of an engine without parameters tells little, unless it can go much further.
        settled = [run for e in earlier for run in e.runs if run.finished or run.cost > longest / 2]
        tried = {run.setting.engine for run in settled}
        # Those engines first: local search has nothing to teach on a refuted formula.
        sizes = {name: len(learner.layout.spaces[name].parameters) for name in visit.engines}
        for engine in sorted(sizes, key=sizes.__getitem__):
            refuted = visit.status == "UNSAT" and not visit.is_complete(engine)
            if refuted or (engine in tried and not sizes[engine]):
                continue
            menu = forecast.menu if target else learner.menu(visit, engine)
            left = share * (sizes[engine] ** 2 + 1) / sum(n**2 + 1 for n in sizes.values())
            for number in range(max(1, RUNS_PER_PARAMETER * sizes[engine])):
                spent = left <= 0 and not (target and number < FEWEST_RUNS)
                if spent or engine not in visit.engines or not self.tour.deadline.left():
                    break
                if target and not (earlier or made):
                    experiment = Experiment(visit.published(engine), longest)
                else:
                    belief = learner.knowledge().given(forecast.belief, made)
                    experiment = self.choose(menu, belief, forecast.noise, longest, random)
                cap = max(experiment.cap, SHORTEST_CAP) if target else experiment.cap
                run = visit.advance(experiment.setting, min(cap, longest), to_the_end=True)
                left -= run.seconds if target else run.cost
                if run.cost:
                    yield run


def _compare(held: list[Source], judges: list[Learner], tour: Tour, summary: Training) -> None:
    """Solves each held-out instance with the old and the new model, under the same limit."""
    for at, source in enumerate(held):
        options = replace(
            judges[0].options, time=tour.deadline.left() / max(2.5, len(held) - at), jobs=1
        )
        with tour.skipping():
            before, after = [
                Job(source, options, judge, tour.workers, tour.deadline).answer()
                for judge in judges
            ]
            if not tour.deadline.left():
                return
            if (before.status, after.status) != ("UNKNOWN", "UNKNOWN"):  # that compares nothing
                summary.held_out += 1
                summary.before += before.search_seconds
                summary.after += after.search_seconds
