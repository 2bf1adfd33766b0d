"""A solver of the user's, with its parameters, features and limits."""

import contextlib
import copy
import os
import re
import shlex
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

from instaware.cnf.formula import Formula
from instaware.cnf.sources import FORMULA_FILE, formula_files, load, name_of
from instaware.deadline import Deadline
from instaware.engines.interface import Engine
from instaware.engines.problem import Problem
from instaware.engines.scenario import Files, Scenario
from instaware.engines.targets.actions import PLACEHOLDER, SUPPLIED, Action, Call, Command, action
from instaware.engines.targets.defaults import with_installed_defaults
from instaware.engines.targets.features import Table
from instaware.engines.targets.replies import READERS
from instaware.engines.targets.search import NO_CUTOFF, TargetSearch, extract
from instaware.errors import FormatError, InstawareError
from instaware.execution.supervisor import Supervisor
from instaware.files.text import read_text
from instaware.records import BUILT_IN, OBJECTIVES, TARGET_ENGINE, Features, Params, Setting
from instaware.space import Space
from instaware.space.pcs import read_pcs
lazy from instaware.space.configspace import from_configspace  # it takes a second to import


@dataclass(frozen=True)
class Stage:
    """A step of a pipeline. It writes `output`, which the next one gets as its instance."""

    run: Any
    parameters: Sequence[str] = ()


@dataclass(eq=False)
class Target(Scenario):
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
    steps: int = 2**31 - 1  # a wrapper's CUTOFF_LENGTH
    objective: str = "runtime"  # or "quality"

    built_in = False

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
        if self.objective not in OBJECTIVES:
            raise InstawareError(f"objective must be runtime or quality, not {self.objective!r}")
        self.folder = os.path.abspath(self.folder)
        self.space = _space(self.space, self.folder)
        if self.defaults:
            self.space = with_installed_defaults(self.space, self.folder, **self.defaults)
        self.stages = self._stages()
        self.action = self.stages[-1][0]
        if isinstance(self.action, Command):
            self.deterministic |= "seed" not in self.action.names
            if self.by_quality and self.reply != "wrapper":
                raise InstawareError('a command can report a quality only with reply = "wrapper"')
        elif self.reply != "sat":
            raise InstawareError("reply does not apply to a function, which returns its result")
        elif self.memory and not self.isolated and callable(self.run):
            raise InstawareError("memory cannot be limited with isolated=False")
        self.extractor, self.table = self._feature_source()
        self.name = self.name or self._own_name()
        if self.name == BUILT_IN:
            raise InstawareError(f"the name {BUILT_IN!r} belongs to the built-in engines")
        if self.by_quality:  # its runs are kept apart from those for runtime
            self.name += "-quality"

    @property
    def engines(self) -> Mapping[str, Engine]:  # type: ignore[override]
        start = partial(TargetSearch, self)
        return {
            TARGET_ENGINE: Engine(start, self.space, resumes=False, refutes=True, may_crash=True)
        }

    @property
    def takes_formulas(self) -> bool:
        """Whether each instance must be a CNF formula; others only may be."""
        return isinstance(self.stages[0][0], Command) and self.reply == "sat"

    @property
    def actions(self) -> list[Action]:
        """Everything that it runs: its stages, and any extractor."""
        return [step for step, _ in self.stages] + ([self.extractor] if self.extractor else [])

    def select(self, files: list[str]) -> list[str]:
        if self.instances:
            return [file for file in files if fnmatch(os.path.basename(file), self.instances)]
        return formula_files(files) or ([] if self.takes_formulas else files)

    def read(self, source: Any, relaxed: bool, deadline: Deadline | None) -> Formula | None:
        if self.takes_formulas or not isinstance(source, str):
            return load(source, relaxed, deadline)
        if FORMULA_FILE.fullmatch(os.path.basename(name_of(source))):
            with contextlib.suppress(FormatError):  # the target may know another dialect
                return None if (formula := load(source, relaxed, deadline)).cubes else formula
        return None

    def own_features(self, problem: Problem, deadline: Deadline) -> Features | None:
        if self.extractor:
            return extract(self, problem, deadline)
        if self.table:
            return self.table.row(problem.name, problem.origin)
        return None if problem.is_formula and self.features != "none" else {}

    def info(self, problem: Problem) -> str:
        """Returns what its list says of an instance, for a wrapper's INFO."""
        names = (problem.name, problem.origin)
        return next(
            (of[name] for of in (self.train, self.test) for name in names if name in of), "0"
        )

    def adopt(self, setting: Setting, first: Params) -> Setting | None:
        """Every command gives a new target its defaults first, so `first` holds the old ones."""
        params = self.space.adopt(setting.params, first)
        return None if params is None else Setting(TARGET_ENGINE, params)

    def flags(self, setting: Setting) -> list[str]:
        """They are the solver's own, if it is one command that takes them all."""
        if self.before or not isinstance(self.action, Command):
            return super().flags(setting)[1:]
        return self.action.setting(self.space.texts(setting.params))

    def command(self, setting: Setting) -> str:
        """Returns a shell line that runs this setting: the solver's own, if it is one command."""
        if self.before or not isinstance(self.action, Command):
            words = ["instaware", "solve", "FILE", "--target=TARGET", *self.flags(setting)]
            return shlex.join(words)
        values = {"instance": "FILE", "original": "FILE", "output": "OUTPUT", "seed": 1, "info": 0}
        values |= {"cutoff": self.cutoff or NO_CUTOFF, "steps": self.steps}
        texts, unused = self.space.texts(setting.params), Supervisor()
        return self.action.shown(Call(values, setting.params, texts, self.folder, 0, None, unused))

    def signature(self) -> object:
        return super().signature(), self.features if isinstance(self.features, str | list) else None

    def needed_files(self) -> Files:
        """Returns the files that a worker needs: those with a relative path, such as scripts."""
        folder, names = Path(self.folder), list[str]()
        for step in self.actions:
            names += step.words if isinstance(step, Command) else filter(None, [step.file])
        paths = [folder / name for name in names if not os.path.isabs(name)]
        paths += [path for pattern in self.files for path in folder.glob(pattern)]
        return {
            os.path.normpath(path): (path.read_bytes(), path.stat().st_mode)
            for path in filter(os.path.isfile, paths)
        }

    def moved(self, root: str) -> Target:
        target = copy.copy(self)
        target.folder = root + self.folder
        os.makedirs(target.folder, exist_ok=True)
        return target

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
        if isinstance(given, str) and re.fullmatch(
            r"(?is)(?!.*\{instance\}).*\.(csv|tsv|txt)(\.\w+)?", given
        ):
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
    return from_configspace(given)
