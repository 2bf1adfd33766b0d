"""The program that `cdcl.py` starts: a guardian process, and under it one CDCL solver.

The guardian kills the solver once its own standard input ends, which also happens when its parent
is killed. Unlike Linux's parent-death signal, that needs nothing beyond POSIX.

In: the formula's two arrays. Out: the solver's process id in four bytes, then `U`, or `S` and a
model. It calls python-sat's extension module directly, because the classes around it take 35 ms
to import and double the time to load clauses.
"""

import _signal  # `signal` imports `enum`, which would add half again to the start-up time
import os
import sys
from array import array
from itertools import pairwise


def solve(engine: str, seed: int, proof: str, variables: int, clauses: list[array]) -> bytes:
    import pysolvers

    prefix = {"cadical": "cadical300_", "kissat": "kissat404_"}[engine]
    new, add, search, model = (
        getattr(pysolvers, prefix + name) for name in ("new", "add_cl", "solve_lim", "model")
    )
    solver, trace = new(), None
    if engine == "cadical":
        # With `factor`, CaDiCaL adds variables, and aborts when python-sat asks for their values.
        settings = {"quiet": 1, "binary": 0, "factor": 0, "seed": seed % 2_000_000_000}
        for option, value in settings.items():
            pysolvers.cadical300_set(solver, option, value)
        if proof.isdigit():
            trace = pysolvers.cadical300_tracepr(solver, int(proof))
    literals, starts = clauses
    for start, end in pairwise(starts):
        add(solver, literals[start:end])
    clauses.clear()
    del literals, starts
    # The limited call tells "unknown" from "unsatisfiable"; the plain one does not.
    outcome = search(solver, [], 0) if engine == "cadical" else search(solver, 0)
    if outcome == -1:
        if trace:
            pysolvers.flushpr(trace)
            os.write(int(proof), b"0\n")  # CaDiCaL leaves it out when loading already refutes
        return b"U"
    if outcome != 1:
        raise RuntimeError("gave up")
    signed = array("i", (model(solver) or [])[:variables])
    signed.extend(range(len(signed) + 1, variables + 1))
    return b"S" + signed.tobytes()


def main() -> None:
    # The parent decides when to stop, also when a signal goes to the whole process group.
    for number in (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP):
        _signal.signal(number, _signal.SIG_IGN)
    bindings, engine, seed, proof, variables, *lengths = sys.argv[1:]
    sys.path.append(bindings)
    clauses = [array("i"), array("i")]
    for part, length in zip(clauses, lengths, strict=True):
        part.fromfile(sys.stdin.buffer, int(length))
    reply = os.dup(1)
    os.dup2(2, 1)  # whatever a solver prints must not mix with the reply
    if not (pid := os.fork()):
        with open(reply, "wb") as out:
            out.write(os.getpid().to_bytes(4))
            out.flush()
            try:
                out.write(solve(engine, int(seed), proof, int(variables), clauses))
            except Exception as error:  # said before the reply ends, after which it is killed
                print(str(error) or type(error).__name__, file=sys.stderr, flush=True)
        os._exit(0)
    os.close(reply)
    clauses.clear()
    os.read(0, 1)
    os.kill(pid, _signal.SIGKILL)
    os._exit(os.waitpid(pid, 0)[1] & 0x7F)


if __name__ == "__main__":
    main()
