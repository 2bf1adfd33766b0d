"""One CDCL run, as its child process makes it. It imports little, since that delays the run."""

import os
from _thread import start_new_thread
from array import array
from time import process_time, sleep
lazy from itertools import chain
lazy from typing import Any

lazy from pycryptosat import Solver

from instaware.engines.cdcl.native import SATISFIABLE, UNSATISFIABLE, Cadical, Kissat, Native

SOLVERS = {"cadical": Cadical, "kissat": Kissat}
COUNTERS = ("conflicts", "decisions", "propagations", "ticks", "irredundant", "fixed", "eliminated")
CLAUSES_AT_A_TIME = 2**16
REPORT_EVERY = 0.2  # seconds


def solve(result: int, counters: int, *arguments: object) -> None:
    """Writes `U`, `S` and an assignment, or at a limit `?`, to `result`, and keeps `counters` up to
    date. The arguments are the descriptor of any proof, and the job that `search.py` describes."""
    proof: list[int]
    job: dict
    *proof, job = arguments  # type: ignore[assignment]
    solver: Any = SOLVERS[job["solver"]](job["library"])
    for option, value in job["options"].items():
        solver.set(option, value)
    if proof:
        solver.start_proof(proof[0], job["lrat"], job["binary"])
    solver.call("reserve", job["variables"])
    if job["lrat"]:
        solver.number_clauses(job["clauses"])
    _load(solver, job["clauses"])
    start_new_thread(_report, (solver, counters, REPORT_EVERY))
    outcome = _probe(solver, job["probe"]) if job["probe"] else 0
    outcome = outcome or _search(solver, job["cubes"] or [[]], job["limits"])
    _report(solver, counters)
    if not (outcome or job["limits"]):
        raise SystemExit("it gave up")
    if proof and outcome == UNSATISFIABLE:
        solver.finish_proof()
    with open(result, "wb") as file:
        file.write({SATISFIABLE: b"S", UNSATISFIABLE: b"U", 0: b"?"}[outcome])
        if outcome == SATISFIABLE:
            file.write(solver.assignment(job["variables"]))


def _search(solver: Native, cubes: list[list[int]], limits: dict[str, int]) -> int:
    """Stops at the first cube that can be satisfied. The limits hold for each."""
    refuted = True
    for cube in cubes:
        for literal in cube:
            solver.call("assume", literal)
        for name, count in limits.items():
            solver.limit(name, min(count, 2**31 - 1))
        if (outcome := solver.call("solve")) == SATISFIABLE:
            return outcome
        refuted &= outcome == UNSATISFIABLE
    return UNSATISFIABLE if refuted else 0


def _report(solver: Native, counters: int, every: float = 0) -> None:
    while True:
        sleep(every)
        os.pwrite(counters, array("q", solver.counters()), 0)
        if not every:
            return


def solve_with_cryptominisat(result: int, counters: int, job: dict) -> None:
    solver, clauses = Solver(), job["clauses"]
    starts, terminated = _integers(0, clauses + 1), array("i")
    literals = _integers(clauses + 1, starts[-1])
    first = job["options"]["seed"] % max(clauses, 1)  # it takes no seed, so that turns the order
    for at in chain(range(first, clauses), range(first)):
        terminated += literals[starts[at] : starts[at + 1]]
        terminated.append(0)
    solver.add_clauses(terminated)
    satisfiable, values = solver.solve()
    if satisfiable is None:
        raise SystemExit("it gave up")
    with open(result, "wb") as file:
        file.write(b"S" if satisfiable else b"U")
        for variable in range(1, job["variables"] + 1) if satisfiable else ():
            true = variable < len(values) and values[variable]
            file.write(array("i", [variable if true else -variable]))


def _load(solver: Native, clauses: int) -> None:
    """Standard input holds the formula's `starts` and then its `literals`."""
    for first in range(0, clauses, CLAUSES_AT_A_TIME):
        starts = _integers(first, min(CLAUSES_AT_A_TIME, clauses - first) + 1)
        solver.add(_integers(clauses + 1 + starts[0], starts[-1] - starts[0]), starts)
    os.ftruncate(0, 0)  # it is in memory, which the search will want


def _integers(first: int, count: int) -> array:
    values = array("i", os.pread(0, 4 * count, 4 * first))
    while len(values) < count:  # one read gives 2 GB at most
        values += _integers(first + len(values), count - len(values))
    return values


def _probe(solver: Cadical, conflicts: int) -> int:
    """Searches up to `conflicts`, and prints the CPU seconds and the counters."""
    solver.limit("conflicts", conflicts)
    outcome = solver.call("solve")
    counts = [solver.statistic(name) for name in COUNTERS]
    os.write(1, " ".join(map(str, ["probe", process_time(), *counts, "\n"])).encode())
    return outcome
