"""Choosing a proposer, and setting it to work on a race."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random

import numpy as np

from instaware.deadline import Expired
from instaware.errors import InstawareError
from instaware.learning.layout import Layout
from instaware.learning.predictor import Predictor
from instaware.model.gaussian import Belief
from instaware.portfolio.candidates import candidates_for
from instaware.portfolio.options import check_number
from instaware.portfolio.planning import forecast_for
from instaware.portfolio.session import Session
from instaware.records import Setting, seed_of
from instaware.tuning.acquisition import ACQUISITIONS
from instaware.tuning.instances import Instances
from instaware.tuning.model_based import ModelBased
from instaware.tuning.paramils import ParamILS
from instaware.tuning.race import Race
from instaware.tuning.surrogates import SURROGATES

METHODS = ("model", "focused", "basic")
FORESEEN = 5  # instances
Known = tuple[Layout, Belief] | None


@dataclass(frozen=True)
class Method:
    name: str = "model"
    surrogate: str = "regression"
    acquisition: str | None = None
    basic_runs: int = 100

    def __post_init__(self) -> None:
        given = self.name, self.surrogate, self.acquisition or "ei"
        for name, names in zip(given, (METHODS, [*SURROGATES], [*ACQUISITIONS]), strict=True):
            if name not in names:
                raise InstawareError(f"{name!r} is not one of {', '.join(names)}")
        check_number("basic-runs", self.basic_runs, lowest=1, whole=True)
        for name, owner in (
            ("surrogate", "model"),
            ("acquisition", "model"),
            ("basic_runs", "basic"),
        ):
            if self.name != owner and getattr(self, name) != getattr(Method, name):
                raise InstawareError(f"{name.replace('_', '-')} applies only to the method {owner}")

    def proposer(
        self, race: Race, seed: int, stages: Sequence[Sequence[str]] = ((),), known: Known = None
    ) -> Callable[[Random], None]:
        """A search of the race that goes on until `Expired`. Each thread calls it once."""
        if self.name != "model":
            return ParamILS(race, self.basic_runs if self.name == "basic" else None)
        acquisition = self.acquisition or ("ei-per-cost" if len(stages) > 1 else "ei")
        return ModelBased(race, self.surrogate, acquisition, seed, stages, known)


def search(
    race: Race, train: Instances, default: Setting, method: Method, model: Predictor
) -> None:
    """`model` gives the search its start, so it must not know the instances that are held out."""
    options, workspace = train.workspace.options, train.workspace
    stages = [names for _, names in options.target.stages] if options.target else [()]
    try:
        sessions = [*filter(None, map(train.session, range(min(FORESEEN, len(train.sources)))))]
        if not sessions:
            sessions = [train.first()]
        known, guesses = _foreknowledge(sessions, model)
        random = Random(seed_of(options.seed, len(race.results)))
        race.open(random, guesses)
        if len(options.engines()) > 1:
            race.choose_engine(random, [*guesses, default])
        engine = race.incumbent.engine
        race.space, race.fixed = options.scenario.engines[engine].space, options.engines()[engine]
        if race.space.parameters:
            propose = method.proposer(race, options.seed, stages, known)
            workspace.each(partial(_lane, race, propose, random.random()), range(workspace.slots))
    except Expired:
        pass
    finally:
        train.commit()


def _lane(race: Race, propose: Callable[[Random], None], seed: float, number: int) -> None:
    try:
        propose(Random(seed_of(seed, number)))
    except Expired:
        pass
    except BaseException:
        race.deadline.stop()
        raise


def _foreknowledge(sessions: list[Session], model: Predictor) -> tuple[Known, list[Setting]]:
    """Returns what the per-instance model believes of these instances; and its best setting of each
    engine that can answer them all, the most promising first, with those engines' defaults."""
    first, refuted = sessions[0], any(session.status == "UNSAT" for session in sessions)
    engines = [name for name in first.allowed if all(name in s.allowed for s in sessions)]
    engines = [name for name in engines if first.engines[name].refutes or not refuted] or engines
    defaults = list(map(first.default, engines))
    if not model.posterior().runs:
        return None, defaults
    forecasts = [forecast_for(session, model) for session in sessions]
    belief = Belief(
        np.mean([forecast.belief.mean for forecast in forecasts], 0),
        np.mean([forecast.belief.covariance for forecast in forecasts], 0),
    )
    forecast = replace(forecasts[0], belief=belief, status="SAT")
    candidates = candidates_for(first, forecast, model.posterior().candidates)
    best: dict[str, Setting] = {}
    for row in forecast.risk(candidates.terms, candidates.engines).argsort():
        if (setting := candidates.settings[row]).engine in engines:
            best.setdefault(setting.engine, setting)
    # A quality is on another scale in the race than in the model.
    known = None if first.options.scenario.by_quality else (model.layout, belief)
    return known, list(dict.fromkeys([*best.values(), *defaults]))
