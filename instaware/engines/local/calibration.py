"""How fast this machine is, by the CPU time of one fixed search."""

import hashlib
import os
from functools import cache
from time import thread_time

from instaware.cnf.formula import Formula
from instaware.cnf.occurrences import Occurrences
from instaware.engines.local.saps import Saps

VARIABLES, CLAUSES = 101, 700  # far too many clauses to satisfy
WORK, REPEATS = 10**6, 4
REFERENCE_SECONDS = 0.00069  # on a 2-core AMD EPYC


def machine() -> str:
    """Returns a digest that tells this machine from others without giving its name away."""
    return "m-" + hashlib.sha256(os.fsencode(os.uname().nodename)).hexdigest()[:10]


@cache
def machine_factor() -> float:
    """Returns the CPU seconds here for each second of the reference machine."""
    noise = hashlib.shake_128(b"instaware").digest(4 * CLAUSES)
    clauses = []
    for a, b, c, signs in zip(*[iter(noise)] * 4, strict=True):
        variables = enumerate((a, a + 1 + b % 50, a + 51 + c % 50))
        clauses.append(
            [(1 + v % VARIABLES) * (1 if signs >> at & 1 else -1) for at, v in variables]
        )
    walk, times = Saps(Occurrences(Formula.from_clauses(clauses)), 1, 1.3, 0.8, 0.05, 0.01), []
    for _ in range(REPEATS):
        start = thread_time()
        walk.run(walk.work + WORK, 2**62)
        times.append(thread_time() - start)
    return min(times) / REFERENCE_SECONDS
