"""Trials from new runs: every instance meets the same settings, and nothing is learnt."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import product
from random import Random
from time import perf_counter

from instaware.cnf.sources import Source, name_of
from instaware.deadline import Deadline, Expired
from instaware.engines.local.saps_space import SAPS_DEFAULTS
from instaware.evaluation.comparison import PENALTY
from instaware.evaluation.splits import Unseen, instance_pool, run_limit
from instaware.learning.predictor import Predictor
from instaware.portfolio import planning, solving
from instaware.portfolio.candidates import candidates_for, sampled_settings
from instaware.portfolio.options import Options
from instaware.portfolio.session import Session
from instaware.portfolio.workspace import Workspace
from instaware.records import Episode, Run, Setting
from instaware.report.trial import Solve, Trial

GRID = [
    Setting("saps", SAPS_DEFAULTS | {"alpha": alpha, "rho": rho})
    for alpha, rho in product((1.05, 1.15, 1.3, 1.6), (0.2, 0.5, 0.8))
]
SAMPLED = 4  # of a target's settings, or of the shipped ones for CDCL
SEEDS = 8
LONGEST_RUN = 1.0  # seconds, unless `time` says otherwise
SHORTEST_CAP = 0.02  # with less for each run, measure fewer instances instead


def fresh_trial(
    sources: list[Source],
    options: Options,
    predictor: Predictor,
    deadline: Deadline,
    by_family: bool,
) -> Trial:
    pool, longest = (
        instance_pool(sources, options),
        run_limit(options, deadline.left(), LONGEST_RUN),
    )
    trial = Trial("fresh runs", [], predictor.posterior(), factor=predictor.history.factor)
    unseen = Unseen(predictor, map(name_of, pool), by_family)
    Random(options.seed).shuffle(pool)  # so that a budget that runs out leaves a fair sample

    def turns(slots: int) -> Iterator[tuple[Source, int, float]]:
        for at, source in enumerate(pool):
            if not (left := deadline.left()):
                trial.notes.append(f"the budget covered {at} of {len(pool)} instances")
                return
            yield source, options.seed << 32 | at, min(left * slots / (len(pool) - at), left)

    def measure(turn: tuple[Source, int, float]) -> Episode | None:
        source, seed, share = turn
        with suppress(Expired), workspace.skipping(deadline):
            with closing(workspace.session(source, deadline, seed=seed, jobs=1)) as session:
                if not session.describe():
                    return None
                key, name = session.problem.key, session.problem.name
                trial.default[key], model = session.baseline(), unseen.predictor(key, name)
                if options.scenario.built_in:
                    trial.baseline = f"default {session.baseline().engine}"
                runs, cap = _runs(session, model, trial, share, longest)
                trial.limits[key] = cap
            episode = session.episode(runs)
            if runs and (solve := _solve(source, session, workspace, model, cap)):
                trial.solves[key] = solve
            return replace(episode, runs=runs) if episode.runs else None
        return None

    with closing(Workspace(options, trial.notes)) as workspace:
        episodes = workspace.each(measure, turns(workspace.slots))
    trial.episodes = list(filter(None, episodes))
    left_out = {
        key for e in trial.episodes for key in (e.instance, *unseen.relatives(e.instance, e.name))
    }
    trial.fitted, trial.start = trial.start, predictor.without(left_out).posterior()
    return trial


def _solve(
    source: Source, described: Session, workspace: Workspace, model: Predictor, cap: float
) -> Solve | None:
    """Solves the instance as `solve` does, from reading it on. A target's cost is what it reports."""
    scenario, whole, start = workspace.options.scenario, described.deadline, perf_counter()
    limit = Deadline(cap if not scenario.by_quality else None, within=whole)
    session = None
    with suppress(Expired):
        session = workspace.session(source, limit, seed=described.options.seed + 1, jobs=1)
        with closing(session):
            solving.solve(session, model)
    seconds, winner = perf_counter() - start, session and session.winner
    if not whole.left():
        return None
    if scenario.by_quality:
        return Solve(winner.quality, True) if winner and winner.quality is not None else None
    if session and not scenario.built_in:
        seconds += sum(run.cost - run.seconds for run in session.own_runs())
    described.repeatable, described.status, described.runs = (
        False,
        "UNKNOWN",
        [],
    )  # unknown beforehand
    promised = sum(share.chance for share in planning.scheduler_for(described, model).shares(cap))
    solved = bool(session and session.answer) and seconds <= cap
    return Solve(seconds if solved else cap, solved, promised)


def _runs(
    session: Session, model: Predictor, trial: Trial, share: float, longest: float
) -> tuple[list[Run], float]:
    """Returns whole rounds only, each setting once a round; and the cap that they all have."""
    forecast, runs, ours = (
        planning.forecast_for(session, model),
        list[Run](),
        session.options.scenario.built_in,
    )
    best = candidates_for(session, forecast, model.posterior().candidates).best(forecast)
    others = sampled_settings(model.layout, session.allowed, 0, SAMPLED)
    if ours:  # the grid would spend most of the time in vain, where local search has no chance
        others = model.posterior().candidates[:SAMPLED]
        if not session.engines[best.engine].refutes:
            others = others + GRID
    trial.chosen[session.problem.key] = best
    wanted = [best, *map(session.default, session.allowed), *others]
    settings = list(dict.fromkeys(filter(session.allows, wanted)))
    cap = min(longest, max(1.5 * share / (len(settings) + 1), SHORTEST_CAP)) if ours else longest
    if ours:  # a round that the budget cut short would drop just the hard instances
        cap = min(cap, 0.8 * session.deadline.left() / (len(settings) + 1))
    allowed = Deadline(share, within=session.deadline)
    for _ in range(SEEDS):
        before, batch = allowed.left(), []
        # Local search comes last, since it cannot refute.
        for setting in sorted(settings, key=lambda s: not session.engines[s.engine].refutes):
            refuted = session.status == "UNSAT" and not session.engines[setting.engine].refutes
            if setting.engine in session.allowed and (setting == best or not refuted):
                batch.append(session.run(setting, cap))
        if not session.deadline.left():
            break
        runs += batch
        if allowed.left() <= (before - allowed.left()) * (1 + 2 / len(settings)):
            break
    for run in runs:
        run.cost = PENALTY * cap if run.failed else run.cost
    trial.annotate(forecast, runs)
    return runs, cap
