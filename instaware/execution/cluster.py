"""Calls made by Dask's workers. A call names what it needs by token, and the bytes follow only to
a worker that lacks them, so there need be no shared disk."""

import contextlib
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from instaware import __version__
from instaware.deadline import Deadline, Expired
from instaware.errors import InstawareError, TargetError

try:
    import dask
    import distributed

    from instaware.execution.cluster_worker import Lacking, Request, release
except ImportError:
    raise InstawareError("--cluster needs Dask: pip install 'instaware[cluster]'") from None

POLL = 0.1
RETURN_TRIP = 0.15
WORKER_WAIT = 120  # seconds without a worker, which a batch system may be slow to start


@dataclass(frozen=True)
class Parcel:
    """Something that workers keep. `pack` returns a function that makes it there, given the
    command's state and a deadline."""

    name: str
    pack: Callable[[], Callable[..., Any]]
    token: str = field(default_factory=lambda: os.urandom(8).hex())


class Cluster:
    """`state` makes what a worker keeps for this command, which must have a `close`."""

    def __init__(self, address: str, state: Callable[[], Any]) -> None:
        self._address, self._token, self._state = address, os.urandom(8).hex(), state
        self._patience = float(dask.config.get("instaware.worker-wait", WORKER_WAIT))
        try:
            self._client = distributed.Client(address, timeout=5, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InstawareError(f"no Dask scheduler at {address}: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=self._patience)
        except TimeoutError:
            self.close()
            raise self._deserted() from None
        self.threads = sum(self._client.nthreads().values())

    def call(self, parcel: Parcel, function: Any, deadline: Deadline, *arguments: Any) -> Any:
        """Returns `function(state, thing, deadline, *arguments)`. Dask repeats a call whose worker
        died, and only one result comes back."""
        sent: dict[str, Any] = {}
        while True:
            request = Request(self._token, parcel.token, function, arguments, dict(sent))
            answer = self._result(request, parcel.name, deadline)
            if not isinstance(answer, Lacking):
                return answer
            token = answer.args[0]
            sent[token] = (__version__, self._state) if token == self._token else parcel.pack()

    def _result(self, request: Request, name: str, deadline: Deadline) -> Any:
        # It stops a little sooner there, or a run that reached the limit would never be heard of.
        seconds = max(0.8 * deadline.left(), deadline.left() - RETURN_TRIP)
        try:
            key = f"{request.function.__name__.strip('_')}-{os.urandom(8).hex()}"
            future = self._client.submit(request, seconds, key=key)
            if self._wait(future, deadline):
                return future.result()
            future.cancel()
        except distributed.KilledWorker:
            raise InstawareError(f"{name}: it killed every worker that tried it") from None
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

    def _wait(self, future: Any, deadline: Deadline) -> bool:
        """Not `result(timeout)`, which fails if the result and the time-out coincide."""
        done, look, patience = threading.Event(), Deadline(1), Deadline(self._patience + 1)
        future.add_done_callback(lambda future: done.set())
        while left := deadline.left():
            if done.wait(min(left, POLL)):
                return True
            if not look.left():
                look = Deadline(1)
                if self._client.nthreads():
                    patience = Deadline(self._patience + 1)
                elif not patience.left():
                    future.cancel()
                    raise self._deserted()
        return False

    def _deserted(self) -> TargetError:
        return TargetError(f"{self._address} has had no worker for {self._patience:g} s")

    def close(self) -> None:
        if self._client.status == "running":
            with contextlib.suppress(OSError):
                self._client.run(release, self._token, on_error="ignore")
        self._client.close()
