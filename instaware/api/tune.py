"""`tune`: from a set of instances and a budget to one setting, and what it is worth."""

import contextlib
import math
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from time import monotonic
from typing import Unpack

from instaware.cnf.sources import Source, expand
from instaware.deadline import Deadline, Expired
from instaware.errors import InstawareError
from instaware.evaluation import splits
from instaware.evaluation.comparison import PENALTY, Comparison
from instaware.portfolio.options import Keywords, Options, check_flag, check_number
from instaware.portfolio.workspace import Workspace
from instaware.records import Params, Setting, reach
from instaware.tuning.instances import Instances
from instaware.tuning.quality import QualityRace
from instaware.tuning.race import Race
from instaware.tuning.search import Method, search
from instaware.tuning.validation import Validation

BUDGET = 60.0
HELD_OUT, MOST_HELD_OUT = 0.25, 100  # instances
CHECKING, ABLATING = 0.12, 0.06  # of the budget: for the comparison on those, and for ablation
NO_WALL_LIMIT = 1e9  # seconds by the clock, for a budget that is in runs or in CPU time
LEAST_GAIN = 1.03
FEW_SETTINGS = 10
FEW_INSTANCES = 5  # with fewer, a choice for each is not measured
TOO_SHORT = "there was no time for a first run: raise the budget"
WRAPPING_UP = 0.1, 1.0  # of the budget, and seconds at most, for learning from the runs


