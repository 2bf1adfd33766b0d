"""The options that every command and API call shares, checked once."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral, Real
from random import Random
from typing import Any, TypedDict

from instaware.engines.cdcl.options import CONFIGURATIONS, resolved
from instaware.engines.problem import Problem
from instaware.engines.scenario import Scenario
from instaware.errors import InstawareError, suggestion
from instaware.learning.history import History
from instaware.learning.predictor import Predictor
from instaware.records import Params
from instaware.space import Space
lazy from instaware.engines.targets.files import read_target
lazy from instaware.engines.targets.target import Target

type TargetGiven = Target | str | os.PathLike[str]  # an alias, or TypedDict would load Target
FOR_CDCL = "solver_options", "conflicts", "decisions"
FOR_SOLVING = *FOR_CDCL, "memory"


class Keywords(TypedDict, total=False):
    """The keyword options of the API's calls. docs/solving.md says what each means."""

    engine: str
    params: Mapping[str, float | str]
    time: float | None
    seed: int
    jobs: int
    defaults: bool
    max_steps: int | None
    relaxed: bool
    home: str | os.PathLike[str] | None
    learn: bool
    prior: bool
    target: TargetGiven | None
    cluster: str | None
    objective: str | None
    solver_options: Mapping[str, int]
    conflicts: int | None
    decisions: int | None
    memory: float | None
    strict: bool


