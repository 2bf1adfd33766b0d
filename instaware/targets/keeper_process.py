"""The program that `keeper.py` starts. It makes one run at a time, holds the whole process tree to
its limits, and kills what is left of it afterwards. Its owner's death ends it, and the run.

On Linux it adopts orphans, so that neither `setsid` nor a double fork gets away.
"""

import contextlib
import ctypes
import inspect
import json
import os
import pickle
import runpy
import select
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Hashable
from functools import cache, lru_cache
from multiprocessing.connection import Connection
from time import perf_counter
from typing import Any, NoReturn

import psutil

SET_PDEATHSIG, SET_CHILD_SUBREAPER = 1, 36
POLL = 0.05
MOST_OUTPUT = 2**29  # bytes
Files = list[Any]  # for standard output, standard error and what a function returns
prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else lambda *arguments: 0


@cache
def function_of(code: bytes | tuple[str, str, float]) -> Any:
    """Loaded once, so that each run is only a fork. A file's age tells its versions apart."""
    if isinstance(code, bytes):
        return pickle.loads(code)  # from our own parent, through a private pipe
    path, name, _ = code
    sys.path.insert(0, os.path.dirname(path))
    return runpy.run_path(path, run_name="instaware_target")[name]


@lru_cache(16)
def keywords_of(function: Any) -> set[str] | None:
    """None if it takes any."""
    asked = inspect.signature(function).parameters
    return None if any(p.kind == p.VAR_KEYWORD for p in asked.values()) else set(asked)


def call(function: Any, arguments: list[Any], offered: dict[str, Any]) -> Any:
    """Of `offered`, a function gets what it asks for."""
    asked = (keywords_of if isinstance(function, Hashable) else keywords_of.__wrapped__)(function)
    return function(*arguments, **{k: v for k, v in offered.items() if asked is None or k in asked})


def as_json(returned: Any) -> bytes:
    return json.dumps(returned, default=lambda numpy_value: numpy_value.tolist()).encode()


def become_run(request: dict[str, Any], files: Files) -> NoReturn:
    status = 1
    try:
        os.setsid()
        prctl(SET_PDEATHSIG, signal.SIGKILL)
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(files[0].fileno(), 1)
        os.dup2(files[1].fileno(), 2)
        os.chdir(request["folder"])
        if words := request.get("words"):
            try:
                os.execvpe(words[0], words, request["environment"])
            except OSError as error:
                there = isinstance(error, FileNotFoundError) and shutil.which(words[0])
                cause = "its #! line names no program; has it Windows line ends?"
                sys.exit(f"cannot run {words[0]}: {cause if there else error.strerror}")
        os.environ.update(request["environment"])
        files[2].write(as_json(call(function_of(request["code"]), *request["arguments"])))
        status = 0
    except SystemExit as error:
        print(error, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)


def excess(request: dict[str, Any], files: Files) -> str:
    memory, written = 0, sum(os.fstat(file.fileno()).st_size for file in files)
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            memory += process.memory_info().rss
    if memory > (limit := request["memory"] or 0.8 * psutil.virtual_memory().total):
        return f"it went over its memory limit of {limit / 2**20:.0f} MB"
    return f"it printed more than {MOST_OUTPUT:,} bytes" if written > MOST_OUTPUT else ""


def kill_all(leader: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):  # raised once there is no child left
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for process in psutil.Process().children(recursive=True):
                    with contextlib.suppress(psutil.Error):
                        process.kill()
                os.waitpid(-1, 0)


def loaded(code: Any, owner: Connection) -> bool:
    """False if the owner stopped waiting for it."""

    def look(*_: object) -> None:
        if owner.poll():
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, look)
    try:
        signal.setitimer(signal.ITIMER_REAL, POLL, POLL)
        with contextlib.suppress(Exception, SystemExit):  # the run meets it again, and tells
            function_of(code)
    except KeyboardInterrupt:
        return False
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
    return True


def supervise(
    request: dict[str, Any], files: Files, owner: Connection, woken: int
) -> tuple[Any, float, str]:
    """The exit status, or None if it was stopped; the seconds it took; and any other fault."""
    if "code" in request:
        sys.path[:] = dict.fromkeys([*request["path"], *sys.path])
        if not loaded(request["code"], owner):
            return None, 0, ""
    start = looked = perf_counter()
    if not (pid := os.fork()):
        become_run(request, files)
    try:
        while True:
            left = start + request["seconds"] - perf_counter()
            ready = select.select([owner.fileno(), woken], [], [], min(max(left, 0), POLL))[0]
            if woken in ready:
                os.read(woken, 4096)
            ended, status = os.waitpid(pid, os.WNOHANG)
            seconds = perf_counter() - start
            if ended:
                return os.waitstatus_to_exitcode(status), seconds, ""
            if left <= 0 or owner.fileno() in ready:
                return None, seconds, ""
            if perf_counter() - looked >= POLL:
                if fault := excess(request, files):
                    return None, seconds, fault
                looked = perf_counter()
    finally:
        kill_all(pid)


def emptied(file: Any) -> bytes:
    file.seek(max(0, os.fstat(file.fileno()).st_size - MOST_OUTPUT))
    content = file.read()
    file.truncate(0)
    file.seek(0)
    return content


def main() -> None:
    prctl(SET_CHILD_SUBREAPER, 1)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    owner = Connection(0)
    files = [tempfile.TemporaryFile("a+b", buffering=0) for _ in range(3)]  # noqa: SIM115
    try:
        while True:
            if request := owner.recv():  # None only stops a run
                ending = supervise(request, files, owner, woken)
                owner.send((*ending, *map(emptied, files)))
    except (EOFError, ConnectionError):
        shutil.rmtree(sys.argv[1], ignore_errors=True)


if __name__ == "__main__":
    main()
