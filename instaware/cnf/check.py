"""The check that every model passes before anyone sees it."""

from array import array

import cython
from cython.cimports.instaware.cnf.arrays import address

from instaware.cnf.formula import Formula


def satisfies(formula: Formula, assignment: array) -> bool:
    """Whether `assignment` lists variables 1 to n in order, signed, and makes every clause true."""
    if assignment.typecode != "i" or len(assignment) != formula.variables:
        return False
    signed = cython.cast(cython.p_int, address(assignment))
    literals = cython.cast(cython.p_int, address(formula.literals))
    starts = cython.cast(cython.p_int, address(formula.starts))
    variables: cython.int = formula.variables
    clauses: cython.int = formula.clauses
    right: cython.int = 1
    satisfied: cython.int
    clause: cython.int
    at: cython.int
    with cython.nogil:
        for at in range(variables):
            right &= abs(signed[at]) == at + 1
        for clause in range(clauses):
            satisfied = 0
            for at in range(starts[clause], starts[clause + 1]):
                satisfied |= signed[abs(literals[at]) - 1] == literals[at]
            right &= satisfied
    return bool(right)
