"""What is remembered about searching: plain data, shared by the model, the store and reports."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

Status = Literal[
    "SAT", "UNSAT", "SUCCESS", "UNKNOWN", "ERROR"
]  # SUCCESS: a problem that is not SAT
Value = int | float | str
Params = dict[str, Value]
Features = dict[str, float]

BUILT_IN = "sat"  # the target that the built-in engines' episodes belong to
TARGET_ENGINE = "target"  # the one engine of any other

# Raise these when a feature's definition, or the meaning of a unit of work, changes.
FEATURE_VERSION = 1
COST_VERSION = 1


@dataclass(frozen=True)
class Setting:
    engine: str
    params: Params

    def __hash__(self) -> int:
        return hash((self.engine, frozenset(self.params.items())))

    def __str__(self) -> str:
        return " ".join([self.engine, *(f"{name}={value}" for name, value in self.params.items())])


@dataclass
class Run:
    """One search under one setting, however many slices it took.

    `cost` is in seconds of the reference machine, so `seconds / cost` is the machine factor. It
    is a lower bound unless `finished`. `predicted` and `predicted_sd` are the mean and spread of
    log10 cost that the model gave before the run.
    """

    setting: Setting
    seed: int
    cost: float = 0.0
    seconds: float = 0.0
    finished: bool = False
    predicted: float | None = None
    predicted_sd: float | None = None
    cost_version: int = COST_VERSION
    position: int = 0  # among its episode's runs
    probe: bool = False  # whether the episode's features were measured on this very run


@dataclass(frozen=True)
class Outcome:
    """How one whole run ended, as told by wherever it was made."""

    status: Status
    cost: float
    seconds: float = 0.0
    model: Sequence[int] | None = None
    failure: str = ""  # the cause, if it crashed or its answer was wrong or unreadable
    output: str = ""
    command: str = ""
    stages: tuple[float, ...] = ()  # the cost of each that it reached


@dataclass
class Episode:
    """One meeting with an instance, which is known by the digest of its clauses."""

    instance: str
    name: str
    status: Status
    features: Features
    runs: list[Run]
    feature_version: int = FEATURE_VERSION
    target: str = BUILT_IN
    time: float = field(default_factory=time.time)
    key: str = field(default_factory=lambda: "e-" + os.urandom(8).hex())  # never read as a number
    number: int = field(default=0, compare=False)  # its place in a store
