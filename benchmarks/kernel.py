"""Steps a second on the same unit-propagated formulas: SAPS against UBCSAT's, on lists/kernel.txt
and on generated shapes, and probSAT against the original."""

import re
import subprocess
import time
from functools import partial

from common import Parser, geometric_mean, listed

from instaware.cnf.dimacs import read_dimacs
from instaware.cnf.occurrences import Occurrences
from instaware.cnf.propagate import propagate
from instaware.engines.local.probsat import ProbSat
from instaware.engines.local.probsat_space import published
from instaware.engines.local.saps import Saps
from instaware.engines.local.saps_space import SAPS_DEFAULTS as DEFAULTS
from instaware.engines.table import ENGINES

from generators import generate, ksat, write

# Long clauses, many occurrences of a variable, many unsatisfied clauses, and structure.
SHAPES = [
    "7sat",
    "power-law",
    "3sat-huge",
    "dense-colouring",
    "binary-csp",
    "hamiltonian",
    "clique",
]
SHAPES += ["exact-cover", "pigeons", "waerden", "xor-unsat", "factoring", "miter"]


def our_rate(index, runs, cutoff):
    """Steps and work a second; like UBCSAT's figure, it includes starting each run."""
    start, steps, work = time.perf_counter(), 0, 0
    for seed in range(runs):
        walk = Saps(index, seed, **DEFAULTS)
        walk.run(2**62, cutoff)
        steps, work = steps + walk.steps, work + walk.work
    seconds = time.perf_counter() - start
    return steps / seconds, work / seconds


def ubcsat(program, file, runs, cutoff, *reports):
    command = [program, "-alg", "saps", "-i", file, "-runs", runs, "-cutoff", cutoff, "-seed", 1]
    command += [word for report in reports for word in ["-r", *report.split()]]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True).stdout


def propagated(path, out):
    """The same formula for both: our index of it, and a file for UBCSAT."""
    formula, copy = propagate(read_dimacs(path)).formula, out / "propagated.cnf"
    copy.write_text(formula.dimacs())
    return Occurrences(formula), copy


def saps(args, paths):
    cutoff, seconds, ratios = 200_000, 0.2 if args.quick else 0.6, []
    print("| Instance | Ours, steps/s | UBCSAT | Ratio | Work/ns |\n|---|---|---|---|---|")
    for path in paths:
        index, copy = propagated(path, args.out)
        start = time.perf_counter()
        our_rate(index, 2, cutoff)
        runs = max(1, int(2 * seconds / (time.perf_counter() - start)))
        ours, work = our_rate(index, runs, cutoff)
        output = ubcsat(
            args.ubcsat, copy, runs, cutoff, "out null", "stats stdout fps,steps[mean+median]"
        )
        theirs = float(re.search(r"FlipsPerSecond = (\S+)", output)[1])
        ratios.append(ours / theirs)
        row = f"{ours:,.0f} | {theirs:,.0f} | {ratios[-1]:.2f} | {work / 1e9:.2f}"
        print(f"| {path.parent.name}/{path.name[:24]} | {row} |", flush=True)
    print(f"\ngeometric mean {geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x\n")


def corpus(args):
    saps(args, listed(args.corpus, "kernel.txt"))


def shapes(args):
    saps(args, generate(args.out / "generated", SHAPES, 1, seed=9) + long_clauses(args))


def long_clauses(args):
    """Few variables in many long clauses, and long clauses with short occurrence lists."""
    return [
        write(args.out / "generated" / "long" / f"{k}-{n}.cnf", partial(ksat, k=k, n=n, ratio=r), 1)
        for k, n, r in ((10, 56, 430), (10, 40, 720), (8, 60, 180), (6, 200, 44))
    ]


def probsat(args):
    """Each with its published constants, on formulas too tight for either to solve."""
    for k, variables, ratio, flips in (
        (3, 5000, 4.3, 10**7),
        (5, 500, 21.2, 4 * 10**6),
        (7, 120, 89, 10**6),
    ):
        path = write(
            args.out / "generated" / f"{k}-sat.cnf",
            partial(ksat, k=k, n=variables, ratio=ratio),
            "flips",
        )
        index, copy = propagated(path, args.out)
        engine = ENGINES["probsat"]
        params = engine.space.complete(published(k))
        start, walk = time.perf_counter(), ProbSat(index, 1, **params)
        walk.run(2**62, flips)
        ours = walk.steps / (time.perf_counter() - start)
        command = [args.probsat, "--runs", 1, "--maxflips", flips, copy, 1]
        output = subprocess.run(list(map(str, command)), capture_output=True, text=True).stdout
        theirs = float(re.search(r"flips/sec\s*: (\S+)", output)[1])
        print(f"{k}-SAT: ours {ours:,.0f} flips/s, probSAT {theirs:,.0f}: {ours / theirs:.2f}x")


if __name__ == "__main__":
    Parser(__doc__, "ubcsat", "probsat", parts=[corpus, shapes, probsat]).run()
