"""What is remembered about searching: plain data, shared by the model, the store and reports."""

import hashlib
import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

# SUCCESS is a finished run on a problem that is not SAT.
Status = Literal["SAT", "UNSAT", "SUCCESS", "UNKNOWN", "ERROR"]
Value = int | float | str
Params = dict[str, Value]
Features = dict[str, float]

OBJECTIVES = "runtime", "quality"
BUILT_IN = "sat"  # the target that the built-in engines' episodes belong to
TARGET_ENGINE = "target"  # the one engine of any other

FOUND = "found_"  # before an engine's name, the feature that says that it applies: see `Finding`

LARGEST_QUALITY = 1e150  # so that its square is finite

FEATURE_VERSION = 1  # a feature whose meaning changes gets a new name instead
COST_VERSION = 1  # raise it when the unit of cost changes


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

    `cost` is CPU seconds for a built-in engine, and what its reply defines for a target. In the
    store it is divided by the machine factor. A run that neither `finished` nor `failed` is
    censored: its cost is a lower bound. `predicted` and `predicted_sd` are the mean and standard
    deviation of log10 cost that the model gave beforehand.
    """

    setting: Setting
    seed: int
    cost: float = 0.0
    seconds: float = 0.0  # by the wall clock
    finished: bool = False
    predicted: float | None = None
    predicted_sd: float | None = None
    cost_version: int = COST_VERSION
    position: int = 0  # among its episode's runs
    probe: bool = False  # whether the episode's features were measured on this very run
    failed: bool = False  # it crashed, or its answer was wrong or unreadable
    machine: str = ""  # a digest of the machine's name; empty if that is not known
    quality: float | None = None  # of its result, if that is the objective; lower is better
    # These are not stored.
    conflicts: int = field(default=0, compare=False)  # of Kissat or CaDiCaL
    decisions: int = field(default=0, compare=False)
    work: float = field(default=0.0, compare=False)  # counted, in about a second's units
    stages: tuple[float, ...] = field(default=(), compare=False)  # a pipeline's parts of the cost

    def is_cut(self, cap: float) -> bool:
        """Returns whether something other than its cap stopped it."""
        return not (self.finished or self.failed) and self.cost < 0.99 * cap


def new_key() -> str:
    return "e-" + os.urandom(8).hex()  # a spreadsheet never reads it as a number


@dataclass
class Episode:
    """The record of one session. An instance is known by the digest of its clauses."""

    instance: str
    name: str
    status: Status
    features: Features
    runs: list[Run]
    feature_version: int = FEATURE_VERSION
    target: str = BUILT_IN
    time: float = field(default_factory=time.time)
    key: str = field(default_factory=new_key)
    revision: int = field(default=0, compare=False)  # rises whenever a store gives it more runs


def reach(run: Run) -> tuple[bool, bool, float]:
    """Orders the repeats of one run by how far they got."""
    return run.failed, run.finished, run.cost


def merged(episodes: Iterable[Episode]) -> list[Episode]:
    """Returns one episode for each instance, in which each run counts once.

    A setting and a seed name a run. Of its repeats, the one that got furthest stands for it.
    """
    instances = dict[str, tuple[Episode, dict[tuple[Setting, int], Run]]]()
    for episode in episodes:
        whole, runs = instances.setdefault(episode.instance, (replace(episode, features={}), {}))
        if episode.feature_version <= FEATURE_VERSION:  # a name never changes its meaning
            whole.features |= episode.features
        if episode.status != "UNKNOWN":
            whole.status = episode.status
        for run in episode.runs:
            same = run.setting, run.seed
            runs[same] = max(runs.get(same, run), run, key=reach)
    return [replace(whole, runs=list(runs.values())) for whole, runs in instances.values()]


def seed_of(*parts: object) -> int:
    """Returns a seed from 1 to a billion, which every solver takes."""
    digest = hashlib.sha256(os.fsencode(" ".join(map(str, parts)))).digest()
    return 1 + int.from_bytes(digest[:8]) % 10**9
