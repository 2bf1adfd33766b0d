"""Parity constraints that are written out as clauses."""

from collections import defaultdict
from collections.abc import Collection

from instaware.structure import confirm
from instaware.structure.confirm import Clause

LONGEST = 12
Parity = tuple[tuple[int, ...], bool]  # variables, and whether an odd number of them is true


def find_parities(clauses: Collection[Clause]) -> tuple[list[Parity], int]:
    """Returns the constraints, confirmed, and how many of the clauses they stand for."""
    counts = defaultdict[tuple[frozenset[int], int], int](int)
    for clause in clauses:
        if len(clause) <= LONGEST:
            counts[frozenset(map(abs, clause)), sum([literal < 0 for literal in clause]) % 2] += 1
    found, covered = [], 0
    for (variables, negatives), count in counts.items():
        if count == 2 ** (len(variables) - 1):
            found.append((tuple(sorted(variables)), negatives == 0))
            confirm.parity(clauses, *found[-1])
            covered += count
    return sorted(found), covered
