"""The program that the supervisor starts. It makes one run at a time, holds the whole process tree
to its limits, and kills what is left of it afterwards. Its owner's death ends it, and the run.

On Linux it adopts orphans, so that neither `setsid` nor a double fork gets away. Every import here
delays a CDCL run, so those that only a target needs are lazy.
"""

import _signal as signal
import _socket
import marshal
import os
import select
import sys
from array import array
from time import perf_counter, sleep
lazy import ctypes
lazy import pickle
lazy import runpy
lazy import shutil
lazy import site
lazy from typing import Any, NoReturn

lazy import psutil

# Messages, beside a job (a dict) and the seconds for which to run it (a float).
PAUSE, END = "pause", "end"
SET_PDEATHSIG, SET_CHILD_SUBREAPER = 1, 36
WAKING = signal.SIGCHLD, signal.SIGTSTP, signal.SIGCONT  # the owner passes the last two on
POLL, STOPPING = 0.05, 1e-4  # seconds
MOST_OUTPUT = 2**29  # bytes
MOST_FILES = 8
functions: dict[Any, Any] = {}  # loaded once, so that each run is only a fork


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value)


def send(channel: Any, message: object, files: Any = ()) -> None:
    body = marshal.dumps(message)  # type: ignore[arg-type]
    rights = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, array("i", files))] if files else []
    channel.sendmsg([len(body).to_bytes(8)], rights)
    channel.sendall(body)


def receive(channel: Any) -> tuple[Any, list[int]]:
    """Returns a message, and the open files that came with it."""
    size, rights, *_ = channel.recvmsg(8, _socket.CMSG_SPACE(4 * MOST_FILES))
    body, length = b"", int.from_bytes(size)
    while len(body) < length and (part := channel.recv(length - len(body))):
        body += part
    return marshal.loads(body), [file for *_, data in rights for file in array("i", data)]


def function_of(code: Any) -> Any:
    """`code` is a pickled function, (module, name) for one of ours, or (file, name, its age)."""
    if code in functions:
        return functions[code]
    if isinstance(code, tuple) and len(code) == 2:
        return functions.setdefault(code, getattr(__import__(code[0], fromlist=["*"]), code[1]))
    if "site" not in sys.modules:
        site.main()
    if isinstance(code, bytes):
        return functions.setdefault(code, pickle.loads(code))  # from our own parent, never stored
    sys.path.insert(0, os.path.dirname(code[0]))
    return functions.setdefault(code, runpy.run_path(code[0], run_name="instaware_target")[code[1]])


def become_run(job: dict[str, Any], files: list[int]) -> NoReturn:
    """The first three files become the standard ones. A function is given the rest."""
    status = 1
    try:
        os.setsid()
        prctl(SET_PDEATHSIG, signal.SIGKILL)
        signal.set_wakeup_fd(-1)
        for number in (*WAKING, signal.SIGTERM, signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        for number, file in enumerate(files[:3]):
            os.dup2(file, number)
        os.chdir(job["folder"])
        if words := job.get("words"):
            execute(words, job["environment"])
        os.environ.clear()
        os.environ.update(job["environment"])
        *others, function = map(function_of, job["code"])
        function(*others, *files[3:], *job["arguments"])
        status = 0
    except SystemExit as error:
        print(error, file=sys.stderr)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status)


def execute(words: list[str], environment: dict[str, str]) -> None:
    try:
        os.execvpe(words[0], words, environment)
    except OSError as error:
        there = isinstance(error, FileNotFoundError) and shutil.which(words[0])
        cause = "its #! line names no program; has it Windows line ends?"
        sys.exit(f"cannot run {words[0]}: {cause if there else error.strerror}")


def descendants() -> list[Any]:
    return psutil.Process().children(recursive=True)


def attempt(action: Any, *arguments: object) -> Any:
    """For an action on a process that may have just ended."""
    try:
        return action(*arguments)
    except Exception:
        return None


