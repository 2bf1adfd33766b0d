"""probSAT (Balint and Schöning, 2012): in a random unsatisfied clause, flip a variable with a
probability that falls with the number of clauses it would break."""

import cython
from cython.cimports.instaware.cnf.occurrences import Occurrences
from cython.cimports.instaware.engines.local.walk import (
    Walk,
    add,
    random_below,
    random_bits,
    remove,
    true_literals,
)

Clause = cython.struct(trues=cython.int, critical=cython.int)

# Break counts beyond the table share its last, negligible, entry.
TABLE = cython.declare(cython.const[cython.int], 128)


@cython.final
@cython.cclass
class ProbSat(Walk):
    clauses: cython.pointer[Clause]  # `critical` is the XOR of the true variables
    breaks: cython.p_int
    width: cython.int  # of every clause, which saves a cache miss a flip; 0 if they differ
    appeal: cython.p_double  # by break count
    cumulative: cython.p_double  # scratch: running sum of appeal over one clause

    def __init__(
        self, index: Occurrences, seed: int, function: str, cb: float, eps: float = 1.0
    ) -> None:
        Walk.__init__(self, index, seed)
        self.clauses = cython.cast(
            cython.pointer[Clause], self.allocate(cython.sizeof(Clause) * index.clauses)
        )
        # Room for any XOR of variables, so that an update can add zero rather than branch.
        self.breaks = cython.cast(
            cython.p_int, self.allocate(4 << int(index.variables).bit_length())
        )
        self.cumulative = cython.cast(cython.p_double, self.allocate(8 * (index.variables + 1)))
        self.appeal = cython.cast(cython.p_double, self.allocate(8 * TABLE))
        broken: cython.int
        for broken in range(TABLE):
            self.appeal[broken] = pow(eps + broken, -cb) if function == "poly" else pow(cb, -broken)
        with cython.nogil:
            self.count()

    def break_counts(self) -> list[int]:
        return [self.breaks[variable] for variable in range(1, self.index.variables + 1)]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def search(self, work: cython.longlong, steps: cython.longlong) -> cython.void:
        while self.unsatisfied.size and self.work < work and self.steps < steps:
            self.steps += 1
            self.flip(
                self.choose(self.unsatisfied.members[random_below(self, self.unsatisfied.size)])
            )
            if self.unsatisfied.size < self.best:
                self.best, self.best_step = self.unsatisfied.size, self.steps

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def choose(self, clause: cython.int) -> cython.int:
        """The literal of `clause` to make true."""
        length = self.width
        literals = self.index.literals + clause * length
        if not length:
            literals = self.index.literals + self.index.starts[clause]
            length = self.index.starts[clause + 1] - self.index.starts[clause]
        total: cython.double = 0
        chosen: cython.int = 0
        at: cython.int
        for at in range(length):
            total += self.appeal[min(self.breaks[abs(literals[at])], TABLE - 1)]
            self.cumulative[at] = total
        draw = total * (random_bits(self) * (1 / 4294967296.0))
        for at in range(length - 1):
            chosen += self.cumulative[at] <= draw
        self.work += 30 + 2 * length
        return literals[chosen]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def flip(self, literal: cython.int) -> cython.void:
        clauses, breaks, holders = self.clauses, self.breaks, self.index.clause
        first, members, place = self.index.first, self.unsatisfied.members, self.unsatisfied.place
        variable = abs(literal)
        self.truth[literal], self.truth[-literal] = 1, 0
        made: cython.int = self.flip_in_pairs(literal) if self.index.pairs else 0
        at: cython.int
        for at in range(first[literal], first[literal + 1]):
            clause = holders[at]
            state = clauses[clause]
            clauses[clause].trues, clauses[clause].critical = (
                state.trues + 1,
                state.critical ^ variable,
            )
            breaks[state.critical] -= state.trues == 1
            if state.trues == 0:
                remove(cython.address(self.unsatisfied), clause)
                made += 1
        before: cython.int = self.unsatisfied.size
        size: cython.int = before
        for at in range(first[-literal], first[1 - literal]):
            clause = holders[at]
            state = clauses[clause]
            clauses[clause].trues, clauses[clause].critical = (
                state.trues - 1,
                state.critical ^ variable,
            )
            breaks[state.critical ^ variable] += state.trues == 2
            members[size] = clause
            size += state.trues == 1
        for at in range(before, size):
            place[members[at]] = at
        self.unsatisfied.size = size
        breaks[variable] = made
        self.work += 2 * (
            first[literal + 1] - first[literal] + first[1 - literal] - first[-literal]
        )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def flip_in_pairs(self, literal: cython.int) -> cython.int:
        """Updates binary clauses from their partners' values; returns how many it satisfied."""
        first, partner, truth = self.index.first_pair, self.index.partner, self.truth
        made: cython.int = 0
        at: cython.int
        for at in range(first[literal], first[literal + 1]):
            self.breaks[abs(partner[at])] -= truth[partner[at]]
            if not truth[partner[at]]:
                remove(cython.address(self.unsatisfied), self.index.pair_clause[at])
                made += 1
        for at in range(first[-literal], first[1 - literal]):
            self.breaks[abs(partner[at])] += truth[partner[at]]
            if not truth[partner[at]]:
                add(cython.address(self.unsatisfied), self.index.pair_clause[at])
        self.work += 2 * (
            first[literal + 1] - first[literal] + first[1 - literal] - first[-literal]
        )
        return made

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def count(self) -> cython.void:
        clause: cython.int
        critical: cython.int = 0
        self.width = self.index.starts[min(1, self.index.clauses)]
        for clause in range(self.index.clauses):
            if self.index.starts[clause + 1] - self.index.starts[clause] != self.width:
                self.width = 0
            trues = true_literals(self, clause, cython.address(critical))
            self.clauses[clause].trues, self.clauses[clause].critical = trues, critical
            self.breaks[critical] += trues == 1
            if trues == 0:
                add(cython.address(self.unsatisfied), clause)
        self.work += 4 * cython.cast(cython.longlong, self.index.starts[self.index.clauses])
