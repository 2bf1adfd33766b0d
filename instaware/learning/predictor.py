"""Keeps the model in step with the store. It is asked for forecasts, and told of runs."""

import copy
import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from instaware import __version__
from instaware.engines.scenario import Scenario
from instaware.learning.history import History
from instaware.records import Episode, Features, Run, merged
from instaware.store.caches import cache_path, remove_caches
lazy from instaware.learning.forecast import Forecast
lazy from instaware.learning.layout import Layout
lazy from instaware.learning.posterior import Posterior
lazy from instaware.learning.quality import QualityScale

PRIOR = Path(__file__).with_name("prior.npz")
SAVE_EVERY = 16  # episodes; fewer are quicker to learn again than the cache is to write
NEWEST = 5000  # episodes learnt when the cache is far behind, as after a large import
BRIEF = 2 * SAVE_EVERY  # episodes that a single solve catches up on
NEAREST = 12  # instances whose times stand for a family's
REFIT = 2.0  # without a shipped prior, the model is fitted anew when its runs have grown so
REFIT_AXES, REFIT_ROUNDS = 8, 6
FITTED_TERMS = 30_000  # instances times terms in one such fit, which bounds its time and memory


class Predictor:
    """The model is loaded only when a forecast is asked for."""

    def __init__(self, history: History, learn: bool = True, prior: bool = True) -> None:
        self.history, self.learns, self.uses_prior = history, learn, prior
        self.refits = not history.scenario.built_in
        self.sees_history = True  # whether an instance's own stored status may be used
        self.loaded: Posterior | None = None
        self._store, self._lock = history.store, history.lock
        self._unsaved = 0
        self._cacheable = True  # the cache may hold only what the store is known to hold

    def predict(self, key: str, features: Features) -> Forecast:
        with self._lock:
            forecast = None
            with self.history.guarded():
                forecast = self.posterior().forecast(features, key)
            if not forecast:  # something in the store or the cache has spoilt the model
                self.loaded, self._cacheable = self.initial(), False
                forecast = self.loaded.forecast(features, key)
            return forecast.on_machine(self.history.factor)

    def recognises(self, features: Features) -> bool:
        """Returns whether near duplicates of the instance can supply its missing features."""
        with self._lock, self.history.guarded():
            return self.posterior().model.recognises(features)
        return False

    def family(self, key: str, features: Features) -> tuple[int, float]:
        """Returns how many stored instances are like this one, and the mean seconds that the nearest
        of them took."""
        with self._lock:
            model = self.posterior().model
            related, count = model.relatives(features, key, False), model.family_size(features, key)
        costs = [
            min((r.cost for r in e.runs if r.finished), default=sum(r.cost for r in e.runs))
            for other in related[:NEAREST]
            for e in self.history.of(other, 1)
        ]
        return count, self.history.factor * sum(costs) / max(len(costs), 1)

    def with_failures(self, forecast: Forecast, key: str, runs: list[Run]) -> Forecast:
        """Returns the forecast once it knows which of these runs, not yet observed, failed."""
        if not (runs := [run for run in runs if run.setting.engine in self.layout.may_crash]):
            return forecast
        terms = self.layout.terms(run.setting for run in runs)
        failures = self.posterior().failures.given(
            f"-{key}", terms, [*map(self.layout.is_failure, runs)]
        )
        return replace(forecast, failure=failures.belief)

    def observe(self, episodes: list[Episode], seconds: float = math.inf) -> None:
        """Commits the episodes, and learns from them and from what other processes stored.

        A brief predictor learns only now and then, and only if it has `seconds` to spare.
        """
        if not self.learns or not (episodes := [episode for episode in episodes if episode.runs]):
            return
        history = self.history
        with self._lock, history.guarded():
            if not history.commit(episodes, seconds):
                if not history.brief:
                    self.posterior().learn(history.scaled(episodes, 1 / history.factor))
                    self._cacheable = False
            elif not history.brief:
                self.catch_up(REFIT)
            elif seconds > 1 and (self.refits or self._store.last() % SAVE_EVERY == 0):
                self.catch_up(REFIT)
                self.save()

    def posterior(self) -> Posterior:
        with self._lock:
            if not self.loaded:
                self.catch_up(REFIT)
            assert self.loaded
            return self.loaded

    def initial(self) -> Posterior:
        """Returns what is known before the store is read."""
        if self.refits:
            return self.fitted([])
        shipped = Posterior.load(PRIOR, self.layout)
        return shipped if self.uses_prior else Posterior.blank(self.layout, shipped.model.basis)

    def fitted(self, episodes: Iterable[Episode]) -> Posterior:
        """Returns a model of these episodes alone."""
        instances = merged(episodes)[-FITTED_TERMS // len(self.layout.degrees) :]
        axes = min(REFIT_AXES, len(instances) // 3)
        return Posterior.fitted(instances, self.layout, axes, REFIT_ROUNDS)

    def without(self, instances: Collection[str]) -> Predictor:
        """Returns a predictor that has no run of these instances, and never learns."""
        with self._lock:
            posterior = self.posterior()
            # Not guarded: a store that cannot be read must not pass for one without them.
            name = self.history.scenario.name
            stored = posterior.upto and any(self._store.history(key, name, 1) for key in instances)
            if stored and self.refits:
                posterior = self.fitted(self._newest(instances))
            elif stored and posterior.model.memory.is_full:  # it may no longer remember them
                posterior = self.initial()
                posterior.learn(self._newest(instances, NEWEST // 5))
            else:
                posterior = copy.deepcopy(posterior, {id(self.layout): self.layout})
        for key in instances:
            posterior.model.forget(key)
        return self._frozen(posterior)

    def frozen_initial(self) -> Predictor:
        """Returns a predictor that has nothing from the store, and never learns."""
        return self._frozen(self.initial())

    def _frozen(self, posterior: Posterior) -> Predictor:
        frozen = Predictor(self.history, learn=False, prior=self.uses_prior)
        frozen.loaded, frozen.layout, frozen.sees_history = posterior, self.layout, False
        return frozen

    def catch_up(self, growth: float = 1.1) -> None:
        """Learns what is new in the store; by a new fit, if that is due at `growth`."""
        history = self.history
        with self._lock:
            posterior = self.loaded = self.loaded or self._cached()
            with history.guarded(quiet=history.brief and self.learns):
                changes = self._store.changes(history.scenario.name, posterior.upto, NEWEST)
                if not (
                    changes := changes[:BRIEF] if history.brief and not self.refits else changes
                ):
                    return self._refit(growth)
                for instance in dict.fromkeys(instance for instance, *_ in changes):
                    episodes = history.of(instance)
                    posterior.runs += sum(
                        len(e.runs) for e in episodes if e.revision > posterior.upto
                    )
                    if not self._is_due(growth):
                        posterior.learn(episodes)
                _, posterior.upto, posterior.last_key = changes[-1]
                self._unsaved += len(changes)
                self._refit(growth)
            if self._unsaved >= 8 * SAVE_EVERY:
                self.save()

    def save(self) -> None:
        with self._lock, self.history.guarded():
            if self.loaded and self._unsaved and self._cacheable and self.learns:
                self.loaded.save(self._cache)
                self._unsaved = 0
                remove_caches(self._store.folder, outdated_by=self._cache)

    def close(self) -> None:
        if not self.history.brief:
            self.save()
        with self._lock:
            self._store.close()

    @cached_property
    def layout(self) -> Layout:
        scenario = self.history.scenario
        layout = Layout.of(scenario.engines)
        return layout.on_scale(QualityScale()) if scenario.by_quality else layout

    def _is_due(self, growth: float) -> bool:
        assert self.loaded
        return self.refits and self.loaded.runs >= max(1, growth * self.loaded.fitted_runs)

    def _refit(self, growth: float) -> None:
        if (old := self.loaded) and self._is_due(growth):
            place = {"upto": old.upto, "last_key": old.last_key, "runs": old.runs}
            self.loaded = replace(self.fitted(self._newest()), **place, fitted_runs=old.runs)  # type: ignore[arg-type]
            self._unsaved += 8 * SAVE_EVERY

    def _newest(self, but: Collection[str] = (), most: int = NEWEST) -> list[Episode]:
        changes = self._store.changes(self.history.scenario.name, 0, most)
        instances = dict.fromkeys(instance for instance, *_ in changes if instance not in but)
        return [episode for instance in instances for episode in self.history.of(instance)]

    @cached_property
    def _cache(self) -> Path:
        """It is named for all that it grew from, so that a new release rebuilds it."""
        scenario, prior = self.history.scenario, PRIOR.stat()
        about = (scenario.name, scenario.signature()) if self.refits else None
        with PRIOR.open("rb") as file:
            file.seek(prior.st_size - 4096)  # a zip file ends with its members' checksums
            release = __version__, file.read(), Scenario().signature()
        return cache_path(self._store.folder, release, self.uses_prior, about)

    def _cached(self) -> Posterior:
        try:
            cached = Posterior.load(self._cache, self.layout) if self._cache.is_file() else None
        except Exception:  # whatever is wrong with a cache, it can be rebuilt
            cached = None
        if not cached:
            return self.initial()
        with self.history.guarded(quiet=True):
            return cached if self._store.has(cached.last_key, cached.upto) else self.initial()
        self._cacheable = False
        return cached
