"""Why a setting is chosen: the options that matter, and the runs that the belief rests on."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

import numpy as np

from instaware.learning.forecast import Z90, Forecast
from instaware.learning.predictor import Predictor
from instaware.portfolio.session import Session
from instaware.records import Setting, Value

MOST_EFFECTS, MOST_NAMES = 5, 3


@dataclass
class Effect:
    """With `instead` for its `value`, a run takes `change` times as long, or its quality rises by
    that much. `interval` holds it with 90% probability."""

    name: str
    value: Value
    instead: Value
    change: float
    interval: tuple[float, float]


@dataclass
class Evidence:
    """Stored runs of the instance itself, and the similar instances: the user's, with their runs
    and the names of the nearest, and those of the shipped prior."""

    own_runs: int
    similar_instances: int
    similar_runs: int
    nearest: list[str]
    shipped_instances: int


def moves(forecast: Forecast, setting: Setting) -> Iterator[tuple[str, Value, float, float]]:
    """Yields each parameter with another value, and the mean and deviation of what that adds to the
    response. The value is its default, or if it is there, the one that tells most."""
    space, params = forecast.layout.spaces[setting.engine], setting.params
    for p in (p for p in space.parameters if p.name in params):
        value, usual = params[p.name], space.default[p.name]
        others = p.alternatives(value, Random(0)) if value == usual else [usual]
        tried = {x: space.complete(params | {p.name: x}) for x in others if x != value}
        if tried := {x: other for x, other in tried.items() if not space.forbids(other)}:
            terms = forecast.layout.terms(
                [setting, *(Setting(setting.engine, x) for x in tried.values())]
            )
            mean, variance = forecast.belief.along(terms[1:] - terms[0])
            at = int(abs(mean).argmax())
            yield p.name, [*tried][at], float(mean[at]), float(variance[at]) ** 0.5


def effects(forecast: Forecast, best: Setting) -> list[Effect]:
    """Returns the parameters whose change would matter most."""
    here, found = (forecast.layout.terms([best]) @ forecast.belief.mean)[0], []
    for name, other, mean, sd in sorted(moves(forecast, best), key=lambda m: -abs(m[2]))[
        :MOST_EFFECTS
    ]:
        steps = mean + np.array([-Z90, 0, Z90]) * sd
        if scale := forecast.layout.quality:
            low, change, high = (scale.from_model(here + steps) - scale.from_model(here)).tolist()
        else:
            low, change, high = (10**steps).tolist()
        found.append(Effect(name, best.params[name], other, change, (low, high)))
    return found


def evidence(session: Session, predictor: Predictor) -> Evidence:
    key, history = session.problem.key, predictor.history
    related = predictor.posterior().model.relatives(session.features, key)
    stored = [episodes for other in related if (episodes := history.of(other))]
    return Evidence(
        sum(len(episode.runs) for episode in history.of(key)),
        len(stored),
        sum(len(episode.runs) for episodes in stored for episode in episodes),
        [episodes[-1].name for episodes in stored[:MOST_NAMES]],
        len(related) - len(stored),
    )
