"""`tune`: from a set of instances and a budget to one setting, and what it is worth."""

import contextlib
import math
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from random import Random
from time import monotonic
from typing import Any

import numpy as np

from instaware.deadline import Deadline, Expired
from instaware.errors import InstawareError
from instaware.inputs import Source
from instaware.learner import Learner
from instaware.meeting import seed_of
from instaware.model.gaussian import Belief
from instaware.options import Options
from instaware.records import Params, Setting
from instaware.schedule import has_choice
from instaware.selection.layout import Layout
from instaware.touring import Tour, hold_out_of, pool_of
from instaware.tuning.acquisition import ACQUISITIONS
from instaware.tuning.field import Field
from instaware.tuning.model_based import ModelBased
from instaware.tuning.paramils import ParamILS
from instaware.tuning.race import Race
from instaware.tuning.surrogates import SURROGATES
from instaware.tuning.verdict import Comparison, compare, per_instance_gain
from instaware.workers import Workers

METHODS = ("model", "focused", "basic")
BUDGET, PENALTY, BASIC_RUNS = 60.0, 10.0, 100
CUTOFF_SHARE = 1 / 30  # of the budget, unless something else says how long a run may take
HELD_OUT, MOST_HELD_OUT = 0.25, 100  # instances
CHECKING = 0.15  # of the budget, for the comparison on those
FORESEEN = 5  # instances
WRAPPING_UP = 0.1, 1.0  # of the budget, and seconds at most, for learning from the runs


