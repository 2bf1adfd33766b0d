"""The kinds of parameter. Each has a position, from 0 to 1 across what is searched."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from random import Random

from instaware.errors import InstawareError
from instaware.records import Value

MOST_ALTERNATIVES = 8


@dataclass(frozen=True)
class Real:
    """Searched between `low` and `high`: evenly, or evenly in the log of the distance from
    `origin`. A user may fix it anywhere within `limits`, if given."""

    name: str
    low: float
    high: float
    origin: float | None = None
    limits: tuple[float, float] | None = None
    integer: bool = False

    def position(self, value: Value) -> float:
        if self.origin is None:
            return (float(value) - self.low) / (self.high - self.low)
        low, high, at = (abs(float(x) - self.origin) for x in (self.low, self.high, value))
        return math.log(max(at, 1e-6 * min(low, high)) / low) / math.log(high / low)

    def coordinate(self, value: Value) -> float:
        return 2 * self.position(value) - 1

    def at(self, position: float) -> float:
        """With no more digits than a thousandth of the range calls for."""
        position = min(max(position, 0), 1)
        value = self._exactly_at(position)
        step = abs(self._exactly_at(position + 1e-3) - value)
        value = min(max(round(value, math.ceil(-math.log10(step))), self.low), self.high)
        return round(value) if self.integer else float(value)

    def sample(self, random: Random) -> float:
        if self.integer and self.origin is None:
            return random.randint(int(self.low), int(self.high))
        return self.at(random.random())

    def alternatives(self, value: Value, random: Random) -> list[Value]:
        """A short step and a long one, each way."""
        here, step = self.position(value), random.uniform(0.03, 0.15)
        return list(dict.fromkeys(self.at(here + step * times) for times in (-4, -1, 1, 4)))

    def parse(self, given: object) -> float:
        try:
            value = float(str(given))
        except ValueError:
            value = math.nan
        low, high = self.limits or (self.low, self.high)
        if not low <= value <= high or (self.integer and value % 1):
            kind = "a whole number" if self.integer else "a number"
            raise InstawareError(f"{self.name} must be {kind} from {low} to {high}, not {given!r}")
        return int(value) if self.integer else value

    def text(self, value: Value) -> str:
        return str(value)

    def _exactly_at(self, position: float) -> float:
        if self.origin is None:
            return self.low + position * (self.high - self.low)
        low, high = self.low - self.origin, self.high - self.origin
        return self.origin + low * (high / low) ** position


@dataclass(frozen=True)
class Choice:
    """`spelling` is how a command wants a number written, where that is not Python's way."""

    name: str
    values: tuple[Value, ...]
    ordered: bool = False
    spelling: Mapping[Value, str] = field(default_factory=dict)

    @cached_property
    def _ranks(self) -> dict[Value, int]:
        return {value: rank for rank, value in enumerate(self.values)}

    def position(self, value: Value) -> float:
        return self._ranks[value] / max(len(self.values) - 1, 1)

    def sample(self, random: Random) -> Value:
        return random.choice(self.values)

    def alternatives(self, value: Value, random: Random) -> list[Value]:
        return random.sample(self.values, min(len(self.values), MOST_ALTERNATIVES))

    def parse(self, given: object) -> Value:
        for value in self.values:
            if given == value or str(given) in (str(value), self.text(value)):
                return value
        known = " or ".join(map(self.text, self.values))
        raise InstawareError(f"{self.name} must be {known}, not {given!r}")

    def text(self, value: Value) -> str:
        return self.spelling.get(value, str(value))


Parameter = Real | Choice
