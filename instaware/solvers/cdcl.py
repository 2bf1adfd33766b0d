"""CaDiCaL and Kissat as engines. They cannot be interrupted, so each runs in a process of its own,
which is stopped between slices."""

import contextlib
import os
import select
import signal
import subprocess
import sys
from array import array
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from typing import Any

from instaware.deadline import Deadline
from instaware.records import Run
from instaware.solvers.search import EngineFailure, Problem, Slice

WORKER = Path(__file__).with_name("cdcl_worker.py")
POLL_SECONDS = 0.02


class CdclSearch:
    def __init__(self, problem: Problem, run: Run) -> None:
        self.run, self.steps = run, 0
        self._problem = problem
        self._guardian: Any = None
        self._solver_pid = 0
        self._reply = b""

    def advance(self, allowed: Slice) -> None:
        start = perf_counter()
        deadline = Deadline(allowed.cost * allowed.pace, within=allowed.deadline)
        try:
            if self._guardian:
                os.kill(self._solver_pid, signal.SIGCONT)
            else:
                self._launch()
            self._wait(deadline)
        except OSError as error:
            raise EngineFailure(self._cause() or str(error)) from None
        finally:
            seconds = perf_counter() - start
            self.run.seconds += seconds
            self.run.cost += seconds / allowed.pace

    def assignment(self) -> array | None:
        return array("i", self._reply[1:]) if self._reply[:1] == b"S" else None

    def close(self) -> None:
        if self._guardian:
            self._cause()

    def _launch(self) -> None:
        formula, proof = self._problem.formula, self._problem.proof
        bindings = find_spec("pysolvers")
        if not bindings or not bindings.origin:
            raise EngineFailure("python-sat is not installed")
        sizes = (formula.variables, len(formula.literals), len(formula.starts))
        arguments = (Path(bindings.origin).parent, self.run.setting.engine, self.run.seed, proof)
        self._guardian = subprocess.Popen(
            [sys.executable, "-I", "-S", *map(str, (WORKER, *arguments, *sizes))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=() if proof is None else (proof,),
        )
        self._guardian.stdin.write(formula.literals)
        self._guardian.stdin.write(formula.starts)
        self._guardian.stdin.flush()
        self._solver_pid = int.from_bytes(os.read(self._guardian.stdout.fileno(), 4))
        if not self._solver_pid:
            raise EngineFailure(self._cause())

    def _wait(self, deadline: Deadline) -> None:
        poller = select.poll()
        poller.register(self._guardian.stdout, select.POLLIN)
        while not poller.poll(1000 * min(POLL_SECONDS, left := deadline.left())):
            if not left:
                os.kill(self._solver_pid, signal.SIGSTOP)
                return
        self._reply = self._guardian.stdout.read()
        whole_model = (
            self._reply[:1] == b"S" and len(self._reply) == 1 + 4 * self._problem.formula.variables
        )
        if self._reply != b"U" and not whole_model:
            raise EngineFailure(self._cause())
        self.run.finished = True

    def _cause(self) -> str:
        """Ends the processes; returns the last thing they said."""
        guardian, self._guardian = self._guardian, None
        if not guardian:
            return ""
        if self._solver_pid:  # the guardian would do it, unless someone killed the guardian
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._solver_pid, signal.SIGKILL)
        # A byte, not just the end of the pipe, which a fork of the caller could be holding open.
        said = guardian.communicate(b".")[1].decode(errors="replace").strip()
        return said.splitlines()[-1] if said else f"ended by signal {abs(guardian.returncode)}"
