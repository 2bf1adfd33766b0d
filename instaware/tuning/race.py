"""The racing core. It knows instances only by number, and nothing of how a run is made."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count, takewhile
from random import Random

from instaware.deadline import Deadline, Expired
from instaware.records import Params, Setting
from instaware.selection.menu import CHANGES
from instaware.space import Space

SHORTEST_CAP = 0.001
# A challenger may trail by this many of the standard deviations that exponential runs would have.
MARGIN = 0.7
INCUMBENT_SHARE = 0.1  # of the time, for its further runs
OPENING_SHARE, OPENING_SAMPLES = 0.1, 4  # of the budget; and under each cap
BRIEFLY = 5  # times the incumbent's usual cost, or a twentieth of the cutoff
MOST_PAIRS = 2000
MOST_IDLE = 2000  # steps in a row that needed no run, which shows the space to be used up


@dataclass(frozen=True)
class Timing:
    """`cost` is a lower bound unless `finished`. `stages` are a pipeline's parts of it."""

    cost: float
    finished: bool
    stages: tuple[float, ...] = ()


@dataclass
class Race:
    """Pair `i` is instance `i % instances` under its seed number `i // instances`. The incumbent
    has run the first `length` pairs. Any number of threads may propose at once.

    `run(setting, pair, cap)` makes a run; None says that its instance is unusable.
    """

    run: Callable[[Setting, int, float], Timing | None]
    space: Space
    incumbent: Setting
    fixed: Params
    instances: int
    cutoff: float
    penalty: float
    deadline: Deadline
    deterministic: bool = False
    on_step: Callable[[], None] = lambda: None
    results: dict[Setting, dict[int, Timing]] = field(default_factory=lambda: defaultdict(dict))
    length: int = 0

    def __post_init__(self) -> None:
        self.lock = threading.RLock()
        self.budget = self.deadline.left()
        self.most_pairs = self.instances if self.deterministic else max(MOST_PAIRS, self.instances)
        self.unusable: set[int] = set()
        self.runs = self._idle = 0
        self._extending = 0.0  # seconds
        self._standing: tuple[object, list[float]] = None, []
        self._claimed: set[tuple[Setting, int]] = set()
        self._changed = threading.Condition(self.lock)

    def setting(self, params: Params) -> Setting:
        return Setting(self.incumbent.engine, params)

    def known(self, setting: Setting, pair: int) -> float | None:
        """The run's penalised cost; None if it has not been made, or was capped."""
        if pair % self.instances in self.unusable:
            return 0.0
        if not (timing := self.results.get(setting, {}).get(pair)):
            return None
        if timing.cost >= self.cutoff * (1 if timing.finished else 0.99):
            return self.penalty * self.cutoff
        return timing.cost if timing.finished else None

    def cost(self, setting: Setting, pair: int, bound: float = math.inf) -> float:
        """Infinite if it is over `bound`, which is as far as the run is allowed to go."""
        with self.lock:
            self._changed.wait_for(lambda: (setting, pair) not in self._claimed)
            earlier = self.results.get(setting, {}).get(pair)
            wanted = self.known(setting, pair) is None and bound > (earlier.cost if earlier else 0)
            if wanted:
                self._claimed.add((setting, pair))
        if wanted:
            self._make(setting, pair, max(min(bound, self.cutoff), SHORTEST_CAP))
        cost = self.known(setting, pair)
        return math.inf if cost is None or cost > bound else cost

    def total(self, setting: Setting, pairs: Iterable[int], bound: float = math.inf) -> float:
        total = 0.0
        for pair in pairs:
            if (total := total + self.cost(setting, pair, bound - total)) == math.inf:
                break
        return total

    def standing(self) -> tuple[Setting, list[float]]:
        """The incumbent, and its cost on each of its pairs."""
        with self.lock:
            if self._standing[0] != (key := (self.incumbent, len(self.unusable))):
                self._standing = key, []
            costs = self._standing[1]
            costs += [self.known(self.incumbent, p) or 0 for p in range(len(costs), self.length)]
            return self.incumbent, list(costs)

    def mean(self) -> float:
        """The incumbent's."""
        costs = self.standing()[1]
        return sum(costs) / max(len(costs) - costs.count(0), 1)

    def challenge(self, setting: Setting, random: Random, margin: float = MARGIN) -> bool:
        """Runs it on the incumbent's pairs for as long as it keeps up; True if it takes over."""
        while True:
            incumbent, theirs = self.standing()
            if setting == incumbent:
                return False
            lead = squares = 0.0
            for done, pair in enumerate(self._order(setting, theirs, random), 1):
                squares += min(theirs[pair], self.cutoff) ** 2
                slack = margin * math.sqrt(squares * (1 - done / len(theirs)))
                lead += theirs[pair] - self.cost(setting, pair, theirs[pair] + lead + slack)
                if lead < -slack or (lead <= 0 and theirs[pair] >= self.cutoff):
                    return False
            with self.lock:
                if (incumbent, len(theirs)) == (self.incumbent, self.length):  # else it moved on
                    self.incumbent = setting if lead > 0 else incumbent
                    return lead > 0

    def _order(self, setting: Setting, costs: list[float], random: Random) -> Iterator[int]:
        """From a random pair on. Time-outs come last, since they are dear. But one is tried
        briefly first: solving it would outweigh any deficit on the easy pairs."""
        start, first = random.randrange(len(costs)), None
        if late := {pair for pair, cost in enumerate(costs) if cost >= self.cutoff}:
            usual = sum(cost for cost in costs if cost < self.cutoff) / max(
                len(costs) - len(late), 1
            )
            pair = random.choice(sorted(late))
            if self.cost(setting, pair, max(BRIEFLY * usual, self.cutoff / 20)) < self.cutoff:
                yield (first := pair)
        for pair in chain(range(start, len(costs)), range(start)):
            if pair not in late:
                yield pair
        yield from sorted(late - {first})

    def extend(self, force: bool = False) -> None:
        """Gives the incumbent another pair, if that is within its share of the time."""
        left = self.deadline.left()
        due = (
            force
            or self._idle > MOST_IDLE // 100
            or self._extending <= INCUMBENT_SHARE * (self.budget - left)
        )
        incumbent, pair = self.incumbent, self.length
        if due and pair < self.most_pairs and (force or (incumbent, pair) not in self._claimed):
            self.cost(incumbent, pair)
            with self.lock:
                self._extending += left - self.deadline.left()
                self.length += (incumbent, pair) == (self.incumbent, self.length)

    def open(self, random: Random, guess: Setting) -> None:
        """Finds a first incumbent under caps that grow, each on another instance. A default can
        be a hundred times too slow, and every challenger would be allowed as long."""
        default, until = self.incumbent, self.deadline.left() - OPENING_SHARE * self.budget
        caps = (max(self.cutoff / 500, 0.01) * 2.5**n for n in count())
        tries = (
            (setting, level % self.instances, cap)
            for level, cap in enumerate(takewhile(lambda cap: cap < self.cutoff, caps))
            for setting in (default, guess, *(self.sample(random) for _ in range(OPENING_SAMPLES)))
        )
        for setting, pair, cap in tries:
            if self.length or self.deadline.left() - cap < until:
                break
            if 0 < self.cost(setting, pair, cap) < math.inf:
                guess = setting
                break
        with self.lock:
            self.incumbent = self.incumbent if self.length else guess
        while not self.mean():
            self.step()
            self.extend(force=True)
        self.challenge(default, random)

    def sample(self, random: Random) -> Setting:
        """Half the time near the default, since in a large space most settings are poor."""
        share = random.choice([1, CHANGES / len(self.space.parameters)])
        return self.setting(self.space.sample(random, self.fixed, share))

    def step(self) -> None:
        """Proposers call this between settings. It raises `Expired` when there is no more to do."""
        self.deadline.check()
        self._idle += 1
        if self._idle > MOST_IDLE or len(self.unusable) == self.instances:
            raise Expired
        self.on_step()

    def resume(self) -> None:
        """Given earlier `results`: the incumbent was the best of those that got furthest. Its
        gaps, where the instances have changed, are filled now."""

        def reach(setting: Setting) -> tuple[int, float]:
            costs = [self.known(setting, pair) for pair in self.results.get(setting, ())]
            return len(costs) - costs.count(None), -sum(filter(None, costs))

        self.incumbent = max([self.incumbent, *self.results], key=reach)
        for pair in range(max(self.results.get(self.incumbent, ()), default=-1) + 1):
            self.cost(self.incumbent, pair)
            self.length = pair + 1

    def _make(self, setting: Setting, pair: int, cap: float) -> None:
        try:
            self.deadline.check()
            timing = self.run(setting, pair, cap)
            with self.lock:
                if timing:
                    self.results[setting][pair] = timing
                else:
                    self.unusable.add(pair % self.instances)
                self.runs, self._idle = self.runs + 1, 0
            if timing and not timing.finished:
                self.deadline.check()  # cut short by the budget, so it decides nothing
        finally:
            with self.lock:
                self._claimed.remove((setting, pair))
                self._changed.notify_all()
