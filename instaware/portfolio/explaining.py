"""Why a setting is chosen: the options that matter, and the runs that the belief rests on."""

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


def effects(forecast: Forecast, best: Setting) -> list[Effect]:
    """Returns the parameters whose change would move the time most. A parameter is set back to its
    default, or if it is there, to its most telling other value."""
    space, found = forecast.layout.spaces[best.engine], []
    for p in (p for p in space.parameters if p.name in best.params):
        value, usual = best.params[p.name], space.default[p.name]
        others = [x for x in p.alternatives(value, Random(0)) if x != value]
        tried = [(x, space.complete(best.params | {p.name: x})) for x in others]
        tried = (
            tried if value == usual else [(usual, space.complete(best.params | {p.name: usual}))]
        )
        if tried := [(x, params) for x, params in tried if not space.forbids(params)]:
            terms = forecast.layout.terms([best, *(Setting(best.engine, x) for _, x in tried)])
            mean, variance = forecast.belief.along(terms[1:] - terms[0])
            at = abs(mean).argmax()
            moves = mean[at] + np.array([-Z90, 0, Z90]) * variance[at] ** 0.5
            if scale := forecast.layout.quality:
                here = terms[0] @ forecast.belief.mean
                low, change, high = (
                    scale.from_model(here + moves) - scale.from_model(here)
                ).tolist()
            else:
                low, change, high = (10**moves).tolist()
            found.append((-abs(mean[at]), Effect(p.name, value, tried[at][0], change, (low, high))))
    return [effect for _, effect in sorted(found, key=lambda pair: pair[0])[:MOST_EFFECTS]]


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
