"""Calls on instances, made by Dask's workers. A call names what it needs by token, and the bytes
follow only to a worker that lacks them, so there need be no shared disk."""

import contextlib
import os
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from instaware import __version__
from instaware.deadline import Deadline, Expired
from instaware.errors import InstawareError, TargetError
from instaware.options import Options
from instaware.targets.actions import Command
from instaware.workers import Parcel

try:
    import distributed

    from instaware.cluster_worker import Files, Lacking, Request, release
except ImportError:
    raise InstawareError("--cluster needs Dask: pip install 'instaware[cluster]'") from None

POLL = 0.1
RETURN_TRIP = 0.15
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
            request = Request(self._token, parcel.token, parcel.name, method, arguments, dict(sent))
            answer = self._result(request, deadline)
            if not isinstance(answer, Lacking):
                return answer
            token = answer.args[0]
            sent[token] = self._package if token == self._token else _content(parcel)

    def _result(self, request: Request, deadline: Deadline) -> Any:
        # It stops a little sooner there, or a run that reached the limit would never be heard of.
        seconds = max(0.8 * deadline.left(), deadline.left() - RETURN_TRIP)
        try:
            future = self._client.submit(
                request, seconds, key=f"{request.method}-{os.urandom(8).hex()}"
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
            if self._client.status == "running" and not isinstance(
                error, OSError | distributed.CancelledError
            ):
                raise
            if deadline.left():
                raise TargetError(f"the cluster failed: {' '.join(str(error).split())}") from None
        raise Expired

    def close(self) -> None:
        if self._client.status == "running":
            with contextlib.suppress(OSError):
                self._client.run(release, self._token, on_error="ignore")
        self._client.close()


def _content(parcel: Parcel) -> Any:
    if not (isinstance(parcel.source, str) and os.path.isfile(parcel.source)):
        return parcel.source
    try:
        return os.path.abspath(parcel.source), Path(parcel.source).read_bytes()
    except OSError as error:
        raise InstawareError(f"{parcel.name}: {error.strerror}") from None


def _target_files(options: Options) -> Files:
    """Those that the target names by a relative path: its scripts, not the installed solver."""
    if not (target := options.target):
        return {}
    folder, names = Path(target.folder), list[str]()
    for step in target.actions:
        names += step.words if isinstance(step, Command) else filter(None, [step.file])
    paths = [folder / name for name in names if not os.path.isabs(name)]
    paths += [path for pattern in target.files for path in folder.glob(pattern)]
    return {
        os.path.normpath(path): (path.read_bytes(), path.stat().st_mode)
        for path in filter(os.path.isfile, paths)
    }
