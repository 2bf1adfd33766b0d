"""Gates and the binary implication graph, from a sample of the clauses and the literals."""

import math

import cython
from cython.cimports.instaware.cnf.arrays import by_literal
from cython.cimports.instaware.cnf.occurrences import Occurrences

from instaware.cnf.arrays import zeros
from instaware.records import Features

SAMPLE = 1000  # clauses, and a quarter as many literals
LOOKED_AT = cython.declare(cython.const[cython.int], 200)  # entries of one list, at most


def circuit_features(index: Occurrences) -> Features:
    """`index` is of a propagated formula. The time does not grow with its size."""
    survey = Survey(index)
    binary = ternary = longer = positive = 0
    gates = parities = multiplexers = equivalences = triangles = 0
    spans = 0.0
    clauses = range(0, index.clauses, max(1, index.clauses // SAMPLE) | 1)
    for clause in clauses:
        literals = [
            index.literals[at] for at in range(index.starts[clause], index.starts[clause + 1])
        ]
        variables = [abs(literal) for literal in literals]
        spans += math.log(1 + max(variables) - min(variables))
        positive += sum([literal > 0 for literal in literals]) * 2 > len(literals)
        if len(literals) == 2:
            binary += 1
            equivalences += survey.has_pair(-literals[0], -literals[1])
            triangles += survey.shares_partner(literals[0], literals[1])
            continue
        longer += 1
        gates += any([survey.defines(clause, literal) for literal in literals[:LOOKED_AT]])
        siblings = survey.siblings(clause) if len(literals) <= 5 else 0
        parities += len(literals) <= 5 and siblings + 1 >= 2 ** (len(literals) - 1)
        if len(literals) == 3:
            ternary += 1
            multiplexers += siblings == 1  # an if-then-else gate has its clauses in such pairs
    starts = range(1, index.variables + 1, max(1, 8 * index.variables // SAMPLE) | 1)
    reaches = [survey.reach(sign * variable) for variable in starts for sign in (1, -1)]
    logs = [math.log(abs(reach)) for reach in reaches] or [0.0]
    return {
        "and_gates": gates / max(longer, 1),
        "parity_clauses": parities / max(longer, 1),
        "multiplexer_clauses": multiplexers / max(ternary, 1),
        "equivalences": equivalences / max(binary, 1),
        "binary_triangles": triangles / max(binary, 1),
        "implied_mean": sum(logs) / len(logs),
        "implied_max": max(logs),
        "failed_literals": sum([reach < 0 for reach in reaches]) / len(logs),
        "positive_clauses": positive / max(len(clauses), 1),
        "clause_span": spans / max(len(clauses), 1) / math.log(index.variables + 2),
    }


@cython.final
@cython.cclass
class Survey:
    """Questions about a clause's surroundings. A literal is marked while it holds `stamp`."""

    index: Occurrences
    memory: object
    marks: cython.p_int
    stamp: cython.int

    def __init__(self, index: Occurrences) -> None:
        self.index, self.memory = index, zeros("i", 2 * index.variables + 1)
        self.marks = by_literal(self.memory)

    @cython.cfunc
    def mark_partners(self, literal: cython.int) -> cython.void:
        first = self.index.first_pair[literal]
        at: cython.int
        self.stamp += 1
        for at in range(first, min(self.index.first_pair[literal + 1], first + LOOKED_AT)):
            self.marks[self.index.partner[at]] = self.stamp

    @cython.ccall
    def has_pair(self, one: cython.int, other: cython.int) -> cython.int:
        self.mark_partners(one)
        return self.marks[other] == self.stamp

    @cython.ccall
    def shares_partner(self, one: cython.int, other: cython.int) -> cython.int:
        """Returns whether the binary clause lies in a triangle, as in an at-most-one group."""
        first = self.index.first_pair[other]
        at: cython.int
        self.mark_partners(one)
        for at in range(first, min(self.index.first_pair[other + 1], first + LOOKED_AT)):
            if self.marks[self.index.partner[at]] == self.stamp:
                return True
        return False

    @cython.ccall
    def defines(self, clause: cython.int, output: cython.int) -> cython.int:
        """Returns whether, with binary clauses, the clause makes `output` an AND of the rest."""
        start, end = self.index.starts[clause], self.index.starts[clause + 1]
        at: cython.int
        if self.index.first_pair[1 - output] - self.index.first_pair[-output] < end - start - 1:
            return False
        self.mark_partners(-output)
        for at in range(start, end):
            literal = self.index.literals[at]
            if literal != output and self.marks[-literal] != self.stamp:
                return False
        return True

    @cython.ccall
    def siblings(self, clause: cython.int) -> cython.int:
        """Returns how many other clauses have its variables and the same parity of signs."""
        index = self.index
        start, end = index.starts[clause], index.starts[clause + 1]
        found: cython.int = 0
        at: cython.int
        entry: cython.int
        sign: cython.int
        self.stamp += 1
        for at in range(start, end):
            self.marks[index.literals[at]] = self.stamp
        for sign in range(-1, 2, 2):
            literal = sign * index.literals[start]
            for entry in range(
                index.first[literal],
                min(index.first[literal + 1], index.first[literal] + LOOKED_AT),
            ):
                other = index.clause[entry]
                same: cython.int = 0
                flipped: cython.int = 0
                if index.starts[other + 1] - index.starts[other] == end - start:
                    for at in range(index.starts[other], index.starts[other + 1]):
                        same += self.marks[index.literals[at]] == self.stamp
                        flipped += self.marks[-index.literals[at]] == self.stamp
                if same + flipped == end - start and flipped:
                    found += flipped % 2 == 0
        return found

    @cython.ccall
    def reach(self, literal: cython.int) -> cython.int:
        """Returns how many literals it implies by binary clauses, itself among them; negated, if
        two of them clash."""
        queue = cython.declare(cython.int[200])
        size: cython.int = 1
        done: cython.int = 0
        at: cython.int
        self.stamp += 1
        queue[0], self.marks[literal] = literal, self.stamp
        while done < size:
            first = self.index.first_pair[-queue[done]]
            for at in range(first, min(self.index.first_pair[1 - queue[done]], first + LOOKED_AT)):
                implied = self.index.partner[at]
                if self.marks[-implied] == self.stamp:
                    return -size
                if self.marks[implied] != self.stamp:
                    if size == LOOKED_AT:
                        return size
                    queue[size], self.marks[implied] = implied, self.stamp
                    size += 1
            done += 1
        return size
