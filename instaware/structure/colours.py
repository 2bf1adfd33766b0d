"""Colour refinement: literals that a symmetry could exchange keep the same colour."""

from array import array

import cython
from cython.cimports.instaware.cnf.arrays import address

from instaware.cnf.arrays import zeros
from instaware.cnf.formula import Formula


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def mixed(bits: cython.ulonglong) -> cython.ulonglong:
    """SplitMix64's mixing function."""
    bits += cython.cast(cython.ulonglong, 0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * cython.cast(cython.ulonglong, 0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * cython.cast(cython.ulonglong, 0x94D049BB133111EB)
    return bits ^ (bits >> 31)


def refined(formula: Formula, colours: array, rounds: cython.int = 30) -> array:
    """Returns new colours, each a hash of a literal's colour and those around it, once no more of
    them differ. Literal `l` has `colours[variables + l]`."""
    variables: cython.int = formula.variables
    clauses: cython.int = formula.clauses
    result, sums_memory = array("Q", colours), zeros("Q", 2 * variables + 1)
    colour = cython.cast(cython.p_ulonglong, address(result)) + variables
    sums = cython.cast(cython.p_ulonglong, address(sums_memory)) + variables
    literals = cython.cast(cython.p_int, address(formula.literals))
    starts = cython.cast(cython.p_int, address(formula.starts))
    total: cython.ulonglong
    clause: cython.int
    at: cython.int
    distinct = 0
    for _ in range(rounds):
        with cython.nogil:
            for at in range(-variables, variables + 1):
                sums[at] = mixed(colour[-at] + 1)
            for clause in range(clauses):
                total = 0
                for at in range(starts[clause], starts[clause + 1]):
                    total += colour[literals[at]]
                total = mixed(total)
                for at in range(starts[clause], starts[clause + 1]):
                    sums[literals[at]] += total
            for at in range(-variables, variables + 1):
                colour[at] = mixed(colour[at] + mixed(sums[at]))
        distinct, before = count_distinct(result), distinct
        if distinct == before:
            break
    return result


@cython.cfunc
def count_distinct(colours: array) -> cython.int:
    size: cython.ulonglong = 1 << (2 * len(colours)).bit_length()
    memory = zeros("Q", size)
    table = cython.cast(cython.p_ulonglong, address(memory))
    values = cython.cast(cython.p_ulonglong, address(colours))
    count: cython.int = 0
    at: cython.int
    for at in range(len(colours)):
        slot = values[at] & (size - 1)
        while table[slot] and table[slot] != values[at]:
            slot = (slot + 1) & (size - 1)
        count += not table[slot]
        table[slot] = values[at]
    return count


def plain_clauses(formula: Formula, colours: array) -> list[int]:
    """Returns the clauses whose literals all have one colour."""
    colour = cython.cast(cython.p_ulonglong, address(colours)) + cython.cast(
        cython.int, formula.variables
    )
    literals = cython.cast(cython.p_int, address(formula.literals))
    starts = cython.cast(cython.p_int, address(formula.starts))
    found = []
    clause: cython.int
    at: cython.int
    for clause in range(formula.clauses):
        for at in range(starts[clause] + 1, starts[clause + 1]):
            if colour[literals[at]] != colour[literals[at - 1]]:
                break
        else:
            found.append(clause)
    return found


def differing(left: array, right: array) -> list[int]:
    """Returns the literals whose colour is not the same on both sides."""
    ours = cython.cast(cython.p_ulonglong, address(left))
    theirs = cython.cast(cython.p_ulonglong, address(right))
    variables: cython.int = len(left) // 2
    at: cython.int  # noqa: F842 (it types the comprehension)
    return [at - variables for at in range(2 * variables + 1) if ours[at] != theirs[at]]
