"""For each literal, the clauses that hold it. Built once and shared by every run."""

import cython
from cython.cimports.instaware.cnf.arrays import AHEAD, address, by_literal, prefetch

from instaware.cnf.arrays import zeros
from instaware.cnf.formula import Formula


class Occurrences:
    """Binary clauses are listed apart, each entry with the clause's other literal.

    clause[first[l] : first[l + 1]]                 clauses of other lengths that hold literal l
    pair_clause[first_pair[l] : first_pair[l + 1]]  binary clauses that hold l; `partner` alike
    pair_entries[2 * c], pair_entries[2 * c + 1]    where binary clause c stands in those lists
    most                                            the most clauses that any literal is in
    """

    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        self.variables, self.clauses = formula.variables, formula.clauses
        self.literals = cython.cast(cython.p_int, address(formula.literals))
        self.starts = cython.cast(cython.p_int, address(formula.starts))
        self.memory = [zeros("i", 2 * self.variables + 2) for _ in range(2)]
        self.first, self.first_pair = by_literal(self.memory[0]), by_literal(self.memory[1])
        with cython.nogil:
            count(self)
        self.pairs = self.first_pair[self.variables + 1]
        self.clause = allocate(self, self.first[self.variables + 1])
        self.pair_clause = allocate(self, self.pairs)
        self.partner = allocate(self, self.pairs)
        self.pair_entries = allocate(self, 2 * self.clauses if self.pairs else 0)
        with cython.nogil:
            fill(self)


@cython.cfunc
@cython.exceptval(check=True)
def allocate(index: Occurrences, length: cython.Py_ssize_t) -> cython.p_int:
    index.memory.append(zeros("i", length))
    return cython.cast(cython.p_int, address(index.memory[len(index.memory) - 1]))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def count(index: Occurrences) -> cython.void:
    """Leaves the end of each literal's list in `first`; `fill` counts down from there."""
    clause: cython.int
    at: cython.int
    literal: cython.int
    last = index.starts[index.clauses] - 1
    for clause in range(index.clauses):
        binary: cython.bint = index.starts[clause + 1] - index.starts[clause] == 2
        counts = index.first_pair if binary else index.first
        for at in range(index.starts[clause], index.starts[clause + 1]):
            prefetch(counts + index.literals[min(at + AHEAD, last)])
            counts[index.literals[at]] += 1
    for literal in range(-index.variables, index.variables + 1):
        index.most = max(index.most, index.first[literal] + index.first_pair[literal])
    for literal in range(-index.variables, index.variables + 1):
        index.first[literal + 1] += index.first[literal]
        index.first_pair[literal + 1] += index.first_pair[literal]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def fill(index: Occurrences) -> cython.void:
    clause: cython.int
    at: cython.int
    for clause in range(index.clauses - 1, -1, -1):
        start, end = index.starts[clause], index.starts[clause + 1]
        for at in range(start, end):
            prefetch(index.first + index.literals[max(at - 2 * AHEAD, 0)])
            prefetch(index.clause + index.first[index.literals[max(at - AHEAD, 0)]] - 1)
            literal = index.literals[at]
            if end - start == 2:
                index.first_pair[literal] -= 1
                entry = index.first_pair[literal]
                index.pair_clause[entry] = clause
                index.partner[entry] = index.literals[2 * cython.cast(cython.long, start) + 1 - at]
                index.pair_entries[2 * clause + at - start] = entry
            else:
                index.first[literal] -= 1
                index.clause[index.first[literal]] = clause