class Job:
    """A run in a child process. `advance` replies with its exit status (None until it has one), its
    wall-clock and CPU seconds so far, and the limit that it broke, if any."""

    def __init__(self, job: dict[str, Any], files: list[int], owner: Any, woken: int) -> None:
        self.job, self.files, self.owner, self.woken = job, files, owner, woken
        self.pid, self.seconds, self.cpu = 0, 0.0, 0.0
        for file in files:
            os.set_inheritable(file, False)
        sys.path[:] = dict.fromkeys([*job["path"], *sys.path])

    def advance(self, seconds: float) -> tuple[int | None, float, float, str]:
        if not self.pid and not self._loaded():
            return None, 0, 0, ""
        start = perf_counter()
        if self.pid:
            os.kill(self.pid, signal.SIGCONT)
        elif not (pid := os.fork()):
            become_run(self.job, self.files)
        else:
            self.pid = pid
        status, fault = self._wait(start + seconds)
        if status is None and self.job["resumes"]:
            status = self._suspend()
        self.seconds += perf_counter() - start
        if status is not None or not self.job["resumes"]:
            self._kill_all()
        return status, self.seconds, self.cpu, fault

    def hold(self) -> None:
        """Keeps a suspended run so until the owner speaks, though others may send it SIGCONT."""
        while self.pid and self.owner not in select.select([self.owner, self.woken], [], [])[0]:
            os.read(self.woken, 4096)
            os.kill(self.pid, signal.SIGSTOP)

    def close(self) -> None:
        self._kill_all()
        while self.files:
            os.close(self.files.pop())

    def _wait(self, end: float) -> tuple[int | None, str]:
        looked = perf_counter()
        while True:
            wait = min(max(end - perf_counter(), 0), POLL)
            ready = select.select([self.owner, self.woken], [], [], wait)[0]
            if self.woken in ready and self._is_told_to_stop(False):
                end += self._stand_still()
            status = self._reap()[1]
            if status is not None or perf_counter() >= end or self.owner in ready:
                return status, ""
            if "memory" in self.job and perf_counter() - looked >= POLL:
                if fault := self._excess():
                    return None, fault
                looked = perf_counter()

    def _is_told_to_stop(self, so_far: bool) -> bool:
        told = [number for number in os.read(self.woken, 4096) if number in WAKING[1:]]
        return told[-1] == signal.SIGTSTP if told else so_far

    def _stand_still(self) -> float:
        """Stops the run's processes until the owner goes on, or dies. Returns how long that took."""
        start, tree = perf_counter(), descendants()
        for process in tree:
            attempt(process.suspend)
        while self.owner not in select.select([self.owner, self.woken], [], [])[0]:
            if not self._is_told_to_stop(True):
                break
        for process in tree:
            attempt(process.resume)
        self.seconds -= (paused := perf_counter() - start)
        return paused

    def _suspend(self) -> int | None:
        """A SIGCONT from a batch system cancels a stop, so waiting for just one could never end."""
        while True:
            os.kill(self.pid, signal.SIGSTOP)
            sleep(STOPPING)
            changed, status = self._reap(os.WUNTRACED)
            if changed:
                return status

    def _reap(self, options: int = 0) -> tuple[bool, int | None]:
        """Returns whether the run has stopped or ended, and its exit status if it has one."""
        pid, status, usage = os.wait4(self.pid, options | os.WNOHANG)
        if pid:
            self.cpu = usage.ru_utime + usage.ru_stime
        if pid and os.WIFSTOPPED(status) and sys.platform != "linux":  # only Linux fills that in
            self.cpu = sum(descendants()[0].cpu_times()[:2])
        ended = pid and not os.WIFSTOPPED(status)
        return bool(pid), os.waitstatus_to_exitcode(status) if ended else None

    def _excess(self) -> str:
        sizes = (attempt(process.memory_info) for process in descendants())
        if sum(size.rss for size in sizes if size) > self.job["memory"]:
            return f"it went over its memory limit of {self.job['memory'] / 2**20:.0f} MB"
        written = sum(os.fstat(file).st_size for file in self.files)
        return f"it printed more than {MOST_OUTPUT:,} bytes" if written > MOST_OUTPUT else ""

    def _kill_all(self) -> None:
        pid, self.pid = self.pid, 0
        if not pid:
            return
        attempt(os.killpg, pid, signal.SIGKILL)
        if attempt(os.waitpid, pid, os.WNOHANG) == (0, 0):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        while reaped := attempt(os.waitpid, -1, os.WNOHANG):  # it fails once no child is left
            if not reaped[0]:
                for process in descendants():
                    attempt(process.kill)
                os.waitpid(-1, 0)

    def _loaded(self) -> bool:
        """Loads the job's functions. Returns False if the owner stopped waiting for that."""

        def look(*_: object) -> None:
            if select.select([self.owner], [], [], 0)[0]:
                raise KeyboardInterrupt

        signal.signal(signal.SIGALRM, look)
        try:
            signal.setitimer(signal.ITIMER_REAL, POLL, POLL)
            for code in self.job.get("code", ()):
                function_of(code)
        except KeyboardInterrupt:
            return False
        except Exception, SystemExit:
            pass  # the run meets it again, and tells
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
        return True


def main() -> None:
    prctl(SET_CHILD_SUBREAPER, 1)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in WAKING:
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    owner, job, scratch = _socket.socket(fileno=0), None, ""
    try:
        while True:
            message, files = receive(owner)
            if isinstance(message, dict):
                scratch = message["scratch"]
                job = Job(message, files, owner, woken) if files else None
            elif job and message == END:
                job.close()
            elif job and message != PAUSE:
                send(owner, job.advance(message))
                job.hold()
    except EOFError, ConnectionError:  # the owner has finished, or was killed
        pass
    finally:
        if job:
            job.close()
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)
