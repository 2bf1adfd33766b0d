"""The kinds of parameter. Each has a position, from 0 to 1 across what is searched."""

import contextlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import Any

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
        if self.origin is None:  # by halves, since the width of a range may overflow
            return (float(value) / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
        low, high, at = (abs(float(x) - self.origin) for x in (self.low, self.high, value))
        at = max(at, 1e-6 * min(low, high))
        return (math.log(at) - math.log(low)) / (math.log(high) - math.log(low))

    def coordinate(self, value: Value) -> float:
        return 2 * self.position(value) - 1

    def at(self, position: float) -> float:
        """With no more digits than a thousandth of the range calls for."""
        position = min(max(position, 0), 1)
        value = self._exactly_at(position)
        other = position + (1e-3 if position < 0.5 else -1e-3)
        if step := abs(self._exactly_at(other) - value):
            with contextlib.suppress(OverflowError):
                value = round(value, math.ceil(-math.log10(step)))
        value = min(max(round(value) if self.integer else value, self.low), self.high)
        return int(value) if self.integer else float(value)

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
            whole = self.integer and str(given).lstrip("+-").isdigit()
            value = (int if whole else float)(str(given))  # a float would round a large one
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
            return (1 - position) * self.low + position * self.high
        low, high = self.low - self.origin, self.high - self.origin
        return self.origin + math.copysign(abs(low) ** (1 - position) * abs(high) ** position, low)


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


def choice(name: str, values: list[Any], ordered: bool, spelling: Mapping[Value, str]) -> Choice:
    """ParamILS has only choices, so its users write a range as a grid, and a grid has an order.
    Small whole numbers are more often codes, which have none."""
    numbers = len(values) >= 3 and not any(isinstance(value, str) for value in values)
    if numbers and not ordered:
        ordered = any(value % 1 for value in values) or max(values) - min(values) > 3 * len(values)
        values = sorted(values) if ordered else values
    return Choice(name, tuple(values), ordered, spelling)
