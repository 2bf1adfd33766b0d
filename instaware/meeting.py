"""What is known during one meeting with an instance, however its runs are made."""

import hashlib
import math
import threading
from collections.abc import Callable
from dataclasses import replace

from instaware.deadline import Deadline
from instaware.options import Options
from instaware.records import Episode, Features, Run, Setting, Status
from instaware.solvers.search import Search


class Meeting:
    """The model, the schedule and the store see only this. `advance` may be called from several
    threads, for different settings."""

    key: str  # a digest of the instance
    features: Features

    def __init__(self, options: Options, deadline: Deadline, tell: Callable[[str], None]) -> None:
        self.options, self.deadline, self.tell = options, deadline, tell
        self.engines = options.engines()
        self.runs: list[Run] = []
        self.live: dict[Setting, Search] = {}  # searches that can go on, least recently used first
        self.busy: list[Setting] = []
        self.crashed: list[Run] = []
        self.lock = threading.RLock()
        self.literals = self.steps = 0
        self.status: Status = "UNKNOWN"
        self.winner: Run | None = None
        self.assignment: list[int] | None = None
        self.output = ""
        self.known_pace = 1.0
        self.last_met = 0  # varies the seeds, so that meeting an instance again tells something new
        self.refine_at = math.inf  # the cost from which `refine` is worth its time
        self._until_answered = Deadline(within=deadline)

    def advance(self, setting: Setting, cost: float, to_the_end: bool = False) -> Run:
        """Searches under `setting`. It stops early once any search has the answer, unless
        `to_the_end`."""
        raise NotImplementedError

    def refine(self) -> None:
        """Adds the features that only a hard instance pays for."""

    def close(self) -> None:
        self._until_answered.stop()

    @property
    def cost(self) -> float:
        return sum(run.cost for run in self.runs if not any(run is c for c in self.crashed))

    @property
    def pace(self) -> float:
        """Seconds here for each reference second, going by the local search so far."""
        runs = [run for run in self.runs if not self.is_complete(run.setting.engine)]
        weight = 0.05  # seconds of search that the machine's known pace counts for
        seconds = weight * self.known_pace + sum(run.seconds for run in runs)
        return seconds / (weight + sum(run.cost for run in runs))

    @property
    def over(self) -> bool:
        return not (self._until_answered.left() and self.usable())

    def is_complete(self, engine: str) -> bool:
        return self.options.catalogue[engine].complete

    def usable(self) -> list[str]:
        return list(self.engines)

    def allows(self, setting: Setting) -> bool:
        fixed = self.engines.get(setting.engine)
        return fixed is not None and all(setting.params.get(k, v) == v for k, v in fixed.items())

    def published(self, name: str) -> Setting:
        """The engine's published defaults, for the parameters that the user left open."""
        engine = self.options.catalogue[name]
        params = engine.defaults(lambda: self.features) | self.engines[name]
        return Setting(name, engine.space.complete(params))

    def episode(self, name: str, runs: list[Run]) -> Episode:
        made = [replace(run, position=at) for at, run in enumerate(runs) if run.cost]
        target = self.options.target_name
        return Episode(self.key, name, self.status, dict(self.features), made, target=target)

    def next_seed(self) -> int:
        return seed_of(self.options.seed, len(self.runs) + 1000 * self.last_met)


def seed_of(*parts: object) -> int:
    """From 1 to a billion, which every solver takes."""
    digest = hashlib.sha256(" ".join(map(str, parts)).encode()).digest()
    return 1 + int.from_bytes(digest[:8]) % 10**9
