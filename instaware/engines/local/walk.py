"""What all local search shares: an assignment, its unsatisfied clauses and counted work."""

from array import array

import cython
from cython.cimports.instaware.cnf.arrays import address
from cython.cimports.instaware.cnf.occurrences import Occurrences

from instaware.cnf.arrays import zeros


class Walk:
    """A resumable search of a propagated formula. How it is sliced never changes its path.

    `work` counts memory touched, weighted so that a unit is near a nanosecond on the reference
    machine. `best` is the fewest unsatisfied clauses so far, first reached at `best_step`.
    """

    def __init__(self, index: Occurrences, seed: int) -> None:
        self.index = index
        self.memory = []
        self.generator = seed % 2**64
        self.truth = cython.cast(cython.p_uchar, self.allocate(2 * index.variables + 1))
        self.truth += index.variables  # indexed by signed literal
        size: cython.Py_ssize_t = cython.sizeof(cython.int) * (index.clauses + 1)
        self.unsatisfied.members = cython.cast(cython.p_int, self.allocate(size))
        self.unsatisfied.place = cython.cast(cython.p_int, self.allocate(size))
        self.best = index.clauses
        variable: cython.int
        with cython.nogil:
            for variable in range(1, index.variables + 1):
                self.truth[variable] = random_bits(self) >> 31  # noqa: F821 (in walk.pxd)
                self.truth[-variable] = 1 - self.truth[variable]

    def allocate(self, size: cython.Py_ssize_t) -> cython.p_void:
        block = zeros("q", size // 8 + 1)
        self.memory.append(block)
        return address(block)

    def search(self, work: cython.longlong, steps: cython.longlong) -> cython.void:
        """Each algorithm's loop."""

    def run(self, work: cython.longlong, steps: cython.longlong) -> bool:
        """Searches until the totals reach `work` or `steps`; True once it holds a model."""
        with cython.nogil:
            self.search(work, steps)
        return self.unsatisfied.size == 0

    @property
    def unsatisfied_clauses(self) -> int:
        return self.unsatisfied.size

    def assignment(self) -> array:
        result = zeros("i", self.index.variables)
        signed = cython.cast(cython.p_int, address(result))
        variable: cython.int
        for variable in range(1, self.index.variables + 1):
            signed[variable - 1] = variable if self.truth[variable] else -variable
        return result
