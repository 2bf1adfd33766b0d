"""Keeps the model in step with the store. It is asked for forecasts, and told of runs.

numpy and the model are loaded only when a forecast is asked for.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from instaware.ledger import Ledger
from instaware.meeting import Meeting
from instaware.options import Options
from instaware.records import Episode
from instaware.store.caches import cache_path, remove_caches

if TYPE_CHECKING:
    from instaware.forecast import Forecast
    from instaware.knowledge import Knowledge
    from instaware.selection.layout import Layout
    from instaware.selection.menu import Menu

SAVE_EVERY = 16  # episodes; fewer are quicker to learn again than the cache is to write
NEWEST = 5000  # episodes learnt when the cache is far behind, as after a large import
BRIEF = 4 * SAVE_EVERY  # episodes that a single solve catches up on
# A target has no prior, so its model is fitted anew whenever its runs have doubled.
REFIT = 2.0
TARGET_AXES, TARGET_ROUNDS = 8, 6
FITTED_TERMS = 30_000  # episodes times terms in one fit, which bounds its time and memory


class Learner:
    def __init__(self, options: Options, tell: Callable[[str], None], brief: bool = False) -> None:
        self.options, self.tell, self.brief = options, tell, brief
        self.ledger = Ledger(options, tell, brief)
        self.store, self._lock = self.ledger.store, self.ledger.lock
        self._knowledge: Knowledge | None = None
        self._menus: dict[object, Menu] = {}
        self._unsaved = 0
        self._cacheable = True  # the cache may hold only what the store is known to hold

    def knowledge(self) -> "Knowledge":
        with self._lock:
            if self._knowledge is None:
                self._knowledge = self._load()
                self._catch_up()
            return self._knowledge

    def untaught(self) -> "Knowledge":
        """What is known before the store is read."""
        from instaware.knowledge import PRIOR, Knowledge

        if self.options.target:
            return self.fitted([])
        shipped = Knowledge.load(PRIOR)
        return shipped if self.options.prior else Knowledge.blank(shipped.model.basis)

    def fitted(self, episodes: list[Episode]) -> "Knowledge":
        """A target's model, from these episodes alone."""
        from instaware.knowledge import Knowledge

        episodes = episodes[-FITTED_TERMS // len(self.layout.degrees) :]
        axes = min(TARGET_AXES, len({episode.instance for episode in episodes}) // 3)
        return Knowledge.fitted(episodes, self.layout, axes, TARGET_ROUNDS)

    @cached_property
    def layout(self) -> "Layout":
        from instaware.knowledge import LAYOUT
        from instaware.selection.layout import Layout

        spaces = {name: engine.space for name, engine in self.options.catalogue.items()}
        return Layout(spaces, complete=spaces) if self.options.target else LAYOUT

    def frozen(self, knowledge: "Knowledge") -> "Learner":
        """A learner that holds `knowledge` and never adds to it."""
        learner = Learner(replace(self.options, learn=False), self.tell)
        learner._knowledge = knowledge
        return learner

    def forecast(self, meeting: Meeting) -> "Forecast":
        import numpy as np

        from instaware.forecast import Forecast
        from instaware.selection.menu import tailored
        from instaware.selection.restarts import Restarts

        with self._lock:
            knowledge, earlier = self.knowledge(), self.ledger.history(meeting.key)
            belief = knowledge.belief(meeting.features, meeting.key, earlier)
            menu = self.menu(meeting, *meeting.engines)
        meeting.known_pace = knowledge.pace
        meeting.last_met = earlier[0].number if earlier else 0
        refuted = any(episode.status == "UNSAT" for episode in earlier)
        noise, restarts, seed = knowledge.model.spreads.noise, None, meeting.options.seed
        if self.options.target:
            if knowledge.runs and not self.options.defaults:
                menu = tailored(menu, belief, meeting.engines, seed)
            random = np.random.default_rng([seed, knowledge.runs]) if self.options.learn else None
            restarts = Restarts(menu, belief, noise, bool(knowledge.runs), random)
        size = meeting.features.get("variables", 0)
        return Forecast(menu, belief, noise, knowledge.pace, size, refuted, restarts)

    def recognises(self, meeting: Meeting) -> bool:
        with self._lock:
            return self.knowledge().model.recognises(meeting.features)

    def annotate(self, meeting: Meeting) -> None:
        """Notes on the runs what the model expected, unless it would have to be loaded for that.

        Not on probes: the features have seen how those ended.
        """
        if (knowledge := self._knowledge) and (runs := [r for r in meeting.runs if not r.probe]):
            from instaware.forecast import annotate

            with self._lock:
                belief = knowledge.belief(
                    meeting.features, meeting.key, self.ledger.history(meeting.key)
                )
            annotate(runs, belief, self.layout, knowledge.model.spreads.noise)

    def menu(self, meeting: Meeting, *engines: str) -> "Menu":
        from instaware.features.probes import PROBES
        from instaware.selection.menu import Menu, sampled_settings

        published, catalogue = tuple(map(meeting.published, engines)), self.options.catalogue
        open_ = tuple(name for name in engines if not catalogue[name].tuned_for(meeting.features))
        if (key := (published, open_)) not in self._menus:
            fixed = {name: meeting.engines[name] for name in open_}
            probes = [s for s in PROBES.values() if s.engine in engines and meeting.allows(s)]
            sampled = sampled_settings(self.layout, fixed, self.options.seed)
            self._menus[key] = Menu(
                self.layout, published if self.options.defaults else [*published, *probes, *sampled]
            )
        return self._menus[key]

    def record(self, episode: Episode, seconds: float = math.inf) -> None:
        """Commits the episode, and learns from it and from what other processes stored.

        A brief learner takes about `seconds` at most.
        """
        if not self.options.learn or not episode.runs:
            return
        with self._lock:
            if not self.ledger.commit([episode], seconds):
                if not self.brief:
                    self.knowledge().learn(episode)
                    self._cacheable = False
            elif not self.brief or (self._due(episode) and seconds > 1):
                self.knowledge()
                self._catch_up(episode)
                if self.brief or self._unsaved >= 8 * SAVE_EVERY:
                    self.save()

    def _due(self, episode: Episode) -> bool:
        return bool(self.options.target) or episode.number % SAVE_EVERY == 0

    def catch_up(self) -> None:
        """With all that is stored. A target's model is refitted unless hardly anything is new."""
        with self._lock:
            self.knowledge()
            self._catch_up(growth=1.1)

    def save(self) -> None:
        with self._lock, self.ledger.guarded():
            if self._knowledge and self._unsaved and self._cacheable and self.options.learn:
                self._knowledge.save(self._cache)
                self._unsaved = 0
                remove_caches(self.store.folder, outdated_by=self._cache)

    def close(self) -> None:
        if not self.brief:
            self.save()
        with self._lock:
            self.store.close()

    @cached_property
    def _cache(self) -> Path:
        """Named for the prior that it grew from, so that a new release rebuilds it."""
        import zipfile

        from instaware import __version__
        from instaware.knowledge import PRIOR

        with zipfile.ZipFile(PRIOR) as prior:
            release = [__version__, *(member.CRC for member in prior.infolist())]
        about = None
        if target := self.options.target:
            source = target.features if isinstance(target.features, str | list) else None
            about = target.name, (target.space.parameters, target.space.default, source)
        return cache_path(self.store.folder, release, self.options.prior, about)

    def _load(self) -> "Knowledge":
        from instaware.knowledge import Knowledge

        try:
            cached = Knowledge.load(self._cache, self.layout)
        except Exception:  # whatever is wrong with a cache, it can be rebuilt
            return self.untaught()
        with self.ledger.guarded():
            return cached if self.store.key_of(cached.upto) == cached.last_key else self.untaught()
        self._cacheable = False
        return cached

    def _catch_up(self, newest: Episode | None = None, growth: float = REFIT) -> None:
        knowledge = self._knowledge
        assert knowledge
        with self.ledger.guarded():
            episodes: Iterable[Episode] = [newest] if newest else []
            if not newest or newest.number != knowledge.upto + 1:
                brief = self.brief and not self.options.target
                episodes = self.ledger.newest(NEWEST, knowledge.upto, BRIEF if brief else NEWEST)
            if self.options.target:
                episodes = list(episodes)
                runs = knowledge.runs + sum(len(episode.runs) for episode in episodes)
                if runs and runs >= growth * knowledge.fitted_runs:
                    return self._refit(runs)
            for episode in episodes:
                knowledge.learn(episode)
                knowledge.upto, knowledge.last_key = episode.number, episode.key
                self._unsaved += 1

    def _refit(self, runs: int) -> None:
        if episodes := list(self.ledger.newest(NEWEST)):
            last = episodes[-1]
            self._knowledge = replace(
                self.fitted(episodes),
                upto=last.number,
                last_key=last.key,
                runs=runs,
                fitted_runs=runs,
            )
            self._unsaved += 8 * SAVE_EVERY
