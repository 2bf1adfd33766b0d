"""The one supervisor of child processes, for CDCL solvers and outside targets alike."""

import contextlib
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
lazy import ctypes

from instaware.deadline import Deadline, Expired
from instaware.execution import keeper

POLL = 0.02
SHOWN_LINES = 5
PACKAGE_ROOT = str(Path(__file__).parents[2])


@dataclass(frozen=True)
class Ending:
    status: int | None  # None if it was stopped
    seconds: float
    fault: str = ""  # the limit that it broke
    stdout: bytes = b""
    stderr: bytes = b""
    returned: bytes = b""  # by a function

    def last_words(self) -> list[str]:
        said = (self.stderr.strip() or self.stdout)[-2000:]
        return said.decode(errors="replace").strip().splitlines()[-SHOWN_LINES:]

    def describe(self) -> str:
        status = self.status or 0
        return (
            f"it was ended by signal {-status}" if status < 0 else f"it ended with status {status}"
        )


def memory_file() -> IO[bytes]:
    """Returns a file without a name. On Linux it needs no disk."""
    if sys.platform == "linux":
        # Through libc, since conda's Python is built without `os.memfd_create`. 1 is MFD_CLOEXEC.
        if (number := ctypes.CDLL(None, use_errno=True).memfd_create(b"instaware", 1)) < 0:
            raise OSError(code := ctypes.get_errno(), os.strerror(code))
        return open(number, "r+b", buffering=0)
    return tempfile.TemporaryFile(buffering=0)


class Supervisor:
    """Each child runs under a keeper process, which is used again until `close`. Keepers outlive a
    SIGKILL of this process for long enough to end their runs and remove the scratch folder."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._keepers: dict[socket.socket, subprocess.Popen[bytes]] = {}
        self._idle: list[socket.socket] = []
        self._scratch = ""
        self._closed = False

    def start(self, job: dict[str, Any], stdin: IO[bytes] | None = None, *more: IO[bytes]) -> Child:
        """`job` has `words`, or `code` and `arguments`, and may have `folder`, `memory` in bytes
        and `resumes`. The last of `code` is called with the others, a descriptor for its result,
        those of `more`, and `arguments`."""
        usual = {"folder": "/", "resumes": False, "environment": dict(os.environ)}
        paths = [*(os.path.abspath(path) for path in sys.path), PACKAGE_ROOT]
        child = Child(self, self._take())
        with stdin or open(os.devnull, "rb") as given:
            files = [file.fileno() for file in (given, *child.outputs, *more)]
            child.tell(usual | job | {"path": paths, "scratch": self._scratch}, files)
        return child

    def run(self, job: dict[str, Any], seconds: float, deadline: Deadline) -> Ending:
        """Makes one whole run."""
        with contextlib.closing(self.start(job)) as child:
            child.advance(seconds, deadline)
            return child.ending()

    def scratch(self) -> str:
        """Returns a new name in a folder that lasts until `close`."""
        with self._lock:
            if not self._scratch:
                channel = self._take()
                self._scratch = tempfile.mkdtemp(prefix="instaware-")
                keeper.send(channel, {"scratch": self._scratch})
                self.release(channel)
            os.makedirs(self._scratch, 0o700, exist_ok=True)  # a cleaner of /tmp may have been by
        return f"{self._scratch}/{os.urandom(8).hex()}"

    def release(self, channel: socket.socket) -> None:
        with self._lock:
            if not self._closed:
                self._idle.append(channel)

    def close(self) -> None:
        with self._lock:
            keepers, self._keepers, self._idle, self._closed = self._keepers, {}, [], True
        for channel in keepers:
            with contextlib.suppress(OSError):
                channel.shutdown(socket.SHUT_RDWR)  # also for a fork that holds it open
        for channel, process in keepers.items():
            process.wait()
            channel.close()
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _take(self) -> socket.socket:
        with self._lock:
            if self._closed:
                raise Expired
            while self._idle:
                if self._keepers[channel := self._idle.pop()].poll() is None:
                    return channel
            ours, theirs = socket.socketpair()
            with theirs:
                self._keepers[ours] = subprocess.Popen(
                    [sys.executable, "-S", "-P", "-c", _BOOT, PACKAGE_ROOT],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            return ours


# Imported, not run as a script, since only an import uses the compiled form.
_BOOT = "import sys; sys.path.append(sys.argv[1]); from instaware.execution import keeper; keeper.main()"


class Child:
    """`status` is its exit status once it has one. `seconds` and `cpu` count only while it runs."""

    def __init__(self, supervisor: Supervisor, channel: socket.socket) -> None:
        self._supervisor, self._channel = supervisor, channel
        self.outputs = [memory_file() for _ in ("stdout", "stderr", "result")]
        self.status: int | None = None
        self.seconds = self.cpu = 0.0
        self.fault = ""
        self._lost = False

    def advance(self, seconds: float, deadline: Deadline) -> None:
        """Lets it run for `seconds` by the clock. Then it is suspended if it resumes, else killed."""
        self.tell(float(seconds))
        poller = select.poll()
        try:
            poller.register(self._channel, select.POLLIN)
            while not poller.poll(1000 * min(POLL, left := deadline.left())):
                if not left:
                    self.tell(keeper.PAUSE)
                    break
            self.status, self.seconds, self.cpu, self.fault = keeper.receive(self._channel)[0]
        except BaseException as error:
            self._lost, self.fault = True, "the process that watched it was killed"
            if not isinstance(error, EOFError | OSError | ValueError):
                raise

    def read(self, output: int) -> bytes:
        file = self.outputs[output].fileno()
        size = os.fstat(file).st_size
        # A result is never cut: it may be an assignment of any size.
        start = max(0, size - keeper.MOST_OUTPUT) if output < 2 else 0
        return os.pread(file, size - start, start)

    def ending(self) -> Ending:
        return Ending(self.status, self.seconds, self.fault, *map(self.read, range(3)))

    def tell(self, message: object, files: Any = ()) -> None:
        with contextlib.suppress(OSError):  # `advance` finds out
            keeper.send(self._channel, message, files)

    def close(self) -> None:
        if self.outputs:
            self.tell(keeper.END)
            if not self._lost:
                self._supervisor.release(self._channel)
        while self.outputs:
            self.outputs.pop().close()
