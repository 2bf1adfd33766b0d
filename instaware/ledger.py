"""One target's part of the store. Trouble with the store costs one note, never an answer."""

import contextlib
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from instaware.options import Options
from instaware.records import Episode, Params, Run, Setting
from instaware.store.database import Store, StoreError


class Ledger:
    """A `brief` one serves a single solve, and waits less for other processes."""

    def __init__(self, options: Options, tell: Callable[[str], None], brief: bool) -> None:
        self.options, self.tell, self.brief = options, tell, brief
        self.store, self.lock = Store(options.home), threading.RLock()
        self._waits = (0.1, 5.0) if brief else (2.0, 10.0)  # for a lock, to read and to write
        self.store.read_wait, self.store.write_wait = self._waits
        self._complained = False

    def commit(self, episodes: list[Episode], seconds: float = math.inf) -> bool:
        """Adds new episodes, or more runs of stored ones. A brief one takes about `seconds` at most."""
        store, stored = self.store, False
        with self.lock:
            if self.brief:
                store.write_wait = min(store.write_wait, seconds + 0.15)
            with self.guarded(writing=True):
                store.add(episodes)
                stored = True
            # A store that stays locked must not stall a stream at every instance.
            store.read_wait, store.write_wait = self._waits if stored else (0.05, 0.05)
        return stored

    def history(self, instance: str, most: int = 4) -> list[Episode]:
        with self.lock, self.guarded():
            return list(self.applying(self.store.history(instance, self.options.target_name, most)))
        return []

    def episodes(self, after: int = 0, limit: int = 2**62) -> Iterator[Episode]:
        return self.applying(self.store.episodes(after, limit, self.options.target_name))

    def newest(self, count: int, after: int = 0, limit: int = 2**62) -> Iterator[Episode]:
        """Oldest first."""
        return self.episodes(
            self.store.before_newest(count, self.options.target_name, after), limit
        )

    def applying(self, episodes: Iterable[Episode]) -> Iterator[Episode]:
        """This target's, with the runs whose settings its space still has."""
        for episode in episodes:
            if episode.target == self.options.target_name:
                if self.options.target:
                    episode.runs = list(self._adopted(episode))
                yield episode

    @contextlib.contextmanager
    def guarded(self, writing: bool = False) -> Iterator[None]:
        try:
            yield
        except (StoreError, OSError) as error:
            # A solve's impatient read may only have met another's write; its own write will tell.
            if not self._complained and (writing or not (self.brief and self.options.learn)):
                self.tell(f"not learning: {error}")
                self._complained = True

    def _adopted(self, episode: Episode) -> Iterator[Run]:
        for run in episode.runs:
            params = self.options.target.space.adopt(run.setting.params, self._former_default)
            if params is not None:
                yield replace(run, setting=Setting(run.setting.engine, params))

    @cached_property
    def _former_default(self) -> Params:
        """Every command gives a new target its defaults first."""
        first = self.store.episodes(0, 1, self.options.target_name)
        return next((run.setting.params for episode in first for run in episode.runs), {})
