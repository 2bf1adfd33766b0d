"""The options that every command and API call shares, checked once."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from instaware.errors import InstawareError
from instaware.records import Params
from instaware.solvers.engines import ENGINES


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

    def __post_init__(self) -> None:
        if self.engine != "auto" and self.engine not in ENGINES:
            raise InstawareError(f"no engine {self.engine!r}; choose auto, {', '.join(ENGINES)}")
        for name, lowest in (("time", 0), ("seed", 0), ("jobs", 1), ("max_steps", 0)):
            if (value := getattr(self, name)) is not None and not value >= lowest:
                raise InstawareError(f"{name.replace('_', '-')} must be at least {lowest}")
        known = [p.name for name in self.engines() for p in ENGINES[name].space.parameters]
        if unknown := [name for name in self.params if name not in known]:
            raise InstawareError(
                f"engine {self.engine} has no parameter {unknown[0]!r}; "
                f"it has {', '.join(known) or 'none'}"
            )

    def engines(self) -> dict[str, Params]:
        """The engines that may run, each with its fixed parameters."""
        # The defaults of no engine in particular are those of the core one.
        names = [self.engine] if self.engine != "auto" else ["saps"] if self.defaults else ENGINES
        return {name: ENGINES[name].space.parse(self.params) for name in names}
