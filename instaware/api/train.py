"""`train`: spending a budget on informative runs, and measuring what that gained."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import count
from time import perf_counter
from typing import Unpack

from instaware.cnf.sources import Source, name_of
from instaware.deadline import Deadline, Expired
from instaware.errors import InstawareError
from instaware.evaluation import splits
from instaware.evaluation.comparison import compare
from instaware.learning.predictor import Predictor
from instaware.portfolio import solving
from instaware.portfolio.experiments import Design, next_experiment
from instaware.portfolio.options import Keywords, Options, check_flag, check_number
from instaware.portfolio.session import Session
from instaware.portfolio.training import experiments
from instaware.portfolio.workspace import Workspace
from instaware.records import Run

LONGEST_RUN = 2.0  # seconds, or a thirtieth of the budget if that is more, unless `time` is given
MOST_SESSIONS = 20  # on one instance
COMMIT_EVERY = 5.0  # seconds, in a long session
HELD_OUT = 0.15  # of the instances, and of the budget
MOST_HELD_OUT = 20


@dataclass
class Training:
    """`before` and `after` are total seconds on the `held_out` instances, by models that have no
    run of them. A time-out or a crash counts as the limit. Where `objective` is quality, they are
    total qualities."""

    instances: int = 0
    runs: int = 0
    finished: int = 0
    held_out: int = 0
    before: float = 0.0
    after: float = 0.0
    interval: list[float] | None = None  # at 95%: of `before / after`, or the mean gain in quality
    objective: str = "runtime"
    notes: list[str] = field(default_factory=list)


def train(
    sources: Source | Iterable[Source],
    budget: float,
    hold_out: bool = True,
    *,
    cancel: Deadline | None = None,
    on_progress: Callable[[Training], None] = lambda training: None,
    design: Design = next_experiment,
    **options: Unpack[Keywords],
) -> Training:
    """Runs are committed as they are made, and a later call starts with the least seen instances."""
    checked, summary = Options.of("train", options, "max_steps", "defaults", "learn"), Training()
    check_number("budget", budget)
    check_flag("hold_out", hold_out)
    if not 0 < budget < math.inf:
        raise InstawareError("training needs a positive budget")
    whole, predictor = Deadline(budget, within=cancel), checked.predictor(summary.notes.append)
    predictor.history.store.add([])  # runs that cannot be kept are not worth making
    pool = splits.instance_pool(sources, checked)
    summary.notes += checked.scenario.notes
    summary.objective = checked.scenario.objective
    if (run_budget := checked.scenario.run_budget) is not None:
        summary.notes.append(f"the scenario's budget of {run_budget:g} runs applies only to tune")
    longest = splits.run_limit(checked, budget, max(LONGEST_RUN, budget / 30))
    with closing(Workspace(checked, summary.notes)) as workspace, closing(predictor):
        held = splits.hold_out(pool, HELD_OUT if hold_out else 0, MOST_HELD_OUT)
        unseen = splits.identified(held, workspace, Deadline(HELD_OUT * budget / 2, within=whole))
        before = predictor.without(unseen) if unseen else predictor
        sessions = Counter({name: episodes for _, name, episodes in predictor.history.names()})
        pool.sort(key=lambda source: sessions[name_of(source)])
        deadline = Deadline(whole.left() * (1 - HELD_OUT if unseen else 1), within=whole)
        trainer = _Trainer(predictor, workspace, deadline, summary, on_progress, design, longest)
        try:
            workspace.each(trainer.train_on, trainer.rounds(pool))
            predictor.catch_up()
        finally:
            deadline.stop()
        if not summary.runs and whole.left():
            raise workspace.failure("no instance needed any search")
        if summary.runs and not summary.finished:
            summary.notes.append(f"no run finished within {longest:g} s: raise --time or --budget")
        if unseen:
            _measure(
                [*unseen.values()], [before, predictor.without(unseen)], workspace, whole, summary
            )
    return summary


@dataclass
class _Trainer:
    predictor: Predictor
    workspace: Workspace
    deadline: Deadline
    summary: Training
    on_progress: Callable[[Training], None]
    design: Design
    longest: float

    def __post_init__(self) -> None:
        self._numbers = count(self.predictor.history.store.last())
        self._seen: set[str] = set()
        self._exhausted: set[int] = set()
        self._offered = self._used = 0.0
        self._lock = threading.Lock()

    def rounds(self, pool: list[Source]) -> Iterator[tuple[Source, int, float]]:
        """Yields each instance with a seed and its seconds, round after round. Easy instances leave
        most of their share, so hard ones get more."""
        options, slots = self.workspace.options, self.workspace.slots
        for _ in range(MOST_SESSIONS):
            for at, source in enumerate(pool):
                if not (left := self.deadline.left()):
                    return
                if id(source) not in self._exhausted:
                    even = left * slots / max(len(pool) - at, min(len(pool) / 3, 10), 1)
                    if (
                        self.predictor.refits
                    ):  # with no prior, only a second round knows what to try
                        even = min(even, left * slots / len(pool) / 2 + self.longest / 10)
                    share = even * min(4, (self._offered + 2 * even) / (self._used + even))
                    yield source, options.seed << 32 | next(self._numbers), share

    def train_on(self, turn: tuple[Source, int, float]) -> None:
        (source, seed, share), start, made = turn, perf_counter(), 0
        with suppress(Expired), self.workspace.skipping(self.deadline):
            made = self._work(
                self.workspace.session(source, self.deadline, seed=seed, jobs=1), share
            )
        with self._lock:
            if not made:
                self._exhausted.add(id(source))
            self._offered += share
            self._used += perf_counter() - start

    def _work(self, session: Session, share: float) -> int:
        """Returns how many runs it made."""
        made, committed, due = list[Run](), 0, Deadline(COMMIT_EVERY)
        try:
            if not session.describe():
                return 0
            for run in experiments(session, self.predictor, self.design, share, self.longest):
                made.append(run)
                if not due.left():
                    committed += self._commit(session, made[committed:])
                    due = Deadline(COMMIT_EVERY)
        finally:
            session.close()
            self._commit(session, made[committed:])
            session.problem.release()
        return len(made)

    def _commit(self, session: Session, runs: list[Run]) -> int:
        if not runs or not (episode := session.episode(runs)).runs:
            return 0
        self.predictor.observe([episode])
        with self._lock:
            self._seen.add(episode.instance)
            self.summary.instances = len(self._seen)
            self.summary.runs += len(episode.runs)
            self.summary.finished += sum(run.finished for run in episode.runs)
            self.on_progress(self.summary)
        return len(runs)


def _measure(
    held: list[Source],
    models: list[Predictor],
    workspace: Workspace,
    deadline: Deadline,
    summary: Training,
) -> None:
    """Solves each held-out instance with the old and the new model, under the same limit."""

    def cost(source: Source, model: Predictor, limit: float) -> float | None:
        session = workspace.session(
            source, Deadline(limit, within=deadline), lambda note: None, jobs=1
        )
        with closing(session), suppress(Expired), workspace.skipping(deadline):
            solving.solve(session, model)
        if by_quality:
            return session.winner.quality if session.winner else None
        spent = sum(limit if run.failed else run.cost for run in session.own_runs())
        return (spent if session.answer else max(spent, limit)) or None

    pairs, by_quality = [], workspace.options.scenario.by_quality
    for at, source in enumerate(held):
        limit = deadline.left() / max(2.5, len(held) - at)
        with suppress(Expired), workspace.skipping(deadline):
            pair = [cost(source, model, limit) for model in models]
            if deadline.left() and None not in pair:
                pairs.append(pair)
    if pairs:
        before, after = zip(*pairs, strict=True)
        found = compare(before, after, difference=by_quality)
        summary.held_out, summary.interval = found.pairs, found.interval
        summary.before, summary.after = found.default_cost * found.pairs, found.cost * found.pairs
