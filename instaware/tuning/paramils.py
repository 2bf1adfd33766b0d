"""ParamILS (Hutter, Hoos, Leyton-Brown and Stützle, 2009): iterated local search over a grid."""

import math
from dataclasses import replace
from random import Random

from instaware.records import Setting, Value
from instaware.space.parameters import Choice, Real
from instaware.tuning.race import Race

# The paper's constants.
FIRST_RANDOM, PERTURBATION, RESTART, AGGRESSIVE = 10, 3, 0.01, 2.0
GRID = 7  # values of a range, beside its default


class ParamILS:
    """BasicILS compares on the first `runs` pairs. With none given it is FocusedILS, which adds
    pairs only until one of two settings dominates. Each thread searches on its own."""

    def __init__(self, race: Race, runs: int | None = None) -> None:
        self.race, self.runs = race, runs and min(runs, race.most_pairs)
        grids = tuple(
            Choice(p.name, _grid(p, race.space.default[p.name])) if isinstance(p, Real) else p
            for p in race.space.parameters
        )
        self.space = replace(race.space, parameters=grids)
        self._lengths: dict[Setting, int] = {}  # how many pairs each has been judged on
        self._bonus = 0

    def __call__(self, random: Random) -> None:
        race, best = self.race, self.race.incumbent
        for _ in range(FIRST_RANDOM):
            other = race.setting(self.space.sample(random, race.fixed))
            best = other if self._better(other, best, random) else best
        best = self._descend(best, random)
        while True:
            here = best
            for _ in range(PERTURBATION):
                here = random.choice(self._neighbours(here, random) or [here])
            here = self._descend(here, random)
            best = here if self._better(here, best, random) else best
            if random.random() < RESTART:
                best = race.setting(self.space.sample(random, race.fixed))

    def _neighbours(self, setting: Setting, random: Random) -> list[Setting]:
        near = [
            *map(self.race.setting, self.space.neighbours(setting.params, random, self.race.fixed))
        ]
        return random.sample(near, len(near))

    def _descend(self, here: Setting, random: Random) -> Setting:
        """Takes the first neighbour that is better, until none is."""
        self.race.step()
        seen = {here}
        while True:
            for other in [s for s in self._neighbours(here, random) if s not in seen]:
                seen.add(other)
                if self._better(other, here, random):
                    here = other
                    break
            else:
                return here

    def _total(self, setting: Setting, length: int, bound: float = math.inf) -> float:
        """Capped by `bound`, and by twice what the incumbent takes."""
        race = self.race
        while race.length < length and not race.has_failed(race.incumbent):
            race.extend(force=True)
        self._lengths[setting] = max(self._lengths.get(setting, 0), length)
        if race.has_failed(setting):
            return math.inf
        bound = min(bound, AGGRESSIVE * race.total(race.incumbent, range(length)))
        return race.total(setting, range(length), bound)

    def _better(self, new: Setting, old: Setting, random: Random) -> bool:
        race, before = self.race, self.race.runs
        race.step()
        length = self.runs or min(self._lengths.get(s, 0) for s in (new, old)) + 1
        while True:
            length = min(length, race.most_pairs)
            theirs = self._total(old, length)
            ours = self._total(new, length, theirs)
            # The one with fewer runs must keep up until it has as many.
            behind = new if ours <= theirs else old
            if ours == theirs == math.inf or length >= self._lengths[old if behind is new else new]:
                break
            length += 1
        if race.runs > before:
            self._bonus += 1
        if ours > theirs or ours == math.inf:
            return False
        if not self.runs:  # a winner earns a run for each setting that lost since the last one
            length, self._bonus = min(length + self._bonus, race.most_pairs), 0
        if self._total(new, length) < math.inf and length >= race.length:
            race.challenge(new, random, margin=1e9)
        return True


def _grid(parameter: Real, default: Value) -> tuple[float, ...]:
    return tuple(
        sorted({parameter.parse(default), *(parameter.at(n / (GRID - 1)) for n in range(GRID))})
    )
