"""Parameter spaces: ranges, choices and conditions, and their encoding as numbers."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from random import Random

from instaware.errors import InstawareError
from instaware.records import Params


@dataclass(frozen=True)
class Real:
    """Searched between `low` and `high`, evenly in the log of the distance from `origin`.

    A user may fix it anywhere within `limits`.
    """

    name: str
    low: float
    high: float
    origin: float
    limits: tuple[float, float]
    only_if: tuple[str, str] | None = None

    def coordinate(self, value: float | str) -> float:
        """-1 at `low` and 1 at `high`."""
        low, high, at = (abs(float(x) - self.origin) for x in (self.low, self.high, value))
        return 2 * math.log(max(at, 1e-9) / low) / math.log(high / low) - 1

    def sample(self, random: Random) -> float:
        low, high = self.low - self.origin, self.high - self.origin
        return round(self.origin + low * (high / low) ** random.random(), 4)

    def parse(self, given: object) -> float:
        try:
            value = float(str(given))
        except ValueError:
            value = math.nan
        low, high = self.limits
        if not low <= value <= high:
            raise InstawareError(
                f"{self.name} must be a number from {low} to {high}, not {given!r}"
            )
        return value


@dataclass(frozen=True)
class Choice:
    name: str
    values: tuple[str, ...]
    only_if: tuple[str, str] | None = None

    def sample(self, random: Random) -> str:
        return random.choice(self.values)

    def parse(self, given: object) -> str:
        if given not in self.values:
            raise InstawareError(f"{self.name} must be {' or '.join(self.values)}, not {given!r}")
        return str(given)


@dataclass(frozen=True)
class Space:
    """`encode` turns a setting into coordinates near [-1, 1]. Each of `terms` names coordinates
    whose product the model may use; the empty term is the constant."""

    parameters: tuple[Real | Choice, ...] = ()
    encode: Callable[[Params], list[float]] = lambda params: []
    terms: tuple[tuple[int, ...], ...] = ((),)

    def parse(self, given: Mapping[str, object]) -> Params:
        """Those of `given` that belong to this space, checked."""
        return {p.name: p.parse(given[p.name]) for p in self.parameters if p.name in given}

    def active(self, params: Params) -> Params:
        return {
            p.name: params[p.name]
            for p in self.parameters
            if not p.only_if or params[p.only_if[0]] == p.only_if[1]
        }

    def sample(self, random: Random, fixed: Params) -> Params:
        return self.active({p.name: p.sample(random) for p in self.parameters} | fixed)
