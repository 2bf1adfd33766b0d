"""Calls on instances, made by Dask's workers. A call names what it needs by token, and the bytes
follow only to a worker that lacks them, so there need be no shared disk."""

import copy
import os
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from instaware import __version__
from instaware.deadline import Deadline, Expired
from instaware.errors import InstawareError, TargetError
from instaware.instance import Instance
from instaware.options import Options
from instaware.targets.keeper import scratch
from instaware.workers import Parcel, Shelf

try:
    import distributed
except ImportError:
    raise InstawareError("--cluster needs Dask: pip install 'instaware[cluster]'") from None

POLL = 0.1
PATIENCE = 120  # seconds for the first worker, which a batch system may be slow to start


class Cluster:
    def __init__(self, options: Options) -> None:
        self._token = os.urandom(8).hex()
        self._package = __version__, replace(options, cluster=None), _target_files(options)
        try:
            self._client = distributed.Client(options.cluster, timeout=5, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InstawareError(f"no Dask scheduler at {options.cluster}: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            self.close()
            raise InstawareError(f"{options.cluster} got no worker in {PATIENCE} s") from None
        self.threads = sum(self._client.nthreads().values())

    def call(self, parcel: Parcel, method: str, deadline: Deadline, arguments: Any) -> Any:
        """Dask repeats a call whose worker died, and only one result comes back."""
        sent: dict[str, Any] = {}
        while True:
            request = _Request(self._token, parcel.token, parcel.name, method, arguments, sent)
            answer = self._result(request, deadline)
            if not isinstance(answer, _Lacking):
                return answer
            token = answer.args[0]
            sent[token] = self._package if token == self._token else _content(parcel)

    def _result(self, request: "_Request", deadline: Deadline) -> Any:
        try:
            future = self._client.submit(
                request, deadline.left(), key=f"{request.method}-{os.urandom(8).hex()}"
            )
            # Not `result(timeout)`, which fails if the result and the time-out coincide.
            done = threading.Event()
            future.add_done_callback(lambda future: done.set())
            while left := deadline.left():
                if done.wait(min(left, POLL)):
                    return future.result()
            future.cancel()
        except distributed.KilledWorker:
            raise InstawareError(f"{request.name}: it killed every worker that tried it") from None
        except ModuleNotFoundError as error:
            raise TargetError(f"a worker of the cluster lacks {error.name}") from None
        except InstawareError:
            raise
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError | _Cancelled):
                raise
            if deadline.left():
                raise TargetError(f"the cluster failed: {' '.join(str(error).split())}") from None
        raise Expired

    def close(self) -> None:
        self._client.close()


_Cancelled = distributed.CancelledError


def _content(parcel: Parcel) -> Any:
    if not (isinstance(parcel.source, str) and os.path.isfile(parcel.source)):
        return parcel.source
    try:
        return os.path.abspath(parcel.source), Path(parcel.source).read_bytes()
    except OSError as error:
        raise InstawareError(f"{parcel.name}: {error.strerror}") from None


def _target_files(options: Options) -> dict[str, tuple[bytes, int]]:
    """Those that the target names by a relative path: its scripts, not the installed solver."""
    if not (target := options.target):
        return {}
    folder, names = Path(target.folder), list[str]()
    for step in (*(step for step, _ in target.stages), target.extractor):
        code = getattr(step, "function", None)
        names += [code.rpartition(":")[0]] if isinstance(code, str) else getattr(step, "words", [])
    paths = [folder / name for name in names if not os.path.isabs(name)]
    paths += [path for pattern in target.files for path in folder.glob(pattern)]
    return {
        os.path.normpath(path): (path.read_bytes(), path.stat().st_mode)
        for path in filter(os.path.isfile, paths)
    }


# What follows runs on a worker.

_shelf, _commands = Shelf(), dict[str, tuple[Options, object]]()
MOST_COMMANDS = 16


class _Lacking(Exception):
    """Holds the token of what this worker has not been sent."""


class _Request:
    """An object, since Dask would search a plain argument for tasks and keys."""

    def __init__(
        self, command: str, token: str, name: str, method: str, arguments: Any, sent: dict[str, Any]
    ) -> None:
        self.command, self.token, self.name = command, token, name
        self.method, self.arguments, self.sent = method, arguments, dict(sent)

    def __call__(self, seconds: float) -> Any:
        deadline = _UntilCancelled(seconds)
        try:
            if self.command not in _commands:
                _commands[self.command] = _unpacked(*self._given(self.command))
                for old in list(_commands)[:-MOST_COMMANDS]:
                    _commands.pop(old, None)
            options = _commands[self.command][0]
            instance = _shelf.take(
                self.token,
                lambda: Instance(_source(self._given(self.token)), self.name, options, deadline),
            )
        except _Lacking as lacking:
            return lacking
        return getattr(instance, self.method)(*self.arguments, deadline)

    def _given(self, token: str) -> Any:
        if token not in self.sent:
            raise _Lacking(token)
        return self.sent[token]


class _UntilCancelled(Deadline):
    """Dask cannot stop a thread. It only marks the task, also when its client has died."""

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        worker = distributed.get_worker()
        self._task = worker.state.tasks[worker.get_current_task()]

    def left(self) -> float:
        return 0 if self._task.state == "cancelled" else super().left()


def _source(content: Any) -> Any:
    """A file keeps its path where the disk is shared, since a wrapper may look for others by it."""
    if not isinstance(content, tuple):
        return content
    path, data = content
    return path if os.path.isfile(path) and Path(path).read_bytes() == data else data


def _unpacked(
    version: str, options: Options, files: dict[str, tuple[bytes, int]]
) -> tuple[Options, object]:
    if version != __version__:
        raise TargetError(f"a worker has instaware {__version__}, and this is {version}")
    if not (target := options.target) or all(map(os.path.exists, [target.folder, *files])):
        return options, None
    root, target = scratch(), copy.copy(target)
    target.folder = root.name + target.folder
    os.makedirs(target.folder, exist_ok=True)
    for name, (content, mode) in files.items():
        (path := Path(root.name + name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(mode & 0o700)
    return replace(options, target=target), root
