"""The options that every command and API call shares, checked once."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from instaware.errors import InstawareError
from instaware.records import BUILT_IN, Params
from instaware.solvers.engines import ENGINES, Engine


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

    def __post_init__(self) -> None:
        if self.target is not None:
            from instaware.targets.files import read_target

            object.__setattr__(self, "target", read_target(self.target))
            if self.engine != "auto" or self.max_steps is not None:
                raise InstawareError("--engine and --max-steps do not apply to a --target")
        if self.engine != "auto" and self.engine not in ENGINES:
            raise InstawareError(f"no engine {self.engine!r}; choose auto, {', '.join(ENGINES)}")
        for name, lowest in (("time", 0), ("seed", 0), ("jobs", 1), ("max_steps", 0)):
            value = getattr(self, name)
            if value is None and name in ("time", "max_steps"):
                continue
            if not isinstance(value, Real) or value != value or value < lowest:
                raise InstawareError(
                    f"{name.replace('_', '-')} must be a number, at least {lowest}"
                )
        if not isinstance(self.params, Mapping):
            raise InstawareError("params must be a dict, from names to values")
        known = [p.name for name in self.engines() for p in self.catalogue[name].space.parameters]
        if unknown := [name for name in self.params if name not in known]:
            raise InstawareError(
                f"{'the target' if self.target else f'engine {self.engine}'} has no parameter "
                f"{unknown[0]!r}; it has {', '.join(known) or 'none'}"
            )
        for name, fixed in self.engines().items():
            if (space := self.catalogue[name].space).forbids(space.complete(fixed)):
                raise InstawareError(
                    "the target forbids these values, with the defaults of the rest"
                )

    @property
    def catalogue(self) -> Mapping[str, Engine]:
        return self.target.engines if self.target else ENGINES

    @property
    def target_name(self) -> str:
        return self.target.name if self.target else BUILT_IN

    def of_one_engine(self, otherwise: str) -> "Options":
        """Under `auto`, fixed parameters name their engine."""
        meant = [name for name, fixed in self.engines().items() if fixed]
        if self.target or self.engine != "auto":
            return self
        return replace(self, engine=meant[0] if len(meant) == 1 else otherwise)

    def engines(self) -> dict[str, Params]:
        """The engines that may run, each with its fixed parameters."""
        # The defaults of no engine in particular are those of the core one.
        name = (
            "saps" if self.engine == "auto" and self.defaults and not self.target else self.engine
        )
        names = self.catalogue if name == "auto" else [name]
        return {name: self.catalogue[name].space.parse(self.params) for name in names}
