"""The enumeration kernel with and without vector instructions, and on two cores against one.

It needs both cores to itself.
"""

import time

from common import NO_STORE, Parser, solve_json

from instaware.cnf.dimacs import read_dimacs
from instaware.cnf.occurrences import Occurrences
from instaware.cnf.propagate import propagate
from instaware.engines.structural.enumeration import kernel
from instaware.engines.structural.program import Program
from instaware.structure.circuit import circuit_of, find_inputs

FILES = "mult-miter/*_14bits__miter_14.*", "sort-miter/bubble_vs_pancake_5_7.*"
BLOCKS = 2**15


def kernel_seconds(program, variant):
    search, start = kernel(variant).search, time.process_time()
    search(program.code, program.levels, program.memory(), 0, min(BLOCKS, program.blocks))
    return time.process_time() - start


if __name__ == "__main__":
    args = Parser(__doc__).arguments()
    for file in (next(args.corpus.glob(pattern)) for pattern in FILES):
        index = Occurrences(propagate(read_dimacs(file)).formula)
        program = Program(circuit_of(index, find_inputs(index)))
        scalar, vector = (min(kernel_seconds(program, v) for _ in range(3)) for v in ("scalar", ""))
        one, two = (
            solve_json([file, "--engine=enumeration", f"--jobs={jobs}", *NO_STORE])["seconds"]
            for jobs in (1, 2)
        )
        print(
            f"{file.name}: vectors {scalar / vector:.2f}x; {one:.2f} s, two jobs {one / two:.2f}x"
        )
