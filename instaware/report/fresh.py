"""Trials from new runs: every instance meets the same settings, and nothing is learnt."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from random import Random

from joblib import Parallel, delayed

from instaware.attempt import Attempt
from instaware.deadline import Deadline, Expired
from instaware.describing import described
from instaware.errors import InstawareError
from instaware.inputs import Source, expand, name_of
from instaware.learner import Learner
from instaware.records import Episode, Run, Setting
from instaware.report.trial import Trial
from instaware.solvers.engines import ENGINES, SAPS_DEFAULTS

GRID = [
    Setting("saps", SAPS_DEFAULTS | {"alpha": alpha, "rho": rho})
    for alpha, rho in product((1.05, 1.15, 1.3, 1.6), (0.2, 0.5, 0.8))
]
SEEDS = 8
LONGEST_RUN = 1.0  # seconds, unless `time` says otherwise
SHORTEST_CAP = 0.02  # with less for each run, measure fewer instances instead


def fresh_trial(sources: Iterable[Source], learner: Learner, deadline: Deadline) -> Trial:
    options, pool = learner.options, list(expand(sources))
    trial = Trial("fresh runs", [], learner.knowledge(), learner.knowledge())
    Random(options.seed).shuffle(pool)  # so that a budget that runs out leaves a fair sample

    def visits() -> Iterator[tuple[Source, int, float]]:
        for at, source in enumerate(pool):
            if not deadline.left():
                trial.notes.append(f"the budget covered {at} of {len(pool)} instances")
                return
            yield (
                source,
                at,
                min(deadline.left() * options.jobs / (len(pool) - at), deadline.left()),
            )

    def measure(source: Source, number: int, share: float) -> Episode | None:
        own = replace(options, seed=options.seed << 32 | number, jobs=1)
        try:
            with described(source, own, deadline, lp=share / 8) as attempt:
                if attempt.literals:
                    trial.default[attempt.key] = attempt.published(next(iter(attempt.engines)))
                    return attempt.episode(name_of(source), _runs(attempt, learner, share))
        except Expired:
            pass
        except InstawareError as error:
            trial.notes.append(f"skipped {error}")
        return None

    with Parallel(options.jobs, backend="threading", batch_size=1) as parallel:
        trial.episodes = list(
            filter(None, parallel(delayed(measure)(*visit) for visit in visits()))
        )
    return trial


def _runs(attempt: Attempt, learner: Learner, share: float) -> list[Run]:
    """Whole rounds only, each setting once a round, all under one cap."""
    attempt.close()
    forecast, runs = learner.forecast(attempt), list[Run]()
    candidates = [forecast.best(), *map(attempt.published, attempt.engines), *GRID]
    settings = list(dict.fromkeys(filter(attempt.allows, candidates)))
    cap = min(attempt.options.time or LONGEST_RUN, max(1.5 * share / len(settings), SHORTEST_CAP))
    visit = Deadline(share, within=attempt.deadline)
    for number in range(SEEDS):
        before, batch = visit.left(), []
        for setting in sorted(settings, key=lambda s: not ENGINES[s.engine].complete):
            # Complete engines vary little between runs, and local search cannot refute.
            complete = ENGINES[setting.engine].complete
            if setting.engine in attempt.engines and not (
                number if complete else attempt.status == "UNSAT"
            ):
                batch.append(attempt.advance(setting, cap, to_the_end=True))
                attempt.drop(setting)
        if not attempt.deadline.left():
            break
        runs += [run for run in batch if run.setting.engine in attempt.engines]
        if visit.left() <= before - visit.left():
            break
    forecast.annotate(runs)
    return runs
