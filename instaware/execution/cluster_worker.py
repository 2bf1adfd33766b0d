"""The part of a cluster's call that runs on a Dask worker."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

import distributed

from instaware import __version__
from instaware.deadline import Deadline
from instaware.errors import TargetError

MOST_COMMANDS = 8  # a killed one never says that it has ended
MOST_PARCELS = 512  # of one command

_lock = threading.Lock()
_commands: dict[str, tuple[Any, OrderedDict[str, Any]]] = {}  # the state and parcels of each


class Lacking(Exception):
    """Holds the token of what this worker has not been sent."""


@dataclass
class Request:
    """An object, since Dask would search a plain argument for tasks and keys."""

    command: str
    token: str
    function: Any
    arguments: Any
    sent: dict[str, Any] = field(default_factory=dict)

    def __call__(self, seconds: float) -> Any:
        deadline = _UntilCancelled(seconds)
        try:
            with _lock:
                if self.command not in _commands:
                    _commands[self.command] = self._state(), OrderedDict()
                state, things = _commands.pop(self.command)
                _commands[self.command] = state, things
                thing = things.pop(self.token, None)
            thing = thing or self._given(self.token)(state, deadline)
        except Lacking as lacking:
            return lacking
        with _lock:
            things[self.token] = thing
            while len(things) > MOST_PARCELS:
                things.popitem(last=False)
        for command in list(_commands)[:-MOST_COMMANDS]:
            release(command)
        return self.function(state, thing, deadline, *self.arguments)

    def _state(self) -> Any:
        version, make = self._given(self.command)
        if version != __version__:
            raise TargetError(f"a worker has instaware {__version__}, and this is {version}")
        return make()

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
