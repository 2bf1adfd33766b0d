"""Trying all inputs of a circuit, bit-parallel. Its time is known before it starts."""

import threading
from importlib import import_module
from time import perf_counter, thread_time
from typing import Any

from instaware.engines.interface import Analysis, Answer, Engine, Finding, Search, Slice
from instaware.engines.problem import Problem
from instaware.records import Run
lazy from instaware.engines.structural.program import Program
lazy from instaware.structure.circuit import circuit_of, find_inputs

OPERATION = 11e-9  # seconds for one on a block, on the reference machine
CHUNK = 200_000  # operations between looks at the clock


def kernel(variant: str = "") -> Any:
    """Returns the build of `evaluate` that suits this processor, or the one named."""
    plain = import_module("instaware.engines.structural.evaluate")
    variant = variant or ("avx2" if plain.has_avx2() else "")
    return import_module(f"{plain.__name__}_{variant}") if variant else plain


def _find(problem: Problem) -> Finding | None:
    if (inputs := find_inputs(problem.index)) is None:
        return None
    program = Program(circuit := circuit_of(problem.index, inputs))
    text = f"a circuit of {len(circuit.gates)} gates and {len(circuit.inputs)} inputs"
    return Finding(text, program, 1e-4 + OPERATION * program.operations)


class Enumeration(Search):
    def __init__(self, problem: Problem, run: Run) -> None:
        super().__init__(problem, run)
        self._program: Program = ANALYSIS.of(problem).content
        self._chunk = max(1, int(CHUNK * self._program.blocks / self._program.operations))
        self._done = 0  # blocks that were searched to their end
        self._next, self._found, self._lock = 0, -1, threading.Lock()

    def advance(self, allowed: Slice) -> Answer | None:
        start = perf_counter()
        helpers = [
            threading.Thread(target=self._work, args=[allowed]) for _ in range(allowed.cores - 1)
        ]
        for helper in helpers:
            helper.start()
        self._work(allowed)
        for helper in helpers:
            helper.join()
        self.run.seconds += perf_counter() - start
        if self._found >= 0:
            return Answer(
                "SAT", self.problem.reduction.extend(self._program.assignment(self._found))
            )
        return Answer("UNSAT") if self._done == self._program.blocks else None

    def progress(self) -> str:
        return f"{self._done / self._program.blocks:.1%} of the inputs"

    def _work(self, allowed: Slice) -> None:
        program, start, search = self._program, thread_time(), kernel().search
        memory = program.memory()
        while self._found < 0 and allowed.deadline.left():
            with self._lock:
                first, end = self._next, min(self._next + self._chunk, program.blocks)
                self._next = end
            if first == end:
                break
            found = search(program.code, program.levels, memory, first, end)
            with self._lock:
                self._found, self._done = max(self._found, found), self._done + end - first
            if thread_time() - start >= allowed.seconds:
                break
        with self._lock:
            self.run.cost += thread_time() - start


ANALYSIS = Analysis("a circuit with few inputs", lambda f: 0.3e-6 * f["clauses"], _find, timed=True)
ENUMERATION = Engine(Enumeration, refutes=True, parallel=True, analysis=ANALYSIS)
