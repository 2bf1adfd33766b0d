"""Keeps the model in step with the store. Trouble with the store costs one note, never an answer.

numpy and the model are loaded only when a forecast is asked for.
"""

import contextlib
import math
import os
import threading
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from instaware.attempt import Attempt
from instaware.options import Options
from instaware.records import Episode
from instaware.solvers.engines import ENGINES
from instaware.store.database import Store, StoreError

if TYPE_CHECKING:
    from instaware.forecast import Forecast
    from instaware.knowledge import Knowledge
    from instaware.selection.menu import Menu

SAVE_EVERY = 16  # episodes; fewer are quicker to learn again than the cache is to write
NEWEST = 5000  # episodes learnt when the cache is far behind, as after a large import
BRIEF = 4 * SAVE_EVERY  # episodes that a single solve catches up on


class Learner:
    def __init__(self, options: Options, tell: Callable[[str], None], brief: bool = False) -> None:
        self.options, self.tell, self.brief = options, tell, brief
        self.store = Store(options.home)
        self._waits = (0.1, 5.0) if brief else (2.0, 10.0)  # for a lock, to read and to write
        self.store.read_wait, self.store.write_wait = self._waits
        self._lock = threading.RLock()
        self._knowledge: Knowledge | None = None
        self._menus: dict[object, Menu] = {}
        self._unsaved = 0
        self._cacheable = True  # the cache may hold only what the store is known to hold
        self._complained = False

    def knowledge(self) -> "Knowledge":
        with self._lock:
            if self._knowledge is None:
                self._knowledge = self._load()
                self._catch_up(self._knowledge)
            return self._knowledge

    def untaught(self) -> "Knowledge":
        """What is known before the store is read."""
        from instaware.knowledge import PRIOR, Knowledge

        shipped = Knowledge.load(PRIOR)
        return shipped if self.options.prior else Knowledge.blank(shipped.model.basis)

    def frozen(self, knowledge: "Knowledge") -> "Learner":
        """A learner that holds `knowledge` and never adds to it."""
        learner = Learner(replace(self.options, learn=False), self.tell)
        learner._knowledge = knowledge
        return learner

    def forecast(self, attempt: Attempt) -> "Forecast":
        from instaware.forecast import Forecast

        with self._lock:
            knowledge, earlier = self.knowledge(), self.history(attempt.key)
            belief = knowledge.belief(attempt.features, attempt.key, earlier)
            attempt.known_pace = knowledge.pace
            attempt.last_met = earlier[0].number if earlier else 0
            refuted = any(episode.status == "UNSAT" for episode in earlier)
            noise = knowledge.model.spreads.noise
            menu, size = self.menu(attempt, *attempt.engines), attempt.features["variables"]
            return Forecast(menu, belief, noise, knowledge.pace, size, refuted)

    def recognises(self, attempt: Attempt) -> bool:
        with self._lock:
            return self.knowledge().model.recognises(attempt.features)

    def annotate(self, attempt: Attempt) -> None:
        """Notes on the runs what the model expected, unless it would have to be loaded for that.

        Not on probes: the features have seen how those ended.
        """
        if (
            self._knowledge
            and attempt.engines
            and (runs := [r for r in attempt.runs if not r.probe])
        ):
            self.forecast(attempt).annotate(runs)

    def menu(self, attempt: Attempt, *engines: str) -> "Menu":
        from instaware.features.probes import PROBES
        from instaware.knowledge import LAYOUT
        from instaware.selection.menu import Menu, sampled_settings

        published = tuple(map(attempt.published, engines))
        open_ = tuple(name for name in engines if not ENGINES[name].tuned_for(attempt.features))
        if (key := (published, open_)) not in self._menus:
            fixed = {name: attempt.engines[name] for name in open_}
            probes = [s for s in PROBES.values() if s.engine in engines and attempt.allows(s)]
            sampled = sampled_settings(LAYOUT, fixed, self.options.seed)
            self._menus[key] = Menu(
                LAYOUT, published if self.options.defaults else [*published, *probes, *sampled]
            )
        return self._menus[key]

    def history(self, instance: str) -> list[Episode]:
        with self._lock, self._guarded():
            return self.store.history(instance)
        return []

    def record(self, episode: Episode, seconds: float = math.inf) -> None:
        """Commits the episode, and learns from it and from what other processes stored.

        A brief learner takes about `seconds` at most.
        """
        if not self.options.learn or not episode.runs:
            return
        with self._lock:
            store, stored = self.store, 0
            if self.brief:
                store.write_wait = min(store.write_wait, seconds + 0.15)
            with self._guarded(writing=True):
                stored = store.add([episode])
            # A store that stays locked must not stall a stream at every instance.
            store.read_wait, store.write_wait = self._waits if stored else (0.05, 0.05)
            if not stored:
                if not self.brief:
                    self.knowledge().learn(episode)
                    self._cacheable = False
            elif not self.brief or (episode.number % SAVE_EVERY == 0 and seconds > 1):
                self._catch_up(self.knowledge(), episode)
                if self.brief or self._unsaved >= 8 * SAVE_EVERY:
                    self.save()

    def save(self) -> None:
        with self._lock, self._guarded():
            if self._knowledge and self._unsaved and self._cacheable and self.options.learn:
                self._knowledge.save(self._cache)
                self._unsaved = 0
                self.store.remove_caches(but=self._cache.name.split("-")[1])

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
            stamp = zlib.crc32(repr([__version__, *(m.CRC for m in prior.infolist())]).encode())
        kind = "prior" if self.options.prior else "blank"
        return self.store.folder / f"posterior-{stamp:08x}-{kind}.npz"

    def _load(self) -> "Knowledge":
        from instaware.knowledge import Knowledge

        try:
            cached = Knowledge.load(self._cache)
        except Exception:  # whatever is wrong with a cache, it can be rebuilt
            return self.untaught()
        with self._guarded():
            return cached if self.store.key_of(cached.upto) == cached.last_key else self.untaught()
        self._cacheable = False
        return cached

    def _catch_up(self, knowledge: "Knowledge", newest: Episode | None = None) -> None:
        with self._guarded():
            if newest and newest.number == knowledge.upto + 1:
                episodes = iter([newest])
            else:
                start = max(knowledge.upto, self.store.last() - NEWEST)
                episodes = self.store.episodes(start, BRIEF if self.brief else NEWEST)
            for episode in episodes:
                knowledge.learn(episode)
                knowledge.upto, knowledge.last_key = episode.number, episode.key
                self._unsaved += 1

    @contextlib.contextmanager
    def _guarded(self, writing: bool = False) -> Iterator[None]:
        try:
            yield
        except (StoreError, OSError) as error:
            # A solve's impatient read may only have met another's write; its own write will tell.
            if not self._complained and (writing or not (self.brief and self.options.learn)):
                self.tell(f"not learning: {error}")
                self._complained = True


def import_runs(
    file: str | os.PathLike[str], home: str | os.PathLike[str] | None = None
) -> tuple[int, int]:
    """Merges an exported CSV into the store. Returns how many runs were new, and how many not."""
    from instaware.store.exchange import read_csv

    episodes = list(read_csv(file))
    learner = Learner(Options(home=home), lambda note: None)
    added = learner.store.add(episodes)
    learner.knowledge()  # now, so that no later solve has to catch up
    learner.close()
    return added, sum(len(episode.runs) for episode in episodes) - added
