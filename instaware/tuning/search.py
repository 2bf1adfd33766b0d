"""Choosing a proposer, and setting it to work on a race."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from instaware.deadline import Expired
from instaware.errors import InstawareError
from instaware.meeting import seed_of
from instaware.model.gaussian import Belief
from instaware.records import Setting
from instaware.selection.layout import Layout
from instaware.tuning.acquisition import ACQUISITIONS
from instaware.tuning.field import Field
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
        if self.basic_runs < 1:
            raise InstawareError("basic-runs must be at least 1")

    def proposer(
        self, race: Race, seed: int, stages: Sequence[Sequence[str]] = ((),), known: Known = None
    ) -> Callable[[Random], None]:
        """A search of the race that goes on until `Expired`. Each thread calls it once."""
        if self.name != "model":
            return ParamILS(race, self.basic_runs if self.name == "basic" else None)
        acquisition = self.acquisition or ("ei-per-cost" if len(stages) > 1 else "ei")
        return ModelBased(race, self.surrogate, acquisition, seed, stages, known)


def search(race: Race, field: Field, default: Setting, method: Method) -> None:
    options, workers = field.learner.options, field.tour.workers
    stages = [names for _, names in options.target.stages] if options.target else [()]
    known, guess = _foreknowledge(field, default)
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
        workers.each(lane, range(workers.slots))
    finally:
        field.commit()


def _foreknowledge(field: Field, default: Setting) -> tuple[Known, Setting]:
    """What the per-instance model believes of the first few instances, and its best setting.

    It is loaded before any run, since it must not learn half an episode.
    """
    learner, forecasts = field.learner, []
    with contextlib.suppress(Expired):
        for number in range(min(FORESEEN, len(field.sources)) if learner.knowledge().runs else 0):
            if visit := field.visit(number):
                forecasts.append(learner.forecast(visit))
    if not forecasts:
        return None, default
    belief = Belief(
        np.mean([forecast.belief.mean for forecast in forecasts], 0),
        np.mean([forecast.belief.covariance for forecast in forecasts], 0),
    )
    return (learner.layout, belief), forecasts[0].revised(belief).best()
