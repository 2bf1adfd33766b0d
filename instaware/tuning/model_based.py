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
from instaware.tuning.race import Race
from instaware.tuning.surrogates import SURROGATES, Data, Surrogate, ignorance, regress

FIRST_RANDOM = 8  # settings, before there is anything to fit
RANDOM_EVERY = 4  # so that a wrong model cannot hide a region for ever
THINKING = 0.025  # of the time, at most, goes to fitting and proposing
BATCH = 6  # settings from one fit, while there is no time for another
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
        self._informed = bool(known)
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
            return race.sample(random)
        if self._thought <= THINKING * (race.budget - race.deadline.left()):
            start = perf_counter()
            self._waiting = self._favourites(random)
            self._thought += (perf_counter() - start) * (self._fits > 1)  # the first one imports
        if not self._waiting:  # and no time to think, since runs are so quick
            near = list(race.space.neighbours(race.incumbent.params, random, race.fixed))
            self._waiting = [*map(race.setting, random.sample(near, min(len(near), BATCH)))]
        return self._waiting.pop(0) if self._waiting else race.sample(random)

    def _fit(self, seed: int) -> Surrogate:
        race = self.race
        with race.lock:
            settings = [setting for setting, runs in race.results.items() if runs]
            rows = [
                (
                    number,
                    pair % race.instances,
                    race.cutoff if t.failed else min(t.cost, race.cutoff),
                    t.finished,
                )
                for number, setting in enumerate(settings)
                for pair, t in list(race.results[setting].items())[:MOST_RUNS]
            ]
        data = Data.of(self.layout.terms(settings), rows)
        return SURROGATES[self.surrogate](data, regress(data, self.prior), seed)

    def _favourites(self, random: Random) -> list[Setting]:
        race, predict = self.race, self._fit(random.getrandbits(31))
        incumbent, origin = race.incumbent, self.layout.terms([race.incumbent])
        self._fits += 1
        # Price counts less as the budget runs out, and every third time not at all: else the
        # search would never leave what is cached.
        priced = self.acquisition == "ei-per-cost" and self._fits % 3
        prices = Prices(race, self.layout, self.stages) if priced else None
        cooling = race.deadline.left() / race.budget

        def loss(candidates: list[Params], terms: Array | None = None) -> Array:
            terms = self.layout.terms(map(race.setting, candidates)) if terms is None else terms
            mean, sd = predict(np.vstack([origin, terms]))
            worth = ACQUISITIONS[self.acquisition](mean[1:], sd[1:])
            return -worth / prices(candidates, terms) ** cooling if prices else -worth

        sampled = [setting.params for setting in self.sampled.settings]
        losses = loss(sampled, self.sampled.terms)
        found = [sampled[at] for at in np.argsort(losses)[:BATCH]]
        for start in (incumbent.params, found[0]):
            found += climb(race.space, start, loss, race.fixed, random, rounds=3)
        ranked = dict.fromkeys(race.setting(found[at]) for at in np.argsort(loss(found)))
        new = [setting for setting in ranked if setting != incumbent] or [incumbent]
        return new[: 3 * BATCH : 3]  # next-door neighbours would tell the same
