"""SAPS steps a second against UBCSAT's, on the same unit-propagated formulas."""

import re
import subprocess
import time

from common import geometric_mean, listed, options

from instaware.cnf.dimacs import read_dimacs
from instaware.cnf.occurrences import Occurrences
from instaware.cnf.propagate import propagate
from instaware.solvers.engines import SAPS_DEFAULTS as DEFAULTS
from instaware.solvers.saps import Saps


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


def main():
    args = options(__doc__, "ubcsat").parse_args()
    cutoff, seconds = 200_000, 0.3 if args.quick else 1.0
    ratios = []
    print("| Instance | Ours, steps/s | UBCSAT | Ratio | Work/ns |\n|---|---|---|---|---|")
    for path in listed(args.corpus, "kernel.txt"):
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
    print(f"\ngeometric mean {geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x")


if __name__ == "__main__":
    main()
