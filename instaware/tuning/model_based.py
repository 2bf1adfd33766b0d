"""Sequential model-based search: fit a surrogate, race what it favours, and again."""

import threading
from collections.abc import Sequence
from random import Random
from time import perf_counter

import numpy as np

from instaware.learning.layout import Layout
from instaware.model.gaussian import Array, Belief
from instaware.portfolio.candidates import Candidates, sampled_settings
from instaware.records import Params, Setting
from instaware.space.climb import climb
from instaware.tuning.acquisition import ACQUISITIONS, Prices
from instaware.tuning.quality import QualityRace
from instaware.tuning.race import Race
from instaware.tuning.surrogates import SURROGATES, Data, Surrogate, ignorance, regress

FIRST_RANDOM = 8  # settings, before there is anything to fit
RANDOM_EVERY = 4  # so that a wrong model cannot hide a region for ever
THINKING = 0.025  # of the time, at most, goes to fitting and proposing
BATCH = 6  # settings from one fit, while there is no time for another
FRESH = 3  # times what the last stage costs, that random settings may spend on earlier ones
MOST_RUNS = 200  # of one setting in a fit; more would only slow it


class ModelBased:
    """One proposer for all threads. `stages` has each stage's parameters; `known`, what was believed of
    these instances beforehand."""

    def __init__(
        self,
        race: Race,
        surrogate: str,
        acquisition: str,
        seed: int,
        stages: Sequence[Sequence[str]] = ((),),
        known: tuple[Layout, Belief] | None = None,
    ) -> None:
        engine = race.incumbent.engine
        self.race, self.surrogate, self.acquisition = race, surrogate, acquisition
        self.stages, layout = stages, Layout({engine: race.space}, {engine})
        self.layout, self.prior = known or (layout, ignorance(layout))
        self.sampled = Candidates(
            self.layout, sampled_settings(self.layout, {engine: race.fixed}, seed)
        )
        self._informed, self._priced = bool(known), acquisition == "ei-per-cost"
        self._lock = threading.Lock()
        self._waiting: list[Setting] = []
        self._proposed = self._fits = 0
        self._thought = 0.0

    def __call__(self, random: Random) -> None:
        while True:
            self.race.step()
            self.race.extend()
            with self._lock:
                setting = self._next(random)
            self.race.challenge(setting, random)

    def _next(self, random: Random) -> Setting:
        race = self.race
        self._proposed += 1
        early = not self._informed and max(len(race.results), self._proposed) < FIRST_RANDOM
        if early or not self._proposed % RANDOM_EVERY:
            return (
                self._cheapened(race.sample(random), random)
                if self._priced
                else race.sample(random)
            )
        if race.counts_runs or self._thought <= THINKING * race.spent():
            start = perf_counter()
            self._waiting = self._favourites(random)
            if self._fits > 1:  # the first one imports
                self._thought += perf_counter() - start
        if not self._waiting:  # and no time to think, since runs are so quick
            near = list(race.space.neighbours(race.incumbent.params, random, race.fixed))
            self._waiting = [*map(race.setting, random.sample(near, min(len(near), BATCH)))]
        return self._waiting.pop(0) if self._waiting else race.sample(random)

    def _cheapened(self, setting: Setting, random: Random) -> Setting:
        """Returns it with the incumbent's first stages, whose outputs are cached: the more often,
        the dearer they are."""
        race = self.race
        with race.lock:
            runs = [run for own in race.results.values() for run in own.values() if run.stages]
        last = sum(run.stages[-1] for run in runs if len(run.stages) == len(self.stages))
        if random.random() * sum(run.cost for run in runs) <= FRESH * last:
            return setting
        return race.setting(self._on_cached(setting.params))

    def _on_cached(self, params: Params) -> Params:
        race, names = self.race, {name for stage in self.stages[:-1] for name in stage}
        own = {name: value for name, value in params.items() if name not in names}
        kept = {name: value for name, value in race.incumbent.params.items() if name in names}
        return params if race.space.forbids(joined := race.space.complete(own | kept)) else joined

    def _fit(self, seed: int) -> Surrogate:
        race = self.race
        results = race.of_its_engine()
        rows = [
            (number, pair % race.instances, run)
            for number, runs in enumerate(results.values())
            for pair, run in list(runs.items())[:MOST_RUNS]
        ]
        terms = self.layout.terms(results)
        if isinstance(race, QualityRace):
            data = Data.of_qualities(terms, [(n, at, run.quality) for n, at, run in rows])
        else:
            costs = (race.cutoff if run.failed else min(run.cost, race.cutoff) for *_, run in rows)
            ended = zip(rows, costs, strict=True)
            data = Data.of(terms, [(n, at, cost, run.finished) for (n, at, run), cost in ended])
        return SURROGATES[self.surrogate](data, regress(data, self.prior), seed)

    def _favourites(self, random: Random) -> list[Setting]:
        race, predict = self.race, self._fit(random.getrandbits(31))
        incumbent, origin = race.incumbent, self.layout.terms([race.incumbent])
        self._fits += 1
        # Price counts less as the budget runs out, and every third time not at all: else the
        # search would never leave what is cached.
        priced = self._priced and self._fits % 3
        prices = Prices(race, self.layout, self.stages) if priced else None
        cooling = 1 - race.used() / 2

        def loss(candidates: list[Params], terms: Array | None = None) -> Array:
            terms = self.layout.terms(map(race.setting, candidates)) if terms is None else terms
            mean, sd = predict(np.vstack([origin, terms]))
            worth = ACQUISITIONS[self.acquisition](mean[1:], sd[1:])
            return -worth / prices(candidates, terms) ** cooling if prices else -worth

        sampled = [setting.params for setting in self.sampled.settings]
        losses = loss(sampled, self.sampled.terms)
        found = [sampled[at] for at in np.argsort(losses)[:BATCH]]
        if prices and len(self.stages) > 1:
            cheap = [
                self._on_cached(params) for params in random.sample(sampled, min(len(sampled), 64))
            ]
            found.insert(0, cheap[loss(cheap).argmin()])
        for start in (incumbent.params, found[0]):
            found += climb(race.space, start, loss, race.fixed, random, rounds=3)
        ranked = dict.fromkeys(race.setting(found[at]) for at in np.argsort(loss(found)))
        new = [setting for setting in ranked if setting != incumbent] or [incumbent]
        return new[: 3 * BATCH : 3]  # next-door neighbours would tell the same
