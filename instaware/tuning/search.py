"""Choosing a proposer, and setting it to work on a race."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from instaware.deadline import Expired
from instaware.errors import InstawareError
from instaware.learning.layout import Layout
from instaware.learning.predictor import Predictor
from instaware.model.gaussian import Belief
from instaware.portfolio.candidates import candidates_for
from instaware.portfolio.options import check_number
from instaware.portfolio.session import Session
from instaware.portfolio.solving import forecast_for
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
    known, guess = _foreknowledge(train, default, model)
    propose = method.proposer(race, options.seed, stages, known)

    def lane(number: int) -> None:
        random = Random(seed_of(options.seed, number, len(race.results)))
        try:
            race.open(random, guess)
            propose(random)
        except Expired:
            pass
        except BaseException:
            race.deadline.stop()
            raise

    try:
        workspace.each(lane, range(workspace.slots))
    finally:
        train.commit()


def _foreknowledge(train: Instances, default: Setting, model: Predictor) -> tuple[Known, Setting]:
    """Returns what the per-instance model believes of the first few instances, and its best setting."""
    sessions: list[Session] = []
    with contextlib.suppress(Expired):
        for number in range(min(FORESEEN, len(train.sources)) if model.posterior().runs else 0):
            sessions += filter(None, [train.session(number)])
    if not sessions:
        return None, default
    forecasts = [forecast_for(session, model) for session in sessions]
    belief = Belief(
        np.mean([forecast.belief.mean for forecast in forecasts], 0),
        np.mean([forecast.belief.covariance for forecast in forecasts], 0),
    )
    forecast = replace(forecasts[0], belief=belief, status="SAT")
    candidates = candidates_for(sessions[0], forecast, model.posterior().candidates)
    return (model.layout, belief), candidates.best(forecast)
