"""The race for solution quality. A value may have any sign, and a run cannot be capped."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace
from random import Random

from instaware.records import Run, Setting
from instaware.tuning.race import Race

TRAILING = 1.0  # standard errors of its differences so far, by which a challenger may be behind


class QualityRace(Race):
    """A run that gives no quality, in time, has failed."""

    def known(self, setting: Setting, pair: int) -> float | None:
        if pair % self.instances in self.unusable:
            return 0.0
        if not (run := self.results.get(setting, {}).get(pair)):
            return None
        if run.quality is None:
            return math.inf if run.failed else None
        return run.quality

    def record(self, setting: Setting, pair: int, run: Run) -> None:
        late = run.quality is None and not run.is_cut(self.cutoff)
        super().record(setting, pair, replace(run, failed=True) if late else run)

    def cost(self, setting: Setting, pair: int, bound: float = math.inf) -> float:
        return super().cost(setting, pair)

    def total(self, setting: Setting, pairs: Iterable[int], bound: float = math.inf) -> float:
        return sum(self.cost(setting, pair) for pair in pairs)

    def open(self, random: Random, guesses: Sequence[Setting] = ()) -> None:
        self._set_incumbent(self.incumbent)
        for guess in guesses:
            self.challenge(guess, random)

    def _lead(
        self, setting: Setting, theirs: list[float], random: Random, margin: float
    ) -> float | None:
        pairs = [p for p in range(len(theirs)) if p % self.instances not in self.unusable]
        gains = list[float]()
        for pair in random.sample(pairs, len(pairs)):
            gains.append(theirs[pair] - self.cost(setting, pair))
            if not math.isfinite(gains[-1]):
                return None
            spread = statistics.stdev(gains) if len(gains) > 1 else 0
            slack = TRAILING * spread * math.sqrt(len(gains) * (1 - len(gains) / len(pairs)))
            if sum(gains) < -slack:
                return None
        return sum(gains)
