"""Which engines a command uses, and how its instances are found, read and described."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from instaware.cnf.formula import Formula
from instaware.cnf.sources import formula_files, load
from instaware.deadline import Deadline
from instaware.engines.interface import Engine
from instaware.engines.problem import Problem
from instaware.engines.table import ENGINES
from instaware.records import BUILT_IN, Features, Params, Setting

Files = dict[str, tuple[bytes, int]]  # content and mode, by path


@dataclass(eq=False, kw_only=True)
class Listing:
    """What a ParamILS or SMAC scenario file says of instances and budgets."""

    penalty: float | None = None  # cutoffs that a time-out counts
    budget: float | None = None  # seconds by the clock
    cpu_budget: float | None = None
    run_budget: float | None = None
    train: Mapping[str, str] = field(default_factory=dict)  # instances, each with its INFO
    test: Mapping[str, str] = field(default_factory=dict)
    seeds: Mapping[str, Sequence[int]] = field(default_factory=dict)  # listed for an instance
    notes: Sequence[str] = ()  # on what it names that is not there, or has no effect


class Scenario(Listing):
    """The built-in engines on CNF formulas. A `Target` overrides what differs for its solver."""

    name = BUILT_IN
    engines: Mapping[str, Engine] = ENGINES
    built_in = True  # so there is a shipped prior, and propagation may answer
    cutoff: float | None = None
    deterministic = False
    objective = "runtime"

    @property
    def by_quality(self) -> bool:
        return self.objective == "quality"

    def select(self, files: list[str]) -> list[str]:
        """Returns those of a folder's files that are instances."""
        return formula_files(files)

    def read(self, source: Any, relaxed: bool, deadline: Deadline | None) -> Formula | None:
        return load(source, relaxed, deadline)

    def own_features(self, problem: Problem, deadline: Deadline) -> Features | None:
        """Returns None where ours are to be used."""
        return None

    def adopt(self, setting: Setting, first: Params) -> Setting | None:
        """Returns what a stored setting is called now, or None if it no longer exists. `first` is
        the first setting that was stored. A parameter that has gone counts as noise."""
        engine = self.engines.get(setting.engine)
        params = engine.space.adopt(setting.params, setting.params) if engine else None
        return None if params is None else Setting(setting.engine, params)

    def describe(self, setting: Setting) -> str:
        """Returns the setting as text; of a CDCL solver's many options, those that are changed."""
        engine = ENGINES.get(setting.engine)
        usual = engine.space.default if engine and engine.refutes else {}
        return str(
            Setting(
                setting.engine, dict(x for x in setting.params.items() if x not in usual.items())
            )
        )

    def flags(self, setting: Setting) -> list[str]:
        """Returns the command-line words that run this setting."""
        fixed = [f"--param={name}={value}" for name, value in setting.params.items()]
        return [f"--engine={setting.engine}", "--defaults", *fixed]

    def command(self, setting: Setting) -> str:
        """Returns a line that runs this setting on FILE."""
        return shlex.join(["instaware", "solve", "FILE", *self.flags(setting)])

    def signature(self) -> object:
        """Returns all that a cached model of it depends on."""
        return [(name, e.space.parameters, e.space.default) for name, e in self.engines.items()]

    def needed_files(self) -> Files:
        """Returns what a cluster's worker needs beside the instances."""
        return {}

    def moved(self, root: str) -> Scenario:
        """Returns it as it is with its files copied under `root`."""
        return self
