"""Unit propagation, down to the clean, densely numbered formula that local search needs."""

from array import array
from dataclasses import dataclass

import cython
from cython.cimports.instaware.cnf.arrays import AHEAD, address, by_literal, prefetch
from cython.cimports.instaware.cnf.occurrences import Occurrences

from instaware.cnf.arrays import zeros
from instaware.cnf.formula import Formula


@dataclass(frozen=True)
class Reduction:
    """`formula` has no unit, empty or tautological clause, repeated literal or unused variable."""

    formula: Formula
    original: array  # original[v - 1]: what variable v of `formula` was called
    truth: array  # 1 for each literal that propagation made true, from -variables up

    def extend(self, assignment: array) -> array:
        """Signed literals for every original variable, given those of the reduced formula."""
        if len(assignment) != self.formula.variables:
            raise ValueError("the assignment does not fit the formula")
        variables: cython.int = len(self.truth) // 2
        result = zeros("i", variables)
        whole = cython.cast(cython.p_int, address(result))
        part = cython.cast(cython.p_int, address(assignment))
        original = cython.cast(cython.p_int, address(self.original))
        truth = by_literal(self.truth)
        at: cython.int
        for at in range(variables):
            whole[at] = at + 1 if truth[at + 1] else -at - 1
        for at in range(len(assignment)):
            whole[original[at] - 1] = original[at] if part[at] > 0 else -original[at]
        return result


def propagate(formula: Formula) -> Reduction | None:
    """None when propagation refutes the formula."""
    truth = zeros("i", 2 * formula.variables + 1)
    reduced, shortest = _without_assigned(formula, truth, False)
    if shortest == 1:
        if not _assign_units(Occurrences(reduced), truth):
            return None
        reduced, shortest = _without_assigned(reduced, truth, True)
    if shortest == 0:
        return None
    original = _renumber(reduced)
    return Reduction(Formula(len(original), reduced.literals, reduced.starts), original, truth)


def _without_assigned(
    formula: Formula, truth_memory: array, assigned: cython.bint
) -> tuple[Formula, int]:
    """Drops true and tautological clauses, and false and repeated literals.

    Also returns the length of the shortest clause left, 2 at most.
    """
    kept_literals, kept_starts = zeros("i", len(formula.literals)), zeros("i", len(formula.starts))
    seen_memory = zeros(
        "i", formula.variables + 1
    )  # the latest clause with each, signed as it is there
    literals = cython.cast(cython.p_int, address(formula.literals))
    starts = cython.cast(cython.p_int, address(formula.starts))
    new_literals = cython.cast(cython.p_int, address(kept_literals))
    new_starts = cython.cast(cython.p_int, address(kept_starts))
    truth, seen = by_literal(truth_memory), cython.cast(cython.p_int, address(seen_memory))
    last: cython.long = len(formula.literals) - 1
    clauses: cython.int = formula.clauses
    kept: cython.int = 0
    shortest: cython.int = 2
    clause: cython.int
    at: cython.int
    size: cython.int
    with cython.nogil:
        for clause in range(1, clauses + 1):
            size = new_starts[kept]
            for at in range(starts[clause - 1], starts[clause]):
                literal = literals[at]
                prefetch(seen + abs(literals[min(at + AHEAD, last)]))
                sign = literal >> 31
                mark = (clause ^ sign) - sign
                if seen[abs(literal)] == -mark or (assigned and truth[literal]):
                    break
                if seen[abs(literal)] != mark and not (assigned and truth[-literal]):
                    seen[abs(literal)] = mark
                    new_literals[size] = literal
                    size += 1
            else:
                shortest = min(shortest, size - new_starts[kept])
                kept += 1
                new_starts[kept] = size
    del kept_literals[new_starts[kept] :], kept_starts[kept + 1 :]
    return Formula(formula.variables, kept_literals, kept_starts), shortest


def _assign_units(index: Occurrences, truth_memory: array) -> bool:
    """Marks every implied literal; False on a conflict."""
    open_memory, queue_memory = zeros("i", index.clauses), zeros("i", index.clauses)
    still_open = cython.cast(cython.p_int, address(open_memory))  # literals not known false
    queue = cython.cast(cython.p_int, address(queue_memory))  # clauses down to one of those
    truth = by_literal(truth_memory)
    queued: cython.int = 0
    conflict: cython.bint = False
    clause: cython.int
    unit: cython.int
    at: cython.int
    with cython.nogil:
        for clause in range(index.clauses):
            still_open[clause] = index.starts[clause + 1] - index.starts[clause] + 1
            queued = _close(clause, still_open, queue, queued)
        while queued and not conflict:
            queued -= 1
            unit = 0
            for at in range(index.starts[queue[queued]], index.starts[queue[queued] + 1]):
                if not truth[-index.literals[at]]:
                    unit = index.literals[at]
            conflict = unit == 0
            if not conflict and not truth[unit]:
                truth[unit] = 1
                for at in range(index.first[-unit], index.first[-unit + 1]):
                    queued = _close(index.clause[at], still_open, queue, queued)
                for at in range(index.first_pair[-unit], index.first_pair[-unit + 1]):
                    queued = _close(index.pair_clause[at], still_open, queue, queued)
    return not conflict


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _close(
    clause: cython.int, still_open: cython.p_int, queue: cython.p_int, queued: cython.int
) -> cython.int:
    still_open[clause] -= 1
    if still_open[clause] != 1:
        return queued
    queue[queued] = clause
    return queued + 1


def _renumber(formula: Formula) -> array:
    """Closes the gaps between variables, in place; returns their old numbers."""
    variables: cython.int = formula.variables
    size: cython.int = len(formula.literals)
    name_memory, old_numbers = zeros("i", 2 * variables + 1), zeros("i", variables)
    literals = cython.cast(cython.p_int, address(formula.literals))
    original = cython.cast(cython.p_int, address(old_numbers))
    name = by_literal(name_memory)
    used: cython.int = 0
    at: cython.int
    with cython.nogil:
        for at in range(size):
            name[abs(literals[at])] = 1
        for at in range(1, variables + 1):
            if name[at]:
                original[used] = at
                used += 1
                name[at], name[-at] = used, -used
        if used < variables:
            for at in range(size):
                literals[at] = name[literals[at]]
    return old_numbers[:used]
