"""Parameter spaces: ranges, choices, conditions and forbidden combinations."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Any

from instaware.errors import InstawareError
from instaware.records import Params
from instaware.space.encoding import encoding
from instaware.space.parameters import Choice, Parameter

TRIES = 1000  # to draw a setting that is not forbidden
CHANGES = 3  # parameters that differ from the default, in a sample that is drawn near it


@dataclass(frozen=True)
class Space:
    """`encode` turns a setting into coordinates near [-1, 1]. Each of `terms` names coordinates
    whose product the model may use; the empty term is the constant.

    A parameter's condition sees the active parameters before it. `default` has them all.
    """

    parameters: tuple[Parameter, ...] = ()
    encode: Callable[[Params], list[float]] = lambda params: []
    terms: tuple[tuple[int, ...], ...] = ((),)
    default: Params = field(default_factory=dict)
    conditions: Mapping[str, Callable[[Params], bool]] = field(default_factory=dict)
    forbids: Callable[[Params], bool] = lambda params: False
    slope: float = 0.0  # the weight that is expected of each other term, before any data

    @classmethod
    def of(cls, parameters: tuple[Parameter, ...], default: Params, **rules: Any) -> Space:
        """Returns a space with the coordinates and terms that suit one that nobody has studied."""
        return cls(parameters, *encoding(parameters, default), default, **rules)

    def parse(self, given: Mapping[str, object]) -> Params:
        """Those of `given` that belong to this space, checked."""
        return {p.name: p.parse(given[p.name]) for p in self.parameters if p.name in given}

    def active(self, params: Params) -> Params:
        if not self.conditions:
            return {p.name: params[p.name] for p in self.parameters}
        active: Params = {}
        for p in self.parameters:
            if p.name not in self.conditions or self.conditions[p.name](active):
                active[p.name] = params[p.name]
        return active

    def complete(self, params: Params) -> Params:
        """The active parameters, with defaults for those not given."""
        return self.active(self.default | params)

    def with_parents(self, fixed: Params) -> Params:
        """Returns `fixed`, with any choice that must have one value for all of those to be active."""
        if fixed.keys().isdisjoint(self.conditions):
            return fixed
        parents: Params = {}
        for p in self.parameters:
            if isinstance(p, Choice) and p.name not in fixed:
                settings = (self.complete(fixed | parents | {p.name: x}) for x in p.values)
                able = [setting for setting in settings if fixed.keys() <= setting.keys()]
                if len(able) == 1 and p.name in able[0]:
                    parents[p.name] = able[0][p.name]
        return fixed | parents

    def texts(self, params: Params) -> dict[str, str]:
        return {p.name: p.text(params[p.name]) for p in self.parameters if p.name in params}

    def sample(self, random: Random, fixed: Params, share: float = 1.0) -> Params:
        """Each parameter is drawn with probability `share`, and else keeps its default."""
        for _ in range(TRIES):
            drawn = {p.name: p.sample(random) for p in self.parameters if random.random() < share}
            if not self.forbids(params := self.complete(drawn | fixed)):
                return params
        return self.complete(fixed)

    def neighbours(self, params: Params, random: Random, fixed: Params) -> Iterator[Params]:
        """Settings that differ in one parameter, and in those that it switches on or off."""
        for p in self.parameters:
            if p.name in params and p.name not in fixed:
                for value in p.alternatives(params[p.name], random):
                    other = self.complete(params | fixed | {p.name: value})
                    if value != params[p.name] and not self.forbids(other):
                        yield other

    def adopt(self, params: Params, former_default: Params) -> Params | None:
        """What a setting of an earlier version of this space is called now, if it still exists.

        A solver is taken to use its default for a parameter that it is not given.
        """
        try:
            now = self.complete(self.parse(params))
        except InstawareError:
            return None
        gone = {name: value for name, value in params.items() if name not in now}
        return now if gone.items() <= former_default.items() and not self.forbids(now) else None
