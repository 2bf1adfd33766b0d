"""Active learning: spend a budget on the runs that tell most per second."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import count
from random import Random
from time import perf_counter
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from instaware.attempt import Attempt
from instaware.deadline import Deadline, Expired
from instaware.describing import described
from instaware.errors import InstawareError
from instaware.inputs import Source, expand, name_of
from instaware.learner import Learner
from instaware.options import Options
from instaware.records import Run
from instaware.selection.experiments import Experiment, most_informative
from instaware.solvers.engines import ENGINES
from instaware.solving import Job

LONGEST_RUN = 2.0  # seconds, unless `time` says otherwise
RUNS_PER_PARAMETER = 5  # in one visit: another instance soon tells more than another run
MOST_VISITS = 20
HELD_OUT = 0.15  # of the instances, and of the budget
MOST_HELD_OUT = 20


@dataclass
class Training:
    """`before` and `after` are search seconds on the instances that were held out."""

    instances: int = 0
    runs: int = 0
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
    choose: Callable[..., Experiment] = most_informative,
    **options: Any,
) -> Training:
    """Each visit to an instance is committed, and a later call starts with the least visited."""
    checked, summary = Options(**options), Training()
    if not checked.learn or checked.defaults or not 0 < budget < math.inf:
        raise InstawareError("training needs a positive budget, and cannot go without learning")
    whole = Deadline(budget, within=cancel)
    learner = Learner(checked, summary.notes.append)
    learner.store.add([])  # runs that cannot be kept are not worth making
    pool = list(expand(sources))
    Random(0).shuffle(pool)  # not the seed, so that a resumed call holds out the same ones
    held = [
        pool.pop() for _ in range(min(int(HELD_OUT * len(pool) + 0.3), MOST_HELD_OUT) * hold_out)
    ]
    met = dict(learner.store.query("SELECT name, count(*) FROM episodes GROUP BY name"))
    pool.sort(key=lambda source: met.get(name_of(source), 0))
    untrained = deepcopy(learner.knowledge())
    deadline = Deadline(whole.left() * (1 - HELD_OUT * bool(held)), within=whole)
    trainer = _Trainer(learner, deadline, summary, on_progress, choose, learner.store.last())
    try:
        with Parallel(checked.jobs, backend="threading", batch_size=1) as parallel:
            parallel(delayed(trainer.visit)(*visit) for visit in trainer.visits(pool))
    finally:
        deadline.stop()
        learner.close()
    if not summary.runs and whole.left():
        raise InstawareError(next(iter(summary.notes), "no instance needed any search"))
    judges = [learner.frozen(knowledge) for knowledge in (untrained, learner.knowledge())]
    _compare(held, judges, whole, summary)
    return summary


@dataclass
class _Trainer:
    learner: Learner
    deadline: Deadline
    summary: Training
    on_progress: Callable[[Training], None]
    choose: Callable[..., Experiment]
    first_number: int

    def __post_init__(self) -> None:
        self._visited: set[str] = set()
        self._exhausted: set[int] = set()
        self._offered = self._used = 0.0
        self._lock = threading.Lock()

    def visits(self, pool: list[Source]) -> Iterator[tuple[Source, int, float]]:
        """Round after round. Easy instances leave most of their share, so hard ones get more."""
        options, numbers = self.learner.options, count(self.first_number)
        for _ in range(MOST_VISITS):
            for at, source in enumerate(pool):
                if not (left := self.deadline.left()):
                    return
                if id(source) not in self._exhausted:
                    even = left * options.jobs / max(len(pool) - at, min(len(pool) / 3, 10), 1)
                    share = even * min(4, (self._offered + 2 * even) / (self._used + even))
                    yield source, options.seed << 32 | next(numbers), share

    def visit(self, source: Source, seed: int, share: float) -> None:
        options, start = replace(self.learner.options, seed=seed, jobs=1), perf_counter()
        try:
            with described(source, options, self.deadline, lp=share / 8) as attempt:
                runs = self._experiment(attempt, share, np.random.default_rng(seed))
        except Expired:
            return
        except InstawareError as error:
            self._exhausted.add(id(source))
            self.summary.notes.append(f"skipped {error}")
            return
        if attempt.status == "UNSAT" or not runs:
            self._exhausted.add(id(source))
        self.learner.record(attempt.episode(name_of(source), runs))
        with self._lock:
            self._offered += share
            self._used += perf_counter() - start
            self._visited.add(attempt.key)
            self.summary.instances = len(self._visited)
            self.summary.runs += len(runs)
            self.on_progress(self.summary)

    def _experiment(self, attempt: Attempt, share: float, random: np.random.Generator) -> list[Run]:
        if not attempt.literals:
            return []
        attempt.close()
        learner, runs = self.learner, list[Run]()
        forecast, earlier = learner.forecast(attempt), learner.history(attempt.key)
        if any(episode.status == "SAT" for episode in earlier):
            attempt.status = "SAT"
        longest = min(attempt.options.time or LONGEST_RUN, share / 3)
        # Another run of a complete engine tells little, unless it can go much further.
        settled = [run for e in earlier for run in e.runs if run.finished or run.cost > longest / 2]
        tried = {run.setting.engine for run in settled}
        # Complete engines first: local search has nothing to teach on a refuted formula.
        sizes = {name: len(ENGINES[name].space.parameters) for name in attempt.engines}
        for engine in sorted(sizes, key=sizes.__getitem__):
            complete = ENGINES[engine].complete
            if engine in tried if complete else attempt.status == "UNSAT":
                continue
            menu = learner.menu(attempt, engine)
            left = share * (sizes[engine] ** 2 + 1) / sum(n**2 + 1 for n in sizes.values())
            for _ in range(max(1, RUNS_PER_PARAMETER * sizes[engine])):
                if left <= 0 or engine not in attempt.usable() or not self.deadline.left():
                    break
                belief = learner.knowledge().given(forecast.belief, runs)
                experiment = self.choose(menu, belief, forecast.noise, longest, random)
                run = attempt.advance(experiment.setting, experiment.cap, to_the_end=True)
                attempt.drop(experiment.setting)
                left -= run.cost
                if engine in attempt.engines:
                    runs.append(run)
        forecast.annotate(runs)
        return runs


def _compare(held: list[Source], judges: list[Learner], whole: Deadline, summary: Training) -> None:
    """Solves each held-out instance with the old and the new model, under the same limit."""
    for at, source in enumerate(held):
        limit = whole.left() / max(2.5, len(held) - at)
        try:
            before, after = [
                Job(source, replace(judge.options, time=limit, jobs=1), judge, whole).answer()
                for judge in judges
            ]
        except InstawareError as error:
            summary.notes.append(f"skipped {error}")
            continue
        if not whole.left():
            return
        if before.status == after.status == "UNKNOWN":
            continue  # two time-outs compare nothing
        summary.held_out += 1
        summary.before += before.search_seconds
        summary.after += after.search_seconds
