"""The racing core. It knows instances only by number, and nothing of how a run is made."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, takewhile
from random import Random

from instaware.deadline import Deadline, Expired
from instaware.evaluation.comparison import penalised
from instaware.records import Params, Run, Setting
from instaware.space import CHANGES, Space

SHORTEST_CAP = 0.001
# A challenger may trail by this many of the standard deviations that exponential runs would have.
MARGIN = 0.7
INCUMBENT_SHARE = 0.1  # of the time, for its further runs
THIN_SHARE = 0.33  # in its place, while its pairs are few for the number of settings
OPENING_SHARE, OPENING_SAMPLES = 0.1, 4  # of the budget; and under each cap
OPENING_RUNS = 12  # in its place where the budget is in runs, or a third of those
ENGINES_SHARE, ENGINES_PAIRS = 0.3, 12  # of the budget, and pairs, for choosing among engines
BRIEFLY = 5  # times the incumbent's usual cost, or a twentieth of the cutoff
MOST_PAIRS = 2000
MOST_IDLE = 2000  # steps in a row that needed no run, which shows the space to be used up


@dataclass
class Race:
    """Pair `i` is instance `i % instances` under its seed number `i // instances`. The incumbent
    has run the first `length` pairs. Any number of threads may propose at once.

    `run(setting, pair, cap)` makes a run; None says that its instance is unusable. `space`
    and `fixed` are those of the incumbent's engine. With `most_runs`, nothing goes by the clock but
    the deadline, so that a race repeats.
    """

    run: Callable[[Setting, int, float], Run | None]
    space: Space
    incumbent: Setting
    fixed: Params
    instances: int
    cutoff: float
    penalty: float
    deadline: Deadline
    deterministic: bool = False
    on_step: Callable[[], None] = lambda: None
    results: dict[Setting, dict[int, Run]] = field(default_factory=lambda: defaultdict(dict))
    length: int = 0
    most_runs: float = math.inf
    most_cost: float = math.inf  # of all its runs

    def __post_init__(self) -> None:
        self.lock = threading.RLock()
        self.budget = self.deadline.left()
        self.most_pairs = self.instances if self.deterministic else max(MOST_PAIRS, self.instances)
        self.unusable: set[int] = set()
        self.failures = defaultdict[Setting, set[int]](set)  # the pairs on which each has failed
        self._failing_pairs: dict[
            int, int
        ] = {}  # for each instance on which a run failed, one such pair
        self.runs = self._idle = 0
        self.total_cost = 0.0
        self._extending = 0.0  # of what is `spent`
        self._standing: tuple[object, list[float]] = None, []
        self._claimed: set[tuple[Setting, int]] = set()
        self._changed = threading.Condition(self.lock)

    @property
    def counts_runs(self) -> bool:
        return self.most_runs < math.inf

    def spent(self) -> float:
        """Returns the runs, or the seconds, that have been used."""
        return self.runs if self.counts_runs else self.budget - self.deadline.left()

    def used(self) -> float:
        """Returns the share that is gone of the tightest budget."""
        whole = self.most_runs if self.counts_runs else self.budget
        return min(max(self.spent() / whole, self.total_cost / self.most_cost), 1)

    def setting(self, params: Params) -> Setting:
        return Setting(self.incumbent.engine, params)

    def of_its_engine(self) -> dict[Setting, dict[int, Run]]:
        """Returns a copy of the results of the incumbent's engine."""
        with self.lock:
            engine = self.incumbent.engine
            return {
                s: dict(runs) for s, runs in self.results.items() if runs and s.engine == engine
            }

    def known(self, setting: Setting, pair: int) -> float | None:
        """The run's penalised cost; None if it has not been made, or was capped."""
        if pair % self.instances in self.unusable:
            return 0.0
        if not (run := self.results.get(setting, {}).get(pair)):
            return None
        return None if run.is_cut(self.cutoff) else penalised(run, self.cutoff, self.penalty)

    def record(self, setting: Setting, pair: int, run: Run) -> None:
        self.results[setting][pair] = run
        if run.failed:
            self.failures[setting].add(pair)
            self._failing_pairs.setdefault(pair % self.instances, pair)

    def has_failed(self, setting: Setting) -> bool:
        """An instance on which every setting fails is not held against any."""
        return any(
            pair % self.instances not in self.unusable
            for pair in list(self.failures.get(setting, ()))
        )

    def is_sound(self, setting: Setting, run: bool = True) -> bool:
        """Returns whether it has never failed, not even where others have. With `run`, it is
        tried there if it has not been."""
        for pair in list(self._failing_pairs.values()):
            if run and not self.has_failed(setting):
                self.cost(setting, pair)
            if self.known(setting, pair) is None:
                return False
        return not self.has_failed(setting)

    def elect(self, run: bool = True) -> bool:
        """Makes the incumbent the best of the sound settings that got furthest, if there is one."""

        def reach(setting: Setting) -> tuple[int, float]:
            costs = [self.known(setting, pair) for pair in list(self.results.get(setting, ()))]
            return len(costs) - costs.count(None), -sum(filter(None, costs))

        for setting in sorted([self.incumbent, *self.results], key=reach, reverse=True):
            if self.is_sound(setting, run):
                with self.lock:
                    self.incumbent, self.length = setting, 0
                    while (
                        self.length < self.most_pairs
                        and self.known(setting, self.length) is not None
                    ):
                        self.length += 1
                    self._standing = None, []
                return True
        return False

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
        """Returns the incumbent's mean penalised cost."""
        costs = self.standing()[1]
        usable = sum(pair % self.instances not in self.unusable for pair in range(len(costs)))
        return sum(costs) / usable if usable else math.nan

    def challenge(self, setting: Setting, random: Random, margin: float = MARGIN) -> bool:
        """Runs it on the incumbent's pairs for as long as it keeps up; True if it takes over."""
        while True:
            incumbent, theirs = self.standing()
            if setting == incumbent or not theirs or self.has_failed(setting):
                return False
            # An incumbent that has failed stays only until any sound setting is found.
            if self.has_failed(incumbent) and self.is_sound(setting) and self.elect():
                return self.incumbent == setting
            if (lead := self._lead(setting, theirs, random, margin)) is None:
                return False
            if lead > 0 and not self.is_sound(setting):
                return False
            with self.lock:
                if (incumbent, len(theirs)) == (self.incumbent, self.length):  # else it moved on
                    self.incumbent = setting if lead > 0 else incumbent
                    return lead > 0

    def _lead(
        self, setting: Setting, theirs: list[float], random: Random, margin: float
    ) -> float | None:
        """Returns by how much it beats the incumbent's costs, or None once it is too far behind."""
        lead = squares = 0.0
        for done, pair in enumerate(self._order(setting, theirs, random), 1):
            squares += min(theirs[pair], self.cutoff) ** 2
            slack = margin * math.sqrt(squares * (1 - done / len(theirs)))
            lead += theirs[pair] - self.cost(setting, pair, theirs[pair] + lead + slack)
            behind = lead < -slack or (lead <= 0 and theirs[pair] >= self.cutoff)
            if behind or self.has_failed(setting):
                return None
        return lead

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
        spent = self.spent()
        idle = self._idle > MOST_IDLE // 100
        # The best of many settings on a few pairs is only the luckiest.
        thin = not self.counts_runs and self.length**2 < len(self.results)
        due = force or idle or self._extending <= (THIN_SHARE if thin else INCUMBENT_SHARE) * spent
        incumbent, pair = self.incumbent, self.length
        if due and pair < self.most_pairs and (force or (incumbent, pair) not in self._claimed):
            self.cost(incumbent, pair)
            with self.lock:
                self._extending += self.spent() - spent
                if (incumbent, pair) == (self.incumbent, self.length):
                    self.length += 1
        if self._failing_pairs and not self.is_sound(self.incumbent):
            self.elect()

    def open(self, random: Random, guesses: Sequence[Setting] = ()) -> None:
        """Finds a first incumbent under caps that grow, each on another instance. A default can
        be a hundred times too slow, and every challenger would be allowed as long."""
        default, until = self.incumbent, self.deadline.left() - OPENING_SHARE * self.budget
        several = any(guess.engine != default.engine for guess in guesses)
        caps = (max(self.cutoff / 500, 0.01) * 2.5**n for n in count())
        tries = (
            (setting, level % self.instances, cap)
            for level, cap in enumerate(takewhile(lambda cap: cap < self.cutoff, caps))
            for setting in (
                default,
                *guesses,
                *(self.sample(random) for _ in range(0 if several else OPENING_SAMPLES)),
            )
        )
        first = guesses[0] if guesses else default
        for setting, pair, cap in tries:
            over = (
                self.runs >= min(OPENING_RUNS, self.most_runs // 3)
                if self.counts_runs
                else self.deadline.left() - cap < until
            )
            if self.length or over or self.total_cost > OPENING_SHARE * self.most_cost:
                break
            if 0 < self.cost(setting, pair, cap) < math.inf and not self.has_failed(setting):
                first = setting
                break
        self._set_incumbent(first)
        self.challenge(default, random)

    def choose_engine(self, random: Random, entrants: Sequence[Setting]) -> None:
        """Races settings of several engines, on more and more pairs."""
        for pairs in (2, 4, ENGINES_PAIRS):
            for _ in range(min(pairs, self.most_pairs) - self.length):
                if self.used() < ENGINES_SHARE:
                    self.extend(force=True)
            for setting in entrants:
                self.step()
                self.challenge(setting, random)
            if self.used() > ENGINES_SHARE:
                return

    def _set_incumbent(self, first: Setting) -> None:
        with self.lock:
            self.incumbent = self.incumbent if self.length else first
        while math.isnan(self.mean()):
            self.step()
            self.extend(force=True)

    def sample(self, random: Random) -> Setting:
        """Half the time near the default, since in a large space most settings are poor."""
        share = random.choice([1, CHANGES / len(self.space.parameters)])
        return self.setting(self.space.sample(random, self.fixed, share))

    def step(self) -> None:
        """Proposers call this between settings. It raises `Expired` when there is no more to do."""
        self.deadline.check()
        self._idle += 1
        if self._idle > MOST_IDLE or self.used() >= 1 or len(self.unusable) == self.instances:
            raise Expired
        self.on_step()

    def resume(self) -> None:
        """Goes on from the runs that were recorded. The incumbent's gaps, where the instances have
        changed, are filled now."""
        self.elect()
        for pair in range(max(self.results.get(self.incumbent, ()), default=-1) + 1):
            self.cost(self.incumbent, pair)
            self.length = pair + 1

    def _make(self, setting: Setting, pair: int, cap: float) -> None:
        try:
            self.deadline.check()
            if self.used() >= 1:
                raise Expired
            run = self.run(setting, pair, cap)
            # A run that the budget cut short decides nothing, unless it is all that there is.
            short = run and run.is_cut(cap)
            if run and short and not self.length and self.deadline.left():
                run, short = replace(run, cost=cap), False
            with self.lock:
                if run:
                    self.record(setting, pair, run)
                    self.total_cost += max(run.cost, run.seconds)  # a wrapper may report none
                else:
                    self.unusable.add(pair % self.instances)
                self.runs, self._idle = self.runs + 1, 0
            if short:
                raise Expired
        finally:
            with self.lock:
                self._claimed.remove((setting, pair))
                self._changed.notify_all()
