"""One CDCL run, as its child process makes it. It imports little, since that delays the run."""

import os
from array import array
from ctypes import c_int64
from time import process_time

from instaware.engines.cdcl.native import SATISFIABLE, UNSATISFIABLE, Cadical, Kissat, Native

SOLVERS = {"cadical": Cadical, "kissat": Kissat}
COUNTERS = ("conflicts", "decisions", "propagations", "ticks", "irredundant", "fixed", "eliminated")
CLAUSES_AT_A_TIME = 2**16


def solve(result: int, *arguments: object) -> None:
    """Writes `U`, or `S` and an assignment, to `result`. The arguments are the descriptor of the
    proof, if there is one, and the job that `search.py` describes."""
    proof: list[int]
    job: dict
    *proof, job = arguments  # type: ignore[assignment]
    solver = SOLVERS[job["solver"]](job["library"])
    for option, value in job["options"].items():
        solver.set(option, value)
    if proof:
        solver.start_proof(proof[0])
    solver.call("reserve", job["variables"])
    _load(solver, job["clauses"])
    outcome = _probe(solver, job["probe"]) if job["probe"] else 0
    outcome = outcome or solver.call("solve")
    if outcome not in (SATISFIABLE, UNSATISFIABLE):
        raise SystemExit("it gave up")
    if proof and outcome == UNSATISFIABLE:
        solver.finish_proof()
    with open(result, "wb") as file:
        file.write(b"S" if outcome == SATISFIABLE else b"U")
        if outcome == SATISFIABLE:
            file.write(solver.assignment(job["variables"]))


def solve_with_cryptominisat(result: int, job: dict) -> None:
    from pycryptosat import Solver

    solver, clauses = Solver(options={"seed": str(job["options"]["seed"])}), job["clauses"]
    starts, terminated = _integers(0, clauses + 1), array("i")
    literals = _integers(clauses + 1, starts[-1])
    for at in range(clauses):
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


def _probe(solver: Native, conflicts: int) -> int:
    """Searches up to `conflicts`, and prints the CPU seconds and the counters."""
    solver.call("limit", b"conflicts", conflicts)
    outcome = solver.call("solve")
    counts = [solver.call("statistic", name.encode(), returns=c_int64) for name in COUNTERS]
    os.write(1, " ".join(map(str, ["probe", process_time(), *counts, "\n"])).encode())
    return outcome
