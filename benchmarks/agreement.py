"""Whether our SAPS's run lengths agree with UBCSAT's, under the default parameters."""

import numpy as np
from common import Parser
from kernel import DEFAULTS, propagated, ubcsat
from scipy import stats

from instaware.engines.local.saps import Saps

FILES = [
    "uf250/uf250-06.cnf",
    "flat100/flat100-*.cnf",
    "sw100-8-lp2/*.cnf",
    "ais/ais8.cnf",
    "blocksworld/bw_large.a.cnf",
    "logistics/logistics.c.cnf.xz",
    "ii/ii16a1.cnf.xz",
    "ssa/ssa7552-038.cnf",
]


def main():
    args = Parser(__doc__, "ubcsat").arguments()
    runs = 200 if args.quick else 1000
    print("| Instance | Our median | UBCSAT's | Mann-Whitney p |\n|---|---|---|---|")
    for pattern in FILES:
        path = min(args.corpus.glob(pattern))
        index, copy = propagated(path, args.out)
        ours = []
        for seed in range(runs):
            walk = Saps(index, seed, **DEFAULTS)
            walk.run(2**62, 10**7)
            ours.append(walk.steps)
        output = ubcsat(args.ubcsat, copy, runs, 10**7, "out stdout steps", "stats null")
        theirs = [int(line) for line in output.splitlines() if line.strip().isdigit()]
        p = stats.mannwhitneyu(ours, theirs).pvalue
        print(
            f"| {path.name} | {np.median(ours):,.0f} | {np.median(theirs):,.0f} | {p:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
