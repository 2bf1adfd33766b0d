"""A solver of the user's, with its parameters, features and limits."""

import os
import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from instaware.errors import InstawareError
from instaware.records import BUILT_IN, TARGET_ENGINE, Params
from instaware.solvers.engines import Engine
from instaware.space import Space
from instaware.space.pcs import read_pcs
from instaware.targets.actions import PLACEHOLDER, SUPPLIED, Action, Command, action
from instaware.targets.defaults import with_installed_defaults
from instaware.targets.features import Table
from instaware.targets.replies import READERS
from instaware.text import read_text


@dataclass(frozen=True)
class Stage:
    """A step of a pipeline. It writes `output`, which the next one gets as its instance."""

    run: Any
    parameters: Sequence[str] = ()


@dataclass(eq=False)
class Target:
    """`run` is a callable or a command; `before` are the stages that lead up to it. `space` is a
    ConfigSpace object, a `.pcs` file, or such a file's text. docs/targets.md has the rest."""

    run: Any
    space: Any
    name: str = ""
    features: Any = None
    cutoff: float | None = None  # seconds for one run
    memory: float | None = None  # MB
    before: Sequence[Stage] = ()
    cache: float = 1024  # MB of the stages' outputs
    isolated: bool = True
    deterministic: bool = False
    param: Any = Command.param
    reply: str = "sat"
    folder: str = field(default_factory=os.getcwd)
    instances: str | None = None  # the names of a folder's files that count, as a glob
    files: Sequence[str] = ()  # what else a cluster's workers need of `folder`, as globs
    defaults: Mapping[str, Any] | None = None  # a `command` that prints them, and a `pattern`
    # A scenario file's own settings.
    steps: int = 2**31 - 1
    penalty: float | None = None
    budget: float | None = None
    cpu_budget: float | None = None
    run_budget: float | None = None
    seeds: Mapping[str, Sequence[int]] = field(default_factory=dict)  # listed for an instance
    unused: Sequence[str] = ()  # keys that only name a configurator's own logs
    train: Mapping[str, str] = field(default_factory=dict)  # instances, each with its INFO
    test: Mapping[str, str] = field(default_factory=dict)
    unread: Sequence[str] = ()  # lists of instances that it names, but that are not there

    def __post_init__(self) -> None:
        for name in ("cutoff", "memory", "cache"):
            if (x := getattr(self, name)) is not None and not (
                isinstance(x, int | float) and x > 0
            ):
                raise InstawareError(f"{name} must be a positive number, not {x!r}")
        if not all(
            isinstance(glob, str) and glob and not os.path.isabs(glob) for glob in self.files
        ):
            raise InstawareError("files must be globs, relative to the target's folder")
        if self.reply not in READERS:
            raise InstawareError(f"reply must be {', '.join(READERS)}; not {self.reply!r}")
        self.space = _space(self.space, self.folder)
        if self.defaults:
            self.space = with_installed_defaults(self.space, self.folder, **self.defaults)
        self.engines = {TARGET_ENGINE: Engine(None, self.space, complete=True)}
        self.stages = self._stages()
        self.action = self.stages[-1][0]
        if isinstance(self.action, Command):
            self.deterministic |= "seed" not in self.action.names
        elif self.reply != "sat":
            raise InstawareError("reply does not apply to a function, which returns its result")
        elif self.memory and not self.isolated and callable(self.run):
            raise InstawareError("memory cannot be limited with isolated=False")
        self.extractor, self.table = self._feature_source()
        self.name = self.name or self._own_name()
        if self.name == BUILT_IN:
            raise InstawareError(f"the name {BUILT_IN!r} belongs to the built-in engines")

    @property
    def takes_formulas(self) -> bool:
        """Whether each instance must be a CNF formula; others only may be."""
        return isinstance(self.stages[0][0], Command) and self.reply == "sat"

    @property
    def actions(self) -> list[Action]:
        """Everything that it runs: its stages, and any extractor."""
        return [step for step, _ in self.stages] + ([self.extractor] if self.extractor else [])

    def flags(self, params: Params) -> list[str] | None:
        """The setting as the solver's own arguments, if it is one command that takes them all."""
        if self.before or not isinstance(self.action, Command):
            return None
        return self.action.setting(self.space.texts(params))

    def _stages(self) -> list[tuple[Action, list[str]]]:
        rest, stages = [p.name for p in self.space.parameters], []
        for stage in (*self.before, None):
            names = list(stage.parameters if stage else rest)
            if stray := [name for name in names if name not in rest]:
                raise InstawareError(f"{stray[0]} is not a parameter, or belongs to two stages")
            rest = [name for name in rest if name not in names]
            stages.append((action((stage or self).run, self.param, self.isolated), names))
            if isinstance(stages[-1][0], Command):
                stages[-1][0].check(names, self.space.conditions)
        return stages

    def _feature_source(self) -> tuple[Action | None, Table | None]:
        given = (
            os.fspath(self.features) if isinstance(self.features, os.PathLike) else self.features
        )
        if given in (None, "sat", "none"):
            return None, None
        if isinstance(given, str) and re.search(r"(?i)\.(csv|tsv|txt)(\.\w+)?$", given):
            return None, Table(os.path.join(self.folder, given))
        if isinstance(extractor := action(given, isolated=self.isolated), Command):
            extractor.check([], {})
        return extractor, None

    def _own_name(self) -> str:
        """It must tell solvers apart, and stay as it is when only the parameters change."""
        parts: list[str] = []
        for step, _ in self.stages:
            if isinstance(step, Command):
                names = ({*PLACEHOLDER.findall(word)} for word in step.words)
                words = [
                    w for w, used in zip(step.words, names, strict=True) if used <= {*SUPPLIED[:-1]}
                ]
                parts += [self.folder, *words]
                label = os.path.basename(next((w for w in words if "{" not in w), "target"))
            elif isinstance(step.function, str):
                parts += [self.folder, step.function]
                label = step.name
            else:
                parts.append(_place(step.function))
                label = step.name
        return f"{label}-{zlib.crc32(repr(parts).encode(errors='replace')):08x}"


def _place(function: Callable[..., Any]) -> str:
    code, name = getattr(function, "__code__", None), getattr(function, "__qualname__", "<")
    if not code or "<" in name or hasattr(function, "__self__"):
        raise InstawareError("this callable has no name to keep its runs under: pass name=...")
    in_file = os.path.isfile(code.co_filename)  # a notebook's cells have names that change
    return f"{os.path.abspath(code.co_filename) if in_file else os.getcwd()}:{name}"


def _space(given: Any, folder: str) -> Space:
    if isinstance(given, Space):
        return given
    if isinstance(given, str) and re.search(r"\n|\[.*\]\s*\w*$", given):
        return read_pcs(given, "space")
    if isinstance(given, str | os.PathLike):
        return read_pcs(read_text(path := os.path.join(folder, given)), path)
    from instaware.space.configspace import from_configspace  # it takes a second to import

    return from_configspace(given)
