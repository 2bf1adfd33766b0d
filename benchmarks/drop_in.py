"""In python-sat's place, against its newest CaDiCaL; and in Kissat's, with a proof.

calls: easy incremental calls. loop: `instaware.solve` over small formulas, learning on. planner: a
recorded sequence of calls. models: CPMpy's. proofs: the unsatisfiable files of lists/applied.txt.
"""

import subprocess
import tempfile
from contextlib import suppress
from multiprocessing import Pool, TimeoutError
from pathlib import Path
from random import Random
from time import perf_counter

import numpy as np
from common import (
    INSTAWARE,
    NO_STORE,
    Parser,
    Results,
    corpus_index,
    listed,
    package_without,
    plain_copy,
    ratio,
    time_process,
)
from pysat.solvers import Cadical300

import instaware
from instaware.cnf.dimacs import read_dimacs

from domains import fold
from generators import ksat, signed

LIMIT = 20


def both(name, measure):
    """Prints the best of three for each, after checking that their answers agree."""
    with tempfile.TemporaryDirectory() as home:
        times, answers = {}, []
        for ours in (False, True) * 3:
            start = perf_counter()
            answers.append(measure(home if ours else None))
            times[ours] = min(times.get(ours, np.inf), perf_counter() - start)
    assert all(answer == answers[0] for answer in answers)
    share = times[True] / times[False]
    print(f"{name}: {times[True]:.3f} s, python-sat {times[False]:.3f} s: {share:.2f} of its time")


def solver(home, clauses=None):
    return instaware.Solver(None, clauses, home=home) if home else Cadical300(clauses)


def calls(args):
    clauses, random = ksat(Random(0), 3, 200, 3), Random(1)
    asked = [signed(random, random.sample(range(1, 201), 12)) for _ in range(10_000)]

    def measure(home):
        with solver(home, clauses) as s:
            return [
                (status := s.solve(x), bool(s.get_model() if status else s.get_core()))
                for x in asked
            ]

    both("10,000 calls, each with its model or core", measure)


def loop(args):
    formulas = [list(read_dimacs(file)) for file in sorted(args.corpus.glob("u*f50/*"))]

    def measure(home):
        if home:
            return [instaware.solve(x, home=home).status == "SAT" for x in formulas * 10]
        return [Cadical300(x).solve() for x in formulas * 10]

    with tempfile.TemporaryDirectory() as home:
        start = perf_counter()
        for clauses in formulas[:20]:
            instaware.solve(clauses, home=home)
    print(f"the first 20 calls of a process: {perf_counter() - start:.2f} s")
    both(f"{10 * len(formulas)} later ones on uf50 and uuf50", measure)


def planner(args):
    files = sorted(Path(args.calls).glob("*.cnf"), key=lambda f: int(f.stem.rpartition("-")[2]))
    steps = [[line.split() for line in f.read_text().splitlines() if line[0] != "p"] for f in files]

    def measure(home):
        with solver(home) as s:
            answers = []
            for *clauses, assumed in steps:
                for clause in clauses:
                    s.add_clause(list(map(int, clause[:-1])))
                answers.append(s.solve(list(map(int, assumed[1:-1]))))
            return answers

    both(f"the planner's {len(files)} calls", measure)


def models(args):
    """The first twenty of `cp_models.py`, by turns, that take python-sat 1 to 10 s. Time includes
    CPMpy's encoding, and ours has the shipped prior and learns nothing."""
    from cp_models import candidates

    def timed(model, ours):
        start = perf_counter()
        if ours:
            own = instaware.CPM_instaware(model, learn=False, home=args.out / "no-store")
            return {"status": own.solve(time_limit=2 * LIMIT), "seconds": perf_counter() - start}
        with suppress(TimeoutError), Pool(1) as pool:  # its CaDiCaL cannot be interrupted
            return pool.apply_async(theirs, [model]).get(LIMIT / 2)
        return {"seconds": np.inf}

    results, rows = Results(args.out / "models.jsonl"), []
    for name, model in candidates():
        peer = results.get(f"pysat {name}", timed, model, False)
        if 1 <= peer["seconds"] <= LIMIT / 2:
            own = results.get(f"instaware {name}", timed, model, True)
            assert own["status"] == peer["status"] or own["seconds"] > 2 * LIMIT, name
            rows.append((peer["seconds"], own["seconds"]))
            print(f"{name:24} {rows[-1][0]:6.2f} {rows[-1][1]:6.2f}", flush=True)
        if len(rows) == 20:
            break
    peer, own = np.transpose(rows)
    print(
        f"{len(rows)} models: {own.sum():.1f} s, python-sat {peer.sum():.1f} s: {ratio(peer, own)}"
    )


def theirs(model):
    from instaware.api.cpmpy import Encoder

    start = perf_counter()
    return {"status": Encoder(model, "cadical300").solve(), "seconds": perf_counter() - start}


def proofs(args):
    """Both write binary DRAT. Those of ours that take under 3 s are checked, as is LRAT of them."""
    index, results = corpus_index(args.corpus), Results(args.out / "proofs.jsonl")
    drat, lrat = args.out / "proof.drat", args.out / "proof.lrat"

    def verified(*command):
        return (
            b"VERIFIED" in (said := subprocess.run(command, capture_output=True).stdout)
            and b"NOT VER" not in said
        )

    def measure(file):
        copy, package = plain_copy(file, args.out), package_without(fold(file), args.out)
        peer = time_process([args.kissat, "-q", "-f", copy, drat], LIMIT)
        own = time_process([INSTAWARE, "solve", copy, drat, "--binary", *NO_STORE], LIMIT, package)
        if checked := own["seconds"] < 3:
            time_process([INSTAWARE, "solve", copy, lrat, *NO_STORE], 999, package)
            assert verified(args.drat_trim, copy, drat) and verified(args.lrat_check, copy, lrat), (
                file
            )
        return {"seconds": [peer["seconds"], own["seconds"]], "checked": checked}

    files = [f for f in listed(args.corpus, "applied.txt") if index[f]["status"] == "UNSAT"]
    rows = [results.get(file.name, measure, file) for file in files]
    peer, own = np.transpose([row["seconds"] for row in rows])
    print(
        f"{len(files)} files: {own.sum():.1f} s, Kissat {peer.sum():.1f} s: {ratio(peer, own)};",
        end=" ",
    )
    print(f"{sum(row['checked'] for row in rows)} checked in both formats")


if __name__ == "__main__":
    paths = "kissat", "drat-trim", "lrat-check", "calls"
    Parser(__doc__, *paths, parts=[calls, loop, planner, models, proofs]).run()
