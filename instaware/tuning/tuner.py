"""`tune`: from a set of instances and a budget to one setting, and what it is worth."""

import contextlib
import math
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any

from instaware.deadline import Deadline, Expired
from instaware.errors import InstawareError
from instaware.inputs import Source
from instaware.learner import Learner
from instaware.options import Options
from instaware.records import Params, Setting
from instaware.schedule import has_choice
from instaware.touring import Tour, hold_out_of, last_of, pool_of, run_limit
from instaware.tuning.field import Field
from instaware.tuning.race import Race
from instaware.tuning.search import Method, search
from instaware.tuning.verdict import Comparison, compare, per_instance_gain
from instaware.workers import Workers

BUDGET, PENALTY = 60.0, 10.0
HELD_OUT, MOST_HELD_OUT = 0.25, 100  # instances
CHECKING = 0.15  # of the budget, for the comparison on those
LEAST_GAIN = 1.03
FEW_SETTINGS = 10
TOO_SHORT = "there was no time for a first run"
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


def tune(
    sources: Source | Iterable[Source],
    budget: float | None = None,
    *,
    method: str = Method.name,
    surrogate: str = Method.surrogate,
    acquisition: str | None = None,
    basic_runs: int = Method.basic_runs,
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
    target, how = options.target, Method(method, surrogate, acquisition, basic_runs)
    budget = budget if budget is not None else getattr(target, "budget", None) or BUDGET
    cutoff = run_limit(options, budget)
    penalty = penalty if penalty is not None else getattr(target, "penalty", None) or PENALTY
    if not (0 < budget < math.inf and 1 <= penalty < math.inf):
        raise InstawareError("tuning needs a positive budget, and a penalty of at least 1")
    if not has_choice(options):
        raise InstawareError("there is no parameter left to tune")
    result = Tuning(budget=budget, cutoff=cutoff, penalty=penalty)
    gone = min(monotonic() - start, budget / 2) + min(WRAPPING_UP[0] * budget, WRAPPING_UP[1])
    whole = Deadline(budget - gone, within=cancel)
    learner = Learner(replace(options, time=cutoff), result.notes.append)
    if options.learn:
        learner.store.add([])  # a run that could not be resumed should not start
    pool = pool_of(sources, options)
    result.notes += [f"there is no {file}" for file in getattr(target, "unread", ())]
    listed = list(target.test) if target and pool == list(target.train) else []
    held = hold_out_of(pool, HELD_OUT * (hold_out and not listed), MOST_HELD_OUT) or listed or pool
    with contextlib.closing(Workers(learner.options)) as workers, contextlib.closing(learner):
        racing = Deadline(whole.left() * (1 - CHECKING * hold_out), within=whole)
        train = Field(pool, learner, Tour(workers, racing, result.notes), "tune", options.learn)
        race, default = _race(train, result)
        race.on_step = lambda: on_progress(_so_far(result, race, train, monotonic() - start))
        search(race, train, default, how)
        if not race.length:
            raise last_of(result.notes, TOO_SHORT)
        _so_far(result, race, train, monotonic() - start)
        if hold_out and race.incumbent != default:
            # Not stored, or the next call's model would have seen them.
            test = Field(
                held, learner, Tour(workers, whole, result.notes), f"check {race.runs}", False
            )
            result.held_out = compare(test, default, race.incumbent, cutoff, race.deterministic)
            result.target_seconds += test.seconds
            if held is pool:
                result.notes.append("too few instances to hold any out: the gain is on fresh seeds")
        if options.learn and (not cancel or cancel.left()):
            learner.catch_up()
            result.per_instance_gain = per_instance_gain(train, learner, cutoff)
    _conclude(result, race, default, options)
    result.seconds = monotonic() - start
    return result


def _race(train: Field, result: Tuning) -> tuple[Race, Setting]:
    options, deadline = train.learner.options, train.tour.deadline
    try:
        first = next(filter(None, map(train.visit, range(len(train.sources)))), None)
    except Expired:
        raise InstawareError(TOO_SHORT) from None
    if not first:
        raise last_of(result.notes, "no instance needs any search")
    ((engine, fixed),) = first.engines.items()
    default, space = first.published(engine), options.catalogue[engine].space
    limits = (
        result.cutoff,
        result.penalty,
        deadline,
        bool(options.target and options.target.deterministic),
    )
    race = Race(train.run, space, default, fixed, len(train.sources), *limits)
    try:
        for setting, pair, timing in train.earlier(race.most_pairs):
            race.results[setting][pair] = timing
            result.resumed_runs += 1
        race.resume()
    except Expired:
        raise InstawareError("there was no time to take up the stored runs") from None
    return race, default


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
    elif result.settings < FEW_SETTINGS and not race.deadline.left():
        result.notes.append(f"settings tried: only {result.settings}; raise --budget")
    result.beats_default = race.incumbent != default
    if (
        held := result.held_out
    ) and held.gain < LEAST_GAIN:  # the race capped most of the default's runs
        result.params, result.train_cost, result.pairs = (
            default.params,
            held.default_cost,
            held.pairs,
        )
        result.beats_default = False
    if options.target and (flags := options.target.flags(result.params)) is not None:
        result.flags = shlex.join(flags)
    else:
        engine = [] if options.target else [f"--engine={result.engine}"]
        fixed = [f"--param={name}={value}" for name, value in result.params.items()]
        result.flags = shlex.join([*engine, "--defaults", *fixed])