@dataclass
class Tuning:
    """`train_cost` is the mean over `pairs` runs, with a time-out as `penalty` times `cutoff`; or
    their mean quality. `ablation` compares the setting with itself without each of its changes.
    `trajectory` has each incumbent, with the second at which it came."""

    engine: str = ""
    params: Params = field(default_factory=dict)
    train_cost: float = math.nan
    beats_default: bool = False
    objective: str = "runtime"
    flags: str = ""
    command: str = ""
    ablation: dict[str, Comparison] = field(default_factory=dict)
    held_out: Comparison | None = None
    per_instance_gain: float | None = None  # over the setting above, on the held-out instances
    per_instance_interval: list[float] | None = None
    budget: float = 0.0
    cutoff: float = 0.0
    penalty: float = 0.0
    pairs: int = 0
    runs: int = 0
    resumed_runs: int = 0
    settings: int = 0
    seconds: float = 0.0
    progress: float = 0.0  # the share of the race's budget that is used
    target_seconds: float = 0.0
    trajectory: list[tuple[float, Params]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def tune(
    sources: Source | Iterable[Source],
    budget: float | None = None,
    *,
    runs: int | None = None,
    cpu_time: float | None = None,
    method: str = Method.name,
    surrogate: str = Method.surrogate,
    acquisition: str | None = None,
    basic_runs: int = Method.basic_runs,
    penalty: float | None = None,
    hold_out: bool = True,
    cancel: Deadline | None = None,
    started: float | None = None,
    on_progress: Callable[[Tuning], None] = lambda tuning: None,
    **given: Unpack[Keywords],
) -> Tuning:
    """Another call with the same instances and seed carries on from the stored runs.

    `runs` and `cpu_time` are budgets for the race's runs. The one in seconds counts from
    `started`, by `time.monotonic`, if that is given.
    """
    start = started or monotonic()
    options = Options.of("tune", given, "max_steps", "defaults").of_one_engine("auto")
    check_number("runs", runs, lowest=1, whole=True, optional=True)
    check_number("cpu-time", cpu_time, lowest=1e-3, optional=True)
    most = runs or options.scenario.run_budget, cpu_time or options.scenario.cpu_budget
    how = Method(method, surrogate, acquisition, basic_runs)
    result = _limits(options, budget, penalty, *most)
    check_flag("hold_out", hold_out)
    if not options.has_choice():
        raise InstawareError("there is no parameter left to tune")
    whole = Deadline(result.budget - min(monotonic() - start, result.budget / 2), within=cancel)
    predictor, scenario = options.predictor(result.notes.append), options.scenario
    if options.learn:
        predictor.history.store.add([])  # a run that could not be resumed should not start
    pool = splits.instance_pool(sources, options)
    with (
        contextlib.closing(Workspace(options, result.notes)) as workspace,
        contextlib.closing(predictor),
    ):
        held = _held_out(pool, options) if hold_out else []
        unseen = splits.identified(
            held, workspace, Deadline(CHECKING * result.budget / 3, within=whole)
        )
        usable = whole.left() - min(WRAPPING_UP[0] * result.budget, WRAPPING_UP[1])
        racing = Deadline(usable * (1 - CHECKING - ABLATING if hold_out else 1), within=whole)
        train = Instances(pool, workspace, racing, result.cutoff, "tune", predictor)
        race, default = _race(train, result, *(limit or math.inf for limit in most))
        race.on_step = lambda: on_progress(_so_far(result, race, train, monotonic() - start))
        # What the store has taught would differ after an interruption, and so would the race.
        start_from = predictor.frozen_initial() if race.counts_runs else predictor.without(unseen)
        search(race, train, default, how, start_from)
        if not race.length:
            raise workspace.failure(TOO_SHORT)
        if not (race.is_sound(race.incumbent, run=False) or race.elect(run=False)):
            race.incumbent = default
        _so_far(result, race, train, monotonic() - start)
        validation = None
        if hold_out:
            # A copy of a training instance under another name is not held out.
            held = [source for key, source in unseen.items() if key not in train.keys()]  # noqa: SIM118
            if not held:
                result.notes.append("no instance could be held out: the gain is on fresh seeds")
            test = Instances(
                held or pool,
                workspace,
                whole,
                result.cutoff,
                f"check {race.runs}",
                listed=bool(held),
            )
            validation = Validation(test, race)
            usable = min(usable, math.inf if race.counts_runs else 1.5 * (monotonic() - start) + 1)
            result.held_out = validation.compare(default, race.incumbent, CHECKING * usable)
        _conclude(result, race, default, validation)
        if validation and result.beats_default:
            own = train.first().default(result.engine).params
            result.ablation = validation.ablate(
                scenario.engines[result.engine].space, own, race.incumbent, ABLATING * usable
            )
        if options.learn and (not cancel or cancel.left()):
            predictor.catch_up()
            if validation and held and train.described() >= FEW_INSTANCES:
                chosen = Setting(result.engine, result.params)
                left = min(whole.left(), math.inf if race.counts_runs else CHECKING * usable)
                if gain := validation.per_instance(chosen, predictor.without(unseen), left):
                    result.per_instance_gain, result.per_instance_interval = (
                        gain.gain,
                        gain.interval,
                    )
        result.target_seconds += validation.instances.seconds if validation else 0
    best = Setting(result.engine, result.params)
    if best == default and not options.target:  # whose parameters `--defaults` says shortly
        best = Setting(best.engine, options.engines()[best.engine])
    result.flags, result.command = shlex.join(scenario.flags(best)), scenario.command(best)
    result.seconds = monotonic() - start
    return result


def _limits(
    options: Options,
    budget: float | None,
    penalty: float | None,
    runs: float | None,
    cpu_time: float | None,
) -> Tuning:
    """What the call does not say comes from the scenario file."""
    scenario = options.scenario
    check_number("budget", budget, optional=True)
    check_number("penalty", penalty, optional=True)
    if scenario.by_quality and penalty is not None:
        raise InstawareError("penalty does not apply to quality: a run that gives none has failed")
    if budget is None:
        budget = scenario.budget or (NO_WALL_LIMIT if runs or cpu_time else BUDGET)
    if penalty is None:
        penalty = scenario.penalty or PENALTY
    if not (0 < budget < math.inf and 1 <= penalty < math.inf):
        raise InstawareError("tuning needs a positive budget, and a penalty of at least 1")
    cutoff = splits.run_limit(options, min(budget, cpu_time or (30 * BUDGET if runs else budget)))
    about = {"objective": scenario.objective, "notes": list(scenario.notes)}
    return Tuning(budget=budget, cutoff=cutoff, penalty=penalty, **about)  # type: ignore[arg-type]


def _held_out(pool: list[Source], options: Options) -> list[Source]:
    """Returns the scenario's test instances, if the pool is its training list, or else some of
    the pool, which it takes out."""
    scenario = options.scenario
    train, test = (list(expand(list(x), scenario.select)) for x in (scenario.train, scenario.test))
    listed = test if pool == train else []
    return splits.hold_out(pool, 0 if listed else HELD_OUT, MOST_HELD_OUT) or listed


def _race(
    train: Instances, result: Tuning, most_runs: float, most_cost: float
) -> tuple[Race, Setting]:
    """A budget in runs takes in the stored ones: the race is made again, as far as they go."""
    try:
        first = train.first()
    except Expired:
        raise InstawareError(TOO_SHORT) from None
    default, scenario = first.baseline(), first.options.scenario
    own = first.engines[default.engine].space, default, first.options.engines()[default.engine]
    limits = result.cutoff, result.penalty, train.deadline, scenario.deterministic
    kind: Callable[..., Race] = QualityRace if scenario.by_quality else Race
    race = kind(
        train.run, *own, len(train.sources), *limits, most_runs=most_runs, most_cost=most_cost
    )
    try:
        for pair, run in train.earlier(race.most_pairs):
            if race.counts_runs:
                train.replays[pair % race.instances, run.setting, run.seed].append(run)
            else:
                race.record(
                    run.setting, pair, max(run, race.results[run.setting].get(pair, run), key=reach)
                )
                result.resumed_runs += 1
        race.resume()
    except Expired:
        raise InstawareError("there was no time to take up the stored runs") from None
    return race, default


def _so_far(result: Tuning, race: Race, train: Instances, seconds: float) -> Tuning:
    if (result.engine, result.params) != (race.incumbent.engine, race.incumbent.params):
        result.trajectory.append((seconds, race.incumbent.params))
    if (result.params, result.pairs) != (race.incumbent.params, race.length):
        result.train_cost = race.mean()
    result.engine, result.params = race.incumbent.engine, race.incumbent.params
    result.pairs, result.settings = race.length, len(race.results)
    result.runs, result.progress = race.runs - train.replayed, race.used()
    result.resumed_runs = train.replayed or result.resumed_runs
    result.seconds, result.target_seconds = seconds, train.seconds
    return result


def _conclude(result: Tuning, race: Race, default: Setting, validation: Validation | None) -> None:
    """Falls back on the default if the incumbent is no better. Neither is given if it has failed."""
    if not any(run.finished for runs in race.results.values() for run in runs.values()):
        result.notes.append(f"no run finished within {race.cutoff:g} s: raise --time or --budget")
    elif result.settings < FEW_SETTINGS and not race.deadline.left():
        result.notes.append(f"settings tried: only {result.settings}; raise --budget")

    def failed(setting: Setting) -> bool:
        return race.has_failed(setting) or bool(validation and setting in validation.failed)

    held, tuned = result.held_out, race.incumbent
    if failed(tuned) and failed(default):
        raise InstawareError(
            f"no setting was found that never fails; {' '.join(result.notes[-1:])}"
        )
    if failed(tuned):
        result.notes.append(f"{tuned} won the race, but failed on a held-out instance")
    result.beats_default = tuned != default
    slight = held and (held.gain <= 0 if held.difference else held.gain < LEAST_GAIN)
    if not failed(default) and (failed(tuned) or slight):
        result.engine, result.params, result.beats_default = default.engine, default.params, False
        if held:  # the race capped most of the default's runs
            result.train_cost, result.pairs = held.default_cost, held.pairs