@dataclass(frozen=True)
class Options:
    engine: str = "auto"
    params: Mapping[str, float | str] = field(default_factory=dict)
    time: float | None = None
    seed: int = 0
    jobs: int = 1
    defaults: bool = False
    max_steps: int | None = None
    relaxed: bool = False
    home: str | os.PathLike[str] | None = None
    learn: bool = True
    prior: bool = True
    target: Any = None  # a `Target`, or the path of one
    cluster: str | None = None
    objective: str | None = None  # in place of the target's own
    solver_options: Mapping[str, int] = field(default_factory=dict)
    conflicts: int | None = None
    decisions: int | None = None
    memory: float | None = None  # MB
    strict: bool = False

    @classmethod
    def of(cls, call: str, given: Mapping[str, Any], *unused: str) -> Options:
        """Returns the checked options of an API call. Those that are `unused` there are refused."""
        for name in given.keys() - Keywords.__annotations__.keys():
            near = suggestion(name, Keywords.__annotations__)
            raise TypeError(f"{call}() has no option {name!r}{near}")
        options = cls(**given)
        options.refuse(call, *unused, *(() if call in ("solve", "stream") else FOR_SOLVING))
        options._check_parameters()
        return options

    def __post_init__(self) -> None:
        if self.target is not None:
            object.__setattr__(self, "target", read_target(self.target, self.objective))
            self.refuse("a --target", "engine", "max_steps", *FOR_CDCL)
        elif self.objective not in (None, "runtime"):
            raise InstawareError(
                "the objective of the built-in engines is runtime; name a --target"
            )
        if self.engine not in ("auto", *self.scenario.engines):
            known = ", ".join(self.scenario.engines)
            raise InstawareError(f"no engine {self.engine!r}; choose auto, {known}")
        check_number("time", self.time, optional=True)
        check_number("max-steps", self.max_steps, whole=True, optional=True)
        check_number("conflicts", self.conflicts, whole=True, optional=True)
        check_number("decisions", self.decisions, whole=True, optional=True)
        check_number("memory", self.memory, lowest=1, optional=True)
        if self.cluster:
            self.refuse("a --cluster", *FOR_SOLVING)
        check_number("seed", self.seed, whole=True)
        check_number("jobs", self.jobs, lowest=1, whole=True)
        for name in ("seed", "jobs", "max_steps", "conflicts", "decisions"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, int(value))
        for name in ("defaults", "relaxed", "learn", "prior", "strict"):
            check_flag(name, getattr(self, name))
        for name in ("params", "solver_options"):
            if not isinstance(getattr(self, name), Mapping):
                raise InstawareError(f"{name} must be a dict, from names to values")
        if self.strict and self.relaxed:
            raise InstawareError("strict and relaxed exclude each other")
        if not isinstance(self.home, str | os.PathLike | None):
            raise InstawareError("home must be the path of a folder")

    def refuse(self, what: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) != getattr(Options, name, {}):
                raise InstawareError(f"{name.replace('_', '-')} does not apply to {what}")

    @cached_property
    def scenario(self) -> Scenario:
        return self.target or Scenario()

    @cached_property
    def for_solvers(self) -> dict[str, dict[str, int]]:
        """The solver options, by engine. `params` overrides a configuration."""
        for name in self.params.keys() & self.solver_options.keys():
            raise InstawareError(f"{name} is given twice: as a parameter, and as a solver's option")
        found = resolved(self.solver_options) if self.solver_options else {}
        return {
            e: {k: x for k, x in own.items() if k not in self.params} for e, own in found.items()
        }

    @property
    def limits(self) -> dict[str, int]:
        given = {"conflicts": self.conflicts, "decisions": self.decisions}
        return {name: count for name, count in given.items() if count is not None}

    def predictor(self, tell: Callable[[str], None], brief: bool = False) -> Predictor:
        return Predictor(History(self.scenario, self.home, tell, brief), self.learn, self.prior)

    def of_one_engine(self, otherwise: str) -> Options:
        """Under `auto`, fixed parameters name their engine."""
        meant = [name for name, fixed in self.engines().items() if fixed]
        if self.engine != "auto" or len(self.scenario.engines) == 1:
            return self
        options = replace(self, engine=meant[0] if len(meant) == 1 else otherwise)
        options._check_parameters()
        return options

    def engines(self) -> dict[str, Params]:
        """Returns the engines that may run, each with its fixed parameters."""
        engines = self.scenario.engines
        names = [self.engine] if self.engine != "auto" else list(engines)
        if self.limits and not (names := [name for name in names if engines[name].bounded]):
            raise InstawareError(f"{self.engine} has no conflicts or decisions to limit")
        fixed = {name: engines[name].space.parse(self.params) for name in names}
        if (
            self.defaults or self.limits
        ):  # one run, so it goes to an engine that takes what is given
            takers = [name for name in names if fixed[name] or self.for_solvers.get(name)] or names
            fixed = {name: fixed[name] for name in (takers[:1] if self.defaults else takers)}
        for name in fixed.keys() & self.for_solvers.keys():
            own = self.for_solvers[name]
            fixed[name] |= {key: own[key] for key in own.keys() & engines[name].space.default}
        return {name: engines[name].space.with_parents(own) for name, own in fixed.items()}

    def engines_for(self, problem: Problem) -> dict[str, Params]:
        """Returns those of its engines that can give what is asked."""
        engines, able = self.scenario.engines, self.engines()
        if problem.has_cubes and self.engine == "auto":
            able = replace(self, defaults=False).engines()
        if problem.has_cubes and not (
            able := {n: x for n, x in able.items() if engines[n].assumes}
        ):
            raise InstawareError(f"{problem.name}: only the engine cadical solves cubes")
        if proof := problem.proof:
            able = {
                n: x
                for n, x in able.items()
                if proof.format in engines[n].proves or not engines[n].refutes
            }
            if not able:
                provers = " or ".join(
                    n for n, engine in engines.items() if proof.format in engine.proves
                )
                raise InstawareError(
                    f"{self.engine} cannot write a proof in {proof.format}; use auto, {provers}"
                )
            if proof.lrat and "cadical" in able:  # not every checker of LRAT takes new variables
                able["cadical"] = {"factor": 0} | able["cadical"]
        for name in self.solver_options:
            knowing = [engine for engine, own in self.for_solvers.items() if name in own]
            if (takers := CONFIGURATIONS.get(name, knowing)) and able.keys().isdisjoint(takers):
                raise InstawareError(f"{name} is an option of no solver that can run here")
        for name in self.params.keys() - {key for fixed in able.values() for key in fixed}:
            raise InstawareError(f"{name} is a parameter of no engine that can run here")
        return able

    def has_choice(self) -> bool:
        """Returns whether more than one setting is allowed."""
        (engine, fixed), *others = self.engines().items()
        active = self.scenario.engines[engine].space.complete(fixed)
        return not self.defaults and (bool(others) or not active.keys() <= fixed.keys())

    def _check_parameters(self) -> None:
        spaces = {name: self.scenario.engines[name].space for name in self.engines()}
        known = dict.fromkeys(p.name for space in spaces.values() for p in space.parameters)
        for name in self.params.keys() - known.keys():
            whose = "the target" if self.target else f"engine {self.engine}"
            raise InstawareError(
                f"{whose} has no parameter {name!r}; it has {', '.join(known) or 'none'}"
            )
        if any(self.for_solvers.values()) and not spaces.keys() & self.for_solvers.keys():
            raise InstawareError(f"{self.engine} takes none of these solver options")
        if self.engine != "auto" and not self.scenario.engines[self.engine].counts_work:
            self.refuse(self.engine, "max_steps")
        inactive = set(self.params)
        for name, fixed in self.engines().items():
            if spaces[name].forbids(spaces[name].complete(fixed)):
                raise InstawareError(
                    "the target forbids these values, with the defaults of the rest"
                )
            inactive -= self._active(spaces[name], fixed)
        for name in inactive:
            raise InstawareError(f"{name} has no effect with the other parameters as they are")

    def _active(self, space: Space, fixed: Params) -> set[str]:
        active, random = set(space.complete(fixed)), Random(0)
        for _ in range(0 if self.defaults or fixed.keys() <= active else 200):
            active |= space.sample(random, fixed).keys()
        return active


def check_number(
    name: str, value: Any, lowest: float = 0, whole: bool = False, optional: bool = False
) -> None:
    if optional and value is None:
        return
    number = (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and not value < lowest
        and value == value
    )
    if not number or (whole and not isinstance(value, Integral) and value % 1 != 0):
        kind = "a whole number" if whole else "a number"
        raise InstawareError(f"{name} must be {kind}, at least {lowest}")


def check_flag(name: str, value: Any) -> None:
    """Anything else would be taken by its truth, and "no" is true."""
    if value not in (True, False):
        raise InstawareError(f"{name} must be True or False, not {value!r}")
