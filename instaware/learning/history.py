"""One scenario's part of the store. Trouble with the store costs one note, never an answer."""

import contextlib
import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from instaware.engines.local.calibration import machine, machine_factor
from instaware.engines.scenario import Scenario
from instaware.errors import cause_of
from instaware.records import Episode, Params, Run
from instaware.store.database import Store

MOST_EPISODES = 100  # of one instance, that are learnt from


class History:
    """A `brief` one serves a single solve, and waits less for other processes."""

    def __init__(
        self,
        scenario: Scenario,
        home: str | os.PathLike[str] | None,
        tell: Callable[[str], None],
        brief: bool = False,
    ) -> None:
        self.scenario, self.brief, self._tell = scenario, brief, tell
        self.store, self.lock = Store(home, self._skipping), threading.RLock()
        self._waits = (0.1, 5.0) if brief else (2.0, 10.0)  # for a lock, to read and to write
        self.store.read_wait, self.store.write_wait = self._waits
        self._told: set[str] = set()

    @cached_property
    def factor(self) -> float:
        """This machine's seconds for each stored one. It is measured once and kept in the store, so
        neither load nor other machines' runs can move it. A target's times are taken as they come."""
        if not self.scenario.built_in:
            return 1.0
        with self.lock, self.guarded(quiet=True):
            return self.store.factor(machine()) or machine_factor()
        return machine_factor()

    def commit(self, episodes: list[Episode], seconds: float = math.inf) -> bool:
        """Adds new episodes, or more runs of stored ones. A brief one waits about `seconds` at most."""
        store, stored = self.store, False
        with self.lock:
            if self.brief:
                store.write_wait = min(store.write_wait, seconds + 0.15)
            with self.guarded():
                factors = {machine(): self.factor} if self.scenario.built_in else {}
                store.add(self.scaled(episodes, 1 / self.factor), factors)
                stored = True
            # A store that stays locked must not stall a stream at every instance.
            store.read_wait, store.write_wait = self._waits if stored else (0.05, 0.05)
        return stored

    @staticmethod
    def scaled(episodes: Iterable[Episode], factor: float) -> list[Episode]:
        def scale(run: Run) -> Run:
            predicted = None if run.predicted is None else run.predicted + math.log10(factor)
            return replace(run, cost=run.cost * factor, predicted=predicted and round(predicted, 3))

        return [replace(episode, runs=list(map(scale, episode.runs))) for episode in episodes]

    def of(self, instance: str, most: int = MOST_EPISODES) -> list[Episode]:
        """Returns an instance's latest episodes, oldest first."""
        with self.lock, self.guarded(quiet=self.brief):
            return list(self.applying(self.store.history(instance, self.scenario.name, most)))
        return []

    def names(self) -> list[tuple[str, str, int]]:
        """Returns each stored instance and name, with how many episodes it has."""
        with self.lock, self.guarded():
            return self.store.names(self.scenario.name)
        return []

    def episodes(self) -> Iterator[Episode]:
        return self.applying(self.store.episodes(self.scenario.name))

    def applying(self, episodes: Iterable[Episode]) -> Iterator[Episode]:
        """Yields this scenario's, with the runs whose settings it still has."""
        for episode in episodes:
            if episode.target == self.scenario.name:
                adopted = (
                    (run, self.scenario.adopt(run.setting, self._first)) for run in episode.runs
                )
                yield replace(
                    episode, runs=[replace(run, setting=now) for run, now in adopted if now]
                )

    @contextlib.contextmanager
    def guarded(self, quiet: bool = False) -> Iterator[None]:
        """A solve's impatient read is `quiet`: it may only have met another's write."""
        try:
            yield
        except Exception as error:
            if not quiet:
                self._once("not learning", cause_of(error))

    def _skipping(self, cause: str) -> None:
        self._once("passing over part of the store", cause)

    def _once(self, what: str, cause: str) -> None:
        if what not in self._told:
            self._told.add(what)
            self._tell(f"{what}: {cause}")

    @cached_property
    def _first(self) -> Params:
        first = self.store.first(self.scenario.name)
        return next((run.setting.params for episode in first for run in episode.runs), {})
