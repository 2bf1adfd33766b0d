"""SAPS steps a second against UBCSAT's, on the same unit-propagated formulas."""

import re
import subprocess
import time

from common import geometric_mean, listed, options

from instaware.cnf.dimacs import read_dimacs
from instaware.cnf.occurrences import Occurrences
from instaware.cnf.propagate import propagate
from instaware.solvers.saps import Saps

DEFAULTS = {"alpha": 1.3, "rho": 0.8, "psmooth": 0.05, "wp": 0.01}


def our_rate(index, runs, cutoff):
    """Steps and work a second; like UBCSAT's figure, it includes starting each run."""
    start, steps, work = time.perf_counter(), 0, 0
    for seed in range(runs):
        walk = Saps(index, seed, **DEFAULTS)
        walk.run(2**62, cutoff)
        steps, work = steps + walk.steps, work + walk.work
    seconds = time.perf_counter() - start
    return steps / seconds, work / seconds


def ubcsat_figure(program, file, runs, cutoff, label):
    command = [program, "-alg", "saps", "-i", file, "-runs", runs, "-cutoff", cutoff, "-seed", 1]
    command += ["-r", "out", "null", "-r", "stats", "stdout", "fps,steps[mean+median]"]
    output = subprocess.run(list(map(str, command)), capture_output=True, text=True).stdout
    return float(re.search(rf"{label} = (\S+)", output)[1])


def main():
    args = options(__doc__, "ubcsat").parse_args()
    cutoff, seconds = 200_000, 0.3 if args.quick else 1.0
    ratios = []
    print("| Instance | Ours, steps/s | UBCSAT | Ratio | Work/ns |\n|---|---|---|---|---|")
    for path in listed(args.corpus, "kernel.txt"):
        formula = propagate(read_dimacs(path)).formula
        copy = args.out / "propagated.cnf"
        copy.write_text(formula.dimacs())
        index = Occurrences(formula)
        start = time.perf_counter()
        our_rate(index, 2, cutoff)
        runs = max(1, int(2 * seconds / (time.perf_counter() - start)))
        ours, work = our_rate(index, runs, cutoff)
        theirs = ubcsat_figure(args.ubcsat, copy, runs, cutoff, "FlipsPerSecond")
        ratios.append(ours / theirs)
        row = f"{ours:,.0f} | {theirs:,.0f} | {ratios[-1]:.2f} | {work / 1e9:.2f}"
        print(f"| {path.parent.name}/{path.name[:24]} | {row} |", flush=True)
    print(f"\ngeometric mean {geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x")


if __name__ == "__main__":
    main()
