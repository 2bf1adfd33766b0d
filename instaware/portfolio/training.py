"""Active learning: the runs of one session that tell most for their time."""

from collections import Counter
from collections.abc import Iterator
from random import Random

from instaware.learning.forecast import Forecast
from instaware.learning.predictor import Predictor
from instaware.portfolio.candidates import Candidates, candidates_for, sampled_settings
from instaware.portfolio.experiments import Design, Experiment, chance_within
from instaware.portfolio.planning import forecast_for
from instaware.portfolio.session import Session
from instaware.records import Run

RUNS_PER_PARAMETER = 5  # in a session: another instance soon tells more than another run
MOST_RUNS = 250
LIKELY = 0.3  # an engine with this chance of answering gets caps under which it can
FEWEST_RUNS = 4  # of an engine that is not ours, however slow it is
SHORTEST_CAP = 0.05  # seconds, for an engine in a process of its own
SAMPLES = 128  # for an engine that solves with none
LEAST_WEIGHT = 0.01  # of an engine that is thought to have no chance, in case that is wrong


def experiments(
    session: Session, predictor: Predictor, design: Design, share: float, limit: float
) -> Iterator[Run]:
    """Yields runs for about `share` seconds, none longer than `limit`. Each engine's part of that
    time goes by its chance of answering."""
    first, random = forecast_for(session, predictor), Random(session.options.seed)
    by_engine, made = _candidates(session, predictor, first, random), list[Run]()
    seconds, counts, forecast = Counter[str](), Counter[str](), first
    ours = session.options.scenario.built_in
    while session.deadline.left() and (
        seconds.total() < share or (not ours and len(made) < FEWEST_RUNS)
    ):
        weights = {
            name: max(chance_within(by_engine[name], forecast, limit), LEAST_WEIGHT)
            for name in session.allowed
            if session.engines[name].refutes or forecast.status != "UNSAT"
            if counts[name]
            < min(
                max(1, RUNS_PER_PARAMETER * len(session.engines[name].space.parameters)), MOST_RUNS
            )
        }
        if not weights:
            return
        name = min(weights, key=lambda name: (seconds[name] + share / 10) / weights[name])
        candidates = by_engine[name]
        # Short caps let more instances be seen, but only where runs can finish under them.
        typical = 10 ** (candidates.terms @ forecast.belief.mean).min().clip(-30, 30)
        needed = 4 * typical if weights[name] > LIKELY else 0
        longest = min(limit, max(share / 3, needed)) if ours else limit
        experiment = Experiment(session.default(name), longest)
        if ours or made or session.repeats:
            experiment = design(candidates, forecast, longest, random)
        cap = (
            experiment.cap
            if session.engines[name].counts_work
            else max(experiment.cap, SHORTEST_CAP)
        )
        run = session.run(experiment.setting, min(cap, limit))
        seconds[name] += run.seconds  # type: ignore[assignment]
        counts[name] += 1
        first.annotate([run] if not first.layout.quality else [])  # that scale will not last
        made.append(run)
        yield run
        forecast = first.given([run for run in made if run.cost], session.status)
        if any(map(first.layout.is_failure, made)):
            forecast = predictor.with_failures(forecast, session.problem.key, made)


def _candidates(
    session: Session, predictor: Predictor, forecast: Forecast, random: Random
) -> dict[str, Candidates]:
    layout, every = (
        forecast.layout,
        candidates_for(session, forecast, predictor.posterior().candidates),
    )
    by_engine = {}
    for name, fixed in session.allowed.items():
        settings = [setting for setting in every.settings if setting.engine == name]
        if session.engines[name].samples == 0:
            settings += sampled_settings(layout, {name: fixed}, random.getrandbits(32), SAMPLES)
        by_engine[name] = Candidates(layout, settings)
    return by_engine
