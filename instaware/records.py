"""What is remembered about searching: plain data, shared by the model, the store and reports."""

import os
import time
from dataclasses import dataclass, field
from typing import Literal

Status = Literal["SAT", "UNSAT", "UNKNOWN", "ERROR"]
Params = dict[str, float | str]
Features = dict[str, float]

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


@dataclass
class Episode:
    """One meeting with an instance, which is known by the digest of its clauses."""

    instance: str
    name: str
    status: Status
    features: Features
    runs: list[Run]
    feature_version: int = FEATURE_VERSION
    target: str = "sat"
    time: float = field(default_factory=time.time)
    key: str = field(default_factory=lambda: "e-" + os.urandom(8).hex())  # never read as a number
    number: int = field(default=0, compare=False)  # its place in a store
