"""Runs a command or a function under limits, by way of a keeper process that is used again."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from instaware.deadline import Deadline

PROGRAM = Path(__file__).with_name("keeper_process.py")
POLL = 0.03
SHOWN_LINES = 5


@dataclass(frozen=True)
class Ending:
    status: int | None  # None if it was stopped
    seconds: float
    fault: str = ""
    stdout: bytes = b""
    stderr: bytes = b""
    returned: bytes = b""  # by a function, as JSON

    def last_words(self) -> list[str]:
        said = (self.stderr.strip() or self.stdout)[-2000:]
        return said.decode(errors="replace").strip().splitlines()[-SHOWN_LINES:]


class _Keepers:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.folder = ""
        self.idle: list[Connection] = []
        self.processes: list[subprocess.Popen[bytes]] = []

    def scratch(self) -> str:
        with self.lock:
            if not self.folder:
                self.folder = tempfile.mkdtemp(prefix="instaware-")
                self.idle.append(self.start())
            elif not os.path.isdir(self.folder):  # a cleaner of /tmp has been by
                os.mkdir(self.folder, 0o700)
            return self.folder

    def start(self) -> Connection:
        ours, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-P", str(PROGRAM), self.folder]
            quiet: Any = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
            self.processes.append(
                subprocess.Popen(command, stdin=theirs.fileno(), start_new_session=True, **quiet)
            )
        return ours

    def take(self) -> Connection:
        with self.lock:
            while self.idle:
                if not (keeper := self.idle.pop()).poll():  # only a dead one has anything to say
                    return keeper
            return self.start()


_keepers = _Keepers()
os.register_at_fork(after_in_child=_keepers.__init__)  # type: ignore[misc]


def scratch() -> tempfile.TemporaryDirectory[str]:
    """A folder that a keeper removes if this process cannot, even after SIGKILL."""
    return tempfile.TemporaryDirectory(dir=_keepers.scratch(), ignore_cleanup_errors=True)


def scratch_name() -> str:
    """For a file in such a folder."""
    return f"{_keepers.scratch()}/{os.urandom(8).hex()}"


def kept(request: dict[str, Any], deadline: Deadline) -> Ending:
    """`request` has `words`, or `code` and `arguments`; `folder`, `seconds` and `memory`."""
    _keepers.scratch()
    keeper = _keepers.take()
    try:
        keeper.send(request | {"environment": dict(os.environ), "path": sys.path})
        while not keeper.poll(min(POLL, left := deadline.left())):
            if not left:
                keeper.send(None)
                break
        ending = Ending(*keeper.recv())
    except (EOFError, ConnectionError):
        return Ending(None, 0, "the process that watched it was killed")
    except BaseException:
        with contextlib.suppress(OSError):  # not closed: it would take the scratch folder along
            keeper.send(None)
            keeper.recv()
            _keepers.idle.append(keeper)
        raise
    _keepers.idle.append(keeper)
    return ending
