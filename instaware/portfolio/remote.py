"""Sessions whose runs are made on a cluster. There every engine is one that cannot be resumed."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from instaware.cnf.sources import Source, load, name_of, refuse_folder
from instaware.deadline import Deadline, Expired
from instaware.engines.interface import Answer, EngineFailure, Search, Slice
from instaware.engines.local.calibration import machine_factor
from instaware.engines.scenario import Files
from instaware.errors import InstawareError
from instaware.execution.cluster import Cluster, Parcel
from instaware.portfolio.options import Options
from instaware.portfolio.session import Session
from instaware.records import FOUND, Run


class Remote:
    """`workspace` is the class that a worker keeps its own problems in."""

    def __init__(self, options: Options, workspace: type) -> None:
        files, here = options.scenario.needed_files(), replace(options, cluster=None)
        worker = partial(_Worker, workspace, here, files, machine_factor())
        self.cluster = Cluster(options.cluster or "", worker)

    def session(self, source: Source, options: Options, *rest: Any) -> Session:
        name = name_of(source)
        if isinstance(source, str | os.PathLike) and name != "-":
            refuse_folder(name, options.scenario.select)
            pack: Any = partial(_packed_file, name)
        else:
            pack = partial(partial, _Worker.open, name=name, source=load(source, options.relaxed))
        problem: Any = _RemoteProblem(name, partial(self.cluster.call, Parcel(name, pack)))
        return _RemoteSession(problem, options, *rest)


@dataclass(eq=False)
class _RemoteProblem:
    """Stands in for a problem that is open on the workers, which also check its answers."""

    name: str
    call: Callable[..., Any]
    key: str = ""
    size: int = 0
    own_variables: int | None = None
    is_formula = has_cubes = False
    proof = None

    def release(self) -> None:
        """The workers look after their own memory."""


class _RemoteSession(Session):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.repeatable = False
        self._call: Any = self.problem.call  # type: ignore[attr-defined]
        about, defaults, self._decided = self._call(_identify, self.deadline)
        vars(self.problem).update(about)
        for name in self.engines:
            published = partial(lambda params, problem: params, defaults.get(name, {}))
            changes: Any = {"start": _RemoteSearch, "resumes": False, "defaults": published}
            self.engines[name] = replace(self.engines[name], **changes)

    def propagate(self) -> bool:
        if self._decided:
            self._accept(self._decided, None)
        return bool(self._decided)

    def describe(self) -> bool:
        if not self.propagate():
            found = self._call(_describe, self.deadline, self.options.seed, self.repeats)
            (
                self.features,
                self.runs,
                self.steps,
                self.status,
                self.claims.first,
                answer,
                self.winner,
            ) = found
            for name in [name for name in self.waiting if FOUND + name in self.features]:
                self.allowed[name] = self.waiting.pop(name)
            self.waiting.clear()
            if answer:
                self.answer = answer
                self._until_answered.stop()
        return not self._decided


class _RemoteSearch(Search):
    def advance(self, allowed: Slice) -> Answer | None:
        call: Any = self.problem.call  # type: ignore[attr-defined]
        with contextlib.suppress(Expired):
            arguments = self.run.setting, self.run.seed, allowed.seconds, allowed.steps
            run, answer, self.steps, failure = call(_run, allowed.deadline, *arguments)
            vars(self.run).update(vars(run), position=self.run.position)
            if failure:
                raise EngineFailure(failure)
            return answer
        return None


def _packed_file(name: str) -> Callable[..., Any]:
    try:
        content = Path(name).read_bytes() if os.path.isfile(name) else None
    except OSError as error:
        raise InstawareError(f"{name}: {error.strerror}") from None
    return partial(_Worker.open, name=name, source=content, origin=os.path.abspath(name))


class _Worker:
    """One command's state on a worker."""

    def __init__(self, workspace: type, options: Options, files: Files, factor: float) -> None:
        self.workspace = workspace(options)
        self.workspace.watched.clear()  # the command alone counts failures
        # Costs go back in seconds of the command's own machine.
        self.scale = factor / machine_factor() if options.scenario.built_in else 1
        folder = getattr(options.scenario, "folder", "/")
        if not (os.path.isdir(folder) and all(_has(path, file[0]) for path, file in files.items())):
            root = self.workspace.supervisor.scratch()
            self.workspace.options = replace(options, target=options.scenario.moved(root))
            for name, (content, mode) in files.items():
                _write(root + name, content).chmod(mode & 0o700)

    def open(self, deadline: Deadline, name: str, source: Any, origin: str = "") -> Any:
        """A file keeps its path where the disk is shared: a wrapper may look for others by it."""
        if isinstance(source, bytes) and not _has(origin, source):
            copy = f"{self.workspace.supervisor.scratch()}/{os.path.basename(name)}"
            source = str(_write(copy, source))
        elif origin:
            source = name if source is None else origin
        problem = self.workspace.problem(source, deadline, name)
        problem.origin = origin or problem.origin
        return problem

    def session(self, problem: Any, deadline: Deadline, **changes: Any) -> Session:
        self.workspace.touch(problem)
        options = replace(self.workspace.options, jobs=1, **changes)
        return Session(problem, options, self.workspace, deadline, lambda note: None)

    def scaled(self, run: Run) -> Run:
        run.cost *= self.scale
        return run

    def close(self) -> None:
        self.workspace.close()


def _identify(worker: _Worker, problem: Any, deadline: Deadline) -> object:
    session = worker.session(problem, deadline)
    defaults = {name: session.default(name).params for name in session.allowed}
    about = {name: getattr(problem, name) for name in ("key", "size", "own_variables")}
    return about, defaults, session.propagate() and session.answer


def _describe(worker: _Worker, problem: Any, deadline: Deadline, seed: int, repeats: int) -> object:
    with contextlib.closing(s := worker.session(problem, deadline, seed=seed)):
        s.repeats = repeats
        s.describe()
    runs = list(map(worker.scaled, s.runs))
    return s.features, runs, s.steps, s.status, s.claims.first, s.answer, s.winner


def _run(worker: _Worker, problem: Any, deadline: Deadline, *arguments: Any) -> object:
    setting, seed, seconds, steps = arguments
    limit = {"max_steps": steps} if worker.workspace.options.max_steps is not None else {}
    session = worker.session(problem, deadline, **limit)
    session.allowed[setting.engine] = {}
    run = session.run(setting, seconds / worker.scale, seed)
    return worker.scaled(run), session.answer, session.steps, session.failure


def _has(path: str, content: bytes) -> bool:
    return os.path.isfile(path) and Path(path).read_bytes() == content


def _write(path: str, content: bytes) -> Path:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)
    return Path(path)
