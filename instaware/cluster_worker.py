"""The part of a cluster's call that runs on a Dask worker."""

import copy
import os
import threading
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import distributed

from instaware import __version__
from instaware.deadline import Deadline
from instaware.errors import TargetError
from instaware.options import Options
from instaware.targets.keeper import scratch
from instaware.workers import Workers

MOST_COMMANDS = 8  # a killed one never says that it has ended
Files = dict[str, tuple[bytes, int]]  # content and mode, by path

_lock = threading.Lock()
_commands: dict[str, tuple[Workers, object]] = {}


class Lacking(Exception):
    """Holds the token of what this worker has not been sent."""


@dataclass
class Request:
    """An object, since Dask would search a plain argument for tasks and keys."""

    command: str
    token: str
    name: str
    method: str
    arguments: Any
    sent: dict[str, Any] = field(default_factory=dict)

    def __call__(self, seconds: float) -> Any:
        deadline = _UntilCancelled(seconds)
        try:
            with _lock:
                if self.command not in _commands:
                    _commands[self.command] = _unpacked(*self._given(self.command))
                _commands[self.command] = workers, _ = _commands.pop(self.command)
            for command in list(_commands)[:-MOST_COMMANDS]:
                release(command)
            instance = workers.opened(self.token, self._source, self.name, deadline)
        except Lacking as lacking:
            return lacking
        return getattr(instance, self.method)(*self.arguments, deadline)

    def _source(self) -> Any:
        """A file keeps its path where the disk is shared: a wrapper may look for others by it."""
        if not isinstance(content := self._given(self.token), tuple):
            return content
        return content[0] if _has(*content) else content[1]

    def _given(self, token: str) -> Any:
        if token not in self.sent:
            raise Lacking(token)
        return self.sent[token]


def release(command: str) -> None:
    if held := _commands.pop(command, None):
        held[0].close()


class _UntilCancelled(Deadline):
    """Dask cannot stop a thread. It only marks the task, also when its client has died."""

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        worker = distributed.get_worker()
        self._task = worker.state.tasks[worker.get_current_task()]

    def left(self) -> float:
        return 0 if self._task.state == "cancelled" else super().left()


def _has(path: str, content: bytes) -> bool:
    return os.path.isfile(path) and Path(path).read_bytes() == content


def _unpacked(version: str, options: Options, files: Files) -> tuple[Workers, object]:
    """With the folder that holds the target's files, if they had to be copied."""
    if version != __version__:
        raise TargetError(f"a worker has instaware {__version__}, and this is {version}")
    target = options.target
    if not target or (
        os.path.isdir(target.folder) and all(_has(name, file[0]) for name, file in files.items())
    ):
        return Workers(options), None
    root, target = scratch(), copy.copy(target)
    target.folder = root.name + target.folder
    os.makedirs(target.folder, exist_ok=True)
    for name, (content, mode) in files.items():
        (path := Path(root.name + name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(mode & 0o700)
    return Workers(replace(options, target=target)), root
