"""Statistics of the propagated formula, in one pass over its literals."""

import math

import cython
from cython.cimports.instaware.cnf.arrays import address, by_literal

from instaware.cnf.arrays import zeros
from instaware.cnf.formula import Formula
from instaware.features.moments import variation
from instaware.records import Features

# Longer clauses rule out too few assignments to count.
LONGEST = cython.declare(cython.const[cython.int], 64)


def basic_features(original: Formula, formula: Formula) -> Features:
    """`formula` is what propagation left of `original`."""
    variables: cython.int = formula.variables
    clauses: cython.int = formula.clauses
    literals = cython.cast(cython.p_int, address(formula.literals))
    starts = cython.cast(cython.p_int, address(formula.starts))
    degree_memory, pair_memory = zeros("i", 2 * variables + 1), zeros("i", variables + 1)
    lengths = zeros("i", LONGEST + 1)
    degrees, pairs = by_literal(degree_memory), cython.cast(cython.p_int, address(pair_memory))
    of_length = cython.cast(cython.p_int, address(lengths))
    horn: cython.long = 0
    longest: cython.long = 0
    pure: cython.long = 0
    busiest: cython.long = 0
    length_squares: cython.double = 0
    clause_skew: cython.double = 0
    degree_squares: cython.double = 0
    pair_squares: cython.double = 0
    skew: cython.double = 0
    skew_squares: cython.double = 0
    clause: cython.int
    at: cython.int
    with cython.nogil:
        for clause in range(clauses):
            length = starts[clause + 1] - starts[clause]
            positive: cython.long = 0
            for at in range(starts[clause], starts[clause + 1]):
                degrees[literals[at]] += 1
                positive += literals[at] > 0
            if length == 2:
                pairs[abs(literals[starts[clause]])] += 1
                pairs[abs(literals[starts[clause] + 1])] += 1
            of_length[min(length, LONGEST)] += 1
            horn += positive <= 1
            longest = max(longest, length)
            length_squares += 1.0 * length * length
            clause_skew += 1.0 * abs(2 * positive - length) / length
        for at in range(1, variables + 1):
            degree = degrees[at] + degrees[-at]
            lean: cython.double = 1.0 * abs(degrees[at] - degrees[-at]) / degree
            pure += lean == 1
            busiest = max(busiest, degree)
            degree_squares += 1.0 * degree * degree
            pair_squares += 1.0 * pairs[at] * pairs[at]
            skew += lean
            skew_squares += lean * lean
    size = len(formula.literals)
    per_variable, per_clause = 1.0 / max(variables, 1), 1.0 / max(clauses, 1)
    bits_lost = -sum([n * math.log2(1 - 0.5**k) for k, n in enumerate(lengths) if n])
    return {
        "variables": variables,
        "clauses": clauses,
        "literals": size,
        "clauses_per_variable": clauses * per_variable,
        "removed_variables": 1 - variables / max(original.variables, 1),
        "removed_clauses": 1 - clauses / max(original.clauses, 1),
        "length_mean": size * per_clause,
        "length_variation": variation(clauses, size, length_squares),
        "length_max": longest,
        "binary": lengths[2] * per_clause,
        "ternary": lengths[3] * per_clause,
        "horn": horn * per_clause,
        "clause_skew": clause_skew * per_clause,
        "degree_mean": size * per_variable,
        "degree_variation": variation(variables, size, degree_squares),
        "degree_max": busiest,
        "clause_degree": (degree_squares - size) * per_clause,
        "binary_degree_variation": variation(variables, 2 * lengths[2], pair_squares),
        "variable_skew": skew * per_variable,
        "variable_skew_variation": variation(variables, skew, skew_squares),
        "pure": pure * per_variable,
        "constrainedness": bits_lost * per_variable,
        "log10_models": (variables - bits_lost) * math.log10(2),
    }