@dataclass
class Tuning:
    """`train_cost` is the mean over `pairs` runs, with a time-out as `penalty` times `cutoff`.
    `trajectory` has each incumbent, with the second at which it came."""

    engine: str = ""
    params: Params = field(default_factory=dict)
    train_cost: float = math.nan
    beats_default: bool = False
    flags: str = ""
    held_out: Comparison | None = None
    per_instance_gain: float | None = None
    budget: float = 0.0
    cutoff: float = 0.0
    penalty: float = 0.0
    pairs: int = 0
    runs: int = 0
    resumed_runs: int = 0
    settings: int = 0
    seconds: float = 0.0
    target_seconds: float = 0.0
    trajectory: list[tuple[float, Params]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def proposer(
    race: Race,
    seed: int,
    method: str = "model",
    surrogate: str = "regression",
    acquisition: str | None = None,
    basic_runs: int = BASIC_RUNS,
    stages: Any = ((),),
    known: tuple[Layout, Belief] | None = None,
) -> Callable[[Random], None]:
    """A search of the race that goes on until `Expired`. Each thread calls it once."""
    acquisition = acquisition or ("ei-per-cost" if len(stages) > 1 else "ei")
    for name, names in ((method, METHODS), (surrogate, SURROGATES), (acquisition, ACQUISITIONS)):
        if name not in names:
            raise InstawareError(f"{name!r} is not one of {', '.join(names)}")
    if method == "model":
        return ModelBased(race, surrogate, acquisition, seed, stages, known)
    if basic_runs < 1:
        raise InstawareError("basic-runs must be at least 1")
    return ParamILS(race, basic_runs if method == "basic" else None)


def tune(
    sources: Source | Iterable[Source],
    budget: float | None = None,
    *,
    method: str = "model",
    surrogate: str = "regression",
    acquisition: str | None = None,
    basic_runs: int = BASIC_RUNS,
    penalty: float | None = None,
    hold_out: bool = True,
    cancel: Deadline | None = None,
    started: float | None = None,
    on_progress: Callable[[Tuning], None] = lambda tuning: None,
    **given: Any,
) -> Tuning:
    """Another call with the same instances and seed carries on from the stored runs.

    The budget counts from `started`, by `time.monotonic`, if that is given.
    """
    start, options = started or monotonic(), Options(**given).of_one_engine("saps")
    target = options.target
    budget = budget if budget is not None else getattr(target, "budget", None) or BUDGET
    cutoff = options.time or getattr(target, "cutoff", None) or CUTOFF_SHARE * budget
    penalty = penalty if penalty is not None else getattr(target, "penalty", None) or PENALTY
    if not (0 < budget < math.inf and 1 <= penalty < math.inf):
        raise InstawareError("tuning needs a positive budget, and a penalty of at least 1")
    if not has_choice(options):
        raise InstawareError("there is no parameter left to tune")
    result = Tuning(budget=budget, cutoff=cutoff, penalty=penalty)
    whole = Deadline(
        budget
        - min(WRAPPING_UP[0] * budget, WRAPPING_UP[1])
        - min(monotonic() - start, budget / 2),
        within=cancel,
    )
    learner = Learner(replace(options, time=cutoff), result.notes.append)
    if options.learn:
        learner.store.add([])  # a run that could not be resumed should not start
    pool = pool_of(sources, options)
    listed = list(target.test) if target and pool == list(target.train) else []
    held = hold_out_of(pool, HELD_OUT * (hold_out and not listed), MOST_HELD_OUT) or listed or pool
    with contextlib.closing(Workers(learner.options)) as workers, contextlib.closing(learner):
        racing = Deadline(whole.left() * (1 - CHECKING * hold_out), within=whole)
        train = Field(pool, learner, Tour(workers, racing, result.notes), "tune")
        race, default = _race(train, result)
        race.on_step = lambda: on_progress(_so_far(result, race, train, monotonic() - start))
        stages = [names for _, names in target.stages] if target else [()]
        known, guess = _foreknowledge(train, default)
        variant = method, surrogate, acquisition, basic_runs
        _search(race, train, guess, proposer(race, options.seed, *variant, stages, known))
        if not race.length:
            raise InstawareError(
                next(iter(result.notes[::-1]), "the budget ended before the first run")
            )
        _so_far(result, race, train, monotonic() - start)
        if hold_out and race.incumbent != default:
            test = Field(held, learner, Tour(workers, whole, result.notes), f"check {race.runs}")
            result.held_out = compare(test, default, race.incumbent, cutoff, race.deterministic)
            result.target_seconds += test.seconds
            test.commit()
            if held is pool:
                result.notes.append("too few instances to hold any out: the gain is on fresh seeds")
        if options.learn and (not cancel or cancel.left()):
            learner.refit()
            result.per_instance_gain = per_instance_gain(train, learner, cutoff)
    _conclude(result, race, default, options)
    result.seconds = monotonic() - start
    return result


def _race(train: Field, result: Tuning) -> tuple[Race, Setting]:
    options, deadline = train.learner.options, train.tour.deadline
    try:
        first = next(filter(None, map(train.visit, range(len(train.sources)))), None)
    except Expired:
        raise InstawareError("the budget ended before the first run") from None
    if not first:
        raise InstawareError(next(iter(result.notes[::-1]), "no instance needs any search"))
    ((engine, fixed),) = first.engines.items()
    default, space = first.published(engine), options.catalogue[engine].space
    limits = (
        result.cutoff,
        result.penalty,
        deadline,
        getattr(options.target, "deterministic", False),
    )
    race = Race(train.run, space, default, fixed, len(train.sources), *limits)
    with contextlib.suppress(Expired):
        for setting, pair, timing in train.earlier(race.most_pairs):
            race.results[setting][pair] = timing
            result.resumed_runs += 1
    race.unusable |= {number for number, visit in train.visits.items() if not visit}
    race.resume()
    return race, default


def _foreknowledge(train: Field, default: Setting) -> tuple[tuple[Layout, Belief] | None, Setting]:
    """What the per-instance model believes of the first few instances, and its best setting.

    It is loaded before any run, since it must not learn half an episode.
    """
    learner, beliefs = train.learner, []
    with contextlib.suppress(Expired):
        for number in range(min(FORESEEN, len(train.sources)) * bool(learner.knowledge().runs)):
            if visit := train.visit(number):
                beliefs.append((forecast := learner.forecast(visit)).belief)
    if not beliefs:
        return None, default
    mean, covariance = (
        np.mean([getattr(b, name) for b in beliefs], 0) for name in ("mean", "covariance")
    )
    return (learner.layout, Belief(mean, covariance)), forecast.revised(
        Belief(mean, covariance)
    ).best()


def _search(race: Race, train: Field, guess: Setting, search: Callable[[Random], None]) -> None:
    learner, workers = train.learner, train.tour.workers

    def lane(number: int) -> None:
        random = Random(seed_of(learner.options.seed, number, len(race.results)))
        try:
            race.open(random, guess)
            search(random)
        except Expired:
            pass
        except BaseException:
            race.deadline.stop()
            raise

    try:
        workers.each(lane, range(workers.slots))
    finally:
        train.commit()


def _so_far(result: Tuning, race: Race, train: Field, seconds: float) -> Tuning:
    if result.params != race.incumbent.params:
        result.trajectory.append((seconds, race.incumbent.params))
    if (result.params, result.pairs) != (race.incumbent.params, race.length):
        result.train_cost = race.mean()
    result.engine, result.params = race.incumbent.engine, race.incumbent.params
    result.pairs, result.runs, result.settings = race.length, race.runs, len(race.results)
    result.seconds, result.target_seconds = seconds, train.seconds
    return result


def _conclude(result: Tuning, race: Race, default: Setting, options: Options) -> None:
    if not any(t.finished for timings in race.results.values() for t in timings.values()):
        result.notes.append(f"no run finished within {race.cutoff:g} s: raise --time or --budget")
    lost = result.held_out is not None and result.held_out.gain <= 1
    result.beats_default = race.incumbent != default and not lost
    if lost:
        costs = [cost for pair in range(race.length) if (cost := race.known(default, pair))]
        result.params, result.pairs = default.params, len(costs)
        result.train_cost = sum(costs) / max(len(costs), 1)
    if options.target and (flags := options.target.flags(result.params)) is not None:
        result.flags = shlex.join(flags)
    else:
        pairs = [f"--param={name}={value}" for name, value in result.params.items()]
        result.flags = shlex.join(
            [f"--engine={result.engine}"] * (not options.target) + ["--defaults", *pairs]
        )
