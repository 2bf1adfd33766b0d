"""Trials from new runs: every instance meets the same settings, and nothing is learnt."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import product
from random import Random

from instaware.deadline import Deadline
from instaware.inputs import Source
from instaware.learner import Learner
from instaware.records import Episode, Run, Setting
from instaware.report.trial import Trial
from instaware.solvers.saps_space import SAPS_DEFAULTS
from instaware.touring import Appointment, Tour, pool_of, run_limit
from instaware.visit import Visit
from instaware.workers import Workers

GRID = [
    Setting("saps", SAPS_DEFAULTS | {"alpha": alpha, "rho": rho})
    for alpha, rho in product((1.05, 1.15, 1.3, 1.6), (0.2, 0.5, 0.8))
]
SAMPLED = 5  # of a target's settings, in place of the grid; the first is its default
SEEDS = 8
LONGEST_RUN = 1.0  # seconds, unless `time` says otherwise
SHORTEST_CAP = 0.02  # with less for each run, measure fewer instances instead


def fresh_trial(sources: Iterable[Source], learner: Learner, deadline: Deadline) -> Trial:
    options = learner.options
    pool, longest = pool_of(sources, options), run_limit(options, deadline.left(), LONGEST_RUN)
    trial = Trial("fresh runs", [], learner.knowledge(), learner.knowledge())
    Random(options.seed).shuffle(pool)  # so that a budget that runs out leaves a fair sample

    def visits(slots: int) -> Iterator[Appointment]:
        for at, source in enumerate(pool):
            if not (left := deadline.left()):
                trial.notes.append(f"the budget covered {at} of {len(pool)} instances")
                return
            yield source, options.seed << 32 | at, min(left * slots / (len(pool) - at), left)

    def measure(visit: Visit, share: float) -> Episode | None:
        if not visit.literals:
            return None
        trial.default[visit.key] = visit.published(next(iter(visit.engines)))
        return visit.episode(visit.name, _runs(visit, learner, share, longest))

    with closing(Workers(options)) as workers:
        tour = Tour(workers, deadline, trial.notes)
        episodes = workers.each(
            lambda at: tour.visit(at, lambda visit: measure(visit, at[2])), visits(workers.slots)
        )
    trial.episodes = list(filter(None, episodes))
    return trial


def _runs(visit: Visit, learner: Learner, share: float, longest: float) -> list[Run]:
    """Whole rounds only, each setting once a round, all under one cap."""
    forecast, runs, target = learner.forecast(visit), list[Run](), visit.options.target
    others = learner.menu(visit, *visit.engines).settings[:SAMPLED] if target else GRID
    candidates = [forecast.best(), *map(visit.published, visit.engines), *others]
    settings = list(dict.fromkeys(filter(visit.allows, candidates)))
    cap = longest if target else min(longest, max(1.5 * share / len(settings), SHORTEST_CAP))
    allowed = Deadline(share, within=visit.deadline)
    for number in range(SEEDS):
        before, batch = allowed.left(), []
        for setting in sorted(settings, key=lambda s: not visit.is_complete(s.engine)):
            # CDCL without parameters varies little between runs, and local search cannot refute.
            done = number and not setting.params
            refuted = visit.status == "UNSAT" and not visit.is_complete(setting.engine)
            if setting.engine in visit.engines and not (done or refuted):
                batch.append(visit.advance(setting, cap, to_the_end=True))
        if not visit.deadline.left():
            break
        runs += [run for run in batch if run.setting.engine in visit.engines]
        if allowed.left() <= before - allowed.left():
            break
    forecast.annotate(runs)
    return runs
