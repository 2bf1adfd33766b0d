"""What a setting promises, given the mean and spread of its log10 cost less the incumbent's."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from instaware.learning.layout import Layout
from instaware.model.gaussian import Array, normal_cdf
from instaware.records import Params
from instaware.tuning.race import Race
from instaware.tuning.surrogates import Data, ignorance, regress

LEAST_GAIN = 0.02  # in log10, that counts as an improvement
BOLDNESS = 1.5  # standard deviations, for the confidence bound


def expected_improvement(mean: Array, sd: Array) -> Array:
    z = -mean / sd
    return sd * (z * normal_cdf(z) + np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi))


def probability_of_improvement(mean: Array, sd: Array) -> Array:
    return normal_cdf((-mean - LEAST_GAIN) / sd)


def confidence_bound(mean: Array, sd: Array) -> Array:
    return BOLDNESS * sd - mean


ACQUISITIONS: dict[str, Callable[[Array, Array], Array]] = {
    "ei": expected_improvement,
    "pi": probability_of_improvement,
    "lcb": confidence_bound,
    "ei-per-cost": expected_improvement,
}


class Prices:
    """What racing a setting would take: each stage's predicted time, on the share of the
    incumbent's instances for which its output is not in the cache."""

    def __init__(self, race: Race, layout: Layout, stages: Sequence[Sequence[str]]) -> None:
        self._names = [
            [n for names in stages[: at + 1] for n in names] for at in range(len(stages))
        ]
        self._cached = defaultdict[object, set[int]](set)
        self._instances = max(1, min(race.length, race.instances))
        results = race.of_its_engine()
        terms, self._weights = layout.terms(results), []
        for stage in range(len(stages)):
            rows = []
            for number, (setting, runs) in enumerate(results.items()):
                for pair, run in runs.items():
                    costs = run.stages if len(stages) > 1 else (run.cost,)
                    if stage < len(costs):
                        whole = run.finished or stage < len(costs) - 1
                        rows.append((number, pair % race.instances, costs[stage], whole))
                        if whole and stage < len(stages) - 1:
                            self._cached[self._key(stage, setting.params)].add(rows[-1][1])
            self._weights.append(
                regress(Data.of(terms, rows), ignorance(layout)).belief.mean
                if rows
                else layout.guess
            )

    def __call__(self, candidates: list[Params], terms: Array) -> Array:
        total = np.zeros(len(candidates))
        for stage, weights in enumerate(self._weights):
            cached = [len(self._cached.get(self._key(stage, params), ())) for params in candidates]
            total += 10 ** (terms @ weights) * (1 - np.array(cached) / self._instances).clip(0)
        return total

    def _key(self, stage: int, params: Params) -> object:
        return stage, *(params.get(name) for name in self._names[stage])
